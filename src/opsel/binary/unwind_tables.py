"""Finds each function's entry in the unwind tables, which the linker drops with the function."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from opsel.binary.elf import Elf


class UnwindEntry(NamedTuple):
    """The addresses of one entry, and of the function that it describes."""

    start: int
    end: int
    function: int
    function_size: int = 0
    """Arm's index does not give it."""


def unwind_entries(elf: Elf) -> Iterator[UnwindEntry]:
    """Yield the entries of `.ARM.exidx` and `.eh_frame`. Each has a signed distance to its code."""
    for section in (section for section in elf.sections if section.allocated):
        data, at = elf.contents(section), 0
        while section.kind == "SHT_ARM_EXIDX" and at + 8 <= len(data):
            (distance,) = struct.unpack_from(elf.byte_order + "I", data, at)
            entry, at = section.address + at, at + 8
            distance = (distance & 0x3FFFFFFF) - (distance & 0x40000000)
            yield UnwindEntry(entry, entry + 8, entry + distance)
        while section.name == ".eh_frame" and at + 16 <= len(data):
            length, parent, distance, size = struct.unpack_from(elf.byte_order + "IIiI", data, at)
            entry, at = section.address + at, at + 4 + length
            if parent and length and at <= len(data):
                yield UnwindEntry(entry, entry + 4 + length, entry + 8 + distance, size)
