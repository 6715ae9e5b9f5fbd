"""The loaded bytes of an ELF file."""

from __future__ import annotations

import struct
from collections.abc import Iterator

from opsel.binary.elf import Elf, Section
from opsel.binary.image import BinaryRole, Image, Region, damaged, require_no_overlap

MOST_PACKED_RELOCATIONS = 2_000_000

_MACHINES = {"EM_ARM": "arm", "EM_AARCH64": "arm64", "EM_386": "x86", "EM_X86_64": "x86_64"}
# These are loaded, but they hold the linker's names and tables, and none of the program's strings.
_LINKER_TABLES = ("SHT_STRTAB", "SHT_DYNSYM", "SHT_NOTE", "SHT_HASH", "SHT_GNU_HASH", "SHT_REL")
_ANDROID_RELA = ("SHT_ANDROID_RELA", str(0x60000002))
_SAME_INFO, _SAME_STEP, _SAME_ADDEND, _HAS_ADDEND = 1, 2, 4, 8


def has_elf_header(data: memoryview) -> bool:
    """Return whether the word size, byte order and version, as far as they are there, are ELF's."""
    return all(byte in (1, 2) for byte in data[4:6]) and bytes(data[6:7]) in (b"", b"\1")


def elf_image(elf: Elf) -> Image:
    """Return the sections that are loaded, or the segments if the section table was stripped."""
    sections = [
        section
        for section in elf.sections
        if section.allocated and section.in_file and section.kind not in _LINKER_TABLES
    ]
    regions = [
        Region(
            section.address, elf.contents(section), section.executable, section.kind == "SHT_RELA"
        )
        for section in sections
    ]
    if not elf.sections:
        regions = [
            Region(segment.address, elf.data[segment.offset : segment.offset + segment.file_size])
            for segment in elf.segments
            if segment.kind == "PT_LOAD"
        ]
    require_no_overlap(regions, elf.data, "ELF file", elf.where)
    packed = [section for section in sections if section.kind in _ANDROID_RELA]
    regions += [_unpacked_relocations(elf, section) for section in packed[:1]]
    code = [section for section in elf.sections if section.executable and section.size]
    return Image(
        tuple(regions),
        elf.data,
        _role(elf),
        _MACHINES.get(elf.machine, elf.machine.removeprefix("EM_").lower()),
        elf.pointer_size,
        elf.little_endian,
        needed=tuple(elf.needed_libraries()),
        debug_only=bool(code) and not any(section.in_file for section in code),
    )


def _role(elf: Elf) -> BinaryRole:
    if elf.kind == "ET_REL":
        return BinaryRole.OBJECT
    interpreted = any(segment.kind == "PT_INTERP" for segment in elf.segments)
    return (
        BinaryRole.SHARED_LIBRARY
        if elf.kind == "ET_DYN" and not interpreted
        else BinaryRole.PROGRAM
    )


def _unpacked_relocations(elf: Elf, section: Section) -> Region:
    """Spell Android's packed relocations (APS2) out as an ordinary `RELA` table."""
    entry = struct.Struct(elf.byte_order + ("QQQ" if elf.pointer_size == 8 else "III"))
    mask = (1 << 8 * elf.pointer_size) - 1
    table = bytearray()
    try:
        for offset, addend in _packed_entries(_signed_numbers(elf.contents(section)[4:])):
            table += entry.pack(offset & mask, 0, addend & mask)
    except ValueError as error:
        raise damaged("ELF file", f"in {section.name}, {error}", elf.where) from None
    return Region(section.address, memoryview(table), executable=False, relocations=True)


def _packed_entries(numbers: Iterator[int]) -> Iterator[tuple[int, int]]:
    """Yield each relocation's offset and addend. A group states once what its entries share."""
    left, offset, addend = next(numbers), next(numbers), 0
    if left > MOST_PACKED_RELOCATIONS:
        raise ValueError(f"there are over the limit of {MOST_PACKED_RELOCATIONS:,} relocations")
    while left > 0:
        count, flags = next(numbers), next(numbers)
        if not 0 < count <= left:
            raise ValueError("a group has an impossible size")
        step = next(numbers) if flags & _SAME_STEP else None
        if flags & _SAME_INFO:
            next(numbers)
        if not flags & _HAS_ADDEND:
            addend = 0
        elif flags & _SAME_ADDEND:
            addend += next(numbers)
        for _ in range(count):
            offset += next(numbers) if step is None else step
            if not flags & _SAME_INFO:
                next(numbers)
            if flags & _HAS_ADDEND and not flags & _SAME_ADDEND:
                addend += next(numbers)
            yield offset, addend
        left -= count


def _signed_numbers(data: memoryview) -> Iterator[int]:
    """Yield each SLEB128 number, and raise `ValueError` when one more is asked for."""
    value = shift = 0
    for byte in data:
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            yield value - (1 << shift) if byte & 0x40 else value
            value = shift = 0
        elif shift > 70:
            break
    raise ValueError("a number is cut or too long")
