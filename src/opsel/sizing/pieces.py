"""Cuts a binary's sections into pieces, so that every byte is in exactly one of them."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from opsel.binary.elf import Elf, Section, Symbol
from opsel.binary.linker_map import InputSection, LinkerMap
from opsel.binary.symbol_names import readable, without_parameters
from opsel.binary.unwind_tables import unwind_entries

PADDING = "(padding)"
LOADER_TABLES = "(tables of the dynamic loader)"

_CODE_SECTION = re.compile(r"\.(?:text|init|fini|iram|itcm|ramfunc|time_critical)(?![a-z_])")
_NAMED_SECTION = re.compile(
    r"\.(?:text(?:\.(?:startup|unlikely|hot|exit))?|literal|s?rodata|s?bss"
    r"|s?data(?:\.rel(?:\.ro)?(?:\.local)?)?)\.(?!str[0-9]|cst[0-9]|rel\b)([A-Za-z_]\w*)(.*)"
)
_LOADER_SECTION = re.compile(r"SHT_(?:DYN|REL|STRTAB|HASH|GNU_HASH|GNU_ver|ANDROID_REL)")
# GNU ld lists these too under the first input file.
_MADE_BY_LINKER = (".eh_frame_hdr", ".interp", ".note.gnu.build-id", ".plt", ".plt.got", ".got.plt")
_MOST_PADDING = 15
_LEAST_KNOWN_CODE = 0.75


class Piece(NamedTuple):
    """A range of addresses that has one symbol and one input file, or none."""

    address: int
    size: int
    section: Section
    name: str
    """The symbol's readable name. Empty for strings and whatever else has none."""
    file: str
    """The input file from the map, or else the source file that the symbol table names."""
    is_code: bool
    unit: int = -1
    """The number of its input section, which the linker keeps or drops as a whole."""

    @property
    def flash(self) -> int:
        """Its size, if binutils' `size` counts its section as text or data."""
        section = self.section
        return self.size * (section.in_file or section.executable or not section.writable)

    @property
    def ram(self) -> int:
        """Its size, if it is writable. Unlike binutils' `size`, this counts code too."""
        return self.size * self.section.writable


class _Span(NamedTuple):
    start: int
    end: int
    name: str
    file: str
    is_code: bool
    unit: int = -1


class Layout(NamedTuple):
    pieces: list[Piece]
    entries: set[int]
    """The address of every function, also of one that starts within another."""
    has_symbols: bool
    is_lto: bool
    marks: list[tuple[int, bool]]
    """The addresses at which Arm's assembler began instructions (True) or data, in order."""

    def is_instruction(self, address: int) -> bool:
        """Return whether the file says that `address` holds an instruction and not a literal."""
        position = bisect_right(self.marks, (address, True))
        return position > 0 and self.marks[position - 1][1]

    @property
    def knows_functions(self) -> bool:
        """Whether enough functions were found to follow an operator's calls."""
        if self.has_symbols:
            return True
        code = [piece for piece in self.pieces if piece.section.executable]
        known = sum(piece.size for piece in code if piece.is_code or piece.file)
        return known > _LEAST_KNOWN_CODE * sum(piece.size for piece in code)


def lay_out(elf: Elf, linker_map: LinkerMap | None) -> Layout:
    """Cut each loaded section at its symbols and, given a map, at its input sections."""
    symbols = list(elf.symbols())
    has_symbols = any(symbol.kind == "function" for symbol in symbols)
    named = symbols if has_symbols else list(elf.symbols(dynamic=True))
    spans = _symbol_spans(named, elf)
    listed_symbols = sorted(linker_map.symbols.items()) if linker_map else []
    framed = [] if has_symbols or linker_map else _framed_spans(elf)
    pieces: list[Piece] = []
    for index, section in enumerate(elf.sections):
        if section.allocated and section.size and _LOADER_SECTION.match(section.kind):
            # GNU ld lists these under the first input file, which is the C library's.
            pieces.append(
                Piece(section.address, section.size, section, LOADER_TABLES, "", is_code=False)
            )
        elif section.allocated and section.size:
            listed = linker_map.inputs[section.name, section.address] if linker_map else []
            listed = [] if section.name in _MADE_BY_LINKER else listed
            inputs = _input_spans(listed, len(pieces))
            spans[index] += _listed_spans(listed_symbols, inputs, elf)
            if section.executable:
                spans[index] += _within(framed, section)
            pieces += _cut(section, _disjoint(spans[index], inputs, section), inputs)
    entries = {span.start for listed in spans.values() for span in listed if span.is_code}
    entries.update(piece.address for piece in pieces if piece.is_code)
    names = {piece.file for piece in pieces}.union(symbol.name for symbol in symbols)
    marks = sorted(
        (symbol.address, symbol.name[1] != "d")
        for symbol in symbols
        if symbol.name.startswith(("$a", "$t", "$d"))
    )
    return Layout(pieces, entries, has_symbols, any(map(is_from_lto, names)), marks)


def is_from_lto(name: str) -> bool:
    """Return whether this file or symbol was made by link-time optimisation."""
    return any(mark in name for mark in (".ltrans", ".lto_priv", ".lto.", "ld-temp.o", "lto.tmp"))


def cut_at(pieces: Iterable[Piece], addresses: Iterable[int]) -> Iterator[Piece]:
    """Yield the pieces, with those that are not code cut at each of these addresses."""
    cuts = sorted(set(addresses))
    for piece in pieces:
        end = piece.address + piece.size
        inner = cuts[bisect_right(cuts, piece.address) : bisect_left(cuts, end)]
        if piece.is_code or not inner:
            yield piece
            continue
        for start, stop in zip([piece.address, *inner], [*inner, end], strict=True):
            yield Piece(start, stop - start, *piece[2:])


def _symbol_spans(symbols: Sequence[Symbol], elf: Elf) -> dict[int, list[_Span]]:
    spans: dict[int, list[_Span]] = defaultdict(list)
    thumb_bit = 1 if elf.machine == "EM_ARM" else 0
    # A file's local symbols follow its name. On Arm each section of code starts with one, `$t`.
    files: dict[int, str] = {}
    file = ""
    loaded = {index for index, section in enumerate(elf.sections) if section.allocated}
    for symbol in symbols:
        if symbol.kind == "file":
            file = symbol.name
        elif symbol.is_local and symbol.section in loaded and symbol.kind != "section":
            files[symbol.address & ~thumb_bit] = file
    marked = sorted(files) if thumb_bit else []
    for name, address, size, kind, _, section in symbols:
        is_code = kind == "function"
        if section and (is_code or (size and kind in ("object", "none"))):
            start = address & ~thumb_bit if is_code else address
            position = bisect_right(marked, start) if is_code else 0
            file = files.get(marked[position - 1] if position else start, "")
            spans[section].append(_Span(start, start + size, name, file, is_code))
    return spans


def _input_spans(inputs: Sequence[InputSection], first_unit: int) -> list[_Span]:
    """End each section where the next starts: GNU ld lists merged strings at their old size."""
    ordered = sorted(inputs, key=lambda section: section.address)
    spans: list[_Span] = []
    for index, (address, size, name, file) in enumerate(ordered, 1):
        end = (
            min(address + size, ordered[index].address) if index < len(ordered) else address + size
        )
        if end > address:
            is_code = bool(file and _CODE_SECTION.match(name))
            spans.append(_Span(address, end, name, file, is_code, first_unit + len(spans)))
    return spans


def _framed_spans(elf: Elf) -> list[_Span]:
    """Return the functions that the unwind tables describe, which `strip` leaves in place."""
    return sorted(
        _Span(entry.function, entry.function + entry.function_size, "", "", is_code=True)
        for entry in unwind_entries(elf)
        if entry.function_size
    )


def _within(spans: list[_Span], section: Section) -> list[_Span]:
    edges = (section.address, section.address + section.size)
    first, last = (bisect_left(spans, edge, key=lambda span: span.start) for edge in edges)
    return spans[first:last]


def _listed_spans(symbols: list[tuple[int, str]], inputs: list[_Span], elf: Elf) -> Iterator[_Span]:
    """Yield the map's symbols, for the input sections that are not named after theirs."""
    for source in inputs if symbols else ():
        if not _name_of_section(source.name):
            first, last = (bisect_left(symbols, (edge, "")) for edge in source[:2])
            for address, name in symbols[first:last]:
                start = address & ~1 if source.is_code and elf.machine == "EM_ARM" else address
                yield _Span(start, start, without_parameters(name), "", source.is_code)


def _disjoint(spans: list[_Span], inputs: list[_Span], section: Section) -> list[_Span]:
    """Join aliases and overlapping symbols, and give a function without a size its extent."""
    section_end = section.address + section.size
    stops = sorted({section_end, *(span.start for span in spans), *(span.end for span in inputs)})
    joined: list[_Span] = []
    for span in sorted(spans, key=_best_name_first):
        if not section.address <= span.start < section_end:
            continue
        end = min(span.end, section_end)
        if joined and span.start < joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(end, joined[-1].end))
        else:
            end = end if end > span.start else stops[bisect_right(stops, span.start)]
            joined.append(_Span(span.start, end, *span[2:]))
    return joined


def _best_name_first(span: _Span) -> tuple[int, bool, int, int, str]:
    return span.start, not span.name, -span.end, len(span.name), span.name


def _cut(section: Section, symbols: list[_Span], inputs: list[_Span]) -> Iterator[Piece]:
    end = section.address + section.size
    edges = {edge for span in (*symbols, *inputs) for edge in span[:2] if edge < end}
    starts = sorted({section.address, *edges})
    covering = zip(_covering(symbols, starts), _covering(inputs, starts), strict=True)
    for start, stop, (symbol, source) in zip(starts, [*starts[1:], end], covering, strict=True):
        size = stop - start
        if symbol:
            file = source.file if source and source.file else symbol.file
            unit = source.unit if source else -1
            yield Piece(start, size, section, readable(symbol.name), file, symbol.is_code, unit)
        elif source:
            name = _name_of_section(source.name)
            yield Piece(start, size, section, name, source.file, source.is_code, source.unit)
        else:
            is_padding = size <= _MOST_PADDING and bool(inputs or (symbols and section.executable))
            yield Piece(start, size, section, PADDING if is_padding else "", "", is_code=False)


def _covering(spans: list[_Span], addresses: list[int]) -> Iterator[_Span | None]:
    """Yield the span that holds each address. Both lists are sorted."""
    index = 0
    for address in addresses:
        while index < len(spans) and spans[index].end <= address:
            index += 1
        yield spans[index] if index < len(spans) and spans[index].start <= address else None


def _name_of_section(name: str) -> str:
    """Return `main` for `.text.main`. This names the functions of a stripped binary."""
    if name in ("*fill*", "** fill"):
        return PADDING
    match = _NAMED_SECTION.match(name)
    return readable(match[1]) if match and ".str" not in match[2] else ""
