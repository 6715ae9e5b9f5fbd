"""Text for a terminal: tables, colour, and escapes for the control characters in users' text."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

SCHEMA_VERSION = 1


def printable(text: str) -> str:
    """Spell out every character that a terminal could act on, line ends included."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


class Style(NamedTuple):
    """Marks text up. Each method makes its text printable first."""

    colour: bool = False

    def bold(self, text: str) -> str:
        return self._paint("1", text)

    def dim(self, text: str) -> str:
        return self._paint("2", text)

    def good(self, text: str) -> str:
        return self._paint("32", text)

    def bad(self, text: str) -> str:
        return self._paint("31", text)

    def caution(self, text: str) -> str:
        return self._paint("33", text)

    def _paint(self, code: str, text: str) -> str:
        text = printable(text)
        return f"\x1b[{code}m{text}\x1b[0m" if self.colour and text else text


def table(header: Sequence[str], rows: Iterable[Sequence[str]], style: Style) -> list[str]:
    """Return aligned lines. Cells are plain text, and are made printable here."""
    cells = [list(header), *([printable(cell) for cell in row] for row in rows)]
    widths = [max(len(row[column]) for row in cells) for column in range(len(header))]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    return [style.bold(lines[0]), *lines[1:]]


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Return `1 operator` or `2 operators`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some_of(items: Sequence[str], most: int = 3) -> str:
    """List the first few items, and count the rest."""
    rest = len(items) - most
    return ", ".join(items[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def json_report(fields: dict[str, Any]) -> str:
    """Return a command's JSON output, which starts with its `schema_version`."""
    return json.dumps({"schema_version": SCHEMA_VERSION, **fields}, indent=2)
