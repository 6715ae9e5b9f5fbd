"""Gives each piece of a binary to one group, and to the one operator or delegate that needs it."""

from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from opsel.binary.elf import Elf
from opsel.binary.elf_image import elf_image
from opsel.binary.image import Image
from opsel.binary.linker_map import LinkerMap
from opsel.binary.registrations import KERNEL_WORDS, Evidence, Sighting, find_registrations
from opsel.executorch.backends import CMAKE_TARGETS
from opsel.executorch.catalog import Catalog
from opsel.sizing.delegates import delegate_roots, vulkan_shaders
from opsel.sizing.embedded import EmbeddedModel, embedded_models
from opsel.sizing.graph import PieceFinder, PieceGraph
from opsel.sizing.operator_roots import direct_roots, operator_roots
from opsel.sizing.origins import origin
from opsel.sizing.pieces import Layout, Piece, cut_at, is_from_lto, lay_out
from opsel.sizing.references import build_graph
from opsel.sizing.results import Group

LIBRARIES = (Group.C_LIBRARY, Group.CXX_LIBRARY)
_SHARED = ""


class Assigned(NamedTuple):
    """A binary whose pieces each have a group. Each list has an item for each of `graph.pieces`."""

    image: Image
    """The binary, or the first member of a static library."""
    layout: Layout
    graph: PieceGraph
    origins: list[Group]
    """Where each piece came from."""
    groups: list[Group]
    """Where each is counted: as `origins`, but with its operator if only that one needs it."""
    owners: Mapping[int, str]
    roots: Mapping[str, set[int]]
    """The roots of each linked operator. One whose code was not found has none."""
    direct: Collection[str]
    """The operators that a model calls without the interpreter."""
    delegates: Collection[str]
    table_entries: int
    prims: frozenset[str]
    linker_map: LinkerMap | None = None
    models: Sequence[EmbeddedModel] = ()

    def flash(self, indices: Collection[int]) -> int:
        """Return the flash that these pieces take."""
        return sum(self.graph.pieces[index].flash for index in indices)

    def ram(self, indices: Collection[int]) -> int:
        """Return the RAM that these pieces take."""
        return sum(self.graph.pieces[index].ram for index in indices)


def assign_pieces(elf: Elf, linker_map: LinkerMap | None, catalog: Catalog) -> Assigned:
    """Cut a linked binary into pieces, and find the group and the owner of each."""
    image, layout = elf_image(elf), lay_out(elf, linker_map)
    found = _registered(image, catalog)
    models = embedded_models(image, layout.pieces)
    blobs = [(model.address, model.size, model.name) for model in models]
    pieces, of_models = _named(layout.pieces, blobs)
    pieces, of_shaders = _named(pieces, list(vulkan_shaders(image, pieces)))
    entries = [sighting for sighting in found if sighting.evidence is Evidence.TABLE]
    ends = (e.address + (KERNEL_WORDS if e.function else 2) * image.pointer_size for e in entries)
    pieces = list(cut_at(pieces, [*(entry.address for entry in entries), *ends]))
    graph = build_graph(image, elf, pieces, layout, of_models | of_shaders)
    operators = [sighting for sighting in found if sighting.name not in CMAKE_TARGETS]
    roots = operator_roots(graph, operators, KERNEL_WORDS * image.pointer_size, catalog)
    if not layout.knows_functions:
        roots = {name: set() for name in roots}
    stated = [
        Group.MODELS if piece.address in of_models else origin(piece, mapped=bool(linker_map))
        for piece in graph.pieces
    ]
    assigned = _assigned(image, layout, graph, stated, roots, found, catalog)
    return assigned._replace(linker_map=linker_map, models=models)


def assign_members(members: Sequence[Image], catalog: Catalog) -> Assigned:
    """Do the same for a static library. No calls are followed, since nothing is linked yet."""
    pieces = [
        piece._replace(file=member.where)
        for member in members
        if member.elf
        for piece in lay_out(member.elf, None).pieces
    ]
    graph = PieceGraph(PieceFinder(pieces), [set() for _ in pieces])
    found = [sighting for member in members for sighting in _registered(member, catalog)]
    # A library of kernels registers nothing itself, so look for every operator's functions.
    every = [Sighting(name, Evidence.OBJECT, 0) for name in catalog.operator_names()]
    registered = {sighting.name for sighting in found}
    roots = operator_roots(graph, every, 0, catalog)
    roots = {name: own for name, own in roots.items() if own or name in registered}
    stated = [origin(piece, mapped=True) for piece in pieces]
    layout = Layout(pieces, set(), has_symbols=True, is_lto=False, marks=[])
    return _assigned(members[0], layout, graph, stated, roots, found, catalog)


def _registered(image: Image, catalog: Catalog) -> list[Sighting]:
    found = find_registrations(image, frozenset(catalog.operator_names()), CMAKE_TARGETS.keys())
    return [sighting for sighting in found if sighting.evidence is not Evidence.STRING]


def _assigned(
    image: Image,
    layout: Layout,
    graph: PieceGraph,
    stated: list[Group | None],
    roots: Mapping[str, set[int]],
    found: Sequence[Sighting],
    catalog: Catalog,
) -> Assigned:
    """Find the owners. `stated` has the group that each piece's name or file gives, if any."""
    direct = direct_roots(graph)
    roots = {name: roots.get(name, set()) | direct.get(name, set()) for name in {**roots, **direct}}
    prims = frozenset(n for n in roots if n in catalog.prims.kernels or "executorch_prim::" in n)
    origins = _origins(graph, stated)
    owners, groups = _owners(graph, roots), list(origins)
    of_kernels = graph.reach(index for name in roots.keys() - prims for index in roots[name])
    for index, owner in owners.items():
        if origins[index] is not Group.MODELS and (owner or origins[index] not in LIBRARIES):
            groups[index] = Group.KERNELS if index in of_kernels else Group.PRIMS
    backends = [sighting for sighting in found if sighting.name in CMAKE_TARGETS]
    delegates = delegate_roots(graph, backends, is_lto=layout.is_lto)
    for index, owner in _owners(graph, delegates).items():
        if owner and index not in owners and stated[index] in (None, Group.DELEGATES, *LIBRARIES):
            owners[index], groups[index] = owner, Group.DELEGATES
    owned = {i: owner for i, owner in owners.items() if owner and groups[i] is not Group.MODELS}
    entries = sum(bool(sighting.function) for sighting in found)
    return Assigned(
        image, layout, graph, origins, groups, owned, roots, direct, delegates, entries, prims
    )


def _named(pieces: list[Piece], blobs: list[tuple[int, int, str]]) -> tuple[list[Piece], set[int]]:
    """Cut the pieces at each blob's address and size, and give those within it the blob's name.

    Return all the pieces, and the addresses of those within a blob.
    """
    blobs, addresses = sorted(blobs), set()
    pieces = list(cut_at(pieces, (at + offset for at, size, _ in blobs for offset in (0, size))))
    for index, piece in enumerate(pieces if blobs else ()):
        at, size, name = blobs[bisect_right(blobs, piece.address, key=lambda blob: blob[0]) - 1]
        if 0 <= piece.address - at < size and piece.section.in_file:
            pieces[index] = piece._replace(name=name, is_code=False)
            addresses.add(piece.address)
    return pieces, addresses


def _owners(graph: PieceGraph, roots: Mapping[str, set[int]]) -> dict[int, str]:
    """Return the pieces that only these roots need, each with its one owner, or `_SHARED`."""
    theirs = graph.freed_by({index for indices in roots.values() for index in indices})
    owners: dict[int, str] = {}
    # No code refers to another operator's entry in a table, though a number may look as if it did.
    entries = {i for indices in roots.values() for i in indices if not graph.pieces[i].is_code}
    # A piece changes its owner at most twice, so this takes time in proportion to the graph.
    waiting = [(index, name) for name, indices in roots.items() for index in indices]
    while waiting:
        index, name = waiting.pop()
        known = owners.get(index)
        if index in theirs and known not in (name, _SHARED):
            owner = owners[index] = name if known is None else _SHARED
            waiting += [(used, owner) for used in graph.uses[index] - entries]
    return owners


def _origins(graph: PieceGraph, stated: Sequence[Group | None]) -> list[Group]:
    """Return each piece's origin: the stated one, or else that of the pieces that use it."""
    found = [
        Group.APPLICATION if not group and _is_users_variable(piece) else group
        for piece, group in zip(graph.pieces, stated, strict=True)
    ]
    waiting = [index for index, group in enumerate(found) if group not in (None, Group.MODELS)]
    while waiting:
        user = waiting.pop()
        for index in graph.uses[user]:
            if found[index] is None and all(
                found[other] is found[user] or other == index for other in graph.users[index][:64]
            ):
                found[index] = found[user]
                waiting.append(index)
    named = (Group.APPLICATION if piece.name else None for piece in graph.pieces)
    found = [group or by_name for group, by_name in zip(found, named, strict=True)]
    for index, users in enumerate(graph.users):
        if found[index] is None and users:
            found[index] = found[users[0]]
    return [group or Group.OTHER for group in found]


def _is_users_variable(piece: Piece) -> bool:
    """Return True for a variable that the C library may seem to use, and that is not its own.

    Start-up code refers to the first address of `.bss`, and a constant may spell any other. The
    library's own variables have reserved names, or are local to one of its C files.
    """
    in_c_file = piece.file.endswith((".c", ".o")) and not is_from_lto(piece.file)
    is_first = piece.address == piece.section.address
    return bool(piece.name) and not piece.section.in_file and (is_first or not in_c_file)
