"""All printing: results to stdout, everything else to stderr."""

from __future__ import annotations

import io
import os
import sys
import time
from collections.abc import Iterable
from enum import IntEnum
from typing import TextIO

from opsel.common.terminal import Style, printable
from opsel.errors import Note, OpselError


class Status(IntEnum):
    FINE = 0
    NO = 1
    BAD_INPUT = 2
    UNDECIDED = 3
    INTERRUPTED = 130
    CLOSED_PIPE = 141


def style_for(stream: TextIO | None = None) -> Style:
    """Colour only on a terminal that shows it, and never under NO_COLOR."""
    stream = stream or sys.stdout
    capable = os.environ.get("TERM") != "dumb" and (os.name != "nt" or "WT_SESSION" in os.environ)
    return Style(colour=capable and stream.isatty() and not os.environ.get("NO_COLOR"))


def result(text: str) -> None:
    sys.stdout.write(text if text.endswith("\n") else text + "\n")
    sys.stdout.flush()


def path_result(path: str) -> None:
    """For a program to read: the path's own bytes, whatever the locale can show."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    result(path)


def status_line(text: str) -> None:
    sys.stderr.write(f"opsel: {printable(text)}\n")


def notes(items: Iterable[Note]) -> None:
    style = style_for(sys.stderr)
    for note in items:
        label = style.caution("warning") if note.warning else "note"
        sys.stderr.write(f"opsel: {label}: {printable(note.text)}\n")


def error(problem: OpselError) -> None:
    where = f"{problem.where}: " if problem.where else ""
    label = style_for(sys.stderr).bad("error")
    lines = [f"opsel: {label}: {printable(where + problem.message)}"]
    lines += [f"  {printable(line)}" for line in (problem.hint or "").split("\n") if line]
    sys.stderr.write("\n".join(lines) + "\n")


class Progress:
    """One line on a terminal's stderr, shown only once the work has taken a while."""

    _QUIET_SECONDS = 0.5
    _REDRAW_SECONDS = 0.1

    def __init__(self) -> None:
        self._next = time.monotonic() + self._QUIET_SECONDS if sys.stderr.isatty() else None
        self._width = 0

    def __call__(self, files_read: int, path: str) -> None:
        if self._next is not None and time.monotonic() >= self._next:
            self._next = time.monotonic() + self._REDRAW_SECONDS
            self._draw(f"opsel: reading file {files_read:,}: {printable(path)[-40:]}")

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self._width:
            self._draw("")

    def _draw(self, line: str) -> None:
        sys.stderr.write(f"\r{line.ljust(self._width)}\r")
        sys.stderr.flush()
        self._width = len(line)
