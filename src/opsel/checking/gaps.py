"""Finds what stops a selection from running on some kernel libraries, or on one build."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from opsel.checking.build import CheckedBuild
from opsel.checking.built_selection import BuiltSelection
from opsel.checking.explained_logs import LINK_WHOLE
from opsel.checking.result import Gap
from opsel.executorch.catalog import MACRO, PRIM, Catalog
from opsel.executorch.dtypes import ALL_DTYPES, DType, dtype_names
from opsel.executorch.keys import KernelKey
from opsel.executorch.names import ATEN, OperatorName
from opsel.pte.call_sites import CallSite, call_sites_in
from opsel.selection.assignment import Assignment, Unplaced, assign
from opsel.selection.loading import Loaded
from opsel.selection.selection import OperatorUse, Selection


class Findings(NamedTuple):
    """The gaps of one build, and the assignments that they were found from."""

    gaps: list[Gap]
    assignments: list[tuple[Assignment, Catalog]]
    """Where the operators go. The catalog has the libraries that were known for them."""


def library_findings(loaded: Loaded) -> Findings:
    """Judge the selection on the kernel libraries of its own catalog."""
    assignment = assign(loaded.selection, loaded.catalog)
    gaps = [_no_kernel(unplaced, loaded) for unplaced in assignment.unplaced]
    return Findings([*gaps, *_refused(assignment, loaded)], [(assignment, loaded.catalog)])


def build_findings(loaded: Loaded, build: CheckedBuild) -> Findings:
    """Judge the selection on a build. An operator's first gap hides those that would follow."""
    wanted = loaded.selection.operators
    known = assign(loaded.selection, loaded.catalog)
    absent = {name: gap for name in wanted if (gap := _absence(name, loaded, build, known))}
    gaps: list[Gap] = []
    assignments = []
    for built in (*build.selections, *build.carried):
        listed = {name: use for name, use in wanted.items() if built.lists(name)}
        assignment = built.assign(listed)
        lacking = _without_kernel(assignment, built, build)
        # A missing kernel also explains why the binary lacks the name.
        absent |= {unplaced.operator: _no_kernel(unplaced, loaded, built) for unplaced in lacking}
        gaps += [
            *_dtype_gaps(_with_known_dtypes(listed, loaded), built, loaded),
            *_refused(assignment, loaded, built.catalog),
        ]
        assignments.append((assignment, built.catalog))
    undescribed = {name: use for name, use in wanted.items() if not build.describing(name)}
    by_name = assign(Selection(undescribed), loaded.catalog)
    for unplaced in by_name.unplaced if loaded.catalog.chosen else ():
        absent[unplaced.operator] = _no_kernel(unplaced, loaded)
    gaps = [
        gap for gap in (*gaps, *_refused(by_name, loaded, loaded.catalog)) if gap.name not in absent
    ]
    gaps = sorted([*absent.values(), *gaps], key=lambda gap: gap.name)
    gaps += filter(None, (_backend_gap(name, loaded, build) for name in loaded.selection.backends))
    return Findings(gaps, [*assignments, (by_name, loaded.catalog)])


def _gap(
    kind: str,
    operator: str,
    problem: str,
    fix: str,
    loaded: Loaded,
    keys: Iterable[KernelKey | None] = (None,),
) -> Gap:
    """Return a gap with the selectors and the calls that run into it. `None` is any key."""
    use = loaded.selection.operators.get(operator, loaded.selection.every_operator)
    calls: list[CallSite] = []
    for key in keys:
        calls += call_sites_in(loaded.programs, operator, key)
    return Gap(kind, operator, problem, fix, tuple(use.selected_by if use else ()), calls=(*calls,))


def _no_kernel(unplaced: Unplaced, loaded: Loaded, built: BuiltSelection | None = None) -> Gap:
    problem = f"selected, but {unplaced.problem}" if built else unplaced.problem
    gap = _gap("operator", unplaced.operator, problem, unplaced.fix, loaded)
    return gap._replace(available_in=unplaced.available_in)


def _without_kernel(
    assignment: Assignment, built: BuiltSelection, build: CheckedBuild
) -> list[Unplaced]:
    """Return the selected operators that had no kernel. Codegen drops those in silence."""

    def is_lost(operator: str) -> bool:
        has_some_kernel = any(operator in library.kernels for library in built.catalog.chosen)
        if build.holds(operator) and not has_some_kernel:
            return False
        # Where the libraries are not known, a custom operator may have the user's own kernel.
        return bool(built.catalog.chosen) or OperatorName.split(operator).namespace == ATEN

    return [unplaced for unplaced in assignment.unplaced if is_lost(unplaced.operator)]


def _refused(
    assignment: Assignment, loaded: Loaded, of_build: Catalog | None = None
) -> Iterator[Gap]:
    assumed = of_build and not of_build.chosen
    hint = "If the build has a kernel of its own, pass that YAML to --kernels." if assumed else ""
    for refusal in assignment.refusals:
        if refusal.certain:
            problem = f"{refusal.cause} ({refusal.call})"
            fix = f"{refusal.fix} {hint}".rstrip()
            gap = _gap("refused", refusal.operator, problem, fix, loaded, [refusal.key])
            yield _needed_by_its_calls(gap)


def _needed_by_its_calls(gap: Gap) -> Gap:
    """Other models may use the operator in ways that run, so they are not named."""
    models = tuple(dict.fromkeys(call.model for call in gap.calls))
    return gap._replace(needed_by=models or gap.needed_by)


def _absence(name: str, loaded: Loaded, build: CheckedBuild, known: Assignment) -> Gap | None:
    """Return the gap of an operator that a selection or the binaries show to be missing."""
    unlisted = build.selections and not build.describing(name)
    unlinked = build.binaries and not build.holds(name) and not build.takes_from_runtime(name)
    problem, fix = "not in the build", ""
    if unlisted and build.holds(name):
        problem = "the binary holds its name, but the selection does not have it"
        fix = "If the build registers it, declare that with --provided or --linked-whole."
    elif unlinked and not unlisted and build.describing(name) and name not in build.prims:
        problem = "selected, but not in the binary: the linker dropped its registration"
        fix = f"{LINK_WHOLE} If a shared library holds it, pass that to --against too."
    elif not unlisted and not unlinked:
        return None
    elif build.binaries and (build.selections or build.carried) and not build.describing(name):
        problem = "not in the build: it was not selected"
    if unlinked and (reason := build.why_rejected(name)):
        problem += f"; {reason}"
    gap = _gap("operator", name, problem, fix or _operator_fix(name, known, build), loaded)
    return gap._replace(available_in=tuple(loaded.catalog.providers(name)))


def _operator_fix(name: str, known: Assignment, build: CheckedBuild) -> str:
    library = known.library_of(name)
    if library == MACRO:
        return f"It registers itself by macro: link the target {MACRO} whole."
    if library == PRIM:
        fix = "It is a prim operator: link the target executorch whole, with it selected."
        return (
            f"{fix} If another library holds the runtime, pass that too." if build.binaries else fix
        )
    if name in known.placed:
        return f"Rebuild with it selected; {library} has its kernel."
    unplaced = next(found for found in known.unplaced if found.operator == name)
    return f"It has {unplaced.problem}. {unplaced.fix}"


def _with_known_dtypes(uses: Mapping[str, OperatorUse], loaded: Loaded) -> dict[str, OperatorUse]:
    """A log names a missing operator without its dtypes, which is no request for all of them."""
    logs = {error.log for error in loaded.log_errors}
    known = dict(uses)
    for name, use in uses.items() if logs else ():
        if all(origin.selector in logs for origin in use.origins if origin.dtypes is None):
            known[name] = use._replace(any_dtype=False)
    return {name: use for name, use in known.items() if use.any_dtype or use.keys}


def _dtype_gaps(
    listed: Mapping[str, OperatorUse], built: BuiltSelection, loaded: Loaded
) -> Iterator[Gap]:
    for name, use in listed.items():
        if missing := built.refused_dtypes(name, use):
            keys = [
                key
                for key, facts in use.keys.items()
                if built.refused_dtypes(name, use._replace(any_dtype=False, keys={key: facts}))
            ]
            gap = _gap("dtype", name, *_dtype_words(name, use, missing), loaded, keys)
            gap = gap._replace(dtypes=tuple(dtype_names(missing)))
            yield gap if use.any_dtype else _needed_by_its_calls(gap)


def _dtype_words(name: str, use: OperatorUse, missing: frozenset[DType]) -> tuple[str, str]:
    if use.any_dtype:
        has = ", ".join(dtype_names(ALL_DTYPES - missing)) or "none"
        return (
            f"any dtype is asked for, and the build has only {has}",
            "Rebuild with it selected by name, or check a model or its dtypes instead.",
        )
    listed = ", ".join(f'"{dtype}"' for dtype in dtype_names(missing))
    return (
        f"the build lacks {', '.join(dtype_names(missing))}",
        f"""Rebuild with the model selected, or '{{"{name}": [{listed}]}}'.""",
    )


def _backend_gap(name: str, loaded: Loaded, build: CheckedBuild) -> Gap | None:
    fix = f"Link {loaded.catalog.backend_target(name) or 'the library that registers it'} whole."
    if build.has_backend(name) is not False:
        return None
    if build.binaries:
        problem = "; ".join(
            filter(None, ["the delegate is not in the build", build.why_rejected(name)])
        )
        fix += " If a shared library holds it, pass that to --against too."
    else:
        problem = "no model of the build needed this delegate"
        fix += " If it is linked anyway, check against the binary."
    needed_by = tuple(sorted(loaded.selection.backends[name]))
    calls = tuple(call_sites_in(loaded.programs, name))
    return Gap("backend", name, problem, fix, needed_by, calls=calls)
