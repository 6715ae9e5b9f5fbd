"""Builds the graph of a binary from its machine code, its pointers and its unwind tables."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise

from opsel.binary.elf import Elf
from opsel.binary.image import Image
from opsel.binary.instructions import ADDRESS, BRANCH, decoders_for
from opsel.binary.references import stub_slots
from opsel.binary.unwind_tables import unwind_entries
from opsel.sizing.graph import PieceFinder, PieceGraph
from opsel.sizing.pieces import Layout, Piece, cut_at, is_from_lto

# Where flash starts at 0, a smaller number is far more often a count than an address.
_LOWEST_POINTER = 0x100
_LONGEST_STRING = 4096
_LARGEST_TABLE = 1 << 20
_HOLDS_POINTERS = ("SHT_PROGBITS", "SHT_INIT_ARRAY", "SHT_FINI_ARRAY", "SHT_PREINIT_ARRAY")
_UNWIND_SECTIONS = (".eh_frame", ".gcc_except_table", ".ARM.extab")


def build_graph(
    image: Image, elf: Elf, pieces: Sequence[Piece], layout: Layout, models: Collection[int]
) -> PieceGraph:
    """Return the graph. `models` has the addresses of the pieces that hold no pointers."""
    finder = PieceFinder(pieces)
    searched = (piece for piece in pieces if piece.address not in models)
    references = list(_references(image, searched, finder, layout))
    targets = {target for _, target in references}
    cuts = set(_string_edges(image, finder, targets))
    # Where data has neither symbols nor a map, take each address that is used for an object's.
    for target, index in zip(targets, map(finder.at, targets), strict=True):
        piece = None if index is None or layout.has_symbols else finder.pieces[index]
        if piece and not piece.name and not piece.file:
            cuts.add(target)
    # Each slot of the global offset table has its own users.
    for table in (section for section in elf.sections if section.name.startswith(".got")):
        size = len(elf.contents(table))
        cuts.update(range(table.address, table.address + size, image.pointer_size))
    for entry in unwind_entries(elf):
        references.append((entry.function, entry.start))
        cuts.update((entry.start, entry.end))
    finder = PieceFinder(list(cut_at(pieces, cuts)))
    uses: list[set[int]] = [set() for _ in finder.pieces]
    for site, target in references:
        user, used = finder.at(site), finder.at(target)
        if user is not None and used is not None and user != used:
            uses[user].add(used)
    _tie_sections(finder.pieces, uses)
    return PieceGraph(finder, uses)


def _references(
    image: Image, pieces: Iterable[Piece], finder: PieceFinder, layout: Layout
) -> Iterator[tuple[int, int]]:
    """Yield the place and the target of each reference, without what only looks like an address."""
    decoders, stubs, is_arm = decoders_for(image), dict(stub_slots(image)), image.machine == "arm"

    def is_target(address: int) -> bool:
        index = finder.at(address)
        if index is not None and finder.pieces[index].is_code:
            return address & ~is_arm in layout.entries
        kinds = (*_HOLDS_POINTERS, "SHT_NOBITS")
        return index is not None and finder.pieces[index].section.kind in kinds

    for piece in pieces:
        # Of all code, only Arm's has pointers among its instructions. Common instructions, such as
        # `movs r0, r3; movs r0, #0`, spell an address in RAM.
        for site, word in _pointers_in(image, piece, finder) if is_arm or not piece.is_code else ():
            if not (piece.is_code and layout.is_instruction(site)) and is_target(word):
                yield site, word
        if piece.is_code and not piece.section.name.startswith(".plt"):
            code = bytes(image.read(piece.address, piece.size))
            for target, kind in {r[1:] for decode in decoders for r in decode(code, piece.address)}:
                if kind == BRANCH and (target in stubs or target in layout.entries):
                    yield piece.address, stubs.get(target, target)
                elif kind == ADDRESS and is_target(target):
                    yield piece.address, target


def _pointers_in(image: Image, piece: Piece, finder: PieceFinder) -> list[tuple[int, int]]:
    """Return the address and the value of each aligned word that points into the binary."""
    section, size = piece.section, image.pointer_size
    is_unwind = section.name.startswith(_UNWIND_SECTIONS)
    if section.kind not in _HOLDS_POINTERS or is_unwind or piece.size > _LARGEST_TABLE:
        return []
    first = piece.address + -piece.address % size
    words = image.words(first, max(0, piece.address + piece.size - first) // size)
    lowest, highest = max(_LOWEST_POINTER, finder.lowest), finder.highest
    return [(first + n * size, word) for n, word in enumerate(words) if lowest <= word < highest]


def _string_edges(image: Image, finder: PieceFinder, targets: Iterable[int]) -> Iterator[int]:
    """Yield the start and the end of each string that is referred to. Strings have no symbols."""
    for target in targets:
        index = finder.at(target)
        if index is None or finder.pieces[index].name or finder.pieces[index].is_code:
            continue
        if text := image.text(target, _LONGEST_STRING):
            yield from (target, target + len(text) + 1)


def _tie_sections(pieces: Sequence[Piece], uses: Sequence[set[int]]) -> None:
    """Make the functions of one input section use each other: the linker keeps all or none.

    Without a map the sections are unknown, so a function that nothing calls is tied to its
    neighbours from the same file. Not so in a registration file, where each has its own operator.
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
