"""How many slots the kernel registry needs. One too few aborts before `main`."""

from collections.abc import Sequence
from itertools import combinations

from opsel.executorch.catalog import MACRO, PRIM, PROVIDED, Catalog
from opsel.executorch.library import KernelLibrary
from opsel.selection.assignment import Assignment
from opsel.selection.selection import Selection


def selected_prims(selection: Selection, catalog: Catalog) -> list[str]:
    """Return the prims to compile in. A newer ExecuTorch's prims are known by their namespace."""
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
    """Count the slots by purpose. With `Y`, return `None`: the registry keeps its default size."""
    if selection.include_all_operators:
        return None
    linked = {library.name: library for library in whole}
    if assignment.share(MACRO):
        linked.setdefault(MACRO, catalog.macro)
    registered = [
        len(placement.kernels)
        for placement in assignment.placed.values()
        if placement.library.name not in (PRIM, PROVIDED, *linked)
    ]
    return {
        # An operator with no known kernel may have one in the user's own library.
        "selected kernels": sum(registered) + len(assignment.unplaced),
        "prim operators": len(assignment.share(PRIM) if prune_prims else catalog.prims.kernels),
        **{f"{name}, linked whole": library.kernel_count for name, library in linked.items()},
        "registered by your own code": catalog.provided_library.kernel_count,
        "extra": extra_slots,
    }


def registered_twice(whole: Sequence[KernelLibrary]) -> list[tuple[str, str, str]]:
    """Return each operator that two libraries, both linked whole, would register under one key."""
    return [
        (operator, first.name, second.name)
        for first, second in combinations(whole, 2)
        for operator in sorted(first.kernels.keys() & second.kernels.keys())
        if {kernel.key for kernel in first.kernels[operator]}
        & {kernel.key for kernel in second.kernels[operator]}
    ]
