"""The one error that opsel raises for bad input, and the notes that it makes on the way."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple


class OpselError(Exception):
    """Says what is wrong, where, and what to do about it."""

    def __init__(self, message: str, *, where: str | None = None, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.where = where
        self.hint = hint

    def at(self, where: str) -> OpselError:
        """Give the error a location, unless it has one."""
        self.where = self.where or where
        return self

    def __str__(self) -> str:
        text = f"{self.where}: {self.message}" if self.where else self.message
        return f"{text}\n  {self.hint}" if self.hint else text


class MissingKernelsError(OpselError):
    """The input is valid, but the given libraries lack a kernel. The command exits 1."""


class Note(NamedTuple):
    """Something that the user should know, and that does not stop the run."""

    text: str
    warning: bool = False


def quoted(text: str, limit: int = 80) -> str:
    """Quote a user's text for a message: short, on one line, and with no control characters."""
    return repr(text if len(text) <= limit else text[: limit - 3] + "...")


def did_you_mean(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Return a hint that names the choices nearest to `word`, in any letter case."""
    import difflib

    by_lower = {choice.lower(): choice for choice in choices}
    near = difflib.get_close_matches(word.lower()[:200], by_lower, n=3, cutoff=cutoff)
    return f"Did you mean {' or '.join(by_lower[name] for name in near)}?" if near else None
