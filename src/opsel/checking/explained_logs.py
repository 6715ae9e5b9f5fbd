"""`opsel check LOG`: the cause and the fix of each error in a device's log."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from opsel.errors import Note
from opsel.executorch.catalog import MACRO, Catalog
from opsel.files.terminal import Style, counted, printable
from opsel.logs.advice import LINK_WHOLE as LINK_WHOLE
from opsel.logs.advice import OF_CODES, OF_FAULTS, OF_SOURCE_FILES, Advice
from opsel.logs.causes import causes
from opsel.logs.errors import Fault, LoggedError
from opsel.selection.loading import Loaded
from opsel.selection.selectors.log.errors import UnmendedNote, refused_dtype

_SELECT_IT = "Select it: add the model, or this log, to the selectors, and rebuild."
_OTHER_BUILD = "Check that the device runs this build, and not an older one."


class KnownBuild(NamedTuple):
    """What `--against` showed of the build. `None` means that it could not be seen."""

    label: str
    selected: Collection[str] | None
    """The checked operators that the build's selection lists."""
    linked: Collection[str] | None = None
    """The operators and delegates that were found in its binary."""
    lacks_dtypes: Collection[str] | None = None
    """The operators for which its dtype header lacks a dtype that is needed."""


class Explanation(NamedTuple):
    """One error, with how often the log has it."""

    where: str
    message: str
    kind: str
    cause: str
    fix: str
    selecting_helps: bool
    subject: str | None = None
    count: int = 1  # type: ignore[assignment]
    needs_model: bool = False
    """Whether the log does not name what is missing, so that only the model can select it."""
    follows: str | None = None
    """The place of the earlier error that this one results from."""


class _Verdict(NamedTuple):
    cause: str
    fix: str
    selecting_helps: bool = False


def explain_logs(loaded: Loaded, build: KnownBuild | None = None) -> list[Explanation]:
    """Explain each distinct error of the logs among the selectors, in the order of the logs."""
    errors: Sequence[LoggedError] = loaded.log_errors
    explained: dict[tuple[object, ...], Explanation] = {}
    for error, cause in zip(errors, causes(errors), strict=True):
        verdict = _verdict(cause or error, loaded.catalog, build)
        if build and not cause and _has_what_the_code_lacks(error, loaded, build):
            linking = "" if build.linked is not None else f" {LINK_WHOLE}"
            verdict = _Verdict(
                f"{_code_name(error)}Yet {build.label} has every operator of these models.",
                f"Check that the device runs this build, and one of these models.{linking}",
            )
        first = explained[_identity(cause, follows=False)].where if cause else None
        if first:
            verdict = verdict._replace(
                cause=f"{_code_name(error)}It follows from the error at {first}.",
                fix="Mend that one.",
            )
        key = _identity(error, follows=bool(cause))
        if key in explained:
            explained[key] = explained[key]._replace(count=explained[key].count + 1)
        else:
            subject = ", ".join(error.operators) or error.subject or None
            explained[key] = Explanation(
                error.where, error.text, error.fault.value, *verdict, subject
            )._replace(needs_model=(cause or error).hides_its_operator, follows=first)
    return list(explained.values())


def explanation_lines(explanations: Sequence[Explanation], style: Style) -> list[str]:
    """Return the report's lines for these errors."""
    lines = []
    for found in explanations:
        paint = style.caution if found.selecting_helps else style.bad
        repeats = f" ({counted(found.count, 'line')})" if found.count > 1 else ""
        lines += [
            f"{printable(found.where)}: {paint(found.message)}{repeats}",
            f"  cause: {printable(found.cause)}",
            f"  fix:   {printable(found.fix)}",
        ]
    return lines


def other_notes(loaded: Loaded) -> tuple[Note, ...]:
    """Return the notes of `load` without those that the explanations repeat."""
    return tuple(note for note in loaded.notes if not isinstance(note, UnmendedNote))


def _identity(error: LoggedError, *, follows: bool) -> tuple[object, ...]:
    """Return what the lines have in common that are explained as one error."""
    by_subject = error.fault in (Fault.MISSING_OPERATOR, Fault.STACK_OVERFLOW)
    return error.fault, error.subject if by_subject else error.text, follows


def _has_what_the_code_lacks(error: LoggedError, loaded: Loaded, build: KnownBuild) -> bool:
    """Return whether a bare `0x14` comes with models, and the build has all their operators."""
    present = build.selected if build.linked is None else build.linked
    is_bare_code = error.fault is Fault.CODE and error.hides_its_operator
    has_all = present is not None and all(name in present for name in loaded.selection.operators)
    return is_bare_code and bool(loaded.memory) and has_all


def _verdict(error: LoggedError, catalog: Catalog, build: KnownBuild | None) -> _Verdict:
    if error.fault is Fault.MISSING_OPERATOR:
        return _missing_operator(error.subject, catalog, build)
    if error.fault is Fault.DTYPE_NOT_SELECTED:
        return _refused_dtype(error, build)
    if error.fault is Fault.MISSING_DELEGATE:
        return _missing_delegate(error.subject, catalog, build)
    if error.fault is Fault.CODE and error.code:
        cause, fix = OF_CODES[error.code]
    elif error.fault is Fault.OTHER:
        cause, fix = _by_source_file(error.detail.partition(".")[0])
    else:
        cause, fix = OF_FAULTS.get(error.fault, OF_FAULTS[Fault.OTHER])
    if error.fault is Fault.REGISTRY_FULL:
        fix += _slots_needed(error.detail)
    if error.fault is Fault.DELEGATE_FAILED and error.code:
        cause += f" {OF_CODES[error.code][0]}"
    return _Verdict(_code_name(error) + cause, fix, error.needs_its_delegate)


def _by_source_file(stem: str) -> Advice:
    found = (advice for stems, advice in OF_SOURCE_FILES.items() if re.fullmatch(stems, stem))
    return next(found, OF_FAULTS[Fault.OTHER])


def _code_name(error: LoggedError) -> str:
    code = error.code
    return f"0x{code.value:02x} ({code.value}) is {code.name}. " if code else ""


def _slots_needed(counts: str) -> str:
    match = re.fullmatch(r"(\d{1,9})\. ?(\d{1,9})\D+(\d{1,9})\D+", counts)
    if not match:
        return ""
    limit, registered, more = map(int, match.groups())
    return f" It needs at least {registered + more - limit:,} more."


def _missing_operator(operator: str, catalog: Catalog, build: KnownBuild | None) -> _Verdict:
    libraries = catalog.providers(operator)
    if build and build.linked is not None and operator in build.linked:
        return _Verdict(
            f"{operator} is in {build.label}, and still was not registered when the method loaded.",
            f"{_OTHER_BUILD} Then check that its registration runs: static constructors on bare "
            "metal, or the call that registers by hand. An arg_meta kernel serves only its keys.",
        )
    if build and build.selected is not None and operator in build.selected:
        how = "the linker dropped" if build.linked is not None else "most likely the linker dropped"
        return _Verdict(
            f"{operator} is selected in {build.label}, but {how} its registration, to which "
            "no code refers.",
            LINK_WHOLE if build.linked is not None else f"{LINK_WHOLE} {_OTHER_BUILD}",
        )
    if not libraries:
        return _Verdict(
            f"No known kernel library has {operator}. {catalog.elsewhere(operator)}".rstrip(),
            "Pass the YAML of the library that has it to --kernels, or decompose it at export.",
        )
    if libraries == [MACRO]:
        return _Verdict(f"{operator} registers itself from the target {MACRO}.", LINK_WHOLE)
    if build and build.selected is not None:
        return _Verdict(
            f"{operator} is not selected in {build.label}.", _SELECT_IT, selecting_helps=True
        )
    apart = (
        f"If the build's selected_operators.yaml has it already: {LINK_WHOLE}"
        if build
        else "--against with the build's selected_operators.yaml tells the two apart."
    )
    cause = f"{operator} was not selected, or the linker dropped its registration."
    return _Verdict(cause, f"{_SELECT_IT} {apart}", selecting_helps=True)


def _refused_dtype(error: LoggedError, build: KnownBuild | None) -> _Verdict:
    dtype = refused_dtype(error)
    name = "a dtype" if dtype is None else dtype.name
    if not error.operators:
        return _Verdict(
            f"The build was pruned without {name} for the switch {error.subject}, and that name "
            "does not say which operator was running.",
            "Select the model itself, or pass the YAML of the kernel's library to --kernels.",
        )
    operators = " or ".join(error.operators)
    seen = build.lacks_dtypes if build else None
    is_selected = build and all(op in (build.selected or ()) for op in error.operators)
    if build and is_selected and seen is not None and not set(error.operators) & set(seen):
        return _Verdict(
            f"{build.label} allows {name} for {operators}, so the kernels on the device were "
            "compiled with another dtype header.",
            f"{_OTHER_BUILD} Compile the kernels with opsel's selected_op_variants.h.",
        )
    cause = f"The build was pruned for other models: {name} is not selected for {operators}."
    return _Verdict(cause, _SELECT_IT, selecting_helps=True)


def _missing_delegate(delegate: str, catalog: Catalog, build: KnownBuild | None) -> _Verdict:
    if build and build.linked is not None and delegate in build.linked:
        return _Verdict(
            f"{delegate} is in {build.label}, and still was not registered when the method loaded.",
            f"{_OTHER_BUILD} Then check that static constructors run, and that the delegate and "
            f"the application share one copy of the runtime. {LINK_WHOLE}",
        )
    target = catalog.backend_target(delegate)
    library = f"the CMake target {target}" if target else "its library"
    return _Verdict(
        f"The delegate {delegate} is not linked, or the linker dropped its registration.",
        f"Build and link {library}. {LINK_WHOLE}",
    )
