"""Operator names: typed in one argument, or one or more to a line of a file."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from opsel.common import limits
from opsel.errors import OpselError, quoted
from opsel.executorch.keys import KernelKey
from opsel.selection.model import OperatorUse, Selection
from opsel.selection.selectors.context import Context
from opsel.selection.selectors.detect import looks_like_path


def load_names(text: str, selector: str, context: Context, in_file: bool) -> Selection:
    uses: dict[str, list[tuple[str, OperatorUse]]] = {}
    for line, word in _words(text):
        if word in uses:
            continue
        try:
            if len(uses) >= limits.SELECTORS:
                raise OpselError(f"the list is over the limit of {limits.SELECTORS:,} names")
            if looks_like_path(word):
                raise OpselError(
                    f"{quoted(word)} looks like a path, not an operator name",
                    hint=f"To read a file of selectors, pass @{selector}."
                    if in_file
                    else "Pass each file as an argument of its own.",
                )
            uses[word] = typed_uses(word, (), selector, context)
        except OpselError as error:
            raise (error.at(f"{selector}:{line}") if in_file else error) from None
    return Selection.of(use for found in uses.values() for use in found)


def split_names(text: str) -> list[str]:
    return [word for _, word in _words(text)]


def _words(text: str) -> Iterator[tuple[int, str]]:
    line, position = 1, 0
    for match in re.finditer(r"#[^\n]*|[^\s,;#]+", text):
        line += text.count("\n", position, match.start())
        position = match.start()
        # Quotes and line continuations are left over from a script.
        word = match[0].strip("\"'\u2018\u2019\u201c\u201d`\\")
        if word and word[0] != "#":
            yield line, word


def typed_uses(
    typed: str, keys: Iterable[KernelKey], selector: str, context: Context
) -> list[tuple[str, OperatorUse]]:
    return [
        (name, context.use(selector, keys, None if name == typed else typed))
        for name in context.resolver.resolve(typed, context.allow_unknown)
    ]
