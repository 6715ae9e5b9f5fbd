"""Finds the models in one source file by their identifiers, not by how they are declared."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from opsel.cxx.arrays import Run, number_runs
from opsel.cxx.lexing import LexedSource
from opsel.errors import OpselError, quoted
from opsel.files.identify import BUNDLE_ID, PROGRAM_ID, not_a_program
from opsel.files.reading import Data
from opsel.pte.embedded.finder import IDENTIFIER, model_at, model_length, model_starts

_IDENTIFIERS = (PROGRAM_ID, BUNDLE_ID)
# The identifier of a program or a bundle, as the items of an array of each width spell it.
_IN_WORDS = {
    2: r"(?i)0x5445u?\s*,\s*0x3\d3\d|0x5042u?\s*,\s*0x3830|\b21573u?\s*,\s*12849",
    4: r"(?i)0x3\d3\d(?:5445|5042)[ul]*\b|\b842093637[ul]*\b",
    8: r"(?i)0x3\d3\d(?:5445|5042)0000[0-9a-f]{4}",
}
_IN_EVERY_SPELLING = ("5445", "5042", "21573", "842093637")
_GAP = r"[^;\"]{1,40}?"
_SPELT_OUT = rf"0[xX]45\b{_GAP}0[xX]54\b{_GAP}0[xX]31\b{_GAP}0[xX]32\b|0[xX]45543132"


class Embedded(NamedTuple):
    """A model's bytes, and the `FILE:LINE` that holds them."""

    data: Data
    where: str


def embedded_in(source: LexedSource) -> Iterator[Embedded]:
    """Yield each model in the source's arrays and strings. Refuse one that cannot be read."""
    covered = []
    for width in (1, *_wider_items(source.code)):
        for run in number_runs(source.code, width):
            if len(run.data) >= 8 and re.search(IDENTIFIER, run.data):
                covered.append((run.start, run.end))
                yield from _in_run(run, source)
    for offset, string in source.string_runs():
        if re.search(IDENTIFIER, string):
            yield from embedded_in_bytes(string, _place(source, offset))
    _refuse_unread_identifier(source, covered)


def embedded_in_bytes(data: Data, where: str) -> Iterator[Embedded]:
    """Yield each model in `data`, wherever it starts."""
    starts = list(model_starts(data))
    for start in starts:
        model = memoryview(data)[start:]
        is_followed = start != starts[-1] and model_at(model)
        yield Embedded(model[: model_length(model)] if is_followed else model, where)


def why_no_model(source: LexedSource) -> OpselError | None:
    """Say what is wrong with the largest array of a source without a model, if it has one."""
    largest = max(number_runs(source.code), key=lambda run: len(run.data), default=None)
    before = source.code[max(0, largest.start - 200) : largest.start].rstrip() if largest else ""
    if largest and (before.endswith("{") or not before or len(largest.data) >= 8):
        return _stopped(largest, source) or not_a_program(
            largest.data, _place(source, largest.start)
        )
    if empty := re.search(r"\][^;{}=\[\]]{0,200}=\s*\{\s*\}", source.code):
        where = _place(source, empty.start())
        return OpselError("the C array is empty", where=where, hint="Generate it from the .pte.")
    return None


def _wider_items(code: str) -> list[int]:
    """Return each item width above one byte in which the code spells a model's identifier."""
    if not any(digits in code for digits in _IN_EVERY_SPELLING):
        return []
    return [width for width, spelling in _IN_WORDS.items() if re.search(spelling, code)]


def _in_run(run: Run, source: LexedSource) -> Iterator[Embedded]:
    where = _place(source, run.start)
    # An identifier without the offset before it belongs to a model whose start was not read.
    if any(identifier in run.data[:7] for identifier in _IDENTIFIERS):
        raise _unreadable(where)
    for model in embedded_in_bytes(run.data, where):
        if (cause := _stopped(run, source)) and not model_at(model.data):
            raise cause
        yield model


def _stopped(run: Run, source: LexedSource) -> OpselError | None:
    """Return the error for a list of bytes that goes on with a macro or a directive."""
    if not run.stopped_by.strip():
        return None
    is_directive = run.stopped_by.startswith("#")
    return OpselError(
        f"{quoted(run.stopped_by)} stands inside a model's bytes"
        if is_directive
        else f"the C array holds {quoted(run.stopped_by)}, which is not a byte",
        where=_place(source, run.end),
        hint="opsel does not run the preprocessor or compute values. Pass the .pte.",
    )


def cut_short(source: LexedSource) -> OpselError | None:
    """Return the error for a source that ends inside a comment or an array."""
    code, hint = source.code, "Generate it again."
    if source.ends_in_comment:
        message = "the file is cut short (truncated): a comment never ends"
        return OpselError(message, where=source.where, hint=hint)
    if code.count("{") > code.count("}") and code.find(";", code.rfind("{")) < 0:
        message = "the C array is cut short (truncated): it has no closing brace"
        return OpselError(message, where=_place(source, code.rfind("{")), hint=hint)
    return None


def _refuse_unread_identifier(source: LexedSource, covered: list[tuple[int, int]]) -> None:
    """Refuse a model's identifier in a form that was not read, such as `[4] = 0x45, ...`."""
    position = 0
    for start, end in [*sorted(covered), (len(source.code), 0)]:
        for match in re.compile(_SPELT_OUT).finditer(source.code, position, max(start, position)):
            # In a plain list of other data, these four bytes may be near each other by chance.
            if not re.fullmatch(r"[\s\w,]+,[\s\w,]+", match[0]):
                raise _unreadable(_place(source, match.start()))
        position = max(position, end)


def _unreadable(where: str) -> OpselError:
    return OpselError(
        "a model starts here, in a form that opsel cannot read",
        where=where,
        hint="Write it as a plain list of bytes, or pass the .pte.",
    )


def _place(source: LexedSource, offset: int) -> str:
    return f"{source.where}:{source.line_at(offset)}"
