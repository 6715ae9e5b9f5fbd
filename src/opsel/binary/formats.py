"""Takes a file of compiled code, in any format, to the images that it holds."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

from opsel.binary import flash, mach_o, pe
from opsel.binary.ar import ar_members
from opsel.binary.elf import Elf, read_elf
from opsel.binary.elf_image import elf_image, has_elf_header
from opsel.binary.image import BinaryRole, Image, holds, raw_image, release_pages
from opsel.errors import OpselError
from opsel.files.identify import EXECUTABLES, FileKind, kind_of
from opsel.files.reading import read_file

STRUCTURED_KINDS = frozenset({*EXECUTABLES, FileKind.AR, FileKind.INTEL_HEX, FileKind.S_RECORD})
"""The kinds of compiled code that their content gives away. Raw bytes could be anything."""

_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_TAR_MAGIC_AT = 257
_GCC_BYTECODE = b"__gnu_lto_slim"


class Unit(NamedTuple):
    """A file of its own, one architecture of a universal file, or a static library's member."""

    where: str
    image: Image
    elf: Elf | None = None
    bytecode: bool = False
    """True for an object from `-flto`, whose strings are encoded until it is linked."""
    misleading_magic: bool = False
    """True where the file starts like a program, has no such header, and is taken as raw bytes."""


def read_units(data: memoryview, where: str, folder: str | None) -> Iterator[Unit]:
    """Yield what the file holds. `folder` is where the paths in a thin archive start."""
    for part in mach_o.universal_slices(data, where) or [data]:
        kind = kind_of(part)
        if kind is FileKind.AR:
            yield from _members(part, where, folder)
        elif kind is FileKind.INTEL_HEX:
            yield Unit(where, flash.intel_hex_image(part, where))
        elif kind is FileKind.S_RECORD:
            yield Unit(where, flash.s_record_image(part, where))
        elif flash.is_uf2(part):
            yield Unit(where, flash.uf2_image(part, where))
        elif unit := _with_header(part, where):
            yield unit
        elif kind is FileKind.PE and where.lower().endswith((".exe", ".dll")):
            hint = "Copy or build it again."
            raise OpselError("the PE file is cut short or damaged", where=where, hint=hint)
        elif bytes(part[_TAR_MAGIC_AT : _TAR_MAGIC_AT + 5]) == b"ustar":
            # As raw bytes, its programs and their debug information would all add up.
            raise OpselError("this is a tar archive", where=where, hint="Unpack it first.")
        else:
            yield Unit(where, raw_image(part), misleading_magic=kind in EXECUTABLES)


def _with_header(data: memoryview, where: str) -> Unit | None:
    if bytes(data[:4]) == b"\x7fELF" and has_elf_header(data):
        elf = read_elf(data, where)
        image = elf_image(elf)
        slim = image.role is BinaryRole.OBJECT and holds(data, _GCC_BYTECODE)
        return Unit(where, image, elf, bytecode=slim)
    if mach_o.has_mach_o_header(data):
        return Unit(where, mach_o.mach_o_image(data, where))
    if pe.has_pe_header(data):
        return Unit(where, pe.pe_image(data, where))
    if bytes(data[:4]) in _BITCODE:
        return Unit(where, Image((), data, BinaryRole.OBJECT), bytecode=True)
    return None


def _members(data: memoryview, where: str, folder: str | None) -> Iterator[Unit]:
    # The list comes first, so that a cut or oversized library is refused before any search.
    members = list(ar_members(data, where))
    for name, contents in members:
        place = f"{where}({name})"
        if contents is None:
            contents = _thin_member(name, place, folder)
        if unit := _with_header(contents, place):
            yield unit
        elif pe.has_coff_header(contents):
            yield Unit(place, pe.pe_image(contents, place))
        else:
            yield Unit(place, raw_image(contents, BinaryRole.OBJECT))
        release_pages(data)


def _thin_member(name: str, place: str, folder: str | None) -> memoryview:
    path = os.path.join(folder or "", name)
    if folder is None or not os.path.isfile(path):
        raise OpselError(
            "this is a thin archive, and the object file that it points to is not there",
            where=place,
            hint="Pass the archive where it was built, or the linked program.",
        )
    return memoryview(read_file(path, place))
