"""Finds any number of C strings in compiled code, in one pass over it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from opsel.binary.image import WINDOW_BYTES, Image, windows

_MOST_PLACES = 32
_LOOK_BACK = 4
_QUALIFIED_END = re.compile(rb"::[\w.]{1,256}\0")
_TEXT_BEFORE = re.compile(rb"^[ -~]{4}\Z|(?:^|\0)(?:[ -~]*[\w:]|[ -~]+ )\Z")
# A float from about 0.002 to 3e7 ends in one of these bytes: 8.0f is 00 00 00 41, or "A".
_FLOAT_BEFORE = re.compile(rb"(?:[^ -~].?)[;-K]\Z", re.DOTALL)


class StringPlace(NamedTuple):
    """Where a text stands, with a NUL after it."""

    address: int
    whole: bool
    """False where it ends a longer string. The linker lets two strings share such bytes, so only
    a reference to the address shows whether the program has the shorter one too."""


def find_strings(image: Image, texts: frozenset[str]) -> dict[str, list[StringPlace]]:
    """Return the places of each text that stands in the image, outside any embedded model."""
    search = _search_for(texts)
    places: dict[tuple[str, bool], list[StringPlace]] = defaultdict(list)
    for region in image.regions:
        for offset, window in windows(region.data, search.overlap):
            # A match belongs to the window that also holds the bytes before it.
            first = _LOOK_BACK if offset else 0
            for start, needle in search.matches(window):
                before = window[max(0, start - _LOOK_BACK) : start]
                if first <= start < WINDOW_BYTES + _LOOK_BACK and not _in_model(before, needle):
                    place = StringPlace(region.address + offset + start, _starts_a_string(before))
                    if len(alike := places[search.texts[needle], place.whole]) < _MOST_PLACES:
                        alike.append(place)
    found: dict[str, list[StringPlace]] = defaultdict(list)
    for (text, _), alike in places.items():
        found[text] += alike
    return dict(found)


class _StringSearch:
    """One regular expression finds every `namespace::name`. Each other text is found by itself."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.texts = {text.encode("utf-8", "surrogateescape") + b"\0": text for text in texts}
        self.overlap = max(map(len, self.texts), default=0) + _LOOK_BACK
        self._by_end: dict[bytes, list[bytes]] = defaultdict(list)
        self._others: list[bytes] = []
        for needle in self.texts:
            end = needle[needle.rfind(b"::") :]
            group = self._by_end[end] if _QUALIFIED_END.fullmatch(end) else self._others
            group.append(needle)

    def matches(self, window: bytes) -> Iterator[tuple[int, bytes]]:
        for match in _QUALIFIED_END.finditer(window):
            for needle in self._by_end.get(match[0], ()):
                if window.endswith(needle, 0, match.end()):
                    yield match.end() - len(needle), needle
        for needle in self._others:
            start = window.find(needle)
            while start >= 0:
                yield start, needle
                start = window.find(needle, start + len(needle))


# A static library is searched member by member, for the same texts.
_search_for = lru_cache(maxsize=1)(_StringSearch)


def _in_model(before: bytes, needle: bytes) -> bool:
    """A FlatBuffers string follows its length, which tells a model's strings from the program's."""
    return before == (len(needle) - 1).to_bytes(4, "little")


def _starts_a_string(before: bytes) -> bool:
    """Code or a constant may stand right before a string, but text makes it a longer one's end."""
    return not _TEXT_BEFORE.search(before) or bool(_FLOAT_BEFORE.search(before))
