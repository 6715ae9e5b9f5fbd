"""What a selection says of the build that was made from it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from opsel.checking.unrecorded import unrecorded_table
from opsel.errors import OpselError
from opsel.executorch.catalog import Catalog, load_catalog
from opsel.executorch.dtypes import DType
from opsel.executorch.library import KernelLibrary
from opsel.executorch.release import DEFAULT_RELEASE, Release
from opsel.files.identify import is_stored_selection
from opsel.files.structured import parse_yaml
from opsel.files.text import decode
from opsel.pruning.dtype_table import DtypeTable, dtype_table, refused_dtypes
from opsel.selection.assignment import Assignment, assign
from opsel.selection.selection import BuildRecord, OperatorUse, Selection
from opsel.selection.selectors.context import Context
from opsel.selection.selectors.stored import load_stored
from opsel.selection.stored.reader import (
    StoredSelection,
    read_stored_selection,
)


class BuiltSelection(NamedTuple):
    """A stored selection, a selection in an ELF note, or selectors that stand for a build."""

    label: str
    selection: Selection
    stored: StoredSelection | None
    """`None` for selectors, which describe a build that `generate` would make."""
    record: BuildRecord
    """Empty but for the release, where none was stored."""
    catalog: Catalog
    """The build's release and libraries as far as they are recorded, and otherwise the user's."""
    table: DtypeTable
    knows_backends: bool

    @property
    def self_registered(self) -> set[str]:
        """The operators of libraries that are linked whole, and of the user's own code."""
        libraries = (*self.record.whole, self.catalog.provided_library)
        return {operator for library in libraries for operator in library.kernels}

    @property
    def has_every_prim(self) -> bool:
        pruned = self.stored is not None and self.stored.pruned_prims
        return self.selection.include_all_operators or not pruned

    def lists(self, operator: str) -> bool:
        """Return whether the build was asked to have the operator, kernel or no kernel."""
        if operator in self.selection.operators or operator in self.self_registered:
            return True
        if operator in self.catalog.prims.kernels:
            return self.has_every_prim
        libraries = self.record.chosen or self.catalog.drawn_on
        return self.selection.include_all_operators and any(
            operator in library.kernels for library in libraries
        )

    def generated(self) -> set[str]:
        """Return the operators that codegen was given to register, as far as they are known."""
        libraries, named = self.record.chosen, set[str]()
        if not libraries:
            named.update(self.selection.operators)
            if self.selection.include_all_operators:
                libraries = self.catalog.drawn_on[:1]
        named.update(operator for library in libraries for operator in library.kernels)
        registered_elsewhere = (self.catalog.prims.kernels, self.catalog.macro.kernels)
        return named.difference(self.self_registered, *registered_elsewhere)

    def shared_with(self, other: BuiltSelection) -> set[str]:
        """Return the operators that both register, so that one program cannot link both."""
        return self.generated() & other.generated()

    def assign(self, wanted: Mapping[str, OperatorUse]) -> Assignment:
        """Give each operator to the library that the build took it from."""
        forced = {
            operator: library.name for library in self.record.chosen for operator in library.kernels
        }
        whole = [_in_full(library, self.catalog) for library in self.record.whole]
        return assign(Selection(wanted), self.catalog, whole, forced)

    def refused_dtypes(self, operator: str, use: OperatorUse) -> frozenset[DType]:
        """Return the dtypes that these calls need and that the build's dtype header leaves out."""
        if operator in self.self_registered:
            return frozenset()
        return refused_dtypes(self.table, operator, use, self.catalog, self.record.scanned)


def read_stored(data: bytes | memoryview, where: str) -> StoredSelection:
    """Read the text of a `selected_operators.yaml`, from a folder, an archive or an ELF note."""
    documents = parse_yaml(decode(data, where), where)
    if len(documents) != 1 or not is_stored_selection(documents[0]):
        hint = "Generate it again."
        raise OpselError("this is not a stored selection, or is damaged", where=where, hint=hint)
    return read_stored_selection(documents[0], where)


def from_stored(stored: StoredSelection, label: str, catalog: Catalog) -> BuiltSelection:
    """Return the build that a stored selection describes. `catalog` is the user's."""
    selection = load_stored(stored, label, Context(catalog, allow_unknown=True, as_built=True))
    if stored.build is None:
        record = BuildRecord(catalog.release.versions)
        table = unrecorded_table(selection, catalog)
    else:
        record, catalog = stored.build, _recorded_catalog(stored.build, catalog)
        table = dtype_table(selection, catalog, record.scanned)
    return BuiltSelection(label, selection, stored, record, catalog, table, stored.by_opsel)


def from_selectors(
    selection: Selection, label: str, catalog: Catalog, *, knows_backends: bool
) -> BuiltSelection:
    """Return the build that `generate` would make from models or names."""
    record, table = BuildRecord(catalog.release.versions), dtype_table(selection, catalog)
    return BuiltSelection(label, selection, None, record, catalog, table, knows_backends)


def _recorded_catalog(record: BuildRecord, users: Catalog) -> Catalog:
    """The recorded release wins, unless it is only the default that `generate` fell back on."""
    catalog = users
    if record.release not in (DEFAULT_RELEASE.versions, users.release.versions):
        if record.release:
            catalog = load_catalog(executorch_version=record.release[0])
        else:
            catalog = users._replace(release=Release((), "an unknown release of ExecuTorch"))
    chosen = tuple(_in_full(library, catalog) for library in record.chosen or users.chosen)
    return catalog._replace(chosen=chosen, provided=users.provided | record.provided)


def _in_full(share: KernelLibrary, catalog: Catalog) -> KernelLibrary:
    """Return the built-in library that a share came from, so that its measurements apply."""
    specialised = any(kernel.key for kernels in share.kernels.values() for kernel in kernels)
    for library in () if specialised else catalog.built_in:
        if library.name == share.name and share.kernels.keys() <= library.kernels.keys():
            return library
    return share
