"""Undoes what terminals, CI systems and serial lines do to the text of a log.

A terminal may wrap a message, and a CI system may then put a prefix on each part:

    #12 3.1 Missing operator: [0] aten::a
    #12 3.1 dd.out

Nothing marks where a prefix ends, so `readings` makes several guesses at it. The reader keeps the
best result for each message.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

from opsel.files.reading import Data

# Besides the byte itself, ESC arrives as `cat -v`, JSON, syslog and CI pages spell it.
_ESCAPE = r"(?:\x1b|\^\[|\\(?:u001[bB]|x1[bB]|033|e)|#033|\u241b|\u2190|\ufffd|&#(?:27|x1[bB]);)"
_COLOUR = rf"{_ESCAPE}\[[0-9;:?]{{0,40}}[A-Za-z]|\x1b\][^\a\x1b\n]{{0,999}}(?:\a|\x1b\\)|\x1b\(B"
# `[0;31m`, after a tool has dropped the ESC
_COLOUR_WITHOUT_ESCAPE = r"(?<!\x1b)\[(?:\d[0-9;]{0,12}m(?:\[K)?(?!s?\])|m\[K)"
_WRAPPED_COLOUR = r"\x1b\n?\[[0-9;\n]{0,40}[mK]"
_QUOTE = r"\\u0027|\\'|&apos;|&#0?39;|&#x27;|[\u2018\u2019]"
_CONTROL = r"[\x00-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f\x7f]"
_MARGINS = " \\\u2502\u21a9\u21aa"
# `[12:00] app: x` has the tokens `[`, `12:`, `00]`, `app:` and `x`.
_PREFIX_TOKEN = re.compile(r"[\[(]|[^\s\[\]()|>:]*[\])|>:]|[^\s\[\]()|>:]+")
_PREFIX_LENGTH = 200


def log_text(data: Data) -> str:
    """Return a log's text, without its NULs.

    The runtime logs ASCII, so this reads UTF-16 too, and a mix. Noise at the start of a serial
    capture would mislead a choice of encoding. Other noise stays, and ends the name that it is in.
    """
    text = str(bytes(data).replace(b"\0", b""), "utf-8", "surrogateescape")
    return re.sub("^[\ufeff\udcfe\udcff]+", "", text)


class Reading:
    """A log's lines that are not blank, joined by line ends, with their numbers in the file."""

    def __init__(self, lines: Sequence[str], numbers: Sequence[int]) -> None:
        self.text = "\n".join(lines)
        if "\x1b" in self.text:
            self.text = re.sub(_WRAPPED_COLOUR, lambda m: "\n" * m[0].count("\n"), self.text)
            lines = [line.strip() for line in self.text.replace("\x1b", "").split("\n")]
        kept = [index for index, line in enumerate(lines) if line]
        self.lines = [lines[index] for index in kept]
        self.numbers = [numbers[index] for index in kept]
        self.text = "\n".join(self.lines)
        self._starts = [0, *accumulate(len(line) + 1 for line in self.lines)]

    def number_at(self, offset: int) -> int:
        """Return the number of the line that holds the character at `offset`."""
        return self.numbers[min(bisect_right(self._starts, offset), len(self.numbers)) - 1]


def readings(text: str) -> Iterator[Reading]:
    """Yield the log as it stands, and then with each guess at its prefixes taken off."""
    lines, numbers = _clean_lines(text)
    yield Reading(lines, numbers)
    shared = _tokens_shared_with_previous(lines)
    counts = Counter(shared)
    usual = min((size for size in counts if size and counts[size] * 10 >= len(lines)), default=0)
    following = [*shared[1:], *shared[-1:]]
    guesses = (
        shared,
        list(map(min, shared, following)),
        [min(max(pair), usual) for pair in zip(shared, following, strict=True)],
    )
    for index, guess in enumerate(guesses):
        if any(guess) and guess not in guesses[:index]:
            yield Reading(list(map(_without_tokens, lines, guess)), numbers)


def _clean_lines(text: str) -> tuple[list[str], list[int]]:
    text = re.sub(r"\r\r?\n|\r", "\n", text)
    text = re.sub(_COLOUR_WITHOUT_ESCAPE, "", re.sub(_COLOUR, "", text))
    text = re.sub(_CONTROL, "", re.sub(_QUOTE, "'", text))
    lines, numbers = [], []
    for number, line in enumerate(text.split("\n"), 1):
        if line := " ".join(line.split()).strip(_MARGINS):
            lines.append(line)
            numbers.append(number)
    return lines, numbers


def _tokens_shared_with_previous(lines: Sequence[str]) -> list[int]:
    """Count the leading tokens that each line has in common with the one before.

    All numbers count as equal, so `#12 3.1 a` and `#12 3.2 b` share two.
    """
    heads = "\n".join(line[:_PREFIX_LENGTH] for line in lines)
    shared = []
    previous: list[str] = []
    for shape in re.sub(r"\d+", "0", heads).split("\n") if lines else ():
        tokens, count = _PREFIX_TOKEN.findall(shape), 0
        for mine, theirs in zip(tokens, previous, strict=False):
            if mine != theirs:
                break
            count += 1
        shared.append(count)
        previous = tokens
    return shared


def _without_tokens(line: str, count: int) -> str:
    if not count:
        return line
    for index, token in enumerate(_PREFIX_TOKEN.finditer(line), 1):
        if index == count:
            return line[token.end() :].strip(_MARGINS)
    return ""
