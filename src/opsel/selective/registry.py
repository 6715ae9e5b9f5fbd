"""How many slots the kernel registry needs. One too few aborts before `main`."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

from opsel.executorch.catalog import MACRO, PRIM, Catalog
from opsel.executorch.library import KernelLibrary
from opsel.selection.assignment import Assignment
from opsel.selection.model import Selection


def selected_prims(selection: Selection, catalog: Catalog) -> list[str]:
    """With those of a newer ExecuTorch, which are known by their namespace."""
    named = {
        name
        for name in selection.operators
        if name in catalog.prims.kernels or name.startswith("executorch_prim::")
    }
    return sorted(named.union(catalog.prims.kernels if selection.include_all_operators else ()))


def registry_slots(
    selection: Selection,
    assignment: Assignment,
    catalog: Catalog,
    *,
    whole: Sequence[KernelLibrary],
    prune_prims: bool,
    extra_slots: int,
) -> dict[str, int] | None:
    """What the slots are for, and how many. None with `Y`, which keeps ExecuTorch's default."""
    if selection.include_all_operators:
        return None
    linked = {library.name: library for library in whole}
    if assignment.share(MACRO):
        linked.setdefault(MACRO, catalog.macro)
    registered = [
        len(placement.kernels)
        for placement in assignment.placed.values()
        if placement.library.name not in (PRIM, *linked)
    ]
    return {
        # An operator with no known kernel may have one in the user's own library.
        "selected kernels": sum(registered) + len(assignment.unplaced),
        "prim operators": len(assignment.share(PRIM) if prune_prims else catalog.prims.kernels),
        **{f"{name}, linked whole": library.kernel_count for name, library in linked.items()},
        "extra": extra_slots,
    }


def registered_twice(whole: Sequence[KernelLibrary]) -> list[tuple[str, str, str]]:
    """Each operator that two libraries, both linked whole, would register under one key."""
    return [
        (operator, first.name, second.name)
        for first, second in combinations(whole, 2)
        for operator in sorted(first.kernels.keys() & second.kernels.keys())
        if {one.key for one in first.kernels[operator]}
        & {one.key for one in second.kernels[operator]}
    ]
