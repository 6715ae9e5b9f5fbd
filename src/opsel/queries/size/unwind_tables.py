"""Finds each function's entry in the unwind tables, which the linker drops with the function."""

from __future__ import annotations

import struct
from collections.abc import Iterator

from opsel.common.elf import Section
from opsel.queries.size.image import Image


def unwind_entries(image: Image) -> Iterator[tuple[int, int, int]]:
    """Yield a function's address, and the start and the end of an entry that describes it."""
    for section in image.sections:
        if section.kind == "SHT_ARM_EXIDX":
            yield from _arm_index(image, section)
        elif section.name == ".eh_frame":
            yield from _frames(image, section)


def _arm_index(image: Image, section: Section) -> Iterator[tuple[int, int, int]]:
    data = image.read(section.address, section.size - section.size % 8)
    entries = struct.iter_unpack(image.elf.byte_order + "I4x", data[: len(data) // 8 * 8])
    for number, (distance,) in enumerate(entries):
        entry = section.address + 8 * number
        # The distance is a signed number of 31 bits.
        yield entry + (distance & 0x3FFFFFFF) - (distance & 0x40000000), entry, entry + 8


def _frames(image: Image, section: Section) -> Iterator[tuple[int, int, int]]:
    """GCC and Clang give a frame's function as a signed 32-bit distance."""
    data = image.read(section.address, section.size)
    offset = 0
    while offset + 12 <= len(data):
        length, parent, distance = struct.unpack_from(image.elf.byte_order + "IIi", data, offset)
        entry = section.address + offset
        offset += 4 + length
        if parent and length and offset <= len(data):
            yield entry + 8 + distance, entry, entry + 4 + length
