"""`check --against`: asks each subject's question of each build."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from opsel.binary.image import BinaryRole
from opsel.builds.reading import FoundBuilds, UnclearBuildError, read_builds
from opsel.builds.shipped import ShippedBuild
from opsel.checking.built_in import direct_findings, update_findings
from opsel.checking.calls import call_findings, kernel_findings
from opsel.checking.delegates import node_findings
from opsel.checking.dtypes import compare_dtypes, dtype_findings
from opsel.checking.explained_logs import KnownBuild, explain_logs
from opsel.checking.memory import memory_findings
from opsel.checking.operators import backend_findings, duplicate_findings, operator_findings
from opsel.checking.question import Question
from opsel.checking.result import Check, Doubt, Finding
from opsel.checking.summing import add_up, distinct
from opsel.errors import OpselError
from opsel.executorch.release import DEFAULT_RELEASE
from opsel.files.reading import peek_file
from opsel.files.terminal import some_of
from opsel.logs.advice import LINK_WHOLE
from opsel.selection.loading import Loaded

SUBJECTS: Sequence[Callable[[Question], Iterable[Finding]]] = (
    kernel_findings,
    operator_findings,
    dtype_findings,
    call_findings,
    backend_findings,
    node_findings,
    duplicate_findings,
    memory_findings,
    update_findings,
)
"""A build passes if none of these yields a gap or a doubt."""

_COMPARED_BYTES = 1 << 20


def check_builds(loaded: Loaded, parts: Sequence[str], assumed: tuple[str, ...]) -> Check:
    """Return the answer for all the builds that `parts` make up."""
    if not (named := [part for part in parts if part.strip()]):
        raise OpselError("the build to check against is empty", hint="Is a variable unset?")
    if loaded.selection.include_all_operators:
        raise OpselError(
            "Y names no operator, so there is nothing to look for in a build",
            hint="Pass the models or operators that must run on it.",
        )
    label = ", ".join(named)
    try:
        found = read_builds(named, loaded)
        warnings = _checked_against_itself(found, loaded)
    except UnclearBuildError as unclear:
        result = add_up(loaded, {"": [Doubt("build", unclear.message, unclear.hint or "")]}, [])
        operators = {name: one._replace(ok=False) for name, one in result.operators.items()}
        result = result._replace(against_kind="binary", against=label, operators=operators)
        return result._replace(log_errors=tuple(explain_logs(loaded)))
    builds = found.builds
    questions = [Question(loaded, build, assumed) for build in builds]
    findings = {question.build.name: _findings(question) for question in questions}
    result = add_up(loaded, findings, questions[0].assignments)
    is_linked = all(build.binaries for build in builds)
    left_out = f"Left out, since no build was found in them: {some_of(found.left_out)}."
    return result._replace(
        against_kind="binary" if is_linked else "selection",
        against=label,
        backends={
            name: backend._replace(present=_is_present(name, builds, result))
            for name, backend in result.backends.items()
        },
        notes=distinct(result.notes, [left_out] * bool(found.left_out), *map(_notes, questions)),
        rests_on=distinct(*map(_evidence, builds), result.rests_on),
        not_checked=distinct(*map(_not_shown, builds), result.not_checked),
        warnings=distinct(warnings, *map(_warnings, questions)),
        dtypes_checked=not any(
            isinstance(finding, Doubt) for one in questions for finding in compare_dtypes(one)
        ),
        builds=tuple(findings) if len(builds) > 1 else (),
        log_errors=tuple(explain_logs(loaded, _known_build(loaded, builds, result, label))),
        assumed=assumed,
    )


def _findings(question: Question) -> list[Finding]:
    """Direct calls run their own models. Any other needs an interpreter beside them."""
    build = question.build
    records = build.carried if build.binaries else build.given
    if direct := [one for found in records if found.is_direct for one in found.record.built_in]:
        findings = list(direct_findings(question, direct))
        carried, given = (
            tuple(found for found in part if not found.is_direct)
            for part in (build.carried, build.given)
        )
        if not findings or not (carried or given):
            return findings
        question = replace(question, build=replace(build, carried=carried, given=given))
    return [finding for subject in SUBJECTS for finding in subject(question)]


def _checked_against_itself(found: FoundBuilds, loaded: Loaded) -> list[str]:
    """Warn of a model that was named as its own build. Stop for a folder that holds them all."""
    warnings = []
    for where, stand_in in found.stand_ins.items():
        theirs, ours = (_files(one) for one in (stand_in, loaded))
        if same := sorted(name for mark, name in ours.items() if mark in theirs):
            problem = f"{some_of(same)} is checked against itself, which says nothing of a build"
            hint = "Pass the build's selected_operators.yaml or its binary to --against."
            if len(same) == len(ours) and os.path.isdir(os.path.join(loaded.base_dir, where)):
                raise UnclearBuildError(problem, hint=hint)
            warnings.append(f"{problem}. {hint}")
    return warnings


def _files(loaded: Loaded) -> dict[tuple[int, int], str]:
    """Key each selector's file by its size and a hash of its first MiB, to recognise a copy."""
    paths = filter(os.path.isfile, set(loaded.files).difference(loaded.catalog.files))
    contents = ((os.path.basename(path), peek_file(path)) for path in sorted(paths))
    return {(len(data), hash(bytes(data[:_COMPARED_BYTES]))): name for name, data in contents}


def _is_present(backend: str, builds: Sequence[ShippedBuild], result: Check) -> bool | None:
    if any((gap.kind, gap.name) == ("backend", backend) for gap in result.gaps):
        return False
    return all(backend in build.registered for build in builds) or None


def _evidence(build: ShippedBuild) -> Iterator[str]:
    yield from ["the registrations in the binary"] * bool(build.binaries)
    yield from ["the binary's record"] * bool(build.carried)
    for given in build.given:
        yield "the stored selection" if given.stored else "the build's selectors"


def _not_shown(build: ShippedBuild) -> Iterator[str]:
    if not build.binaries:
        yield "what is linked"
    if any(binary.role is BinaryRole.OBJECT for binary in build.binaries):
        yield "what the linker keeps"
    if not any(found.record.pools or found.is_direct for found in build.records):
        yield "memory"


def _notes(question: Question) -> Iterator[str]:
    binaries, selection = question.build.binaries, question.loaded.selection
    for binary in binaries:
        needed = binary.registered & {*selection.operators, *selection.backends}
        if needed and binary.role is BinaryRole.OBJECT:
            yield f"{binary.where} is not linked yet. {LINK_WHOLE.replace('LIB', binary.where)}"
    if binaries and not any(binary.is_executorch for binary in binaries):
        yield (
            f"Nothing of ExecuTorch is in {some_of([binary.where for binary in binaries])}. "
            "A compressed or encrypted image cannot be searched."
        )


def _warnings(question: Question) -> Iterator[str]:
    given = question.loaded.catalog.release
    for found in question.build.records:
        if given not in (found.catalog.release, DEFAULT_RELEASE):
            made_for = found.catalog.release.label
            yield f"{found.label} was made for {made_for}, so {given.label} is not used"


def _known_build(
    loaded: Loaded, builds: Sequence[ShippedBuild], result: Check, label: str
) -> KnownBuild:
    """Return what holds for every build, since a log does not say which of them ran."""
    selected = linked = lacks_dtypes = None
    if all(build.records for build in builds):
        operators = loaded.selection.operators
        selected = [name for name in operators if all(build.describing(name) for build in builds)]
        if not any(doubt.kind == "dtype" for doubt in result.undecided):
            lacks_dtypes = [gap.name for gap in result.gaps if gap.kind == "dtype"]
    if all(build.binaries for build in builds):
        linked = frozenset.intersection(*(build.registered for build in builds))
    return KnownBuild(label, selected, linked, lacks_dtypes)
