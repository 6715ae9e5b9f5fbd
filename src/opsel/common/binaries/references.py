"""Finds the pointers and instructions that refer to given addresses in a linked image.

Nothing is disassembled. Each finder looks for the few byte patterns with which compilers load a
string's address, and keeps those that give exactly one of the addresses.
"""

from __future__ import annotations

import re
import struct
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from typing import Literal, NamedTuple

from opsel.common.binaries.image import Image, Region, windows

_LOW_HALF = 0xFFFFFFFF
# Below this, an address is a number that code and data are likely to hold by chance.
_DISTINCTIVE_ADDRESS = 1 << 20
# The farthest that the parts of one reference lie apart: a Thumb load reaches 4 KB.
_REACH = 4096
_BASE_ALIGNMENT = 256
_BASE_VOTERS = 8
_LARGEST_RAW_IMAGE = 64 << 20

_Finder = Callable[[bytes, int, Collection[int]], Iterator[tuple[int, int]]]
"""Takes code, its address and the targets. Yields the offset and the target of each reference."""


class Reference(NamedTuple):
    """A place that holds or computes `target`."""

    region: Region
    offset: int
    target: int

    @property
    def address(self) -> int:
        return self.region.address + self.offset


def pointers_to(image: Image, targets: Collection[int]) -> list[Reference]:
    """Return the pointers to these addresses: in data, in literal pools and in instructions.

    Only the low 32 bits are compared, since Apple's linker keeps flags in a pointer's high bits.
    """
    order = _byte_order(image)
    by_bytes = {(target & _LOW_HALF).to_bytes(4, order): target for target in targets}
    pattern = re.compile(b"(?=(" + b"|".join(map(re.escape, by_bytes)) + b"))")
    skipped = 0 if image.little_endian else image.pointer_size - 4
    found = {}
    for region in image.regions if targets else ():
        for start, window in windows(region.data, 4):
            if len(by_bytes) > _BASE_VOTERS or any(needle in window for needle in by_bytes):
                for match in pattern.finditer(window):
                    pointer = Reference(region, start + match.start() - skipped, by_bytes[match[1]])
                    if _is_plausible(pointer, image):
                        found[id(region), pointer.offset] = pointer
    return list(found.values())


def _is_plausible(pointer: Reference, image: Image) -> bool:
    aligned = pointer.address % image.pointer_size == 0
    return aligned or pointer.target & _LOW_HALF >= _DISTINCTIVE_ADDRESS


def word_after(pointer: Reference, words: int, image: Image) -> int | None:
    """Return the pointer-sized number that many words after a pointer. `None` past the end."""
    start = pointer.offset + words * image.pointer_size
    word = pointer.region.data[max(0, start) : max(0, start + image.pointer_size)]
    return int.from_bytes(word, _byte_order(image)) if len(word) == image.pointer_size else None


def points_to_code(value: int, image: Image) -> bool:
    """Return whether a pointer leads into a region that may hold instructions."""
    return any(
        region.executable and (value - region.address) & _LOW_HALF < len(region.data)
        for region in image.regions
    )


def instructions_to(image: Image, targets: Collection[int]) -> list[Reference]:
    """Return the instructions that compute these addresses, on x86-64, ARM64 and Thumb."""
    finders = _FINDERS.get(image.machine, ()) if image.little_endian and targets else ()
    found = {}
    for region in image.regions:
        for start, code in windows(region.data, _REACH) if region.executable and finders else ():
            for finder in finders:
                for offset, target in finder(code, region.address + start, targets):
                    found[id(region), start + offset] = Reference(region, start + offset, target)
    return list(found.values())


def load_address(image: Image, offsets: Collection[int]) -> int:
    """Guess where raw bytes are loaded, from the offsets of strings that pointers should lead to.

    Each word that could point to one of the strings votes for an address. The result is 0 unless
    most of the strings, and at least two, agree.
    """
    voters = sorted(offsets)[-_BASE_VOTERS:]
    if len(image.file) > _LARGEST_RAW_IMAGE:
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


def _byte_order(image: Image) -> Literal["little", "big"]:
    return "little" if image.little_endian else "big"


def _x86_64(code: bytes, address: int, targets: Collection[int]) -> Iterator[tuple[int, int]]:
    """Find `lea register, [rip + distance]`."""
    for match in re.finditer(rb"(?s)\x8d(?=[\x05\x0d\x15\x1d\x25\x2d\x35\x3d](....))", code):
        target = address + match.end(1) + int.from_bytes(match[1], "little", signed=True)
        if target in targets:
            yield match.start(), target


def _arm64(code: bytes, address: int, targets: Collection[int]) -> Iterator[tuple[int, int]]:
    """Find `adr`, and `adrp` for the page with an `add` for the rest."""
    pages: dict[int, int] = {}
    for match in re.finditer(rb"[\x10\x30\x50\x70\x90\xb0\xd0\xf0\x91]", code[3::4]):
        at = 4 * match.start()
        (word,) = struct.unpack_from("<I", code, at)
        distance = _signed((word >> 5 & 0x7FFFF) << 2 | word >> 29 & 3, 21)
        if word >> 24 == 0x91:
            target = pages.get(word >> 5 & 31, -1 << 32) + (word >> 10 & 0x3FFF)
        elif word >> 31:
            pages[word & 31] = ((address + at >> 12) + distance) << 12
            continue
        else:
            target = address + at + distance
        if target in targets:
            yield at, target


def _thumb_relative(
    code: bytes, address: int, targets: Collection[int]
) -> Iterator[tuple[int, int]]:
    """Find `add register, pc`, with the distance in a literal pool after it, as -fPIC gives."""
    ordered = sorted(targets)
    first = -address % 4
    words = code[first : first + (len(code) - first) // 4 * 4]
    for number, (distance,) in enumerate(struct.iter_unpack("<i", words)):
        pool = first + 4 * number
        farthest = address + pool + distance + 4
        if ordered[0] <= farthest < ordered[-1] + _REACH:
            for target in ordered[bisect_left(ordered, farthest - _REACH) :]:
                at = target - distance - 4 - address
                if at >= pool:
                    break
                if at >= 0 and at % 2 == 0 and code[at + 1] == 0x44 and code[at] & 0x78 == 0x78:
                    yield at, target


def _thumb_halves(code: bytes, address: int, targets: Collection[int]) -> Iterator[tuple[int, int]]:
    """Find `movw` with the low half and `movt` with the high half, as clang gives."""
    low_halves: dict[int, int] = {}
    for match in re.finditer(rb"(?s)(?=[\x40-\x4f\xc0-\xcf][\xf2\xf6].[\0-\x7f])", code):
        if (address + match.start()) % 2:
            continue
        first, second = struct.unpack_from("<HH", code, match.start())
        half = (first & 15) << 12 | (first >> 10 & 1) << 11 | (second >> 12) << 8 | second & 0xFF
        register = second >> 8 & 15
        if not first & 0x80:
            low_halves[register] = half
        elif (target := half << 16 | low_halves.get(register, -1)) in targets:
            yield match.start(), target


def _signed(value: int, bits: int) -> int:
    return value - (value >> bits - 1 << bits)


_FINDERS: dict[str | None, tuple[_Finder, ...]] = {
    "x86_64": (_x86_64,),
    "arm64": (_arm64,),
    "arm": (_thumb_relative, _thumb_halves),
    None: (_x86_64, _arm64, _thumb_relative, _thumb_halves),
}
