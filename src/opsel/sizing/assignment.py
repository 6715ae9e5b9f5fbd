"""Gives each piece of a binary to one group, and to the one operator that needs it, if any."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from opsel.binary.elf import Elf
from opsel.binary.elf_image import elf_image
from opsel.binary.image import Image
from opsel.binary.linker_map import LinkerMap
from opsel.binary.registrations import KERNEL_WORDS, Evidence, find_registrations
from opsel.executorch.catalog import Catalog
from opsel.sizing.embedded import EmbeddedModel, embedded_models
from opsel.sizing.graph import PieceGraph
from opsel.sizing.operator_roots import operator_roots
from opsel.sizing.origins import origin
from opsel.sizing.pieces import Layout, Piece, cut_at, lay_out
from opsel.sizing.references import build_graph
from opsel.sizing.results import Group

LIBRARIES = (Group.C_LIBRARY, Group.CXX_LIBRARY)
_SHARED = ""


class Assigned(NamedTuple):
    """A binary whose pieces each have a group. Each list has an item for each of `graph.pieces`."""

    elf: Elf
    image: Image
    layout: Layout
    linker_map: LinkerMap | None
    graph: PieceGraph
    origins: list[Group]
    """Where each piece came from."""
    groups: list[Group]
    """Where each is counted: as `origins`, but with its operator if only that one needs it."""
    owners: Mapping[int, str]
    roots: Mapping[str, set[int]]
    """The registered operators. One whose code was not found has no roots."""
    table_entries: int
    models: list[EmbeddedModel]
    prims: frozenset[str]

    def flash(self, indices: Collection[int]) -> int:
        """Return the flash that these pieces take."""
        return sum(self.graph.pieces[index].flash for index in indices)

    def ram(self, indices: Collection[int]) -> int:
        """Return the RAM that these pieces take."""
        return sum(self.graph.pieces[index].ram for index in indices)


def assign_pieces(elf: Elf, linker_map: LinkerMap | None, catalog: Catalog) -> Assigned:
    """Cut a binary into pieces, and find the group and the operator of each."""
    image = elf_image(elf)
    layout = lay_out(elf, linker_map)
    models = embedded_models(image, layout.pieces)
    pieces, of_models = _with_models(layout.pieces, models)
    found = find_registrations(image, frozenset(catalog.operator_names()))
    found = [sighting for sighting in found if sighting.evidence is not Evidence.STRING]
    entries = [sighting.address for sighting in found if sighting.evidence is Evidence.TABLE]
    entry_size = KERNEL_WORDS * image.pointer_size
    pieces = list(cut_at(pieces, [*entries, *(entry + entry_size for entry in entries)]))
    graph = build_graph(image, elf, pieces, layout, of_models)
    roots = operator_roots(graph, found, entry_size, catalog)
    if not layout.knows_functions:
        roots = {name: set() for name in roots}
    prims = frozenset(
        name for name in roots if name in catalog.prims.kernels or "executorch_prim::" in name
    )
    origins = _origins(graph, of_models, mapped=linker_map is not None)
    owners, groups = _owners(graph, roots), list(origins)
    of_kernels = graph.reach(index for name in roots.keys() - prims for index in roots[name])
    for index, owner in owners.items():
        if origins[index] is not Group.MODELS and (owner or origins[index] not in LIBRARIES):
            groups[index] = Group.KERNELS if index in of_kernels else Group.PRIMS
    owned = {
        index: owner
        for index, owner in owners.items()
        if owner and groups[index] is not Group.MODELS
    }
    return Assigned(
        elf,
        image,
        layout,
        linker_map,
        graph,
        origins,
        groups,
        owned,
        roots,
        len(entries),
        models,
        prims,
    )


def _with_models(pieces: list[Piece], models: list[EmbeddedModel]) -> tuple[list[Piece], set[int]]:
    """Return the pieces, cut at the models and named after them, and those pieces' addresses."""
    edges = (model.address + offset for model in models for offset in (0, model.size))
    pieces = list(cut_at(pieces, edges))
    addresses = set()
    for model in models:
        for index, piece in enumerate(pieces):
            if 0 <= piece.address - model.address < model.size and piece.section.in_file:
                pieces[index] = piece._replace(name=model.name, is_code=False)
                addresses.add(piece.address)
    return pieces, addresses


def _owners(graph: PieceGraph, roots: Mapping[str, set[int]]) -> dict[int, str]:
    """Return the pieces that only operators need, each with its operator, or `_SHARED`."""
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


def _origins(graph: PieceGraph, of_models: set[int], *, mapped: bool) -> list[Group]:
    """Return each piece's origin: from its file or name, or else that of the pieces that use it."""
    found = [
        Group.MODELS if piece.address in of_models else origin(piece, mapped=mapped)
        for piece in graph.pieces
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
