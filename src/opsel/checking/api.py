"""`opsel.check`: will a selection run on some kernel libraries, or on a build?"""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

from opsel.checking.build import CheckedBuild
from opsel.checking.caveats import Caveats
from opsel.checking.explained_logs import KnownBuild, explain_logs
from opsel.checking.gaps import Findings, build_findings, library_findings
from opsel.checking.result import BackendCheck, Check, Gap, OperatorCheck
from opsel.errors import OpselError
from opsel.executorch.catalog import MACRO, PRIM
from opsel.executorch.tree import LIBRARIES
from opsel.files.reading import StrPath, path_list
from opsel.files.terminal import some_of
from opsel.selection.loading import Loaded

_NEVER_CHECKED = "shapes and values"


def check(loaded: Loaded, against: Iterable[StrPath] | StrPath = ()) -> Check:
    """Return whether the selection runs on the loaded libraries, or on the build `against`.

    That build is any mix of stored selections, other selectors, binaries, archives and folders.
    A gap lists its calls if the models were loaded with `keep_programs`.
    """
    parts = [against] if isinstance(against, str | os.PathLike) else list(against)
    if parts:
        return _check_builds(loaded, parts)
    findings, caveats = library_findings(loaded), Caveats(loaded)
    caveats.add_libraries(findings)
    result = _result(loaded, [findings], findings.gaps, caveats, [])
    return result._replace(log_errors=tuple(explain_logs(loaded)))


def _check_builds(loaded: Loaded, parts: Sequence[StrPath]) -> Check:
    from opsel.checking.against import read_against

    _require_a_question(loaded, parts)
    named = [path for path in path_list(parts) if path.strip()]
    against, caveats = read_against(named, loaded), Caveats(loaded)
    caveats.notes += against.notes
    caveats.warnings += against.warnings
    builds = against.builds
    findings = [build_findings(loaded, build) for build in builds]
    for build, found in zip(builds, findings, strict=True):
        _require_readable(build, found)
        caveats.add_build(build, found)
    names = [build.name for build in builds] if len(builds) > 1 else []
    gaps = _merged_gaps(findings, names)
    label = ", ".join(named)
    return _result(loaded, findings, gaps, caveats, builds)._replace(
        against_kind="binary" if any(build.binaries for build in builds) else "selection",
        against=label,
        builds=tuple(names),
        log_errors=tuple(explain_logs(loaded, _known_build(loaded, builds, gaps, label))),
    )


def _require_a_question(loaded: Loaded, parts: Sequence[StrPath]) -> None:
    if not any(path.strip() for path in path_list(parts)):
        raise OpselError("the build to check against is empty", hint="Is a variable unset?")
    if loaded.selection.include_all_operators:
        raise OpselError(
            "Y names no operator, so there is nothing to look for in a build",
            hint="Pass the models or operators that must run on it.",
        )


def is_empty(loaded: Loaded) -> bool:
    """Return whether the selectors gave nothing. A model without operators is something."""
    selection = loaded.selection
    named = selection.operators or selection.backends or selection.include_all_operators
    return not (named or loaded.memory or loaded.builds or loaded.log_errors)


def _require_readable(build: CheckedBuild, findings: Findings) -> None:
    """A name that was not found may be in a member that cannot be searched."""
    members = [member for binary in build.binaries for member in binary.unreadable]
    unfound = [gap.name for gap in findings.gaps if not build.holds(gap.name)]
    if members and unfound:
        raise OpselError(
            f"cannot tell whether it registers {some_of(unfound)}: it was compiled with -flto, "
            "which encodes its strings",
            where=members[0],
            hint="Pass the linked program, or the build's selected_operators.yaml.",
        )


def _merged_gaps(findings: Sequence[Findings], names: Sequence[str]) -> list[Gap]:
    """Return each distinct gap once, with the builds that have it."""
    merged: dict[tuple[str, ...], Gap] = {}
    for number, found in enumerate(findings):
        for gap in found.gaps:
            key = (gap.kind, gap.name, gap.problem)
            earlier = merged.get(key, gap).builds
            merged[key] = gap._replace(builds=_distinct([*earlier, *names[number : number + 1]]))
    return list(merged.values())


def _result(
    loaded: Loaded,
    findings: Sequence[Findings],
    gaps: Sequence[Gap],
    caveats: Caveats,
    builds: Sequence[CheckedBuild],
) -> Check:
    failed = {gap.name for gap in gaps}
    libraries = {
        name: placement.library.name
        for assignment, _ in reversed(findings[0].assignments)
        for name, placement in assignment.placed.items()
    }
    operators = {
        name: OperatorCheck(name not in failed, libraries.get(name), _link(libraries.get(name)))
        for name in loaded.selection.operators
    }
    backends = {
        name: BackendCheck(loaded.catalog.backend_target(name), _is_present(name, builds))
        for name in loaded.selection.backends
    }
    if is_empty(loaded):
        caveats.warnings.append("the selection is empty, so nothing was checked")
    return Check(
        "libraries",
        None,
        operators,
        backends,
        tuple(gaps),
        _distinct(caveats.notes),
        _distinct(caveats.rests_on),
        _distinct([*caveats.not_checked, _NEVER_CHECKED]),
        _distinct(caveats.warnings),
        caveats.dtypes_checked,
    )


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))


def _link(library: str | None) -> str | None:
    if library in LIBRARIES:
        return LIBRARIES[library].cmake_target
    return {PRIM: "executorch", MACRO: MACRO}.get(library or "")


def _is_present(backend: str, builds: Sequence[CheckedBuild]) -> bool | None:
    answers = {build.has_backend(backend) for build in builds}
    if False in answers:
        return False
    return True if answers == {True} else None


def _known_build(
    loaded: Loaded, builds: Sequence[CheckedBuild], gaps: Sequence[Gap], label: str
) -> KnownBuild:
    """Return what holds for every build, since a log does not say which of them ran."""
    operators, names = loaded.selection.operators, [*loaded.selection.backends]
    selected = linked = lacks_dtypes = None
    if all(build.selections or build.carried for build in builds):
        selected = [name for name in operators if all(build.describing(name) for build in builds)]
        lacks_dtypes = [gap.name for gap in gaps if gap.kind == "dtype"]
    if all(build.binaries for build in builds):
        linked = [name for name in (*operators, *names) if all(b.holds(name) for b in builds)]
    return KnownBuild(label, selected, linked, lacks_dtypes)
