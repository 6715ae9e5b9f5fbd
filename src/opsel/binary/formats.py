"""Reads a binary in any format, and gives the images in it."""

import os
from collections.abc import Iterator

from opsel.binary import flash, mach_o, pe
from opsel.binary.ar import ar_members
from opsel.binary.elf import read_elf
from opsel.binary.elf_image import elf_image
from opsel.binary.image import BinaryRole, Image, Region
from opsel.errors import OpselError
from opsel.files.chunks import release
from opsel.files.identify import EXECUTABLES, FileKind, kind_of
from opsel.files.reading import read_file

STRUCTURED_KINDS = frozenset({*EXECUTABLES, FileKind.AR, FileKind.INTEL_HEX, FileKind.S_RECORD})
"""The kinds of binary that can be recognised by their content. Raw bytes cannot."""

_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_TAR_MAGIC_AT = 257


def read_images(data: memoryview, where: str, folder: str | None = None) -> Iterator[Image]:
    """Yield the file's image, or one for each architecture, UF2 family or archive member in it.

    `folder` is where the paths in a thin archive start. A file of no known format is raw bytes.
    """
    for part in mach_o.universal_slices(data, where) or [data]:
        kind = kind_of(part)
        if kind is FileKind.AR:
            yield from _members(part, where, folder)
        elif kind in (FileKind.INTEL_HEX, FileKind.S_RECORD):
            yield flash.text_image(part, where, is_hex=kind is FileKind.INTEL_HEX)
        elif flash.is_uf2(part):
            yield from flash.uf2_images(part, where)
        elif image := _with_header(part, where):
            yield image
        elif kind is FileKind.PE and where.lower().endswith((".exe", ".dll")):
            hint = "Copy or build it again."
            raise OpselError("the PE file is cut short or damaged", where=where, hint=hint)
        elif bytes(part[_TAR_MAGIC_AT : _TAR_MAGIC_AT + 5]) == b"ustar":
            # Read as raw bytes, all its binaries would be taken for one.
            raise OpselError("this is a tar archive", where=where, hint="Unpack it first.")
        else:
            yield Image(where, [Region(0, part)], part, placed=False)


def _with_header(data: memoryview, where: str) -> Image | None:
    # After ELF's magic come the word size, the byte order and the version.
    is_elf = all(byte in (1, 2) for byte in data[4:6]) and bytes(data[6:7]) in (b"", b"\1")
    if bytes(data[:4]) == b"\x7fELF" and is_elf:
        return elf_image(read_elf(data, where))
    if mach_o.has_mach_o_header(data):
        return mach_o.mach_o_image(data, where)
    if bytes(data[:4]) in _BITCODE:
        return Image(where, (), data, BinaryRole.OBJECT, bytecode=True)
    return pe.pe_image(data, where) if pe.has_pe_header(data) else None


def _members(data: memoryview, where: str, folder: str | None) -> Iterator[Image]:
    # List the members first, so that a cut or oversized library is refused before any search.
    for name, contents in list(ar_members(data, where)):
        place = f"{where}({name})"
        member = _thin_member(name, place, folder) if contents is None else contents
        if pe.has_coff_header(member):
            yield pe.pe_image(member, place)
        else:
            raw = Image(place, [Region(0, member)], member, BinaryRole.OBJECT, placed=False)
            yield _with_header(member, place) or raw
        release(data)


def _thin_member(name: str, place: str, folder: str | None) -> memoryview:
    path = os.path.join(folder or "", name)
    if folder is None or not os.path.isfile(path):
        raise OpselError(
            "this is a thin archive, and the object file that it points to is not there",
            where=place,
            hint="Pass the archive where it was built, or the linked program.",
        )
    return memoryview(read_file(path, place))
