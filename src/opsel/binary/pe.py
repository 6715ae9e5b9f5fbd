"""The loaded bytes of a Windows program, DLL or object file (PE and COFF)."""

import struct
from dataclasses import replace
from itertools import takewhile

from opsel.binary.damage import part_of
from opsel.binary.image import BinaryRole, Image, Region, require_no_overlap

_WHAT = "PE file"
_MACHINES = {0x14C: "x86", 0x8664: "x86_64", 0x1C4: "arm", 0xAA64: "arm64"}
_SIGNATURE = b"PE\0\0"
_SIGNATURE_OFFSET = slice(0x3C, 0x40)
_DLL = 0x2000
_DISCARDABLE, _EXECUTE = 0x02000000, 0x20000000
# The machine, the count of sections, the size of the optional header, and the flags.
_HEADER = struct.Struct("<HH12xHH")
# The address, the size in the file, the offset in the file, and the flags.
_SECTION = struct.Struct("<12xIII12xI")
# The address of a DLL's name.
_IMPORT = struct.Struct("<12xI4x")
_MOST_IMPORTS = 1024


def has_pe_header(data: memoryview) -> bool:
    """Return whether a DOS header leads to PE's signature."""
    at = int.from_bytes(data[_SIGNATURE_OFFSET], "little")
    return bytes(data[:2]) == b"MZ" and bytes(data[at : at + 4]) == _SIGNATURE


def has_coff_header(data: memoryview) -> bool:
    """Return whether an archive's member starts as an object does. COFF has no magic."""
    if len(data) < _HEADER.size:
        return False
    machine, _, optional_size, _ = _HEADER.unpack_from(data)
    return machine in _MACHINES and optional_size == 0


def pe_image(data: memoryview, where: str) -> Image:
    """Return the sections of a program, DLL or object, without the debug sections."""
    linked = has_pe_header(data)
    at = int.from_bytes(data[_SIGNATURE_OFFSET], "little") + len(_SIGNATURE) if linked else 0
    header = part_of(data, at, _HEADER.size, _WHAT, where)
    machine, count, optional_size, flags = _HEADER.unpack(header)
    optional = part_of(data, at + _HEADER.size, optional_size, _WHAT, where)
    wide = bytes(optional[:2]) == b"\x0b\x02"
    base = int.from_bytes(optional[24:32] if wide else optional[28:32], "little")
    table = part_of(data, at + _HEADER.size + optional_size, count * _SECTION.size, _WHAT, where)
    regions = []
    for address, size, offset, section_flags in _SECTION.iter_unpack(table):
        contents = part_of(data, offset, size if offset else 0, _WHAT, where)
        if not section_flags & _DISCARDABLE:
            regions.append(Region(base + address, contents, bool(section_flags & _EXECUTE)))
    require_no_overlap(regions, data, _WHAT, where)
    role = BinaryRole.SHARED_LIBRARY if flags & _DLL else BinaryRole.PROGRAM
    role = role if linked else BinaryRole.OBJECT
    image = Image(where, regions, data, role, _MACHINES.get(machine), 8 if wide else 4)
    imports = int.from_bytes(optional[120:124] if wide else optional[104:108], "little")
    table = image.read(base + imports, _MOST_IMPORTS * _IMPORT.size if imports else 0)
    entries = _IMPORT.iter_unpack(table[: len(table) // _IMPORT.size * _IMPORT.size])
    # The import table ends with an empty entry.
    return replace(image, needed=tuple(image.text(base + at) for (at,) in takewhile(any, entries)))
