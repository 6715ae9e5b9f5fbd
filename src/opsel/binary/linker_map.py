"""Reads a linker map of GNU ld, gold or lld: which input file each range of bytes came from.

The reader goes by the shape of the lines and not by the headings, which GNU ld translates.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from opsel.binary import limits
from opsel.binary.elf import Elf
from opsel.binary.symbol_names import readable
from opsel.errors import OpselError, quoted
from opsel.files.reading import Data
from opsel.files.text import decode, is_binary

_HEX = r"0x([0-9a-fA-F]{1,16})"
# GNU ld continues on the next line after a long name. Only an input section is indented.
# ` .text.main     0x00008000       0x1c main.o`
_GNU_SECTION = re.compile(
    rf"\n( ?)([^ \t\n]+|\*\* fill)[ \t]*\n?[ \t]{{1,80}}{_HEX}[ \t]{{1,80}}{_HEX}\b([^\n]*)"
)
# `libc.a(puts.o)    main.o (puts)`
_GNU_PULL = re.compile(r"\n([^ \t\n][^\n()]{0,999}\([^\n()]{1,999}\))\s{1,99}([^\n]+?) \(([^\n]+)")
# `                0x00008000                main`
_GNU_SYMBOL = re.compile(rf"\n {{16}}{_HEX} {{16}}([^ \n][^\n]*)")
_LLD_SYMBOL = re.compile(r"\n *([0-9a-f]{1,16}) +[0-9a-f]+ +[0-9a-f]+ +[0-9]+ {17}([^ \n][^\n]*)")
_LLD_HEADING = re.compile(r"\s{0,999}VMA +LMA +Size +Align +Out +In +Symbol")
# `    8000     8000       1c     4         main.o:(.text.main)`
_LLD_SECTION = re.compile(r"\n *([0-9a-f]+) +[0-9a-f]+ +([0-9a-f]+) +[0-9]+ ( {8})?([^ \n][^\n]*)")
_HINT = "Link again with -Wl,-Map=FILE, and pass that file with --map."


class InputSection(NamedTuple):
    """A section of an object file, at the place where the linker put it."""

    address: int
    size: int
    name: str
    file: str
    """As the map gives it: `main.o` or `libc.a(printf.o)`. Empty for what the linker made."""


class Pull(NamedTuple):
    """The first reference to an archive's member, which made the linker take it."""

    file: str
    symbol: str


class LinkerMap(NamedTuple):
    inputs: Mapping[tuple[str, int], list[InputSection]]
    """The input sections, by the name and the address of their output section."""
    pulls: Mapping[str, Pull]
    """By archive member. lld does not list them."""
    symbols: Mapping[int, str]
    """Names by address, for a stripped binary only. GNU ld lists no local symbol."""


class _Row(NamedTuple):
    is_output: bool
    section: InputSection


def read_map(data: Data, where: str, elf: Elf) -> LinkerMap:
    """Read the map of `elf`. A damaged map, or that of another link, raises `OpselError`."""
    if is_binary(data):
        raise OpselError("this is binary data, not a linker map", where=where, hint=_HINT)
    text = "\n" + decode(data, where, limits.MAP_BYTES)
    is_lld = _LLD_HEADING.match(text) is not None
    wanted = {
        (section.name, section.address): section.size
        for section in elf.sections
        if section.allocated and section.size
    }
    inputs: dict[tuple[str, int], list[InputSection]] = {}
    sizes: dict[tuple[str, int], int] = {}
    current: list[InputSection] | None = None
    for count, (is_output, section) in enumerate(_lld_rows(text) if is_lld else _gnu_rows(text)):
        if count >= limits.MAP_SECTIONS:
            raise OpselError(
                f"the map is over the limit of {limits.MAP_SECTIONS:,} sections", where=where
            )
        if is_output:
            key = (section.name, section.address)
            sizes[key] = max(sizes.get(key, 0), section.size)
            current = inputs.setdefault(key, []) if key in wanted else None
        elif current is not None and section.size:
            current.append(section)
    if not sizes and "Archive member" not in text[:4096]:
        raise OpselError("this is not a linker map of GNU ld, gold or lld", where=where, hint=_HINT)
    # Every linker lists something after the last section that is loaded.
    if not sizes or (current is not None and "\nOUTPUT(" not in text):
        raise OpselError("the map is cut short (truncated)", where=where, hint=_HINT)
    _check_sections(wanted, sizes, inputs, elf, where)
    _check_functions(inputs, elf, where)
    is_stripped = not any(section.kind == "SHT_SYMTAB" for section in elf.sections)
    symbols = _symbols(text, _LLD_SYMBOL if is_lld else _GNU_SYMBOL) if is_stripped else {}
    return LinkerMap(inputs, {} if is_lld else _pulls(text), symbols)


def _symbols(text: str, pattern: re.Pattern[str]) -> dict[int, str]:
    """Return the map's symbols by address, without a script's assignments and Arm's `$t` marks."""
    return {
        int(match[1], 16): match[2].rstrip()
        for match in islice(pattern.finditer(text), limits.MAP_SECTIONS)
        if " = " not in match[2] and not match[2].startswith(("$", "ASSERT", "(", ".L"))
    }


def _gnu_rows(text: str) -> Iterator[_Row]:
    for match in _GNU_SECTION.finditer(text):
        indent, name, address, size, file = match.groups()
        file = file.strip()
        if name.startswith("*") or file == "linker stubs":
            file = ""
        yield _Row(not indent, InputSection(int(address, 16), int(size, 16), name, file))


def _lld_rows(text: str) -> Iterator[_Row]:
    for match in _LLD_SECTION.finditer(text):
        address, size, indent, rest = match.groups()
        rest = rest.rstrip()
        file, _, name = rest.rpartition(":(")
        if not indent and " = " not in rest:
            yield _Row(True, InputSection(int(address, 16), int(size, 16), rest, ""))
        elif indent:
            file = "" if file == "<internal>" else file
            name = name.removesuffix(")") if file else "*fill*" if " = " in rest else ""
            yield _Row(False, InputSection(int(address, 16), int(size, 16), name, file))


def _pulls(text: str) -> dict[str, Pull]:
    """Read the map's first paragraph, which follows a heading and an empty line."""
    start = text.find("\n\n", 1)
    end = text.find("\n\n", start + 2)
    paragraph = text[start:end] if 0 < start < end else ""
    return {
        member: Pull(file.strip(), symbol.rstrip().removesuffix(")"))
        for member, file, symbol in _GNU_PULL.findall(paragraph)
    }


def _check_sections(
    wanted: Mapping[tuple[str, int], int],
    sizes: Mapping[tuple[str, int], int],
    inputs: Mapping[tuple[str, int], list[InputSection]],
    elf: Elf,
    where: str,
) -> None:
    """Refuse a map whose sections differ from the binary's, as one from an earlier link may."""
    for (name, address), size in wanted.items():
        if sizes.get((name, address)) != size:
            raise OpselError(
                f"the map is damaged, or is not from the link that made {elf.where}: "
                f"it has no section {name} of {size:,} bytes at {address:#x}",
                where=where,
                hint=_HINT,
            )
        for section in inputs[name, address]:
            if not address <= section.address <= address + size:
                raise OpselError(
                    f"the map is damaged: it puts a part of {name} at {section.address:#x}, "
                    "which is outside that section",
                    where=where,
                    hint=_HINT,
                )


def _check_functions(
    inputs: Mapping[tuple[str, int], list[InputSection]], elf: Elf, where: str
) -> None:
    """Refuse a map that misses a function: lines were lost, or a new link has moved the code."""
    ends: dict[int, int] = {}
    for listed in inputs.values():
        for address, size, _, _ in listed:
            ends[address] = max(ends.get(address, 0), address + size)
    starts = sorted(ends)
    thumb_bit = 1 if elf.machine == "EM_ARM" else 0
    for name, address, size, kind, _, section in elf.symbols():
        if kind == "function" and size and section and elf.sections[section].allocated:
            start = address & ~thumb_bit
            position = bisect_right(starts, start)
            # The size of a function in assembly may be wrong, as that of newlib's strcmp is.
            end = start + (size if name.startswith("_Z") else 1)
            if not position or ends[starts[position - 1]] < end:
                raise OpselError(
                    f"the map is damaged, or is not from the link that made {elf.where}: "
                    f"no section in it holds the function {quoted(readable(name))}",
                    where=where,
                    hint=_HINT,
                )
