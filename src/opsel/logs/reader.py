"""Finds the errors in a device's log, whatever prefixes, colours and line breaks it has."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from opsel.errors import OpselError
from opsel.files import limits
from opsel.logs.codes import bare_codes, parse_code
from opsel.logs.errors import Certainty, Fault, LoggedError
from opsel.logs.messages import MESSAGES, OF_THE_REGISTRY, Message, anchor, pattern
from opsel.logs.names import KnownNames
from opsel.logs.text import Reading, readings

_SHOWN_LENGTH = 240
# `executorch:method.cpp:822] `, or logcat's `E ExecuTorch: `
_RUNTIME_PREFIX = r"executorch:[\w.]+:\w+[^\]\n]{0,100}\] ?|\b[DIWEF][ /]ExecuTorch[ (\d)]*: ?"
# `12:00:01`, the kernel's `[ 3.141]` or Docker's `#12 3.1 `
_TIME_OF_DAY = r"\d:\d\d:\d\d|\[ *\d+\.\d+\]|(?m:^#\d+ \d+\.\d+ )"
# `[INFO]`, `WARNING:` or ESP-IDF's `I (312) `
_LEVEL = r"(?m:^(?:\[?(?:INFO|WARN|WARNING|ERROR|DEBUG)\b|[DIWE] \(\d+\) ))"
# `load failed: 0x99`
_ANY_CODE = r"(?i:(?:error|failed|status)\W{1,3}0x[0-9a-f])"
# Each of these says less than a more specific message on the same line. The vaguest comes last.
_VAGUE = (Fault.CHECK_FAILED, Fault.CODE, Fault.ASSERTION, Fault.OTHER)


class Log(NamedTuple):
    """A log's errors in order, and the readings of its text that they came from."""

    errors: list[LoggedError]
    readings: list[Reading]


def read_log(text: str, known: KnownNames) -> Log:
    """Find every error in `text`. `known` holds the operators and switch tags to expect."""
    if text.count("\n") > limits.LOG_LINES:
        raise _over_limit(f"{limits.LOG_LINES:,} lines")
    best: dict[tuple[int, Fault, int], LoggedError] = {}
    all_readings = list(readings(text))
    for reading in all_readings:
        seen: Counter[tuple[int, Fault]] = Counter()
        for count, error in enumerate(_errors_in(reading, known), 1):
            if count > limits.LOG_ERRORS:
                raise _over_limit(f"{limits.LOG_ERRORS:,} errors")
            seen[error.line, error.fault] += 1
            key = (error.line, error.fault, seen[error.line, error.fault])
            if key not in best or _rank(error) > _rank(best[key]):
                best[key] = error
    errors = sorted(best.values(), key=lambda error: error.line)
    # A crash follows from any other error, and is news only alone.
    errors = [error for error in errors if error.fault is not Fault.CRASH] or errors
    return Log(_without_repeats(list(_without_fragments(errors))), all_readings)


def has_errors(text: str) -> bool:
    """Tell whether `text` reports an error, without the guesses at prefixes of `read_log`."""
    return any(_plain_errors(text))


def looks_logged(text: str) -> bool:
    """Tell whether a running program wrote `text`, even if it holds no error that opsel knows."""
    has_prefixes = len(re.findall(f"{_TIME_OF_DAY}|{_LEVEL}", text[:65536])) > 1
    return has_prefixes or re.search(f"{_RUNTIME_PREFIX}|{_ANY_CODE}", text) is not None


def is_capture(text: str) -> bool:
    """Tell whether bytes that are not clean text are a log with line noise, and not a binary."""
    # A firmware image holds the same messages, with `%s` where a log has a name.
    readable = len(re.sub(r"[^ -~\r\n]+", "", text)) * 10 >= len(text) * 8
    has_lines = readable and "\n" in text and "%s" not in text
    return any(error.subject or has_lines for error in _plain_errors(text))


def uncommented(text: str) -> str:
    """Drop `#` comments, which may quote a log. Docker's prefix `#12` is not a comment."""
    return re.sub(r"(?m)(?:^|[ \t])#(?![\d#]).*", "", text) if "#" in text else text


def _plain_errors(text: str) -> Iterator[LoggedError]:
    start = "\n".join(text.split("\n", limits.LOG_LINES)[: limits.LOG_LINES])
    return _errors_in(next(readings(start)), KnownNames(()))


def _over_limit(limit: str) -> OpselError:
    return OpselError(
        f"the log is over the limit of {limit}", hint="Keep the part with the failed run."
    )


def _errors_in(reading: Reading, known: KnownNames) -> Iterator[LoggedError]:
    squeezed = reading.text.replace(" ", "").replace("\n", "")
    taken = bytearray(len(reading.text) + 1)
    for message in MESSAGES:
        if anchor(message.template) not in squeezed:
            continue
        for match in pattern(message.template).finditer(reading.text):
            if not taken[match.start()] and (error := _error(message, match, reading, known)):
                taken[match.start() : match.end()] = b"\1" * len(match[0])
                yield error
    for start, end, code in bare_codes(reading.text):
        if not taken[start]:
            line = reading.number_at(start)
            yield LoggedError(Fault.CODE, line, line, _shown(reading, start, end), code=code)


def _error(
    message: Message, match: re.Match[str], reading: Reading, known: KnownNames
) -> LoggedError | None:
    fields = match.groupdict()
    if message.tentative and ":" not in fields["tail"]:
        return None
    subject, certainty, end = fields.get("subject", "").replace("\n", ""), Certainty.KNOWN, 0
    if "tail" in fields:
        subject, certainty, breaks = known.read(fields["tail"])
        end = len("\n".join(fields["tail"].split("\n")[: breaks + 1]))
    elif not subject:
        certainty = Certainty.CUT
    if message.tentative and not ("::" in subject and known.starting_with(subject)):
        return None
    end += match.end()
    # The runtime's prefix is no part of the message that follows it.
    start = end if message.fault is Fault.OTHER else match.start()
    return LoggedError(
        message.fault,
        reading.number_at(match.start()),
        reading.number_at(end),
        _shown(reading, start, end),
        subject,
        certainty,
        (fields.get("detail") or fields.get("place") or "").replace("\n", ""),
        parse_code(fields.get("code", "")),
        message.template in OF_THE_REGISTRY,
    )


def _shown(reading: Reading, start: int, end: int) -> str:
    """Return the lines that hold a message, as one, without the runtime's prefix."""
    before = reading.text[max(0, start - 2 * _SHOWN_LENGTH) : start].rpartition("\n")[2]
    after = reading.text[end : end + _SHOWN_LENGTH].partition("\n")[0]
    text = re.split(_RUNTIME_PREFIX, before)[-1][-_SHOWN_LENGTH:] + reading.text[start:end] + after
    return text.replace("\n", " ").strip()[: 2 * _SHOWN_LENGTH]


def _rank(error: LoggedError) -> tuple[int, bool, int]:
    """Rank the readings of one error. A stray `:` shows that a prefix was joined to the name."""
    is_clean = ":" not in error.subject.replace("::", "", 1)
    return error.certainty, is_clean, len(error.subject) + len(error.detail)


def _without_fragments(errors: list[LoggedError]) -> Iterator[LoggedError]:
    """Drop the second half of a wrapped message, which one reading took for a message itself."""
    latest: dict[Fault, LoggedError] = {}
    for error in errors:
        whole = latest.get(error.fault)
        is_inside = whole and whole.line < error.line <= whole.last_line and whole.subject
        if not (whole and is_inside and whole.subject.startswith(error.subject)):
            latest[error.fault] = error
            yield error


def _without_repeats(errors: list[LoggedError]) -> list[LoggedError]:
    """Keep the most specific error of each line: `Missing operator`, and not its `E` prefix."""
    vagueness = {fault: rank for rank, fault in enumerate(_VAGUE, 1)}
    clearest: dict[int, int] = {}
    for error in errors:
        rank = vagueness.get(error.fault, 0)
        clearest[error.line] = min(rank, clearest.get(error.line, rank))
    kept = (
        error
        for error in errors
        if all(
            clearest.get(line, len(_VAGUE)) >= vagueness.get(error.fault, 0)
            for line in {error.line, error.last_line}
        )
    )
    return list(_without_details(kept))


def _without_details(errors: Iterable[LoggedError]) -> Iterator[LoggedError]:
    """Drop detail lines. The names that a full registry lists become a part of its error."""
    full: LoggedError | None = None
    for error in errors:
        is_detail = error.fault is Fault.DETAIL
        if full and (is_detail or (error.fault is Fault.OTHER and " " not in error.text)):
            full = full._replace(last_line=error.last_line)
            continue
        if full:
            yield full
        full = error if error.fault is Fault.REGISTRY_FULL else None
        if not full and not is_detail:
            yield error
    if full:
        yield full
