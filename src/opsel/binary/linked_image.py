"""A linked program's memory as it is at start-up, read by address."""

from __future__ import annotations

import struct
from bisect import bisect_right
from collections.abc import Iterator

from opsel.binary.elf import Elf, Section, Symbol
from opsel.errors import OpselError

_WRITE, _THREAD_LOCAL = 0x1, 0x400
_MOST_SEGMENTS = 64
_NAMES_PER_FILE_BYTE = 16


def in_flash(section: Section) -> bool:
    """Return whether binutils' `size` counts the section as text or data."""
    return section.in_file or section.executable or not section.writable


def in_ram(section: Section) -> bool:
    """Return whether the section is writable. Unlike binutils' `size`, this counts code too."""
    return section.writable


def with_copies_in_ram(elf: Elf) -> Elf:
    """Mark as writable the sections that start-up code copies from flash, such as `.ramfunc`."""
    loaded = [segment for segment in elf.segments if segment.kind == "PT_LOAD"]
    # A program that is loaded whole at another address, as a kernel is, copies no section.
    if not any(segment.address == segment.load_address for segment in loaded):
        return elf
    copied = [
        range(segment.address, segment.address + segment.file_size)
        for segment in loaded[:_MOST_SEGMENTS]
        if segment.address != segment.load_address
    ]
    sections = (
        section._replace(flags=section.flags | _WRITE)
        if any(section.address in addresses for addresses in copied)
        else section
        for section in elf.sections
    )
    return elf._replace(sections=tuple(sections))


def checked_symbols(elf: Elf, *, dynamic: bool = False) -> Iterator[Symbol]:
    """Yield the symbols, and refuse a table in which a great many share one long name."""
    budget = _NAMES_PER_FILE_BYTE * len(elf.data)
    for symbol in elf.symbols(dynamic=dynamic):
        budget -= len(symbol.name)
        if budget < 0:
            raise OpselError(
                "the ELF file is damaged: its symbols' names are far longer than the file",
                where=elf.where,
                hint="Link it again.",
            )
        yield symbol


def is_addressed(section: Section) -> bool:
    """Return False for `.tbss`, whose addresses also belong to the sections after it."""
    return section.in_file or not section.flags & _THREAD_LOCAL


class LinkedImage:
    """The loaded sections, with the pointers that a dynamic loader would fill in."""

    def __init__(self, elf: Elf) -> None:
        self.elf = elf
        self.pointer = elf.pointer_size
        self._word = "I" if self.pointer == 4 else "Q"
        loaded = (section for section in elf.sections if section.allocated and section.in_file)
        self.sections = sorted((s for s in loaded if s.size), key=lambda section: section.address)
        self._starts = [section.address for section in self.sections]
        self._contents = [elf.contents(section) for section in self.sections]
        self._relocate()

    def read(self, address: int, size: int) -> memoryview:
        """Return the bytes from `address`. They end early where the section does."""
        index = bisect_right(self._starts, address) - 1
        if index < 0:
            return memoryview(b"")
        offset = address - self._starts[index]
        return self._contents[index][offset : offset + size]

    def words(self, address: int, size: int) -> tuple[int, tuple[int, ...]]:
        """Return the aligned, pointer-sized numbers in a range, and the first one's address."""
        first = address + -address % self.pointer
        data = self.read(first, max(0, address + size - first))
        layout = f"{self.elf.byte_order}{len(data) // self.pointer}{self._word}"
        return first, struct.unpack_from(layout, data)

    def text(self, address: int, longest: int) -> str | None:
        """Return the C string at `address`, or `None` if those bytes are not one."""
        text, end, _ = bytes(self.read(address, longest + 1)).partition(b"\0")
        printable = text.isascii() and text.replace(b"\n", b" ").decode().isprintable()
        return text.decode() if end and printable else None

    def _relocate(self) -> None:
        """In a position-independent file, a pointer's value may stand only in its relocation."""
        elf, order = self.elf, self.elf.byte_order
        tables = [section for section in self.sections if section.kind == "SHT_RELA"]
        if not tables:
            return
        symbols = [symbol.address for symbol in checked_symbols(elf, dynamic=True)] or [0]
        symbol_shift = 8 if self.pointer == 4 else 32
        store = struct.Struct(order + self._word).pack_into
        for index, section in enumerate(self.sections):
            if section.writable:
                self._contents[index] = memoryview(bytearray(self._contents[index]))
        for table in tables:
            for address, info, addend in elf.entries(table, order + self._word * 3):
                place, number = self.read(address, self.pointer), info >> symbol_shift
                if len(place) == self.pointer and not place.readonly and number < len(symbols):
                    store(place, 0, (symbols[number] + addend) % 256**self.pointer)
