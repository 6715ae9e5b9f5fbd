"""Finds each function's entry in the unwind tables, which the linker drops with the function."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from opsel.binary.elf import Elf

# Version 1, with a table of signed 32-bit distances from the start of the section.
_USUAL_INDEX = b"\x01\x1b\x03\x3b"


class UnwindEntry(NamedTuple):
    """The addresses of one entry, and of the function that it describes."""

    start: int
    end: int
    function: int
    function_size: int = 0
    """An index does not give it."""


def unwind_entries(elf: Elf) -> Iterator[UnwindEntry]:
    """Yield the entries of `.ARM.exidx`, `.eh_frame` and its index, `.eh_frame_hdr`."""
    for section in (section for section in elf.sections if section.allocated):
        data, at = elf.contents(section), 0
        while section.kind == "SHT_ARM_EXIDX" and at + 8 <= len(data):
            (distance,) = struct.unpack_from(elf.byte_order + "I", data, at)
            entry, at = section.address + at, at + 8
            distance = (distance & 0x3FFFFFFF) - (distance & 0x40000000)
            yield UnwindEntry(entry, entry + 8, entry + distance)
        if section.name == ".eh_frame_hdr" and data[:4] == _USUAL_INDEX:
            for at in range(12, len(data) - 7, 8):
                (distance,) = struct.unpack_from(elf.byte_order + "i", data, at)
                entry = section.address + at
                yield UnwindEntry(entry, entry + 8, section.address + distance)
        while section.name == ".eh_frame" and at + 16 <= len(data):
            length, parent, distance, size = struct.unpack_from(elf.byte_order + "IIiI", data, at)
            entry, at = section.address + at, at + 4 + length
            if parent and length and at <= len(data):
                yield UnwindEntry(entry, entry + 4 + length, entry + 8 + distance, size)
