"""Reads an ELF file's sections, segments, symbols and notes. Damage is one `OpselError`.

pyelftools parses the headers. Symbols and notes are unpacked here, because a program has a great
many symbols and pyelftools takes many times as long over each.
"""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from opsel.errors import OpselError
from opsel.files import limits
from opsel.files.reading import Data

MOST_SECTIONS = 200_000
"""An object file has a section for each function. A linked program has a few dozen."""

NOTE_BYTES = 16 * limits.MIB
"""The note sections of one name."""

_LONGEST_SYMBOL = 1 << 16
_LONGEST_NAME = 512
_MOST_DYNAMIC_ENTRIES = 4096
_WRITE, _ALLOC, _EXECUTE = 0x1, 0x2, 0x4
_SYMBOL_KINDS = {0: "none", 1: "object", 2: "function", 3: "section", 4: "file", 6: "tls"}
_BINDINGS = {0: "local", 1: "global", 2: "weak"}
_FIRST_RESERVED_INDEX = 0xFF00
_DT_NEEDED = 1


class Section(NamedTuple):
    """A section's header."""

    name: str
    kind: str
    """pyelftools' name for the type, such as `SHT_PROGBITS`."""
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int

    @property
    def allocated(self) -> bool:
        """Whether the section takes memory in the running program. Debug sections do not."""
        return bool(self.flags & _ALLOC)

    @property
    def writable(self) -> bool:
        return bool(self.flags & _WRITE)

    @property
    def executable(self) -> bool:
        return bool(self.flags & _EXECUTE)

    @property
    def in_file(self) -> bool:
        """Whether the file holds the section's bytes. It does not hold those of `.bss`."""
        return self.kind not in ("SHT_NOBITS", "SHT_NULL")


class Segment(NamedTuple):
    """A program header."""

    kind: str
    """pyelftools' name for the type, such as `PT_LOAD`."""
    offset: int
    address: int
    load_address: int
    file_size: int
    memory_size: int


class Symbol(NamedTuple):
    """A symbol. The address of a Thumb function has its lowest bit set, as in the file."""

    name: str
    address: int
    size: int
    kind: str
    """`function`, `object`, `file`, `section`, `tls`, `none` or `other`."""
    binding: str
    """`local`, `global`, `weak` or `other`."""
    section: int | None
    """An index into `Elf.sections`. `None` for an undefined, absolute or common symbol."""


class ElfNote(NamedTuple):
    """One entry of a note section."""

    owner: str
    kind: int
    description: bytes


class Elf(NamedTuple):
    """An ELF file whose sections and segments are known to lie within `data`."""

    data: memoryview
    where: str
    kind: str
    """`ET_EXEC`, `ET_DYN` (a shared library or a position-independent program) or `ET_REL`."""
    machine: str
    """pyelftools' name, such as `EM_ARM`."""
    pointer_size: int
    little_endian: bool
    sections: tuple[Section, ...]
    segments: tuple[Segment, ...]

    @property
    def byte_order(self) -> str:
        """The prefix of a `struct` format for this file's numbers."""
        return "<" if self.little_endian else ">"

    def contents(self, section: Section) -> memoryview:
        """Return a section's bytes, without copying them."""
        size = section.size if section.in_file else 0
        return self.data[section.offset : section.offset + size]

    def symbols(self, *, dynamic: bool = False) -> Iterator[Symbol]:
        """Yield the symbols in file order. A stripped file has only the dynamic ones."""
        wanted = "SHT_DYNSYM" if dynamic else "SHT_SYMTAB"
        for table in self._sections_of_kind(wanted)[:1]:
            names = self._linked_strings(table)
            for name_at, address, size, info, index in self._symbol_entries(table):
                is_placed = 0 < index < min(len(self.sections), _FIRST_RESERVED_INDEX)
                yield Symbol(
                    _string_at(names, name_at, _LONGEST_SYMBOL),
                    address,
                    size,
                    _SYMBOL_KINDS.get(info & 0xF, "other"),
                    _BINDINGS.get(info >> 4, "other"),
                    index if is_placed else None,
                )

    def notes(self, section_name: str) -> Iterator[ElfNote]:
        """Yield the notes in every section of that name."""
        sections = [section for section in self.sections if section.name == section_name]
        if sum(section.size for section in sections) > NOTE_BYTES:
            problem = f"{section_name} is over the limit of {NOTE_BYTES // limits.MIB} MiB"
            raise OpselError(problem, where=self.where)
        for section in sections:
            yield from self._notes_in(self.contents(section), section_name)

    def needed_libraries(self) -> list[str]:
        """Return the names of the shared libraries that the file loads."""
        entry = self.byte_order + ("QQ" if self.pointer_size == 8 else "II")
        needed = []
        for table in self._sections_of_kind("SHT_DYNAMIC")[:1]:
            names = self._linked_strings(table)
            entries = islice(self.entries(table, entry), _MOST_DYNAMIC_ENTRIES)
            needed += [_string_at(names, value) for tag, value in entries if tag == _DT_NEEDED]
        return needed

    def entries(self, section: Section, layout: str) -> Iterator[tuple[Any, ...]]:
        """Unpack a section that is an array of records with this `struct` layout."""
        contents = self.contents(section)
        if len(contents) % struct.calcsize(layout):
            raise _damaged(self.where, f"the section {section.name} ends within an entry")
        return struct.iter_unpack(layout, contents)

    def _sections_of_kind(self, kind: str) -> list[Section]:
        return [section for section in self.sections if section.kind == kind]

    def _linked_strings(self, table: Section) -> bytes:
        if table.link >= len(self.sections):
            raise _damaged(self.where, f"the section {table.name} has no string table")
        return bytes(self.contents(self.sections[table.link]))

    def _symbol_entries(self, table: Section) -> Iterator[tuple[int, int, int, int, int]]:
        if self.pointer_size == 4:
            return self.entries(table, self.byte_order + "IIIBxH")
        entries = self.entries(table, self.byte_order + "IBxHQQ")
        return ((name, address, size, info, index) for name, info, index, address, size in entries)

    def _notes_in(self, contents: memoryview, section_name: str) -> Iterator[ElfNote]:
        header = struct.Struct(self.byte_order + "III")
        at = 0
        while at + header.size <= len(contents):
            owner_size, size, kind = header.unpack_from(contents, at)
            if not owner_size:
                # The linker pads with zeros between the notes of two objects.
                at += 4
                continue
            owner_at = at + header.size
            start = owner_at + _padded(owner_size)
            if start + size > len(contents):
                raise _damaged(self.where, f"a note runs past the end of {section_name}")
            owner = bytes(contents[owner_at : owner_at + owner_size]).rstrip(b"\0")
            yield ElfNote(owner.decode("latin-1"), kind, bytes(contents[start : start + size]))
            at = start + _padded(size)


def read_elf(data: Data, where: str) -> Elf:
    """Parse the headers of the ELF file in `data`. `where` names the file in errors."""
    view = memoryview(data)
    try:
        elf = _parse(view, where)
    except OpselError:
        raise
    except Exception as error:
        # On damaged input pyelftools raises whatever the parser beneath it happened to raise.
        raise _damaged(where, "its headers cannot be read") from error
    ends = [section.offset + section.size for section in elf.sections if section.in_file]
    ends += [segment.offset + segment.file_size for segment in elf.segments if segment.file_size]
    _require_size(view, max(ends, default=0), where)
    return elf


class _Layout(NamedTuple):
    fields: Any
    size: int


class _Layouts(NamedTuple):
    file: _Layout
    segment: _Layout
    section: _Layout


@lru_cache
def _layouts(word_size: int, order: int, *target: str) -> _Layouts:
    """Making these takes longer than reading an object, and a static library has hundreds."""
    from elftools.elf.structs import ELFStructs

    structs: Any = ELFStructs(little_endian=order == 1, elfclass=32 * word_size)
    structs.create_basic_structs()
    structs.create_advanced_structs(*target)
    headers = (structs.Elf_Ehdr, structs.Elf_Phdr, structs.Elf_Shdr)
    return _Layouts(*(_Layout(fields, fields.sizeof()) for fields in headers))


def _parse(view: memoryview, where: str) -> Elf:
    from elftools.common.utils import struct_parse

    _require_size(view, 52, where)
    word_size, order = view[4], view[5]
    if bytes(view[:4]) != b"\x7fELF" or word_size not in (1, 2) or order not in (1, 2):
        raise _damaged(where, "it does not start as an ELF file does")

    def record(layout: _Layout, offset: int) -> Any:
        _require_size(view, offset + layout.size, where)
        return struct_parse(layout.fields, io.BytesIO(view[offset : offset + layout.size]))

    header = record(_layouts(word_size, order).file, 0)
    layouts = _layouts(word_size, order, header.e_type, header.e_machine, header.e_ident.EI_OSABI)
    if header.e_phnum and header.e_phentsize < layouts.segment.size:
        raise _damaged(where, "its program headers overlap")
    segments = [
        _segment(record(layouts.segment, header.e_phoff + number * header.e_phentsize))
        for number in range(header.e_phnum)
    ]
    sections = []
    if header.e_shoff:
        # A count or an index that does not fit the file's header stands in the first section's.
        first = record(layouts.section, header.e_shoff)
        count = header.e_shnum or first.sh_size
        names_index = first.sh_link if header.e_shstrndx == 0xFFFF else header.e_shstrndx
        if count > MOST_SECTIONS:
            raise OpselError(f"it has over the limit of {MOST_SECTIONS:,} sections", where=where)
        if header.e_shentsize < layouts.section.size:
            raise _damaged(where, "its section headers overlap")
        _require_size(view, header.e_shoff + count * header.e_shentsize, where)
        headers = [
            record(layouts.section, header.e_shoff + number * header.e_shentsize)
            for number in range(count)
        ]
        table = headers[names_index]
        names = bytes(view[table.sh_offset : table.sh_offset + table.sh_size])
        sections = [_section(entry, names) for entry in headers]
    kind, machine = str(header.e_type), str(header.e_machine)
    return Elf(
        view, where, kind, machine, 4 * word_size, order == 1, tuple(sections), tuple(segments)
    )


def _section(header: Any, names: bytes) -> Section:
    return Section(
        _string_at(names, header.sh_name),
        str(header.sh_type),
        header.sh_flags,
        header.sh_addr,
        header.sh_offset,
        header.sh_size,
        header.sh_link,
        header.sh_info,
        header.sh_addralign,
    )


def _segment(header: Any) -> Segment:
    return Segment(
        str(header.p_type),
        header.p_offset,
        header.p_vaddr,
        header.p_paddr,
        header.p_filesz,
        header.p_memsz,
    )


def _string_at(table: bytes, offset: int, longest: int = _LONGEST_NAME) -> str:
    """A longer name is cut, since any number of entries may point into one long string."""
    end = table.find(b"\0", offset, offset + longest)
    return table[offset : end if end >= 0 else offset + longest].decode("utf-8", "replace")


def _padded(size: int) -> int:
    return (size + 3) & ~3


def _require_size(view: memoryview, size: int, where: str) -> None:
    if size > len(view):
        raise OpselError(
            f"the ELF file is cut short (truncated) or damaged: it has {len(view):,} bytes, "
            f"and needs at least {size:,}",
            where=where,
            hint="Copy or link it again.",
        )


def _damaged(where: str, detail: str) -> OpselError:
    return OpselError(
        f"the ELF file is damaged: {detail}", where=where, hint="Copy or link it again."
    )
