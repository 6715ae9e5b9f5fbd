"""A device's log as a selector: its missing operators, refused dtypes and missing delegates."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from types import MappingProxyType

from opsel.errors import Note, OpselError, quoted
from opsel.executorch.catalog import Catalog
from opsel.executorch.dtypes import DType
from opsel.executorch.keys import KernelKey
from opsel.executorch.names import ATEN, OperatorName, checked_name
from opsel.logs.causes import causes
from opsel.logs.errors import Certainty, Fault, LoggedError
from opsel.logs.names import KnownNames
from opsel.logs.reader import read_log
from opsel.selection.selection import OperatorUse, Selection
from opsel.selection.selectors.context import Context
from opsel.selection.selectors.log.lists import names_beside

_NOT_MENDED = "selecting does not mend this error"

# Zephyr's logger and Docker's builder say so when they cannot keep up.
_LOST_MESSAGES = r"--- \d+ messages dropped ---|\[output clipped, log limit"
_WARNINGS_SHOWN = 10
_OPERATORS_OF_A_TAG = 4
"""A switch tag that more kernels share than this does not say which operator was running."""


class UnmendedNote(Note):
    """Warns of a logged error that selects nothing. `check` explains the error instead."""


def load_log(text: str, selector: str, context: Context) -> Selection | None:
    """Select what the log's errors ask for, and warn of the rest. None if it has no error."""
    operators = _registry_names(context.catalog)
    by_tag = _operators_by_tag(context.catalog)
    known = KnownNames([*operators, *by_tag])
    try:
        log = read_log(text, known)
    except OpselError as problem:
        raise problem.at(selector) from None
    if not log.errors:
        return None
    names, tags = KnownNames(operators), KnownNames(by_tag)
    errors = [error._replace(log=selector) for error in log.errors]
    for index, error in enumerate(errors):
        if error.fault is Fault.MISSING_OPERATOR:
            error = _completed(error, names, _twin(log.errors, index))
            errors[index] = error._replace(operators=(checked_name(error.subject),))
        elif error.fault is Fault.DTYPE_NOT_SELECTED:
            error = _completed(error, tags)
            errors[index] = error._replace(operators=_behind_tag(error.subject, by_tag))
    context.log_errors += errors
    context.notes += _warnings(errors)
    context.notes += [
        Note(f"{error.where}: the name is cut short, and only {error.subject} starts that way")
        for error, as_read in zip(errors, log.errors, strict=True)
        if error.subject != as_read.subject
    ]
    if loss := re.search(_LOST_MESSAGES, text):
        line = text.count("\n", 0, loss.start()) + 1
        lost = "the logger dropped messages here, so the log may lack errors"
        context.notes.append(Note(f"{selector}:{line}: {lost}", warning=True))
    uses = [use for error in errors for use in _uses(error, selector, context)]
    delegates = {
        error.subject: frozenset({selector}) for error in errors if error.needs_its_delegate
    }
    reported = Selection(Selection.of(uses).operators, MappingProxyType(delegates))
    return Selection.union([reported, names_beside(log, reported, known, selector, context)])


def refused_dtype(error: LoggedError) -> DType | None:
    """Return the dtype that a pruned kernel refused. newlib-nano prints `hd` for its number."""
    return {str(dtype.value): dtype for dtype in DType}.get(error.detail)


def _twin(errors: Sequence[LoggedError], index: int) -> str:
    """Return the whole name in the other line of a pair, or "".

    The runtime logs `kernel 'NAME' not found`, and then `Missing operator: [3] NAME`.
    """
    comes_first = errors[index].of_the_registry
    other = index + 1 if comes_first else index - 1
    if not 0 <= other < len(errors) or errors[other].of_the_registry == comes_first:
        return ""
    twin = errors[other]
    is_whole = twin.fault is Fault.MISSING_OPERATOR and twin.certainty >= Certainty.LIKELY
    return twin.subject if is_whole else ""


def _registry_names(catalog: Catalog) -> set[str]:
    outs = {
        str(OperatorName(ATEN, base, out))
        for base, overloads in catalog.aten.operators.items()
        for out in overloads.values()
        if out
    }
    return outs | catalog.operator_names()


def _operators_by_tag(catalog: Catalog) -> dict[str, list[str]]:
    """Map each name that a dtype switch can log to the operators that may have logged it."""
    sharing: dict[str, list[str]] = defaultdict(list)
    own: dict[str, list[str]] = defaultdict(list)
    for operator in sorted(catalog.operator_names()):
        short, switches = operator.rpartition("::")[2], catalog.switches(operator)
        for tag in switches.tags if switches else ():
            sharing[tag].append(operator)
        for tag in {operator, short, short.replace(".", "_")}:
            own[tag].append(operator)
    # A measured tag wins: `add.out` is also the short name of `quantized_decomposed::add.out`.
    return {**own, **sharing}


def _completed(error: LoggedError, known: KnownNames, twin: str = "") -> LoggedError:
    """Complete a name that was cut short, if only one fits. Refuse it if several do."""
    if error.certainty >= Certainty.LIKELY:
        return error
    is_twin = twin and twin.startswith(error.subject)
    found = [twin] if is_twin else known.starting_with(error.subject)
    if len(found) == 1 and error.subject.rpartition("::")[2]:
        return error._replace(subject=found[0], certainty=Certainty.LIKELY)
    is_namespace = error.fault is Fault.MISSING_OPERATOR and "::" not in error.subject
    if error.certainty is Certainty.DOUBTFUL and not is_namespace:
        return error
    raise OpselError(
        f"the line is cut short, so its operator is unknown: {quoted(error.text[-80:])}",
        where=error.where,
        hint="Complete the line or delete it, or select the model itself.",
    )


def _behind_tag(tag: str, by_tag: dict[str, list[str]]) -> tuple[str, ...]:
    operators = by_tag.get(tag, [tag] if "::" in tag and "." in tag else [])
    return tuple(operators) if len(operators) <= _OPERATORS_OF_A_TAG else ()


def _uses(error: LoggedError, selector: str, context: Context) -> list[tuple[str, OperatorUse]]:
    if error.fault is not Fault.DTYPE_NOT_SELECTED:
        return [(operator, context.use(selector)) for operator in error.operators]
    # If the log does not say which dtype, select all, even under `--dtypes`.
    dtype = refused_dtype(error)
    use = OperatorUse.requested(None if dtype is None else [KernelKey.for_dtype(dtype)], selector)
    return [(operator, use) for operator in error.operators]


def _warnings(errors: list[LoggedError]) -> list[Note]:
    left: dict[str, LoggedError] = {}
    for error, cause in zip(errors, causes(errors), strict=True):
        if not (cause or error.operators or error.needs_its_delegate):
            left.setdefault(error.text, error)
    unmended = list(left.values())
    texts = [
        f"{error.where}: {_NOT_MENDED}, unless you select the model itself: {error.text}"
        if error.hides_its_operator
        else f"{error.where}: {_NOT_MENDED}, which `opsel check` explains: {error.text}"
        for error in unmended[:_WARNINGS_SHOWN]
    ]
    if more := unmended[_WARNINGS_SHOWN:]:
        texts.append(f"{more[0].where}: {_NOT_MENDED}, nor {len(more) - 1:,} more after it")
    doubts = [
        f"{error.where}: {error.subject} is no out variant's name, so the line may be cut short"
        for error in errors
        if error.fault is Fault.MISSING_OPERATOR and error.certainty is Certainty.DOUBTFUL
    ]
    return [
        *(UnmendedNote(text, warning=True) for text in texts),
        *(Note(text, warning=True) for text in (*doubts, *_lost_lines(errors))),
    ]


def _lost_lines(errors: list[LoggedError]) -> Iterator[str]:
    """Warn where `There are 3 instructions...` follows fewer than 3 `Missing operator` lines."""
    seen = 0
    for error in errors:
        if error.fault is Fault.MISSING_OPERATOR and not error.of_the_registry:
            seen += 1
        elif error.fault is Fault.MISSING_COUNT:
            if error.detail.isdigit() and 0 < seen < int(error.detail):
                yield (
                    f"{error.where}: {error.detail} instructions had no kernel, and the log shows "
                    f"{seen}, so it may have lost an operator. Select the model itself."
                )
            seen = 0
