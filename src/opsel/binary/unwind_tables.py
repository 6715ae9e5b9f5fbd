"""Finds each function's entry in the unwind tables, which the linker drops with the function."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from opsel.binary.elf import Section
from opsel.binary.linked_image import LinkedImage


class UnwindEntry(NamedTuple):
    """The addresses of one entry, and of the function that it describes."""

    start: int
    end: int
    function: int
    function_size: int = 0
    """Arm's index does not give it."""


def unwind_entries(image: LinkedImage) -> Iterator[UnwindEntry]:
    """Yield the entries of each table."""
    for section in image.sections:
        if section.kind == "SHT_ARM_EXIDX":
            yield from _arm_index(image, section)
        elif section.name == ".eh_frame":
            yield from _frames(image, section)


def _arm_index(image: LinkedImage, section: Section) -> Iterator[UnwindEntry]:
    data = image.read(section.address, section.size - section.size % 8)
    entries = struct.iter_unpack(image.elf.byte_order + "I4x", data[: len(data) // 8 * 8])
    for number, (distance,) in enumerate(entries):
        entry = section.address + 8 * number
        # The distance is a signed number of 31 bits.
        yield UnwindEntry(
            entry, entry + 8, entry + (distance & 0x3FFFFFFF) - (distance & 0x40000000)
        )


def _frames(image: LinkedImage, section: Section) -> Iterator[UnwindEntry]:
    """GCC and Clang give a frame's function as a signed 32-bit distance."""
    data = image.read(section.address, section.size)
    offset, start = 0, struct.Struct(image.elf.byte_order + "IIiI")
    while offset + start.size <= len(data):
        length, parent, distance, size = start.unpack_from(data, offset)
        entry = section.address + offset
        offset += 4 + length
        if parent and length and offset <= len(data):
            yield UnwindEntry(entry, entry + 4 + length, entry + 8 + distance, size)
