"""Which source files a selection needs. A file is dropped only when it is known to be unused."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from opsel.common.cpp import Form
from opsel.selective.references import Node, References
from opsel.selective.side_effects import acts_alone, may_be_a_hook


def needed_sources(
    references: References,
    *,
    wanted: Collection[str],
    known: Collection[str],
    kept: Iterable[str],
    all_located: bool,
) -> set[str]:
    """Return the paths of the sources that must be compiled.

    `wanted` are the selected kernels' functions, and `known` those of every known kernel.
    `all_located` says that each selected operator's kernel is known by name, so that an
    unexplained function beside a known kernel cannot be it.
    """
    sources = references.sources
    units = sources.units.keys() - sources.companions
    uses = {unit: _units_used_by(references, unit) & units for unit in units}
    kernels = [node for name in known for node in references.exporting(name) if node.unit in units]
    kernel_files = {node.unit for node in kernels}
    helpers = _closure(kernel_files, uses)
    explained = references.reachable(kernels, lambda node: node.unit in units)
    roots = {node.unit for name in wanted for node in references.exporting(name)}
    roots = units & {*roots, *kept}
    for unit in units - roots:
        own = references.own(unit)
        # What is neither a kernel nor used by one is there for a caller that we cannot see.
        if (
            unit not in helpers
            or any(
                acts_alone(references, node, known) for node in own + _in_headers(references, unit)
            )
            or (
                unit in kernel_files
                and any(may_be_a_hook(references, n) for n in own if n not in explained)
            )
            or (not all_located and any(_may_be_a_kernel(node, known) for node in own))
        ):
            roots.add(unit)
    return _closure(roots, uses)


def _units_used_by(references: References, unit: str) -> set[str]:
    """Return the files that this one calls into. It is compiled whole, so all of it counts."""
    inside = references.reachable(references.own(unit), lambda node: node.unit == unit)
    return {used.unit for node in inside for used in references.used_by(node)}


def _closure(units: set[str], uses: dict[str, set[str]]) -> set[str]:
    seen, pending = set(units), list(units)
    while pending:
        found = uses[pending.pop()] - seen
        seen |= found
        pending += found
    return seen


def _in_headers(references: References, unit: str) -> list[Node]:
    """Return the variables that the file's headers define, since each is constructed here."""
    sources = references.sources
    return [
        Node(unit, path, definition)
        for path in sources.units[unit][1:]
        for definition in sources.files[path].definitions
        if definition.form is Form.VARIABLE
    ]


def _may_be_a_kernel(node: Node, known: Collection[str]) -> bool:
    definition = node.definition
    return (
        not definition.internal
        and definition.form in (Form.FUNCTION, Form.EXPANSION)
        and definition.names.isdisjoint(known)
    )
