"""Builds the graph of a program from its machine code, its pointers and its unwind tables."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise

from opsel.binary.linked_image import LinkedImage, is_addressed
from opsel.binary.machine_code import has_literal_pools, scanner_for
from opsel.binary.stubs import slot_edges, stub_slots
from opsel.binary.unwind_tables import unwind_entries
from opsel.sizing.graph import PieceGraph
from opsel.sizing.pieces import Layout, Piece, cut_at, is_from_lto

# Where flash starts at 0, a smaller number is far more often a count than an address.
_LOWEST_POINTER = 0x100
_LONGEST_STRING = 4096
_LARGEST_TABLE = 1 << 20
_HOLDS_POINTERS = ("SHT_PROGBITS", "SHT_INIT_ARRAY", "SHT_FINI_ARRAY", "SHT_PREINIT_ARRAY")
_UNWIND_SECTIONS = (".eh_frame", ".gcc_except_table", ".ARM.extab")

_Reference = tuple[int, int]
"""An address within the piece that refers, and the address that it refers to."""


class PieceFinder:
    """Finds the piece that holds an address."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self._pieces = pieces
        indices = (index for index, piece in enumerate(pieces) if is_addressed(piece.section))
        self._indices = sorted(indices, key=lambda index: pieces[index].address)
        self._starts = [pieces[index].address for index in self._indices]
        self.lowest = self._starts[0] if self._starts else 0
        self.highest = max((piece.address + piece.size for piece in pieces), default=0)

    def at(self, address: int) -> int | None:
        """Return the piece's index, or `None` for an address outside the program."""
        position = bisect_right(self._starts, address) - 1
        if position < 0:
            return None
        index = self._indices[position]
        return index if address - self._starts[position] < self._pieces[index].size else None


def pointers_in(image: LinkedImage, piece: Piece) -> tuple[int, tuple[int, ...]]:
    """Return the words of a piece that could be pointers, and the first one's address."""
    section = piece.section
    if section.kind not in _HOLDS_POINTERS or section.name.startswith(_UNWIND_SECTIONS):
        return piece.address, ()
    if piece.size > _LARGEST_TABLE or (piece.is_code and not has_literal_pools(image.elf)):
        return piece.address, ()
    return image.words(piece.address, piece.size)


def build_graph(
    image: LinkedImage, pieces: Sequence[Piece], layout: Layout, opaque: Collection[int]
) -> PieceGraph:
    """Return the graph. `opaque` has the addresses of the pieces that are models."""
    reader = _ReferenceReader(image, pieces, layout)
    references = [
        reference
        for piece in pieces
        if piece.address not in opaque
        for reference in reader.references_of(piece)
    ]
    cuts = set(_string_edges(image, pieces, reader.finder, {target for _, target in references}))
    cuts.update(slot_edges(image))
    for entry in unwind_entries(image):
        references.append((entry.function, entry.start))
        cuts.update((entry.start, entry.end))
    pieces = list(cut_at(pieces, cuts))
    finder = PieceFinder(pieces)
    uses: list[set[int]] = [set() for _ in pieces]
    for site, target in references:
        user, used = finder.at(site), finder.at(target)
        if user is not None and used is not None and user != used:
            uses[user].add(used)
    _tie_sections(pieces, uses)
    return PieceGraph(pieces, uses)


class _ReferenceReader:
    """Reads what a piece refers to, and drops the numbers that only look like addresses."""

    def __init__(self, image: LinkedImage, pieces: Sequence[Piece], layout: Layout) -> None:
        self._image, self._pieces, self._layout = image, pieces, layout
        self.finder = PieceFinder(pieces)
        self._scan = scanner_for(image.elf)
        self._stubs = stub_slots(image)
        self._thumb_bit = 1 if image.elf.machine == "EM_ARM" else 0

    def references_of(self, piece: Piece) -> Iterator[_Reference]:
        pointers = self._stored_pointers(piece)
        if piece.is_code and self._scan and not piece.section.name.startswith(".plt"):
            code = bytes(self._image.read(piece.address, piece.size))
            for target, is_branch in set(self._scan(code, piece.address)):
                if not is_branch:
                    pointers.append((piece.address, target))
                elif target in self._stubs or target in self._layout.entries:
                    yield piece.address, self._stubs.get(target, target)
        yield from ((site, target) for site, target in pointers if self._is_target(target))

    def _stored_pointers(self, piece: Piece) -> list[_Reference]:
        first, words = pointers_in(self._image, piece)
        lowest, highest = max(_LOWEST_POINTER, self.finder.lowest), self.finder.highest
        pointers = [
            (first + number * self._image.pointer, word)
            for number, word in enumerate(words)
            if lowest <= word < highest
        ]
        # Common Thumb instructions, such as `movs r0, r3; movs r0, #0`, spell an address in RAM.
        is_instruction = self._layout.is_instruction
        return [found for found in pointers if not (piece.is_code and is_instruction(found[0]))]

    def _is_target(self, address: int) -> bool:
        index = self.finder.at(address)
        if index is None:
            return False
        if self._pieces[index].is_code:
            return address & ~self._thumb_bit in self._layout.entries
        return self._pieces[index].section.kind in (*_HOLDS_POINTERS, "SHT_NOBITS")


def _string_edges(
    image: LinkedImage, pieces: Sequence[Piece], finder: PieceFinder, targets: Iterable[int]
) -> Iterator[int]:
    """Yield the start and the end of each string that is referred to, which has no symbol."""
    for target in targets:
        index = finder.at(target)
        if index is None or pieces[index].name or pieces[index].is_code:
            continue
        if text := image.text(target, _LONGEST_STRING):
            yield from (target, target + len(text) + 1)


def _tie_sections(pieces: Sequence[Piece], uses: Sequence[set[int]]) -> None:
    """Functions of one section stay or go together, and assembly runs from one into the next.

    Without a map the sections are unknown, but a function that nothing calls was kept by one.
    The functions of a registration file are not tied, since each belongs to one operator.
    """
    used = set().union(*uses)
    code = [index for index, piece in enumerate(pieces) if piece.is_code]
    for pair in pairwise(code):
        first, second = (pieces[index] for index in pair)
        if first.unit >= 0 or second.unit >= 0:
            tied = first.unit == second.unit
        else:
            tied = first.file == second.file != "" and not used.issuperset(pair)
            tied = tied and not is_from_lto(first.file)
        if tied and "register" not in first.file.lower():
            uses[pair[0]].add(pair[1])
            uses[pair[1]].add(pair[0])
