"""Will a selection run on some kernel libraries, on a shipped selection, or on a binary?"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from opsel.executorch.catalog import MACRO, PRIM, Catalog
from opsel.executorch.dtypes import ALL_DTYPES, DType, dtype_names
from opsel.executorch.tree import LIBRARIES
from opsel.selection.assignment import Assignment, assign
from opsel.selection.model import OperatorUse, Selection
from opsel.selective.dtype_table import DtypeTable, dtype_table, switches_of, tags_of
from opsel.selective.widening import needed_dtypes


class Gap(NamedTuple):
    kind: str
    """`operator`, `dtype` or `backend`."""
    name: str
    problem: str
    fix: str
    needed_by: tuple[str, ...]
    available_in: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()


class OperatorCheck(NamedTuple):
    ok: bool
    library: str | None
    link: str | None
    """The CMake target that holds its kernel."""


class BackendCheck(NamedTuple):
    cmake_target: str | None
    present: bool | None
    """None where it cannot be seen."""


class Check(NamedTuple):
    against_kind: str
    """`libraries`, `selection` or `binary`."""
    against: str | None
    operators: Mapping[str, OperatorCheck]
    backends: Mapping[str, BackendCheck]
    gaps: tuple[Gap, ...]
    notes: tuple[str, ...]

    @property
    def ok(self) -> bool:
        return not self.gaps


class ShippedBuild(NamedTuple):
    kind: str
    label: str
    operators: Collection[str]
    """Those of the wanted ones that it registers."""
    backends: Collection[str] | None
    """None where its delegates are not recorded."""
    dtypes: DtypeTable | None
    notes: tuple[str, ...]


def build_from_selection(
    built: Selection,
    wanted: Selection,
    catalog: Catalog,
    label: str,
    *,
    pruned_prims: bool,
    knows_backends: bool,
) -> ShippedBuild:
    registered = set(built.operators)
    if built.include_all_operators:
        registered.update(op for one in catalog.drawn_on for op in one.kernels)
    notes = []
    if built.include_all_operators or not pruned_prims:
        unlisted = sorted((wanted.operators.keys() & catalog.prims.kernels.keys()) - registered)
        registered.update(unlisted)
        if unlisted and not built.include_all_operators:
            notes.append(
                f"Taken as present, since a runtime has every prim operator unless it was built "
                f"with selected_prim_ops.h: {', '.join(unlisted)}."
            )
    backends = built.backends if knows_backends else None
    table = dtype_table(built, catalog)
    return ShippedBuild("selection", label, registered, backends, table, tuple(notes))


def check_selection(wanted: Selection, catalog: Catalog, build: ShippedBuild | None) -> Check:
    assignment = assign(wanted, catalog)
    gaps = _library_gaps(wanted, assignment, catalog, build)
    notes = list(build.notes) if build else []
    if build:
        gaps += _build_gaps(wanted, assignment, catalog, build, {gap.name for gap in gaps})
        notes += _unverified(wanted, assignment, catalog, build)
    failed = {gap.name for gap in gaps}
    operators = {
        name: OperatorCheck(name not in failed, library, _link(library))
        for name in wanted.operators
        for library in [assignment.library_of(name)]
    }
    recorded = build.backends if build else None
    backends = {
        name: BackendCheck(
            catalog.backend_target(name), None if recorded is None else name in recorded
        )
        for name in wanted.backends
    }
    for name, backend in backends.items():
        if backend.present is False and build:
            gaps.append(_backend_gap(name, backend, sorted(wanted.backends[name]), build))
    kind, label = (build.kind, build.label) if build else ("libraries", None)
    return Check(kind, label, operators, backends, tuple(gaps), tuple(notes))


def _link(library: str | None) -> str | None:
    if library in LIBRARIES:
        return LIBRARIES[library].cmake_target
    return {PRIM: "executorch", MACRO: MACRO}.get(library or "")


def _library_gaps(
    wanted: Selection, assignment: Assignment, catalog: Catalog, build: ShippedBuild | None
) -> list[Gap]:
    """A shipped build may have libraries that we were not told of."""
    if build and not catalog.chosen:
        return []
    return [
        Gap(
            "operator",
            gap.operator,
            gap.problem,
            gap.fix,
            tuple(wanted.operators[gap.operator].selected_by),
            gap.available_in,
        )
        for gap in assignment.unplaced
    ]


def _build_gaps(
    wanted: Selection,
    assignment: Assignment,
    catalog: Catalog,
    build: ShippedBuild,
    reported: set[str],
) -> list[Gap]:
    gaps = []
    for name, use in wanted.operators.items():
        needed_by = tuple(use.selected_by)
        if name in reported:
            continue
        if name not in build.operators:
            fix = _operator_fix(name, assignment)
            providers = tuple(catalog.providers(name))
            gaps.append(Gap("operator", name, "not in the build", fix, needed_by, providers))
        elif build.dtypes and (missing := _refused_dtypes(name, use, catalog, build.dtypes)):
            names = tuple(dtype_names(missing))
            if use.any_dtype:
                has = ", ".join(dtype_names(ALL_DTYPES - missing)) or "none"
                problem = f"any dtype is asked for, and the build has only {has}"
                fix = "Rebuild with it selected by name, or check a model or its dtypes instead."
            else:
                problem = f"the build lacks {', '.join(names)}"
                quoted_names = ", ".join(f'"{one}"' for one in names)
                fix = f"""Rebuild with the model selected, or '{{"{name}": [{quoted_names}]}}'."""
            gaps.append(Gap("dtype", name, problem, fix, needed_by, dtypes=names))
    return gaps


def _operator_fix(name: str, assignment: Assignment) -> str:
    library = assignment.library_of(name)
    if library == MACRO:
        return f"It registers itself by macro: link the target {MACRO} whole."
    if library == PRIM:
        return "It is a prim operator: link the target executorch whole, with it selected."
    if library:
        return f"Rebuild with it selected; {library} has its kernel."
    return next(f"It has {g.problem}. {g.fix}" for g in assignment.unplaced if g.operator == name)


def _refused_dtypes(
    name: str, use: OperatorUse, catalog: Catalog, table: DtypeTable
) -> frozenset[DType]:
    switches = switches_of(name, catalog)
    if switches is not None and not switches.tags:
        return frozenset()
    needed = needed_dtypes(name, use, switches)
    allowed = ALL_DTYPES.intersection(*map(table.allowed, tags_of(name, switches)))
    return (ALL_DTYPES if needed is None else frozenset(needed)) - allowed


def _backend_gap(
    name: str, backend: BackendCheck, needed_by: list[str], build: ShippedBuild
) -> Gap:
    fix = f"Link {backend.cmake_target or 'the library that registers it'} whole."
    if build.kind == "binary":
        problem = "the delegate is not in the build"
        fix += " If a shared library holds it, pass that to --against too."
    else:
        problem = "no model of the build needed this delegate"
        fix += " If it is linked anyway, check against the binary."
    return Gap("backend", name, problem, fix, tuple(needed_by))


def _unverified(
    wanted: Selection, assignment: Assignment, catalog: Catalog, build: ShippedBuild
) -> list[str]:
    notes = []
    unknown = [gap.operator for gap in assignment.unplaced if gap.operator in build.operators]
    if unknown and build.kind == "selection" and not catalog.chosen:
        notes.append(
            f"Selected, but in no known library, so codegen may have dropped it: "
            f"{', '.join(unknown)}. Pass the build's --kernels to be sure."
        )
    if wanted.backends and build.backends is None:
        notes.append("The build does not record its delegates. Check the binary for them.")
    return notes
