"""Operator names: typed in one argument, or on the lines of a file, with or without dtypes."""

import re
from collections.abc import Iterable, Iterator
from types import MappingProxyType

from opsel.errors import OpselError, did_you_mean, quoted
from opsel.executorch.backends import CMAKE_TARGETS
from opsel.executorch.dtypes import DType, parse_dtype
from opsel.executorch.keys import KernelKey
from opsel.files import limits
from opsel.files.text import require_text
from opsel.selection.selection import OperatorUse, Selection
from opsel.selection.selectors.context import Context
from opsel.selection.selectors.detect import looks_like_path
from opsel.selection.selectors.table import is_table, only_operator_columns

# A kernel key such as `v1/6;0,1|6;0,1`, which holds separators, or any other word
_WORD = re.compile(r"[\"']?\bv\d/[\d|,;]*[\d;][\"']?|[^\s,;|]+")
# Quotes, line continuations and the escape of CMake's `\;` are left over from a script.
_LEFT_OVER = "\"'\u2018\u2019\u201c\u201d`\\"
_DTYPE_WORD = re.compile(
    r"(?i)(?:torch\.|(?:\w+::)*ScalarType::)?"
    r"(?:b?float|q?u?int|complex|bits|fp|bf|byte|char|short|long|half|double|bool)\w*"
)


def load_names(text: str, selector: str, context: Context, *, in_file: bool) -> Selection:
    """Select the names in `text`. The dtypes on a line belong to the operator before them.

    A delegate's id, such as `XnnpackBackend`, selects all of that delegate.
    """
    uses: list[tuple[str, OperatorUse]] = []
    seen: set[str] = set()
    in_table = is_table(text)
    for number, words in _rows(only_operator_columns(text, selector)):
        try:
            require_text(" ".join(words))
            seen.update(words)
            if len(seen) > limits.SELECTORS:
                raise OpselError(f"the list is over the limit of {limits.SELECTORS:,} names")
            operators = [word for word in words if word not in CMAKE_TARGETS]
            uses += line_uses(operators, selector, context, in_file=in_file, in_table=in_table)
        except OpselError as error:
            raise (error.at(f"{selector}:{number}") if in_file else error) from None
    delegates = dict.fromkeys(sorted(seen & CMAKE_TARGETS.keys()), frozenset({selector}))
    return Selection.of(uses)._replace(backends=MappingProxyType(delegates))


def split_names(text: str) -> list[str]:
    """Return the words of `text`, without separators, quotes and comments."""
    return [word for line in text.split("\n") for word in _words(line)]


def dtype_keys(word: str) -> tuple[KernelKey, ...]:
    """Return the key that a dtype's name or a kernel key stands for, and none for other words."""
    if word[:1] == "v" and word[2:3] == "/" and word[1].isdigit():
        return (KernelKey.parse(word),)
    try:
        return (KernelKey.for_dtype(parse_dtype(word)),) if _DTYPE_WORD.fullmatch(word) else ()
    except OpselError:
        return ()


def line_uses(
    words: list[str], selector: str, context: Context, *, in_file: bool, in_table: bool = False
) -> list[tuple[str, OperatorUse]]:
    """Return the uses that one line's words ask for."""
    uses = []
    for word, keys in _with_dtypes(words):
        if looks_like_path(word):
            raise OpselError(
                f"{quoted(word)} looks like a path, not an operator name",
                hint=f"To read a file of selectors, pass @{selector}."
                if in_file
                else "Pass each file as an argument of its own.",
            )
        try:
            uses += typed_uses(word, keys, selector, context)
        except OpselError as error:
            if in_table and word != words[0] and "::" not in word and not word.isdigit():
                parse_dtype(word)
            raise (_better_cause(word, is_first=word == words[0]) or error) from None
    return uses


def typed_uses(
    typed: str, keys: Iterable[KernelKey], selector: str, context: Context
) -> list[tuple[str, OperatorUse]]:
    """Return a use for each registry name that the typed name stands for."""
    return [
        (name, context.use(selector, keys, None if name == typed else typed))
        for name in context.resolver.resolve(typed, context.allow_unknown)
    ]


def _rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each line's number and words. Code fences are left out."""
    for number, line in enumerate(text.split("\n"), 1):
        words = _words(line)
        if words and not re.fullmatch(r"```\w*\s*", line):
            yield number, words


def _words(line: str) -> list[str]:
    stripped = (word.strip(_LEFT_OVER) for word in _WORD.findall(line.partition("#")[0]))
    return [word for word in stripped if word]


def _with_dtypes(words: list[str]) -> list[tuple[str, list[KernelKey]]]:
    """Pair each operator with the dtypes after it, or with all of a line that it is alone on."""
    pairs: list[tuple[str, list[KernelKey]]] = []
    leading: list[KernelKey] = []
    for word in words:
        if keys := dtype_keys(word):
            (pairs[-1][1] if pairs else leading).extend(keys)
        else:
            pairs.append((word, []))
    if leading and len(pairs) != 1:
        raise OpselError(
            f"{quoted(words[0])} is a dtype, and no operator stands before it",
            hint="Write the operator first, as in aten::add.out,Float. For all, use --dtypes.",
        )
    return [(name, leading + keys) for name, keys in pairs]


def _better_cause(word: str, *, is_first: bool) -> OpselError | None:
    """Return a better error for a count, or for a misspelt dtype after an operator."""
    if word.isdigit():
        return OpselError(
            f"{quoted(word)} is a number, not an operator or a dtype",
            hint="To have other columns passed over, add a row of headings, such as op,count.",
        )
    near = did_you_mean(word, (dtype.name for dtype in DType), cutoff=0.75)
    return OpselError(f"unknown dtype {quoted(word)}", hint=near) if near and not is_first else None
