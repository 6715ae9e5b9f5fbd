"""Reads an ELF file's sections, segments, symbols and notes. Damage is one `OpselError`.

pyelftools parses the headers. Symbols are unpacked here, which is 15 times faster. So are notes,
since pyelftools does not skip the zeros that a linker puts between them.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from opsel.binary.damage import damaged, part_of
from opsel.errors import OpselError
from opsel.files import limits
from opsel.files.reading import Data

MOST_SECTIONS = 200_000
"""An object file has a section for each function. A linked binary has a few dozen."""
NOTE_BYTES = 16 * limits.MIB
"""The most bytes in the note sections of one name."""

_WHAT = "ELF file"
_LONGEST_SYMBOL, _LONGEST_NAME = 1 << 16, 512
_NAMES_PER_FILE_BYTE = 16
_MOST_DYNAMIC_ENTRIES = 4096
_WRITE, _ALLOC, _EXECUTE, _THREAD_LOCAL = 0x1, 0x2, 0x4, 0x400
_SYMBOL_KINDS = {0: "none", 1: "object", 2: "function", 3: "section", 4: "file", 6: "tls"}
_FIRST_RESERVED_INDEX = 0xFF00
_DT_NEEDED = 1


class Section(NamedTuple):
    """A section's header. `kind` is pyelftools' name for its type, such as `SHT_PROGBITS`."""

    name: str
    kind: str
    address: int
    offset: int
    size: int
    link: int
    allocated: bool
    """Whether it takes memory at run time. Debug sections do not."""
    writable: bool
    executable: bool
    in_file: bool
    """Whether the file holds its bytes. It does not hold those of `.bss`."""
    thread_local: bool


class Symbol(NamedTuple):
    """A symbol. The address of a Thumb function has its lowest bit set, as in the file."""

    name: str
    address: int
    size: int
    kind: str
    """`function`, `object`, `file`, `section`, `tls`, `none` or `other`."""
    is_local: bool
    section: int | None
    """An index into `Elf.sections`. `None` for an undefined, absolute or common symbol."""


class Elf(NamedTuple):
    """An ELF file whose sections and segments are known to lie within `data`."""

    data: memoryview
    where: str
    kind: str
    """`ET_EXEC`, `ET_DYN` (a shared library or a position-independent executable) or `ET_REL`."""
    machine: str
    """pyelftools' name, such as `EM_ARM`."""
    pointer_size: int
    byte_order: str
    sections: tuple[Section, ...]
    segments: tuple[Any, ...]
    """pyelftools' program headers, with `p_type`, `p_vaddr` and so on."""

    def contents(self, section: Section) -> memoryview:
        """Return a section's bytes, without copying them."""
        return self.data[section.offset :][: section.size if section.in_file else 0]

    def symbols(self, *, dynamic: bool = False) -> Iterator[Symbol]:
        """Yield the symbols in file order. A stripped file has only the dynamic ones."""
        budget = _NAMES_PER_FILE_BYTE * len(self.data)
        sections = min(len(self.sections), _FIRST_RESERVED_INDEX)
        for table, names in self._table("SHT_DYNSYM" if dynamic else "SHT_SYMTAB"):
            entries = self.entries(table, "IIIBxH" if self.pointer_size == 4 else "IBxHQQ")
            if self.pointer_size == 8:
                entries = ((entry[0], *entry[3:], *entry[1:3]) for entry in entries)
            for name_at, address, size, info, index in entries:
                name = string_at(names, name_at, _LONGEST_SYMBOL)
                budget -= len(name)
                if budget < 0:
                    detail = "its symbols' names are far longer than the file"
                    raise damaged(_WHAT, detail, self.where)
                kind, placed = _SYMBOL_KINDS.get(info & 0xF, "other"), 0 < index < sections
                yield Symbol(name, address, size, kind, info < 16, index if placed else None)

    def notes(self, section_name: str) -> Iterator[tuple[bytes, int, bytes]]:
        """Yield the owner, type and content of the notes in every section of that name."""
        sections = [section for section in self.sections if section.name == section_name]
        if sum(section.size for section in sections) > NOTE_BYTES:
            problem = f"{section_name} is over the limit of {NOTE_BYTES // limits.MIB} MiB"
            raise OpselError(problem, where=self.where)
        for data in map(self.contents, sections):
            at = 0
            while at + 12 <= len(data):
                owner_size, size, kind = struct.unpack_from(self.byte_order + "III", data, at)
                start = at + 12 + (owner_size + 3 & ~3)
                if not owner_size:
                    at += 4
                    continue
                if start + size > len(data):
                    raise damaged(_WHAT, f"a note runs past the end of {section_name}", self.where)
                yield bytes(data[at + 12 : start]).rstrip(b"\0"), kind, bytes(data[start:][:size])
                at = start + (size + 3 & ~3)

    def needed_libraries(self) -> list[str]:
        """Return the names of the shared libraries that the file loads."""
        return [
            string_at(names, value)
            for table, names in self._table("SHT_DYNAMIC")
            for tag, value in islice(self.entries(table, "PP"), _MOST_DYNAMIC_ENTRIES)
            if tag == _DT_NEEDED
        ]

    def with_copies_in_ram(self) -> Elf:
        """Mark as writable the sections that start-up code copies from flash, as `.ramfunc`."""
        loads = [segment for segment in self.segments if segment.p_type == "PT_LOAD"][:64]
        moved = [load for load in loads if load.p_vaddr != load.p_paddr]
        # A binary that is loaded whole at another address, as a kernel is, copies no section.
        copied = [range(m.p_vaddr, m.p_vaddr + m.p_filesz) for m in moved if moved != loads]
        sections = (
            s._replace(writable=s.writable or any(s.address in span for span in copied))
            for s in self.sections
        )
        return self._replace(sections=tuple(sections))

    def entries(self, section: Section, layout: str) -> Iterator[tuple[Any, ...]]:
        """Unpack an array of records with this `struct` layout, in which `P` is a pointer."""
        layout = self.byte_order + layout.replace("P", "I" if self.pointer_size == 4 else "Q")
        contents = self.contents(section)
        if len(contents) % struct.calcsize(layout):
            raise damaged(_WHAT, f"the section {section.name} ends within an entry", self.where)
        return struct.iter_unpack(layout, contents)

    def _table(self, kind: str) -> Iterator[tuple[Section, bytes]]:
        """Yield the first section of this kind, if there is one, with its string table."""
        for table in [section for section in self.sections if section.kind == kind][:1]:
            if table.link >= len(self.sections):
                raise damaged(_WHAT, f"the section {table.name} has no string table", self.where)
            yield table, bytes(self.contents(self.sections[table.link]))


def read_elf(data: Data, where: str) -> Elf:
    """Parse the headers of the ELF file in `data`. `where` names the file in errors."""
    view = memoryview(data)
    try:
        elf = _parse(view, where)
    except OpselError:
        raise
    except Exception as error:
        # On damaged input pyelftools raises whatever the parser beneath it happened to raise.
        state = "cut short (truncated) or damaged"
        raise damaged(_WHAT, "its headers cannot be read", where, state) from error
    ends = [section.offset + section.size for section in elf.sections if section.in_file]
    ends += [segment.p_offset + segment.p_filesz for segment in elf.segments if segment.p_filesz]
    part_of(view, 0, max(ends, default=0), _WHAT, where)
    return elf


class _Stream:
    """Gives pyelftools the bytes without a copy. A read past the end says that the file is cut."""

    def __init__(self, data: memoryview, where: str) -> None:
        self._data, self._where, self._at = data, where, 0

    def seek(self, offset: int, whence: int = 0) -> int:
        self._at = offset + (0, self._at, len(self._data))[whence]
        return self._at

    def tell(self) -> int:
        return self._at

    def read(self, size: int) -> bytes:
        self._at += size
        return bytes(part_of(self._data, self._at - size, size, _WHAT, self._where))


def _parse(view: memoryview, where: str) -> Elf:
    from elftools.elf.elffile import ELFFile

    stream: Any = _Stream(view, where)
    file: Any = ELFFile(stream)

    def headers(layout: Any, start: int, step: int, count: int) -> list[Any]:
        # `iter_sections` would also parse the content of each, which takes far longer.
        table = part_of(view, start, step * count, _WHAT, where)
        return [layout.parse(bytes(table[at * step :][:step])) for at in range(count)]

    count = file.num_sections()
    if count > MOST_SECTIONS:
        raise OpselError(f"it has over the limit of {MOST_SECTIONS:,} sections", where=where)
    segments = headers(file.structs.Elf_Phdr, file["e_phoff"], file["e_phentsize"], file["e_phnum"])
    sections = headers(file.structs.Elf_Shdr, file["e_shoff"], file["e_shentsize"], count)
    table = sections[file.get_shstrndx()] if sections else None
    names = bytes(view[table.sh_offset :][: table.sh_size]) if table else b""
    kind, machine = str(file["e_type"]), str(file["e_machine"])
    order, sections = "<" if file.little_endian else ">", [_section(s, names) for s in sections]
    return Elf(
        view, where, kind, machine, file.elfclass // 8, order, tuple(sections), tuple(segments)
    )


def _section(header: Any, names: bytes) -> Section:
    name, kind = string_at(names, header.sh_name), str(header.sh_type)
    place = header.sh_addr, header.sh_offset, header.sh_size, header.sh_link
    loaded, writable, code, per_thread = (
        bool(header.sh_flags & flag) for flag in (_ALLOC, _WRITE, _EXECUTE, _THREAD_LOCAL)
    )
    in_file = kind not in ("SHT_NOBITS", "SHT_NULL")
    return Section(name, kind, *place, loaded, writable, code, in_file, per_thread)


def string_at(table: bytes, offset: int, longest: int = _LONGEST_NAME) -> str:
    """Return the C string at `offset`, cut to `longest`: many entries may share one huge string."""
    end = table.find(b"\0", offset, offset + longest)
    return table[offset : end if end >= 0 else offset + longest].decode("utf-8", "replace")
