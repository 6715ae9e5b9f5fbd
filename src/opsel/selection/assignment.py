"""Gives each selected operator to exactly one kernel library."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from opsel.errors import Note, did_you_mean
from opsel.executorch.catalog import MACRO, Catalog
from opsel.executorch.dtypes import dtype_names
from opsel.executorch.library import Kernel, KernelLibrary
from opsel.executorch.names import ATEN, OperatorName
from opsel.selection.model import OperatorUse, Selection

_MOST_WARNINGS = 20


class Placement(NamedTuple):
    library: KernelLibrary
    kernels: tuple[Kernel, ...]
    """Those that get registered: one, unless the library specialises the operator."""
    use: OperatorUse


class Unplaced(NamedTuple):
    operator: str
    problem: str
    fix: str
    available_in: tuple[str, ...]


class Assignment(NamedTuple):
    placed: Mapping[str, Placement]
    unplaced: tuple[Unplaced, ...]

    def library_of(self, operator: str) -> str | None:
        return self.placed[operator].library.name if operator in self.placed else None

    def share(self, library: str) -> dict[str, Placement]:
        return {name: one for name, one in self.placed.items() if one.library.name == library}


def with_every_operator(selection: Selection, catalog: Catalog) -> Mapping[str, OperatorUse]:
    """The operators, with `Y` spelled out as all that the known libraries have."""
    if selection.every_operator is None:
        return selection.operators
    everything = dict.fromkeys(sorted(catalog.operator_names()), selection.every_operator)
    return {**everything, **selection.operators}


def serving_kernels(library: KernelLibrary, operator: str, use: OperatorUse) -> tuple[Kernel, ...]:
    """The kernels that serve every call of `use`. Empty if some call would find none."""
    kernels = library.kernels.get(operator, ())
    fallback = [kernel for kernel in kernels if kernel.key is None]
    if len(fallback) == len(kernels):
        return kernels
    needed = set(kernels if use.any_dtype else ())
    for key in use.keys:
        if key.names_a_dtype:
            # Any dim order may come, so the fallback is needed too.
            found = [one for one in kernels if one.key and key.dtypes <= one.key.dtypes] + fallback
        else:
            found = [one for one in kernels if one.key == key] or fallback
        if not found and not (use.any_dtype and key.names_a_dtype):
            return ()
        needed.update(found)
    return tuple(kernel for kernel in kernels if kernel in needed)


def assign(
    selection: Selection,
    catalog: Catalog,
    whole: Sequence[KernelLibrary] = (),
    forced: Mapping[str, str] | None = None,
) -> Assignment:
    """By priority, unless `forced` names the library. One linked whole has registered already."""
    order = (catalog.prims, *whole, *catalog.drawn_on, catalog.macro)
    placed: dict[str, Placement] = {}
    unplaced: list[Unplaced] = []
    operators = with_every_operator(selection, catalog) if catalog.chosen else selection.operators
    for operator, use in sorted(operators.items()):
        rule = (forced or {}).get(operator)
        # `Y` does not make anyone link the library that registers itself.
        offered = order if operator in selection.operators else order[:-1]
        candidates = [library for library in offered if rule in (None, library.name)]
        for library in candidates:
            if kernels := serving_kernels(library, operator, use):
                placed[operator] = Placement(library, kernels, use)
                break
        else:
            if operator in selection.operators or rule:
                tried = candidates if rule else catalog.drawn_on
                suggest = len(unplaced) < _MOST_WARNINGS
                unplaced.append(_explain(operator, use, tried, catalog, bool(rule), suggest))
    return Assignment(placed, tuple(unplaced))


def _explain(
    operator: str,
    use: OperatorUse,
    tried: Sequence[KernelLibrary],
    catalog: Catalog,
    by_rule: bool,
    suggest: bool,
) -> Unplaced:
    able = (one.name for one in catalog.libraries if serving_kernels(one, operator, use))
    elsewhere = tuple(dict.fromkeys(able))
    problem = f"no kernel in {', '.join(dict.fromkeys(library.name for library in tried))}"
    for library in tried:
        if operator in library.kernels:
            unserved = _unserved(library, operator, use)
            problem = f"{library.name} has only specialised kernels, and {unserved}"
            break
    if elsewhere:
        action = "change the rule" if by_rule else f"add --kernels {elsewhere[0]}"
        fix = f"{' and '.join(elsewhere)} {'has' if len(elsewhere) == 1 else 'have'} it: {action}."
    else:
        fix = _without_any_kernel(operator, catalog.operator_names() if suggest else set())
    return Unplaced(operator, problem, fix, elsewhere)


def _unserved(library: KernelLibrary, operator: str, use: OperatorUse) -> str:
    for key in sorted(use.keys):
        if not serving_kernels(library, operator, OperatorUse.requested([key], "")):
            return f"none for {dtype_names(key.dtypes)[0] if key.names_a_dtype else key}"
    return "none without arg_meta"


def _without_any_kernel(operator: str, known: set[str]) -> str:
    name = OperatorName.split(operator)
    near = did_you_mean(operator, known - {operator}, cutoff=0.85)
    if name.namespace == ATEN:
        advice = "Decompose it at export, or pass your own library's YAML to --kernels."
    else:
        advice = "Pass its library's YAML to --kernels."
    return f"{advice} {near}" if near else advice


def assignment_notes(
    assignment: Assignment, catalog: Catalog, declared: Collection[str]
) -> list[Note]:
    """Without `--kernels` a missing kernel is only a warning: the user may have their own."""
    notes = []
    gaps = [gap for gap in assignment.unplaced if catalog.chosen or gap.operator not in declared]
    for number, gap in enumerate(gaps):
        if number == _MOST_WARNINGS:
            rest = len(gaps) - number
            notes.append(Note(f"{rest:,} more have no kernel; `opsel check` lists all", True))
            break
        where = gap.problem if catalog.chosen else "no known kernel"
        notes.append(Note(f"{gap.operator}: {where}. {gap.fix}", warning=True))
    if by_macro := assignment.share(MACRO):
        text = f"{', '.join(by_macro)}: registered by macro. Link the target {MACRO} whole."
        notes.append(Note(text))
    for operator, placement in assignment.placed.items():
        notes += _specialisation_notes(operator, placement)
    return notes


def _specialisation_notes(operator: str, placement: Placement) -> list[Note]:
    kernels, library = placement.library.kernels[operator], placement.library.name
    if len(kernels) > 1:
        text = "ExecuTorch's codegen (1.4.1, 1.5.1) refuses an operator with more than one"
        return [Note(f"{operator}: {library} has {len(kernels)} kernels for it; {text}", True)]
    if kernels[0].key and placement.use.any_dtype:
        return [Note(f"{operator}: {library} serves only calls with {kernels[0].key}", True)]
    return []
