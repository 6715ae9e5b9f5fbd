"""Finds the pieces of a binary that certainly belong to each registered operator."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from opsel.binary.registrations import Evidence, Sighting
from opsel.emit.direct.symbols import operator_called_by
from opsel.executorch.catalog import Catalog
from opsel.sizing.graph import PieceGraph
from opsel.sizing.pieces import Piece, is_from_lto

WRAPPERS = ("torch::executor::function", "torch::executor::register_", "executorch::extension::")
"""How the names start of the lambdas that unpack a kernel's arguments."""


def operator_roots(
    graph: PieceGraph, sightings: Sequence[Sighting], entry_size: int, catalog: Catalog
) -> dict[str, set[int]]:
    """Return each registered operator's table entries, kernel functions and their wrappers.

    The set is empty for an operator whose code was not found.
    """
    roots: dict[str, set[int]] = {sighting.name: set() for sighting in sightings}
    functions = _kernel_functions(graph.pieces, roots, catalog)
    for name, evidence, address, function in sightings:
        start = graph.finder.at(function)
        if evidence is Evidence.CODE:
            roots[name] |= _wrappers(graph, functions.get(name, set()))
        elif evidence is Evidence.TABLE and start is not None and graph.pieces[start].is_code:
            # An entry is in several pieces if one of its pointers happens to read as a string.
            entry = map(graph.finder.at, range(address, address + entry_size))
            roots[name] |= {start, *(index for index in entry if index is not None)}
        roots[name] |= functions.get(name, set())
    for name, index in _unreferenced_neighbours(graph, functions):
        roots[name].add(index)
    return roots


def direct_roots(graph: PieceGraph) -> dict[str, set[int]]:
    """Return the routines that `opsel embed --direct` wrote for each operator, and their tables."""
    roots: dict[str, set[int]] = defaultdict(set)
    for index, piece in enumerate(graph.pieces):
        if operator := operator_called_by(piece.name):
            roots[operator].add(index)
    return dict(roots)


def _kernel_functions(
    pieces: Sequence[Piece], operators: Collection[str], catalog: Catalog
) -> dict[str, set[int]]:
    by_function: dict[str, set[int]] = defaultdict(set)
    for index, piece in enumerate(pieces):
        scope, _, function = piece.name.rpartition("::")
        if piece.is_code and scope.endswith("native"):
            by_function[function].add(index)
    found: dict[str, set[int]] = defaultdict(set)
    for library in catalog.libraries:
        for name in library.kernels.keys() & operators:
            for kernel in library.kernels[name]:
                if kernel.function in by_function:
                    found[name] |= by_function[kernel.function]
    return dict(found)


def _wrappers(graph: PieceGraph, kernels: set[int]) -> set[int]:
    """Return the generated functions that unpack the arguments of these kernels."""
    found: set[int] = set()
    waiting = list(kernels)
    while waiting:
        for user in graph.users[waiting.pop()]:
            if user not in found and _is_wrapper(graph, user):
                found.add(user)
                waiting.append(user)
    return found


def _is_wrapper(graph: PieceGraph, index: int) -> bool:
    piece = graph.pieces[index]
    # The function that fills the table refers to every wrapper, but also to the table.
    writes = any(graph.pieces[used].section.writable for used in graph.uses[index])
    return piece.is_code and piece.name.startswith(WRAPPERS) and not writes


def _unreferenced_neighbours(
    graph: PieceGraph, functions: Mapping[str, set[int]]
) -> Iterator[tuple[str, int]]:
    """Yield each piece with no known user, if its file holds the kernel of just one operator."""
    by_file: dict[str, set[str]] = defaultdict(set)
    for name in functions:
        for index in functions[name]:
            by_file[graph.pieces[index].file].add(name)
    owners = {
        file: next(iter(names))
        for file, names in by_file.items()
        if len(names) == 1 and "op_" in file and not is_from_lto(file)
    }
    for index, piece in enumerate(graph.pieces):
        if piece.file in owners and not graph.users[index]:
            yield owners[piece.file], index
