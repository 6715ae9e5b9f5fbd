"""Applies a .part file to a build: its backends are kernel libraries."""

from __future__ import annotations

from collections.abc import Mapping

from opsel.common.terminal import some_of
from opsel.errors import Note, OpselError, did_you_mean, quoted
from opsel.executorch.catalog import Catalog
from opsel.partition.loading import library_rules
from opsel.selection.assignment import serving_kernels, with_every_operator
from opsel.selection.loading import Loaded


def apply_partition(
    loaded: Loaded, path: str, notes: list[Note]
) -> tuple[Catalog, Mapping[str, str]]:
    """The catalog with the file's libraries chosen, its default first, and the file's rules."""
    catalog = loaded.catalog
    operators = with_every_operator(loaded.selection, catalog)
    rules = library_rules(path, operators, catalog, loaded.base_dir)
    known = {library.name: library for library in (*catalog.built_in, *catalog.chosen)}
    for name in rules.libraries:
        if name not in known:
            raise OpselError(
                f"the backend {quoted(name)} is not a kernel library",
                where=path,
                hint=did_you_mean(name, known)
                or f"Use one of {', '.join(known)}, or pass --kernels NAME=YAML.",
            )
    order = dict.fromkeys((rules.default, *rules.libraries, *(one.name for one in catalog.chosen)))
    chosen = tuple(known[name] for name in order)
    notes += rules.notes
    if passed_on := [
        operator
        for operator, use in loaded.selection.operators.items()
        if operator not in rules.by_operator
        and any(serving_kernels(one, operator, use) for one in chosen)
        and not serving_kernels(chosen[0], operator, use)
    ]:
        text = f"the default, {rules.default}, lacks {some_of(passed_on)}"
        notes.append(Note(f"{text}; the next library that has each takes it"))
    return catalog._replace(chosen=chosen), rules.by_operator
