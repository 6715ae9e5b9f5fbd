"""Does all the printing: results go to stdout, and everything else to stderr."""

from __future__ import annotations

import io
import os
import sys
import time
from collections.abc import Iterable
from enum import IntEnum

import click

from opsel.errors import Note, OpselError
from opsel.files.terminal import Style, printable


class Status(IntEnum):
    """The exit status of a command."""

    FINE = 0
    NO = 1
    BAD_INPUT = 2
    UNDECIDED = 3
    INTERRUPTED = 130
    CLOSED_PIPE = 141


def prepare_streams() -> None:
    """Escape what the locale cannot show, where Python would raise an error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def style_for() -> Style:
    """Return the style to print in. click drops its colours from all but a terminal."""
    return Style(colour=os.environ.get("TERM") != "dumb" and not os.environ.get("NO_COLOR"))


def result(text: str) -> None:
    """Print a command's result."""
    if sys.stdout is None:
        raise OpselError("stdout is closed, so the result cannot be printed")
    click.echo(text.removesuffix("\n"))


def path_result(path: str) -> None:
    """Print a path for a program to read: its own bytes, whatever the locale can show."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    result(path)


def status_line(text: str) -> None:
    """Print one line about the run."""
    _tell(f"opsel: {printable(text)}\n")


def notes(items: Iterable[Note]) -> None:
    """Print notes and warnings, each only once in a run."""
    style, run = style_for(), click.get_current_context(silent=True)
    told = run.meta.setdefault("opsel.notes", set()) if run else set()
    for note in items:
        if note.text in told:
            continue
        told.add(note.text)
        label = style.caution("warning") if note.warning else "note"
        _tell(f"opsel: {label}: {printable(note.text)}\n")


def error(problem: OpselError) -> None:
    """Print an error with its place and its hint."""
    where = f"{problem.where}: " if problem.where else ""
    label = style_for().bad("error")
    lines = [f"opsel: {label}: {printable(where + problem.message)}"]
    lines += [f"  {printable(line)}" for line in (problem.hint or "").split("\n") if line]
    _tell("\n".join(lines) + "\n")


def _tell(text: str) -> None:
    """Print to stderr. If that is full or has no reader, the exit status must not change."""
    try:
        click.echo(text, err=True, nl=False)
    except OSError:
        # Python flushes the stream once more at exit, and would then exit with 120.
        with open(os.devnull, "wb") as null:
            os.dup2(null.fileno(), sys.stderr.fileno())


class Progress:
    """One line on a terminal's stderr, shown only once the work has taken a while."""

    _QUIET_SECONDS = 0.5
    _REDRAW_SECONDS = 0.1

    def __init__(self) -> None:
        shown = sys.stderr and sys.stderr.isatty()
        self._next = time.monotonic() + self._QUIET_SECONDS if shown else None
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
        _tell(f"\r{line.ljust(self._width)}\r")
        self._width = len(line)
