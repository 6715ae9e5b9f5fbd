"""What a stored selection, or the record in a binary, says of the build that was made from it."""

from collections.abc import Mapping
from typing import NamedTuple

from opsel.errors import OpselError
from opsel.executorch.catalog import Catalog, load_catalog
from opsel.executorch.library import KernelLibrary
from opsel.executorch.release import DEFAULT_RELEASE, Release
from opsel.files.identify import is_stored_selection
from opsel.files.structured import parse_yaml
from opsel.files.text import decode
from opsel.pruning.dtype_table import dtype_table
from opsel.pte.memory import largest
from opsel.selection.assignment import Assignment, assign
from opsel.selection.selection import OperatorUse, Selection
from opsel.selection.selectors.context import Context
from opsel.selection.selectors.stored import load_stored
from opsel.selection.stored.build import BuildRecord
from opsel.selection.stored.reader import StoredSelection, read_stored_selection


class RecordedBuild(NamedTuple):
    """One selection of a build. A binary may link several."""

    label: str
    selection: Selection
    """A binary's record has no calls, so there each operator asks for any dtype."""
    stored: StoredSelection | None
    """`None` for selectors, which stand for the build that `generate` would make."""
    record: BuildRecord
    """Empty but for the release, where none was stored."""
    catalog: Catalog
    """The build's release and libraries as far as they are recorded, and otherwise the user's."""
    knows_backends: bool

    @property
    def is_direct(self) -> bool:
        """Whether its models call their kernels, so that nothing is registered."""
        return any(model.direct for model in self.record.built_in)

    @property
    def self_registered(self) -> set[str]:
        """The operators of libraries that are linked whole, and of the user's own code."""
        libraries = (*self.record.whole, self.catalog.provided_library)
        return {operator for library in libraries for operator in library.kernels}

    @property
    def generated(self) -> set[str]:
        """The operators that codegen was given to register, as far as they are known."""
        libraries, named = self.record.chosen, set[str]()
        if not libraries:
            named.update(self.selection.operators)
            if self.selection.include_all_operators:
                libraries = self.catalog.drawn_on[:1]
        named.update(operator for library in libraries for operator in library.kernels)
        registered_elsewhere = (self.catalog.prims.kernels, self.catalog.macro.kernels)
        return named.difference(self.self_registered, *registered_elsewhere)

    def lists(self, operator: str) -> bool:
        """Return whether the build was asked to have the operator, kernel or no kernel."""
        if operator in self.selection.operators or operator in self.self_registered:
            return True
        every = self.selection.include_all_operators
        if operator in self.catalog.prims.kernels:
            return every or not (self.stored and self.stored.pruned_prims)
        libraries = self.record.chosen or self.catalog.drawn_on
        return every and any(operator in library.kernels for library in libraries)

    def assign(self, wanted: Mapping[str, OperatorUse]) -> Assignment:
        """Give each operator to the library that the build took it from."""
        forced = {
            operator: library.name for library in self.record.chosen for operator in library.kernels
        }
        whole = [_in_full(library, self.catalog) for library in self.record.whole]
        return assign(Selection(wanted), self.catalog, whole, forced)


def read_stored(data: bytes | memoryview, where: str) -> StoredSelection:
    """Read the text of a `selected_operators.yaml`, from a folder, an archive or an ELF note."""
    documents = parse_yaml(decode(data, where), where)
    if len(documents) != 1 or not is_stored_selection(documents[0]):
        hint = "Generate it again."
        raise OpselError("this is not a stored selection, or is damaged", where=where, hint=hint)
    return read_stored_selection(documents[0], where)


def from_stored(stored: StoredSelection, label: str, catalog: Catalog) -> RecordedBuild:
    """Return the build that a stored selection or a record describes. `catalog` is the user's."""
    selection = load_stored(stored, label, Context(catalog, allow_unknown=True, as_built=True))
    record = stored.build or BuildRecord(catalog.release.versions)
    catalog = _recorded_catalog(record, catalog)
    return RecordedBuild(label, selection, stored, record, catalog, stored.by_opsel)


def from_selectors(selection: Selection, label: str, context: Context) -> RecordedBuild:
    """Return the build that `generate` would make from the models or names that `context` read."""
    catalog = context.catalog
    pools = largest([method for _, methods in context.memory for method in methods])
    table = dtype_table(selection, catalog)
    record = BuildRecord(catalog.release.versions, dtypes=table, pools=pools)
    return RecordedBuild(label, selection, None, record, catalog, context.knows_backends)


def _recorded_catalog(record: BuildRecord, users: Catalog) -> Catalog:
    """Prefer the recorded release, unless it is only the default that `generate` fell back on."""
    catalog = users
    if record.release not in (DEFAULT_RELEASE.versions, users.release.versions):
        if record.release:
            catalog = load_catalog(executorch_version=record.release[0])
        else:
            catalog = users._replace(release=Release((), "an unknown release of ExecuTorch"))
    chosen = tuple(_in_full(library, catalog) for library in record.chosen) or users.chosen
    return catalog._replace(chosen=chosen, provided=users.provided | record.provided)


def _in_full(share: KernelLibrary, catalog: Catalog) -> KernelLibrary:
    """Return the built-in library that a share came from, so that its measurements apply."""
    specialised = any(kernel.key for kernels in share.kernels.values() for kernel in kernels)
    for library in () if specialised else catalog.built_in:
        if library.name == share.name and share.kernels.keys() <= library.kernels.keys():
            return library
    return share
