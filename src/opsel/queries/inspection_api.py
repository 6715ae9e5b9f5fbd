"""A selection, with the library that each operator comes from."""

from __future__ import annotations

from opsel.queries.inspection import Inspection
from opsel.selection.assignment import assign, assignment_notes
from opsel.selection.loading import Loaded


def inspect(loaded: Loaded) -> Inspection:
    """The selection, each operator's library, and what the libraries of `kernels` lack."""
    catalog = loaded.catalog
    assignment = assign(loaded.selection, catalog)
    libraries = catalog.drawn_on * loaded.selection.include_all_operators
    names = set(loaded.selection.operators).union(*(library.kernels for library in libraries))
    return Inspection(
        loaded.selection,
        {name: assignment.library_of(name) for name in loaded.selection.operators},
        tuple(sorted(names)),
        tuple(gap.operator for gap in assignment.unplaced if catalog.chosen),
        tuple(assignment_notes(assignment, catalog, loaded.declared)),
    )
