"""A table of operators under a row of headings: CSV, Markdown, or what `opsel inspect` prints."""

import csv
import re
from itertools import islice

from opsel.errors import OpselError

# `op` or `Operator name`; else `kernel` or `name`; and `dtypes` or `type`
_OPERATORS = r"op(?:erator)?s?(?:[_ ]?names?)?"
_NAMES = r"names?|kernels?"
_DTYPES = r"d?types?"
_MOST_TITLES = 5
# A blank line, a comment, a code fence, Excel's `sep=;`, Markdown's `|---|`, or inspect's total
_NO_ROW = r"\s*(?:#.*|```\w*|sep=.|[-|:,;\s]*|Selected: [\d,]+ operators?)\s*"


def is_table(text: str) -> bool:
    """Tell whether `text` has a row of headings, one of which names the operators."""
    rows = (line for line in text.split("\n") if not re.fullmatch(_NO_ROW, line))
    return "\n" in text and any(map(_is_headings, islice(rows, _MOST_TITLES)))


def _is_headings(line: str) -> bool:
    return not re.search(r"[:.=\[]", line) and bool(
        _columns(f"{_OPERATORS}|{_NAMES}", _cells(line, line))
    )


def only_operator_columns(text: str, where: str) -> str:
    """Blank a table's headings and other columns: `op,count` `add.out,3` leaves `add.out`.

    Each line keeps its number. Text that is no table is returned as it is.
    """
    if not is_table(text):
        return text
    lines = ["" if re.fullmatch(_NO_ROW, line) else line for line in text.split("\n")]
    top = next(filter(None, lines))
    place = f"{where}:{lines.index(top) + 1}"
    if not _is_headings(top):
        hint = "Remove it, or start it with #."
        raise OpselError("this line stands above the table's headings", where=place, hint=hint)
    lines[lines.index(top)] = ""
    if not any(lines):
        hint = "To select nothing, pass N."
        raise OpselError("the table has headings and no rows", where=place, hint=hint)
    headings = _cells(top, top)
    named = _columns(_OPERATORS, headings) or _columns(_NAMES, headings)
    # Once one column limits the dtypes, those of an `out_dtype` beside it are needed too.
    typed = _columns(_DTYPES, headings) and _columns(f"{_DTYPES}|.*dtype.*", headings)
    # With no other column, each row is a line of a list, and may go on with more dtypes.
    if len(named + typed) == sum(map(bool, headings)):
        return "\n".join(lines)
    for index, line in enumerate(lines):
        if not line:
            continue
        cells = _cells(line, top)
        if len(cells) != len(headings):
            raise OpselError(
                f"the table has {len(headings)} columns, and this line has {len(cells)}",
                where=f"{where}:{index + 1}",
                hint="Quote a cell that holds a separator. To store what `opsel inspect` shows, "
                "use --format yaml.",
            )
        is_limited = all(cells[at] != "any" for at in typed)
        lines[index] = " ".join(cells[at] for at in named + typed * is_limited)
    return "\n".join(lines)


def _columns(pattern: str, headings: list[str]) -> list[int]:
    return [at for at, heading in enumerate(headings) if re.fullmatch(pattern, heading, re.I)]


def _cells(line: str, headings: str) -> list[str]:
    """Split a line as its headings are split: at a separator, or else at two spaces."""
    line, headings = line.replace("\xa0", " "), headings.replace("\xa0", " ")
    separator = next((mark for mark in "\t|;," if mark in headings), None)
    if separator is None:
        return re.split(r" {2,}" if "  " in headings.strip() else " ", line.strip())
    try:
        row = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [line]
    return [cell.strip() for cell in row]
