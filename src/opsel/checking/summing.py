"""Adds the findings of every subject and every build up to one answer."""

from collections.abc import Iterable, Mapping, Sequence

from opsel.checking.result import BackendCheck, Check, Doubt, Finding, Gap, OperatorCheck
from opsel.executorch.catalog import MACRO, PRIM, Catalog
from opsel.executorch.tree import LIBRARIES
from opsel.files.terminal import some_of
from opsel.selection.assignment import Assignment
from opsel.selection.loading import Loaded


def add_up(
    loaded: Loaded,
    findings: Mapping[str, Iterable[Finding]],
    assignments: Sequence[tuple[Assignment, Catalog]],
) -> Check:
    """Return the answer for the findings of each build, by its name."""
    gaps: dict[tuple[str, ...], Gap] = {}
    doubts: dict[tuple[str, ...], Doubt] = {}
    for build, found in findings.items():
        where = (build,) if len(findings) > 1 else ()
        for finding in _causes(list(found)):
            if isinstance(finding, Gap):
                gap = gaps.get(finding[:3], finding)
                gaps[finding[:3]] = gap._replace(builds=distinct(gap.builds, where))
            else:
                doubt = doubts.get(finding[:3], finding)
                doubts[finding[:3]] = doubt._replace(
                    names=distinct(doubt.names, finding.names), builds=distinct(doubt.builds, where)
                )
    failed = {gap.name for gap in gaps.values()}.union(*(doubt.names for doubt in doubts.values()))
    libraries = {
        name: placement.library.name
        for assignment, _ in reversed(assignments)
        for name, placement in assignment.placed.items()
    }
    catalog, selection = loaded.catalog, loaded.selection
    return Check(
        "libraries",
        None,
        {
            name: OperatorCheck(name not in failed, libraries.get(name), _link(libraries.get(name)))
            for name in selection.operators
        },
        {name: BackendCheck(catalog.backend_target(name), None) for name in selection.backends},
        tuple(gaps.values()),
        notes=distinct(
            f"{refusal.operator} goes to {libraries[refusal.operator]}: {refusal.cause}."
            for assignment, _ in assignments
            for refusal in assignment.passed_over
            if refusal.operator not in failed
        ),
        rests_on=distinct(
            f"the tables of {of.release.label}" for to, of in assignments if to.placed
        ),
        not_checked=_not_checked(loaded, assignments),
        undecided=tuple(doubts.values()),
    )


def distinct(*groups: Iterable[str]) -> tuple[str, ...]:
    """Return each text once, in order."""
    return tuple(dict.fromkeys(text for group in groups for text in group))


def _causes(findings: Sequence[Finding]) -> list[Finding]:
    """Keep the first gap of a missing operator, and drop what only follows from it."""
    missing: dict[str, Gap] = {}
    for gap in findings:
        if isinstance(gap, Gap) and gap.kind == "operator":
            missing.setdefault(gap.name, gap)
    gaps = [
        gap
        for gap in findings
        if isinstance(gap, Gap) and (gap.kind == "duplicate" or missing.get(gap.name, gap) is gap)
    ]
    doubts = [
        doubt
        for doubt in findings
        if isinstance(doubt, Doubt) and missing.keys().isdisjoint(doubt.names)
        # A gap calls for a new build, and that gets new pools.
        if not (gaps and doubt.kind == "memory")
    ]
    return [*sorted(gaps, key=lambda gap: ("::" not in gap.name, gap.name)), *doubts]


def _not_checked(
    loaded: Loaded, assignments: Sequence[tuple[Assignment, Catalog]]
) -> tuple[str, ...]:
    wanted = loaded.selection.operators
    unmeasured = {name for name, use in wanted.items() if use.any_dtype}
    for assignment, _ in assignments:
        unmeasured.update(assignment.unmeasured, (found.operator for found in assignment.unplaced))
    provided = loaded.catalog.provided & wanted.keys()
    left = {
        f"which calls the kernels of {some_of(sorted(unmeasured))} take": unmeasured,
        f"that your code registers {some_of(sorted(provided))}": provided,
        "what delegates run": loaded.selection.backends,
    }
    return (*(text for text, applies in left.items() if applies), "shapes and values")


def _link(library: str | None) -> str | None:
    if library in LIBRARIES:
        return LIBRARIES[library].cmake_target
    return {PRIM: "executorch", MACRO: MACRO}.get(library or "")
