"""Finds operators' names and delegates' ids among the C strings of an image."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Set
from functools import lru_cache

from opsel.binary.image import Image, windows

_LONGEST = 512
_MOST_PLACES = 64
# `::add.out` and its NUL, in `aten::add.out`.
_QUALIFIED_END = re.compile(rb"::\w{1,200}(?:\.\w{1,100})?\0")
# `acme` at the end of `\0acme`.
_NAMESPACE = re.compile(rb"(?<![\w: ])[a-z_][a-z0-9_]*\Z")


def find_names(image: Image, sought: frozenset[str]) -> dict[int, str]:
    """Return, by address, each sought name and each other C string of the form `acme::gate.out`.

    A sought name may end a longer string: a linker stores `aten::add.out` within
    `native_call_aten::add.out`. The strings of an embedded model are left out.
    """
    found, counts = {}, Counter[bytes]()
    for region in image.regions:
        for offset, window in windows(region.data, 2 * _LONGEST):
            for start, name in _matches(window, sought):
                # In a model, a string follows its length.
                in_model = window[max(0, start - 4) : start] == len(name).to_bytes(4, "little")
                if not in_model and (start >= _LONGEST or not offset):
                    counts[name] += 1
                    if counts[name] <= _MOST_PLACES:
                        found[region.address + offset + start] = name.decode("utf-8", "replace")
    return found


def _matches(window: bytes, sought: frozenset[str]) -> Iterator[tuple[int, bytes]]:
    by_end = _by_end(sought)
    for end in _QUALIFIED_END.finditer(window):
        names = [name for name in by_end.get(end[0], ()) if window.endswith(name, 0, end.end() - 1)]
        yield from ((end.end() - 1 - len(name), name) for name in names)
        if not names and (
            start := _NAMESPACE.search(window, max(0, end.start() - 64), end.start())
        ):
            yield start.start(), window[start.start() : end.end() - 1]
    for name in by_end.get(b"", ()):
        yield from ((match.start(), name) for match in re.finditer(re.escape(name) + b"\0", window))


@lru_cache(maxsize=1)
def _by_end(sought: Set[str]) -> dict[bytes, list[bytes]]:
    """Group the names by their end, as in `::add.out`. Those with no such end go under `b""`."""
    groups = defaultdict(list)
    for name in (name.encode("utf-8", "surrogateescape") for name in sought):
        end = _QUALIFIED_END.search(name + b"\0")
        groups[end[0] if end else b""].append(name)
    return groups
