"""The difference between two versions of a `.part` file, for a question in the page."""

import re
from collections.abc import Iterator
from difflib import unified_diff
from itertools import islice

from opsel.files.text import head_text

MOST_LINES_SHOWN = 200
_MOST_LINES_ALIGNED = 3000
"""difflib can take quadratic time, so longer files are compared without regard to order."""


def difference(old: bytes, new: bytes) -> list[str]:
    """Return lines that start with `-` (only in `old`), `+` (only in `new`), a space or `…`."""
    lines = list(_changed_lines(_lines(old), _lines(new)))
    if len(lines) > MOST_LINES_SHOWN:
        return [*lines[:MOST_LINES_SHOWN], f"… and {len(lines) - MOST_LINES_SHOWN:,} more lines"]
    return lines or ["… only line ends, the encoding or the order of lines differ"]


def _lines(data: bytes) -> list[str]:
    text = head_text(data, len(data))
    return re.split(r"\r\n|\r|\n", text.rstrip("\r\n")) if text else []


def _changed_lines(old: list[str], new: list[str]) -> Iterator[str]:
    if max(len(old), len(new)) > _MOST_LINES_ALIGNED:
        in_old, in_new = set(old), set(new)
        yield from (f"-{line}" for line in old if line not in in_new)
        yield from (f"+{line}" for line in new if line not in in_old)
        return
    # The first three lines are the names of the two files, and the head of the first hunk.
    for line in islice(unified_diff(old, new, n=1), 3, None):
        yield "…" if line.startswith("@@") else line
