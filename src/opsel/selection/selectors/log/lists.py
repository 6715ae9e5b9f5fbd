"""The names that stand beside a log in one file, as when a line was pasted into a list."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby

from opsel.errors import Note, OpselError
from opsel.executorch.resolve import Resolver
from opsel.logs.names import KnownNames
from opsel.logs.reader import Log, uncommented
from opsel.logs.text import Reading
from opsel.selection.selection import OperatorUse, Selection
from opsel.selection.selectors.context import Context
from opsel.selection.selectors.detect import looks_like_path
from opsel.selection.selectors.names import dtype_keys, line_uses, split_names

# `acme::gate.out`, but not the C++ name `std::vector`
_QUALIFIED = r"(?!(?:std|executorch|torch|c10|at)::\w+$)[a-z_]\w*::\w+(?:\.\w+)?"
# `add.Scalar_out`, but not the file `a.out`
_OUT_VARIANT = r"(?!a\.out$)[\w.]+\.(?:\w+_)?out"
# What JSON, YAML and Python put around names. The dtypes there may stand on other lines.
_STRUCTURE = r"^- (?:op|func): |^- |^\w+ ?= ?|[\[\]{}]|(?<!:):(?!:)"
_MENTIONS_SHOWN = 5


def names_beside(
    log: Log, reported: Selection, known: KnownNames, selector: str, context: Context
) -> Selection:
    """Select the names on the lines that are a list, and warn of any other that the log names."""
    in_errors = {line for error in log.errors for line in range(error.line, error.last_line + 1)}
    reader = _ListReader(selector, context, is_wrapped=_is_wrapped(log))
    uses = [
        use
        for reading in log.readings
        for block in _blocks(reading, in_errors)
        for use in reader.read(block, is_exact=reading is log.readings[0])
    ]
    listed = Selection.of(uses)
    selected = {*reported.operators, *listed.operators}
    context.notes += _mentions(log.readings[0], in_errors, selected, known, selector)
    return listed


def _is_wrapped(log: Log) -> bool:
    """Tell whether many lines end at the last column, as they do after a terminal broke them."""
    widths = [len(line) for line in log.readings[0].lines]
    widest = max(widths)
    full = sum(width >= widest - 1 for width in widths)
    is_split = any(error.subject and error.last_line > error.line for error in log.errors)
    return is_split or (full > len(log.errors) and full * 3 >= len(widths))


def _blocks(reading: Reading, in_errors: set[int]) -> Iterator[list[tuple[int, str]]]:
    """Yield the runs of lines that no error takes up, without their comments."""
    lines = zip(reading.numbers, reading.lines, strict=True)
    for is_error, block in groupby(lines, key=lambda line: line[0] in in_errors):
        if not is_error:
            yield [(number, text) for number, line in block if (text := uncommented(line))]


class _ListReader:
    """Tells the lines of a list from the other lines that a program prints."""

    def __init__(self, selector: str, context: Context, *, is_wrapped: bool) -> None:
        self._selector, self._context, self._is_wrapped = selector, context, is_wrapped
        self._resolver = Resolver(context.catalog, [])
        self._is_operator = cache(self._can_resolve)

    def read(
        self, block: list[tuple[int, str]], *, is_exact: bool
    ) -> list[tuple[str, OperatorUse]]:
        """Select the listed names. `is_exact` is false if a supposed prefix was taken off."""
        uses = []
        listed = [self._is_list_line(text, is_exact=is_exact) for _, text in block]
        for index, (number, text) in enumerate(block):
            is_typo = is_exact and not self._is_wrapped and _could_be_listed(text, listed, index)
            if listed[index] or is_typo:
                try:
                    uses += self._uses(text)
                except OpselError as error:
                    raise error.at(f"{self._selector}:{number}") from None
        return uses

    def _is_list_line(self, text: str, *, is_exact: bool) -> bool:
        # Nearly every line of a long log fails on its last word, which is cheap to try.
        if not self._is_all_listable(text.rpartition(" ")[2]) or not self._is_all_listable(text):
            return False
        words = _words(text)
        names = [word for word in words if not dtype_keys(word)]
        # Taking a prefix off can leave `t` or `sum`, which are operators only by chance.
        return bool(names) if is_exact else any("." in name or len(name) > 3 for name in names)

    def _is_all_listable(self, text: str) -> bool:
        return all(self._is_operator(word) or dtype_keys(word) for word in _words(text))

    def _can_resolve(self, word: str) -> bool:
        if len(word) > 256 or not re.fullmatch(r"[a-z_][\w.:]*", word):
            return False
        if "::" in word and not word.startswith("aten::"):
            is_whole = not self._is_wrapped or word.endswith("out")
            return is_whole and re.fullmatch(_QUALIFIED, word) is not None
        try:
            names = self._resolver.resolve(word, allow_unknown=True)
        except OpselError:
            return False
        catalog = self._context.catalog
        is_spelt_out = "." in word and catalog.aten.overloads(names[0][6:].partition(".")[0])
        return any(map(catalog.providers, names)) or bool(is_spelt_out and names[0].endswith("out"))

    def _uses(self, text: str) -> list[tuple[str, OperatorUse]]:
        uses = line_uses(_words(text), self._selector, self._context, in_file=True)
        if text.endswith((":", "[")):
            return [(name, OperatorUse.requested(None, self._selector)) for name, _ in uses]
        return uses


def _words(text: str) -> list[str]:
    return split_names(re.sub(_STRUCTURE, " ", text))


def _could_be_listed(text: str, listed: list[bool], index: int) -> bool:
    """Tell whether a line that is not all operators was still meant as a part of a list."""
    if text.count(" ") > 2 and "::" not in text and "out" not in text:
        return False
    words = _words(text)
    if not words or any(not re.fullmatch(r"[\w.:/\\-]+", word) for word in words):
        return False
    shaped = [bool(re.fullmatch(f"{_QUALIFIED}|{_OUT_VARIANT}", word)) for word in words]
    if all(shaped) or (shaped[0] and "," in text and " " not in text.replace(", ", ",")):
        return True
    is_name_or_path = re.fullmatch(r"[a-z_][\w.]*", text) or looks_like_path(text)
    return len(words) == 1 and bool(is_name_or_path) and any(listed[max(0, index - 1) : index + 2])


def _mentions(
    reading: Reading, in_errors: set[int], selected: set[str], known: KnownNames, selector: str
) -> list[Note]:
    """Warn of an operator that is named in no error: its line may be a garbled one."""
    lines: dict[str, int] = {}
    for match in re.finditer(r"(?<!\w)\w{1,64}::[\w.]{0,255}\w", reading.text):
        line = reading.number_at(match.start())
        if match[0] in known and match[0] not in selected and line not in in_errors:
            lines.setdefault(match[0], line)
    texts = [
        f"{selector}:{line}: {name} is not selected: the line is no error that opsel knows"
        for name, line in list(lines.items())[:_MENTIONS_SHOWN]
    ]
    if len(lines) > _MENTIONS_SHOWN:
        texts.append(f"{selector}: nor are {len(lines) - _MENTIONS_SHOWN:,} more that it names")
    return [Note(text, warning=True) for text in texts]
