"""The loaded bytes of a Mach-O file, as macOS and iOS use."""

import struct
from collections.abc import Iterator
from dataclasses import replace

from opsel.binary.damage import damaged, part_of
from opsel.binary.elf import string_at
from opsel.binary.image import BinaryRole, Image, Region, require_no_overlap
from opsel.errors import OpselError

_WHAT = "Mach-O file"
_MACHINES = {7: "x86", 0x1000007: "x86_64", 12: "arm", 0x100000C: "arm64", 0x200000C: "arm64_32"}
_POINTER_SIZES = {b"\xce\xfa\xed\xfe": 4, b"\xcf\xfa\xed\xfe": 8}
_SLICE_LAYOUTS = {b"\xca\xfe\xba\xbe": ">8xII4x", b"\xca\xfe\xba\xbf": ">8xQQ8x"}
# A Java class has the magic of a universal file, and its version, 45 or more, as the count.
_MOST_SLICES = 30
_ROLES = {1: BinaryRole.OBJECT, 2: BinaryRole.PROGRAM}
_SEGMENT_COMMANDS = (0x1, 0x19)
_DEBUG_FILE = 10
# Apple's linker keeps flags in the high half of a stored pointer.
_ADDRESS = 0xFFFFFFFF
_LIBRARY_COMMANDS = (0xC, 0x80000018, 0x8000001F)
_ENCRYPTION_COMMANDS = (0x21, 0x2C)
_INIT_POINTERS, _INIT_OFFSETS = 0x9, 0x16
_ZERO_FILLED = (0x1, 0xC, 0x12)
_DEBUG, _INSTRUCTIONS = 0x02000000, 0x80000400
# A segment gives its file offset, file size and count of sections. A section gives its address,
# size, file offset and flags.
_SEGMENT = {4: struct.Struct("<32xII8xI4x"), 8: struct.Struct("<40xQQ8xI4x")}
_SECTION = {4: struct.Struct("<32xIII12xI8x"), 8: struct.Struct("<32xQQI12xI12x")}


def universal_slices(data: memoryview, where: str) -> list[memoryview]:
    """Return the part for each architecture of a universal file, or nothing for another file."""
    layout = _SLICE_LAYOUTS.get(bytes(data[:4]))
    count = int.from_bytes(data[4:8], "big")
    if layout is None or count > _MOST_SLICES:
        return []
    table = part_of(data, 8, count * struct.calcsize(layout), _WHAT, where)
    places = struct.iter_unpack(layout, table)
    return [part_of(data, offset, size, _WHAT, where) for offset, size in places]


def has_mach_o_header(data: memoryview) -> bool:
    """Return whether `data` starts with the magic and the processor of a little-endian file."""
    return bytes(data[:4]) in _POINTER_SIZES and int.from_bytes(data[4:8], "little") in _MACHINES


def mach_o_image(data: memoryview, where: str) -> Image:
    """Return the sections of a file for one architecture, without the debug sections."""
    pointer_size = _POINTER_SIZES[bytes(data[:4])]
    header = part_of(data, 0, 24 + pointer_size, _WHAT, where)
    processor, file_type, commands_size = struct.unpack_from("<4xI4xI4xI", header)
    regions: list[Region] = []
    needed, starts = [], []
    commands = part_of(data, len(header), commands_size, _WHAT, where)
    for kind, command in _commands(commands, where):
        if kind in _SEGMENT_COMMANDS:
            for region, flags in _sections(command, data, pointer_size, where):
                regions.append(region)
                if width := {_INIT_POINTERS: pointer_size, _INIT_OFFSETS: 4}.get(flags & 0xFF):
                    starts.append((region.address, len(region.data), width))
        elif kind in _LIBRARY_COMMANDS:
            needed.append(string_at(bytes(command), int.from_bytes(command[8:12], "little")))
        elif kind in _ENCRYPTION_COMMANDS and any(command[16:20]):
            hint = "Pass the build that you uploaded."
            raise OpselError("the App Store has encrypted this file", where=where, hint=hint)
    require_no_overlap(regions, data, _WHAT, where)
    role = _ROLES.get(file_type, BinaryRole.SHARED_LIBRARY)
    image = Image(where, regions, data, role, _MACHINES[processor], pointer_size, "<", _ADDRESS)
    return replace(
        image, needed=tuple(needed), debug_only=file_type == _DEBUG_FILE, initialisers=starts
    )


def _commands(commands: memoryview, where: str) -> Iterator[tuple[int, memoryview]]:
    while len(commands) >= 8:
        kind, size = struct.unpack_from("<II", commands)
        if not 8 <= size <= len(commands):
            raise damaged(_WHAT, "a load command has an impossible size", where)
        yield kind, commands[:size]
        commands = commands[size:]


def _sections(
    command: memoryview, data: memoryview, pointer_size: int, where: str
) -> Iterator[tuple[Region, int]]:
    segment, section = _SEGMENT[pointer_size], _SECTION[pointer_size]
    offset, size, count = segment.unpack(part_of(command, 0, segment.size, _WHAT, where))
    part_of(data, offset, size, _WHAT, where)
    table = part_of(command, segment.size, count * section.size, _WHAT, where)
    for address, size, offset, flags in section.iter_unpack(table):
        # A .dSYM lists the program's sections with no offset, since it does not hold them.
        if offset and not flags & _DEBUG and flags & 0xFF not in _ZERO_FILLED:
            contents = part_of(data, offset, size, _WHAT, where)
            yield (
                Region(address & _ADDRESS, contents, executable=bool(flags & _INSTRUCTIONS)),
                flags,
            )
