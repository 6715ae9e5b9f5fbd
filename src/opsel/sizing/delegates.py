"""Finds the pieces of a binary that belong to each delegate."""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from opsel.binary.image import Image
from opsel.binary.registrations import Evidence, Sighting
from opsel.sizing.graph import PieceFinder, PieceGraph
from opsel.sizing.origins import SHADERS, delegate_of
from opsel.sizing.pieces import Piece

# A SPIR-V module's magic number, and a version of 1.0 to 1.9.
_SHADER_START = re.compile(rb"\x03\x02\x23\x07\0[\0-\x09]\x01\0")
_HEADER_BYTES = 20
_FUNCTION, _FUNCTION_END = 54, 56


def vulkan_shaders(image: Image, pieces: Sequence[Piece]) -> Iterator[tuple[int, int, str]]:
    """Yield the address, the size and a name of each shader, unless its symbol is the app's own."""
    finder = PieceFinder(pieces)
    for address, size in _spir_v_modules(image) if image.holds(b"VulkanBackend\0") else ():
        index = finder.at(address)
        if index is not None and (not pieces[index].name or delegate_of(pieces[index])):
            yield address, size, SHADERS


def _spir_v_modules(image: Image) -> Iterator[tuple[int, int]]:
    for address, data, _ in image.regions:
        starts = [match.start() for match in _SHADER_START.finditer(data)]
        for start, limit in zip(starts, [*starts[1:], len(data)], strict=False):
            at, end = start + _HEADER_BYTES, start
            # A module does not state its size. It ends with its last function.
            while at + 4 <= limit:
                opcode, words = struct.unpack_from("<HH", data, at)
                if not words or (at == end and opcode != _FUNCTION):
                    break
                at += 4 * words
                end = at if opcode == _FUNCTION_END else end
            if start < end <= limit:
                yield address + start, end - start


def delegate_roots(
    graph: PieceGraph, sightings: Sequence[Sighting], *, is_lto: bool
) -> Mapping[str, set[int]]:
    """Return the pieces that register each delegate, and those with its names or archives."""
    roots: dict[str, set[int]] = defaultdict(set)
    for name, evidence, address, _ in sightings:
        found = {graph.finder.at(address)} if evidence is Evidence.TABLE else set()
        entry = {index for index in found if index is not None}
        # With LTO, one function may register all that the binary has.
        initialisers = {user for index in entry for user in graph.users[index] if not is_lto}
        roots[name] |= entry | initialisers
    for index, piece in enumerate(graph.pieces):
        if delegate := delegate_of(piece):
            roots[delegate].add(index)
    return roots
