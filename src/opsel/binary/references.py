"""Finds the pointers and instructions that refer to given addresses in a linked image."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from operator import attrgetter
from typing import Literal, NamedTuple

from opsel.binary.image import Image, Region, windows
from opsel.binary.instructions import FINDERS, REACH
from opsel.errors import OpselError

MOST_REFERENCES = 100_000
"""The places that one search may find."""

_LOW_HALF = 0xFFFFFFFF
# Below this, an address is a number that code and data are likely to hold by chance.
_DISTINCTIVE_ADDRESS = 1 << 20
_BASE_ALIGNMENT = 256
_BASE_VOTERS = 8
_FEW_POINTERS = 64
_BLOCK = 256
_LARGEST_RAW_IMAGE = 64 << 20


class Reference(NamedTuple):
    """A place that holds or computes `target`."""

    region: Region
    offset: int
    target: int
    computed: bool = False
    """True for an instruction, and false for a pointer."""

    @property
    def address(self) -> int:
        return self.region.address + self.offset

    def distance_to(self, other: Reference) -> int:
        return abs(self.address - other.address)


def pointers_to(image: Image, targets: Collection[int]) -> list[Reference]:
    """Return the pointers to these addresses: in data, in literal pools and in instructions.

    Only the low 32 bits are compared, since Apple's linker keeps flags in a pointer's high bits.
    """
    if not targets:
        return []
    order = _byte_order(image)
    by_bytes = {(target & _LOW_HALF).to_bytes(4, order): target for target in targets}
    pattern = re.compile(b"(?=(" + b"|".join(map(re.escape, by_bytes)) + b"))")
    skipped = 0 if image.little_endian else image.pointer_size - 4
    found = {}
    for region in image.regions:
        for start, window in windows(region.data, 4):
            if len(by_bytes) > _FEW_POINTERS or any(needle in window for needle in by_bytes):
                for match in pattern.finditer(window):
                    pointer = Reference(region, start + match.start() - skipped, by_bytes[match[1]])
                    if _is_plausible(pointer, image):
                        found[id(region), pointer.offset] = pointer
                        _require_few(found)
    return list(found.values())


def _require_few(references: Collection[object]) -> None:
    if len(references) > MOST_REFERENCES:
        raise OpselError(f"over the limit of {MOST_REFERENCES:,} places refer to the same names")


def _is_plausible(pointer: Reference, image: Image) -> bool:
    aligned = pointer.address % image.pointer_size == 0
    return aligned or pointer.target & _LOW_HALF >= _DISTINCTIVE_ADDRESS


def word_after(pointer: Reference, words: int, image: Image) -> int | None:
    """Return the pointer-sized number that many words after a pointer. `None` past the end."""
    start = pointer.offset + words * image.pointer_size
    word = pointer.region.data[max(0, start) : max(0, start + image.pointer_size)]
    return int.from_bytes(word, _byte_order(image)) if len(word) == image.pointer_size else None


def code_test(image: Image) -> Callable[[int], bool]:
    """Return a test of whether a pointer leads into a region that may hold instructions."""
    code = (region for region in image.regions if region.executable)
    spans = sorted((region.address & _LOW_HALF, len(region.data)) for region in code)

    def points_to_code(pointer: int) -> bool:
        after = bisect_left(spans, ((pointer & _LOW_HALF) + 1, 0))
        return any((pointer - start) & _LOW_HALF < size for start, size in spans[after - 1 : after])

    return points_to_code


def instructions_to(image: Image, targets: Collection[int]) -> list[Reference]:
    """Return the instructions that compute these addresses, on x86, Arm and RISC-V."""
    if not targets or not image.little_endian or _is_too_large_for_flash(image):
        return []
    finders = FINDERS.get(image.machine, ())
    found = {}
    for region in image.regions:
        for start, code in windows(region.data, REACH) if region.executable and finders else ():
            for finder in finders:
                for offset, target in finder(code, region.address + start, targets):
                    at = start + offset
                    found[id(region), at] = Reference(region, at, target, computed=True)
                    _require_few(found)
    return list(found.values())


def references_in_code(image: Image, targets: Collection[int]) -> list[Reference]:
    """Return the instructions and literal pools that refer to these addresses."""
    code = image._replace(regions=tuple(region for region in image.regions if region.executable))
    return [*pointers_to(code, targets), *instructions_to(code, targets)]


def nearest_references(
    places: Sequence[Reference], reach: int, image: Image, targets: Collection[int]
) -> Iterator[tuple[Reference, Reference]]:
    """Yield each place with the nearest reference to one of `targets`, if one is within reach."""
    if not places:
        return
    # A search for many pointers is slow, so it covers only the bytes around the places.
    pointers = pointers_to(image._replace(regions=_around(places, reach)), targets)
    found = sorted([*pointers, *instructions_to(image, targets)], key=attrgetter("address"))
    for place in places:
        after = bisect_left(found, place.address, key=attrgetter("address"))
        beside = found[max(0, after - 1) : after + 1]
        nearest = min(beside, key=place.distance_to, default=None)
        if nearest and place.distance_to(nearest) <= reach:
            yield place, nearest


def _around(places: Sequence[Reference], reach: int) -> tuple[Region, ...]:
    """Return the blocks of each region that lie within `reach` of a place, each block once."""
    blocks = {
        (place.region.address, block): place.region
        for place in places
        for block in range(
            max(0, place.offset - reach) // _BLOCK, (place.offset + reach) // _BLOCK + 1
        )
    }
    return tuple(
        Region(address + block * _BLOCK, region.data[block * _BLOCK : (block + 1) * _BLOCK + 3])
        for (address, block), region in blocks.items()
    )


def load_address(image: Image, offsets: Collection[int]) -> int:
    """Guess where raw bytes are loaded, from the offsets of strings that pointers should lead to.

    Each word that could point to one of the strings votes for an address. The result is 0 unless
    most of the strings, and at least two, agree.
    """
    voters = sorted(offsets)[-_BASE_VOTERS:]
    if _is_too_large_for_flash(image):
        return 0
    votes: Counter[int] = Counter()
    for offset in voters:
        bases = set()
        for _, window in windows(image.file):
            lowest = re.escape(bytes([offset % _BASE_ALIGNMENT]))
            for match in re.finditer(lowest, window[::4]):
                at = 4 * match.start()
                bases.add(int.from_bytes(window[at : at + 4], "little") - offset)
        votes.update(base for base in bases if base >= 0)
    base, count = min(votes.items(), key=lambda vote: (-vote[1], vote[0]), default=(0, 0))
    return base if count >= 2 and 2 * count > len(voters) else 0


def _is_too_large_for_flash(image: Image) -> bool:
    """Raw bytes may be for any processor and address, and trying them all is slow."""
    return not image.placed and len(image.file) > _LARGEST_RAW_IMAGE


def _byte_order(image: Image) -> Literal["little", "big"]:
    return "little" if image.little_endian else "big"
