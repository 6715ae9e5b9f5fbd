"""`opsel.inspect`: a selection, with the library that each operator comes from."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from opsel.errors import Note
from opsel.explain.subjects import Described, as_described
from opsel.selection.assignment import assign, assignment_notes
from opsel.selection.loading import Loaded
from opsel.selection.selection import Selection
from opsel.selection.selectors.arguments import Selector
from opsel.selection.stored.build import BuildRecord


class Inspection(NamedTuple):
    selection: Selection
    libraries: Mapping[str, str | None]
    """Each operator's library, or None where none is known."""
    operator_list: tuple[str, ...]
    """The names, with `Y` spelled out as every operator of the libraries."""
    missing: tuple[str, ...]
    """The operators that none of the libraries asked for has."""
    notes: tuple[Note, ...]
    backend_targets: Mapping[str, str | None] = MappingProxyType({})
    """The CMake target that registers each delegate, where it is known."""
    record: BuildRecord = BuildRecord(())
    """The release and the models' memory, which a stored report passes on."""
    unrecorded: frozenset[str] | None = None
    """For a binary, the operators whose dtypes it does not record. `None` for selectors."""


def inspect(loaded: Described | Loaded | Selector) -> Inspection:
    """Return the selection, each operator's library, and what the libraries of `kernels` lack.

    For the path of a binary, an image or an app, return what it holds.
    """
    loaded, held = as_described(loaded)
    catalog = loaded.catalog
    if held:
        operators = tuple(held.selection.operators)
        return Inspection(
            held.selection, held.libraries, operators, (), (), unrecorded=held.unrecorded
        )
    assignment = assign(loaded.selection, catalog)
    libraries = catalog.drawn_on if loaded.selection.include_all_operators else ()
    names = set(loaded.selection.operators).union(*(library.kernels for library in libraries))
    return Inspection(
        loaded.selection,
        {name: assignment.library_of(name) for name in loaded.selection.operators},
        tuple(sorted(names)),
        tuple(gap.operator for gap in assignment.unplaced if catalog.chosen),
        tuple(assignment_notes(assignment, catalog, loaded.declared)),
        {name: catalog.backend_target(name) for name in loaded.selection.backends},
        BuildRecord(catalog.release.versions, pools=loaded.pools),
    )
