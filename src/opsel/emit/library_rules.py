"""Applies a .part file to a build: its backends are kernel libraries."""

from collections.abc import Mapping

from opsel.errors import Note, OpselError
from opsel.executorch.catalog import Catalog
from opsel.files.terminal import some_of
from opsel.partition.libraries import libraries_by_name, passed_on, unknown_library, with_backends
from opsel.partition.loading import library_rules
from opsel.selection.assignment import assign, with_every_operator
from opsel.selection.loading import Loaded


def apply_partition(
    loaded: Loaded, path: str, notes: list[Note]
) -> tuple[Catalog, Mapping[str, str]]:
    """Return the catalog with the file's libraries chosen, and the library of each ruled operator.

    The file's own warnings are appended to `notes`.
    """
    selection, catalog = loaded.selection, loaded.catalog
    rules = library_rules(path, with_every_operator(selection, catalog), catalog, loaded.base_dir)
    for name in rules.libraries:
        if name not in libraries_by_name(catalog):
            fault, advice = unknown_library(name, catalog)
            raise OpselError(fault, where=path, hint=advice.text)
    catalog = with_backends(catalog, rules.default, rules.libraries)
    notes += rules.notes
    # Only the operators that the user named are worth a note, not all that `Y` brings.
    named = assign(selection._replace(every_operator=None), catalog, forced=rules.by_operator)
    if operators := list(passed_on(named, rules.default, rules.by_operator)):
        text = f"the default, {rules.default}, lacks {some_of(operators)}"
        notes.append(Note(f"{text}; the next library that has each takes it"))
    return catalog, rules.by_operator
