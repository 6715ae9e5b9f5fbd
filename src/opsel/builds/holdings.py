"""What a binary, an image or an app holds, as a selection that `inspect` and `diff` can show."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from opsel.builds.recorded import RecordedBuild
from opsel.builds.shipped import ShippedBuild
from opsel.errors import Note
from opsel.executorch.catalog import PRIM, Catalog
from opsel.executorch.dtypes import ALL_DTYPES
from opsel.executorch.keys import KernelKey
from opsel.executorch.switches import DtypeTable, Switches
from opsel.files.terminal import some_of
from opsel.pruning.dtype_table import switches_of, tags_of
from opsel.selection.delegated import DelegateUse
from opsel.selection.selection import OperatorUse, Selection


class Holdings(NamedTuple):
    """The operators and delegates of the builds, with the dtypes that they were compiled for."""

    selection: Selection
    libraries: Mapping[str, str | None]
    unrecorded: frozenset[str]
    """The operators whose dtypes no record gives. `selection` has them with any dtype."""
    notes: tuple[Note, ...]


def holdings_of(builds: Sequence[ShippedBuild], catalog: Catalog) -> Holdings:
    """Add the builds up. Each operator is credited to the builds that register it."""
    selections, notes = [], []
    libraries: dict[str, str | None] = {}
    unrecorded = set()
    for build in builds:
        label = build.name if len(builds) > 1 else build.binaries[0].where
        uses = {}
        called = {name for one in build.carried if one.is_direct for name in one.generated}
        for name in sorted(called.union(_operators(build, catalog))):
            record = next(iter(build.describing(name)), None)
            is_prim = name in catalog.prims.kernels
            libraries[name] = PRIM if is_prim else record and _library(name, record)
            uses[name] = OperatorUse.requested(None, label)
            if is_prim:
                continue
            if record is None or record.record.dtypes is None:
                unrecorded.add(name)
            elif name not in record.self_registered or name in record.record.scanned:
                compiled = record.record.dtypes, record.catalog, record.record.scanned
                uses[name] = as_compiled(name, label, *compiled)
        selections.append(Selection.union([Selection.of(uses.items()), *_delegates(build, label)]))
        listed = {name for record in build.carried for name in record.generated}
        if dropped := sorted(listed - uses.keys()):
            text = f"{label} does not register {some_of(dropped)}, which its record lists"
            notes.append(Note(text, warning=True))
        if strings := sorted(build.strings - uses.keys() - listed):
            text = f"{label} holds {some_of(strings)} as text, and no registration was found"
            notes.append(Note(text, warning=not uses))
    if len({_outline(selection) for selection in selections}) > 1:
        text = f"the builds differ, and are added up: {some_of([build.name for build in builds])}"
        notes.append(Note(text, warning=True))
    return Holdings(Selection.union(selections), libraries, frozenset(unrecorded), tuple(notes))


def as_compiled(
    operator: str, label: str, table: DtypeTable, catalog: Catalog, scanned: Mapping[str, Switches]
) -> OperatorUse:
    """Return a use with the dtypes that the table allows in each of the kernel's switches."""
    tags = tags_of(operator, switches_of(operator, catalog, scanned.get(operator)))
    dtypes = ALL_DTYPES.intersection(*map(table.allowed, tags))
    keys = None if dtypes == ALL_DTYPES else map(KernelKey.for_dtype, dtypes)
    return OperatorUse.requested(keys, label)


def _operators(build: ShippedBuild, catalog: Catalog) -> list[str]:
    """Return what is registered. Beside a record, leave out the prims that nothing selected."""
    names = {name for binary in build.binaries for name in binary.operators}
    selected = {name for record in build.carried for name in record.selection.operators}
    if not names:  # Registrations cannot be followed on every processor.
        return sorted(selected & build.strings)
    return sorted(names - (catalog.prims.kernels.keys() - selected) if build.carried else names)


def _library(operator: str, built: RecordedBuild) -> str | None:
    libraries = (*built.record.chosen, *built.record.whole, built.catalog.provided_library)
    return next((library.name for library in libraries if operator in library.kernels), None)


def _delegates(build: ShippedBuild, label: str) -> Iterator[Selection]:
    pruned = dict(build.pruned_delegates)
    for name in (name for name in build.registered if "::" not in name):
        use = DelegateUse.of(pruned.get(name), label)
        use = use._replace(recorded=name in pruned or bool(build.carried))
        yield Selection(backends={name: frozenset({label})}, inside={name: use})


def _outline(selection: Selection) -> object:
    dtypes = ((name, use.dtypes) for name, use in selection.operators.items())
    return frozenset(dtypes), frozenset(selection.backends)
