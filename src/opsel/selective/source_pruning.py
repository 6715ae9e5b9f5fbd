"""Which source files a selection needs. A file is dropped only when it is known not to."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from opsel.selective.references import Node, References

_REGISTRATION = re.compile(r"(?i)regist(?:er|ra)\w|\wregist|EXECUTORCH_LIBRARY|^constructor$")


def needed_sources(
    references: References,
    wanted: Collection[str],
    known: Collection[str],
    kept: Iterable[str],
    all_located: bool,
) -> set[str]:
    """`wanted` are the selected kernels' functions, and `known` those of every known kernel.

    `all_located` says that each selected operator's kernel is known by name, so that an
    unexplained function beside a known kernel cannot be it.
    """
    units = references.sources.units
    uses = {
        unit: {node.unit for node in references.reachable(references.own(unit))} - {unit}
        for unit in units
    }
    kernel_files = {node.unit for name in known for node in references.exporting(name)}
    helpers = _closure(kernel_files, uses)
    roots = {node.unit for name in wanted for node in references.exporting(name)}
    roots |= units.keys() & set(kept)
    for unit in units:
        # What is neither a kernel nor used by one is there for a caller that we cannot see.
        if (
            unit not in helpers
            or any(_acts_alone(references, node, known) for node in references.own(unit))
            or (not all_located and _may_hold_a_kernel(references, unit, known))
        ):
            roots.add(unit)
    return _closure(roots, uses)


def _closure(units: set[str], uses: dict[str, set[str]]) -> set[str]:
    """A file is compiled whole, so it needs whatever any of its definitions uses."""
    seen, pending = set(units), list(units)
    while pending:
        found = uses[pending.pop()] - seen
        seen |= found
        pending += found
    return seen


def _acts_alone(references: References, node: Node, known: Collection[str]) -> bool:
    """Whether a definition may matter though no kernel names it, as a static registration does."""
    definition = references.definition(node)
    tokens = definition.tokens
    if definition.form == "unparsed":
        return True
    if definition.form == "expansion":
        macros = references.visible(node.unit, tokens[0])
        words = [*tokens, *(word for one in macros for word in references.definition(one).tokens)]
        explained = any(name in known for name in definition.names)
        return any(map(_REGISTRATION.search, words)) or not (macros or explained)
    if definition.form == "function":
        return "constructor" in tokens or (
            "operator" in definition.names and not definition.internal
        )
    if definition.form == "variable" and "constexpr" not in tokens:
        return "(" in tokens or any(map(_REGISTRATION.search, tokens))
    # `Registrar r("name", kernel);` reads like a function's declaration.
    return definition.form == "declaration" and any(map(_REGISTRATION.search, tokens))


def _may_hold_a_kernel(references: References, unit: str, known: Collection[str]) -> bool:
    return any(
        not definition.internal
        and definition.form in ("function", "expansion")
        and all(name not in known for name in definition.names)
        for definition in map(references.definition, references.own(unit))
    )
