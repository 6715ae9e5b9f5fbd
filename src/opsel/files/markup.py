"""Text for a pull request: Markdown, and GitHub's workflow annotations. Users' text stays text."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import Literal

from opsel.files.terminal import printable

Level = Literal["error", "warning", "notice"]

# `a phrase in backticks`, 'one in quotes', or one word. Each may end in punctuation.
_PIECE = r"(?:`([^`]+)`|('[^']+'|\S+?))([,.;:]?)(?!\S)"
# `(isn't`, `read-only`, `+1,024` or `5.2%)`: words to which Markdown gives no meaning
_PLAIN = r"\(?(?:[A-Za-z][A-Za-z0-9]*(?:['-][A-Za-z]+)*|[+-]?\d+(?:[,.]\d+)*%?)\)?"


def markdown(text: str) -> str:
    """Return a sentence as Markdown, with all but plain words in code spans.

    "add.out needs @x" becomes "`add.out` needs `@x`". Backslashes would not do: GitHub still
    makes links, mentions and emoji of escaped text.
    """

    def piece(match: re.Match[str]) -> str:
        word = match[1] or match[2]
        if not match[1] and re.fullmatch(_PLAIN, word):
            return match[0]
        fence = "`" * (1 + max(map(len, re.findall("`+", word)), default=0))
        space = " " if "`" in word else ""
        return f"{fence}{space}{word}{space}{fence}{match[3]}"

    return re.sub(_PIECE, piece, printable(text).strip())


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """Return a table's lines. Cells are plain text, and are escaped here."""
    cells = ([markdown(cell).replace("|", "\\|") for cell in row] for row in (header, *rows))
    lines = [f"| {' | '.join(row)} |" for row in cells]
    return [lines[0], "|---" * len(header) + "|", *lines[1:]]


def annotation(
    level: Level, title: str, *message: str, file: str | None = None, line: int | None = None
) -> str:
    """Return a workflow command, such as `::error title=add,file=net.py,line=3::It is missing.`

    Each item of `message` is a line. A `file` that is not in the checkout is left out.
    """
    path = in_checkout(file) if file else None
    given = {"title": title, "file": path, "line": path and line and str(line)}
    properties = ",".join(
        f"{name}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in given.items()
        if value
    )
    return f"::{level} {properties}::{'%0A'.join(map(_escaped, message))}"


def in_checkout(path: str) -> str | None:
    """Return a file's path from the repository's root, or `None` if it is not there.

    A model names its source as the exporting machine did, so the longest end of the path that
    exists counts: `/home/ann/app/nets/kws.py` gives `nets/kws.py`.
    """
    root = os.path.abspath(os.environ.get("GITHUB_WORKSPACE", ""))
    parts = re.split(r"[/\\]+", os.path.abspath(path) if os.path.isfile(path) else path)
    ends = ("/".join(parts[start:]) for start in range(len(parts)) if ".." not in parts[start:])
    return next((end for end in ends if os.path.isfile(f"{root}/{end}") and end[0] != "/"), None)


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25")
