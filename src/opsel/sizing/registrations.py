"""Finds the operators that a program registers, and the pieces that belong to each for certain."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from opsel.binary.linked_image import LinkedImage
from opsel.executorch.catalog import Catalog
from opsel.files import limits
from opsel.sizing.graph import PieceGraph
from opsel.sizing.pieces import Piece, is_from_lto
from opsel.sizing.references import PieceFinder, pointers_in

_OPERATOR = re.compile(r"[a-z_][a-z0-9_]*::\w+(?:\.\w+)?")
_NAME_END = re.compile(rb"::(\w{1,200}(?:\.\w{1,100})?)\0")
_WRAPPERS = ("torch::executor::function", "torch::executor::register_", "executorch::extension::")
KERNEL_WORDS = 3
"""ExecuTorch's `Kernel` is three pointers: a name, a kernel key or null, and a function."""


class TableEntry(NamedTuple):
    """One `Kernel` in an array that the compiler filled in."""

    operator: str
    address: int
    size: int
    function: int


def named_operators(image: LinkedImage, pieces: Sequence[Piece], catalog: Catalog) -> set[str]:
    """Return the known operators whose name stands in these pieces as a C string."""
    by_end: dict[bytes, list[str]] = defaultdict(list)
    for name in catalog.operator_names():
        by_end[name.partition("::")[2].encode()].append(name)
    found: set[str] = set()
    for piece in pieces:
        if piece.is_code or piece.section.kind != "SHT_PROGBITS":
            continue
        data = image.read(piece.address, piece.size)
        for match in _NAME_END.finditer(data):
            before = bytes(data[max(0, match.start() - limits.NAME_LENGTH) : match.end() - 1])
            found.update(
                name for name in by_end.get(match[1], ()) if before.endswith(name.encode())
            )
    return found


def table_entries(
    image: LinkedImage, pieces: Sequence[Piece], known: Collection[str]
) -> list[TableEntry]:
    """Return the entries of every kernel table. They need no symbols, and survive LTO."""
    code = [section for section in image.sections if section.executable]
    if not code:
        return []
    lowest, highest = code[0].address, code[-1].address + code[-1].size
    entries = []
    for piece in pieces:
        first, words = (0, ()) if piece.is_code else pointers_in(image, piece)
        for number, function in enumerate(words[KERNEL_WORDS - 1 :]):
            if function and lowest <= function < highest and words[number]:
                name = _registered_name(image, words[number], words[number + 1], function)
                # An unknown name must have an overload, or any table of C++ names would pass.
                if name and (name in known or "." in name or "kernel" in piece.name.lower()):
                    address, size = first + number * image.pointer, KERNEL_WORDS * image.pointer
                    entries.append(TableEntry(name, address, size, function))
    return entries


def _registered_name(image: LinkedImage, name_at: int, key_at: int, function: int) -> str | None:
    if key_at and bytes(image.read(key_at, 2)) != b"v1":
        return None
    name = image.text(name_at, limits.NAME_LENGTH)
    if not name or not _OPERATOR.fullmatch(name):
        return None
    # Read-only data may share a section with code, so a third string must not pass as a function.
    return None if len(image.text(function, limits.NAME_LENGTH) or "") > 8 else name


def operator_roots(
    graph: PieceGraph, entries: Sequence[TableEntry], named: set[str], catalog: Catalog
) -> dict[str, set[int]]:
    """Return each registered operator's table entries, kernel functions and their wrappers.

    An operator that is known only by its name has no roots.
    """
    finder = PieceFinder(graph.pieces)
    roots: dict[str, set[int]] = defaultdict(set)
    for entry in entries:
        roots[entry.operator] |= _entry_pieces(entry, graph, finder)
    functions = _kernel_functions(graph.pieces, {*named, *roots}, catalog)
    has_kernel_table = any(name not in catalog.prims.kernels for name in roots)
    for name in named - roots.keys():
        # A name alone may be the tag of a dtype switch in another operator's kernel.
        is_prim = name in catalog.prims.kernels
        if is_prim or (not functions and not has_kernel_table):
            roots[name] = set()
        elif name in functions and (wrappers := _wrappers(graph, functions[name])):
            roots[name] = wrappers
        elif name in functions and not has_kernel_table:
            roots[name] = set()
    for name in functions.keys() & roots.keys():
        roots[name] |= functions[name]
    for name, index in _unreferenced_neighbours(graph, functions, roots):
        roots[name].add(index)
    return dict(roots)


def _entry_pieces(entry: TableEntry, graph: PieceGraph, finder: PieceFinder) -> set[int]:
    """Return an entry and its function, or nothing if that function's extent is unknown."""
    function = finder.at(entry.function)
    if function is None or not graph.pieces[function].is_code:
        return set()
    # An entry is in several pieces if one of its pointers happens to read as a string.
    found = (finder.at(address) for address in range(entry.address, entry.address + entry.size))
    return {function, *(index for index in found if index is not None)}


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
    return piece.is_code and piece.name.startswith(_WRAPPERS) and not writes


def _unreferenced_neighbours(
    graph: PieceGraph, functions: Mapping[str, set[int]], registered: Collection[str]
) -> Iterator[tuple[str, int]]:
    """Yield what nothing visibly refers to in a file that holds only one operator's kernel."""
    by_file: dict[str, set[str]] = defaultdict(set)
    for name in functions.keys() & registered:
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
