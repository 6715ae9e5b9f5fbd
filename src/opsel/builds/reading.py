"""Reads paths and selectors, such as those of `check --against`, into the builds that they are."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from opsel.binary.containers import folder_entries
from opsel.binary.formats import STRUCTURED_KINDS
from opsel.builds.binaries import Sought, read_binaries
from opsel.builds.folders import Contents, read_archive, read_contents
from opsel.builds.grouping import Together, combined, is_clear
from opsel.builds.recorded import RecordedBuild, from_selectors, from_stored, read_stored
from opsel.builds.shipped import ShippedBuild
from opsel.errors import OpselError
from opsel.executorch.backends import CMAKE_TARGETS
from opsel.executorch.catalog import Catalog
from opsel.files.identify import FileKind, kind_of
from opsel.files.reading import InMemory, no_such_file, read_file
from opsel.files.terminal import some_of
from opsel.selection.loading import Loaded, load_in
from opsel.selection.selection import Selection
from opsel.selection.selectors.context import Context
from opsel.selection.selectors.log.detection import is_log
from opsel.selection.stored import spelling
from opsel.selection.stored.reader import StoredSelection, read_record

MOST_BUILDS = 256
"""The executables and ABIs that one run judges."""

_CANDIDATES_SHOWN = 12


class UnclearBuildError(OpselError):
    """A folder or an archive was read whole, and does not show which build is meant."""


class NoBuildError(OpselError):
    """An archive was read whole, and holds no build."""


class FoundBuilds(NamedTuple):
    """What all the arguments came to."""

    builds: list[ShippedBuild]
    left_out: list[str]
    """The files in a folder that may be code, and in which no build was found."""
    stand_ins: dict[str, Loaded]
    """Each argument that is no build but stands for one, such as the old models."""


def read_builds(arguments: Sequence[str], loaded: Loaded) -> FoundBuilds:
    """Read binaries, archives, folders and selectors. Each selector applies to every build.

    Binaries are searched for the names of `loaded`'s selection and catalog.
    """
    catalog = loaded.catalog
    operators = frozenset({*loaded.selection.operators, *catalog.operator_names()})
    sought = Sought(operators, frozenset({*loaded.selection.backends, *CMAKE_TARGETS}))
    parts: list[Together] = []
    given: list[RecordedBuild] = []
    left_out: list[str] = []
    stand_ins: dict[str, Loaded] = {}
    context = Context(catalog, allow_unknown=True, as_built=True)
    for where in dict.fromkeys(arguments):
        found = _contents(where, loaded.base_dir, sought)
        parts += found.builds
        left_out += found.unknown
        given += [from_stored(stored, label, catalog) for label, stored in found.selections]
        if not found.builds and not found.selections:
            stand_ins[where], stored = _load_selector(where, context, loaded.base_dir)
            given += stored
    given += _as_generated(stand_ins, context)
    if len(builds := combined(parts) or [()]) > MOST_BUILDS:
        raise OpselError(
            f"there are over the limit of {MOST_BUILDS} builds", hint="Pass the one that you ship."
        )
    named = zip(_names(builds), builds, strict=True)
    shipped = [ShippedBuild(name, own, _carried(own, catalog), (*given,)) for name, own in named]
    return FoundBuilds(shipped, left_out, stand_ins)


def _contents(where: str, base_dir: str, sought: Sought) -> Contents:
    """Return the one build of a binary, an archive or a folder. A selector holds none."""
    path = where if isinstance(where, InMemory) else os.path.join(base_dir, where)
    if os.path.isdir(path):
        return _one_build(read_contents(folder_entries(path, where), sought), where)
    if not (os.path.isfile(path) or isinstance(path, InMemory)):
        return Contents([], [], [])
    data = memoryview(read_file(path, where))
    kind = kind_of(data, where)
    if kind is FileKind.ZIP:
        found = read_archive(data, where, sought)
        if not found.builds and not found.selections:
            raise NoBuildError(
                f"the archive holds no compiled code of ExecuTorch's and no {spelling.FILE_NAME}",
                where=where,
                hint="Pass the app or library that holds ExecuTorch. Of a split app, pass the "
                "part for the ABI.",
            )
        return _one_build(found, where)
    if is_log(data):
        raise _log_is_no_build(where)
    if kind not in STRUCTURED_KINDS and kind is not FileKind.RAW_BINARY:
        return Contents([], [], [])
    binaries = read_binaries(data, where, sought, os.path.dirname(path))
    if any(binary.debug_only for binary in binaries):
        hint = "Pass the binary that it was split from."
        raise OpselError("this file holds only debug information", where=where, hint=hint)
    return Contents([(binary,) for binary in binaries], [], [])


def _one_build(found: Contents, where: str) -> Contents:
    """Keep the selection that describes the folder's build, or stop if it is not clear."""
    selections = _whole_selections(found.selections)
    if not is_clear(found.builds):
        raise _several(where, [" + ".join(part.where for part in one) for one in found.builds])
    if not found.builds and len(selections) > 1:
        raise _several(where, [label for label, _ in selections])
    if not found.builds and not selections and found.unknown:
        raise UnclearBuildError(
            f"{where} holds no build that opsel knows, though {some_of(found.unknown)} may be one",
            hint="Pass the binary itself to --against, unpacked. If the build was made for the "
            "models in the folder, pass those.",
        )
    # With several selections, nothing says which of them the binaries were made from.
    return found._replace(selections=selections if len(selections) == 1 else [])


def _whole_selections(
    found: Sequence[tuple[str, StoredSelection]],
) -> list[tuple[str, StoredSelection]]:
    """Leave out copies, and each library's share of a selection that is there whole."""
    wholes = [stored for _, stored in found if not stored.is_share]
    kept: list[tuple[str, StoredSelection]] = []
    for label, stored in found:
        repeats = stored.is_share and any(
            whole.every_operator or stored.operators.keys() <= whole.operators.keys()
            for whole in wholes
        )
        if not repeats and all(stored != other for _, other in kept):
            kept.append((label, stored))
    return kept


def _several(where: str, builds: Sequence[str]) -> UnclearBuildError:
    return UnclearBuildError(
        f"{where} holds more than one build: {some_of(builds, _CANDIDATES_SHOWN)}",
        hint="Pass the one that you ship to --against. Repeat that for a build in several files.",
    )


def _log_is_no_build(where: str) -> OpselError:
    return OpselError(
        "this is a device's log, which says what a build lacks and not what it has",
        where=where,
        hint="Put the log before --against, and the binary or its selected_operators.yaml after.",
    )


def _load_selector(
    selector: str, context: Context, base_dir: str
) -> tuple[Loaded, list[RecordedBuild]]:
    """Return the stored selections that a selector holds, and before them what else it selects."""
    earlier = len(context.stored)
    loaded = load_in(context, [selector], base_dir)
    # `release` is a folder that is not there, though it could be a name that PyTorch lacks.
    path = os.path.join(base_dir, selector)
    if re.fullmatch(r"[\w-]+", selector) and not os.path.lexists(path):
        names = loaded.selection.operators
        if names and not any(map(loaded.catalog.providers, names)):
            raise no_such_file(path, selector)
    if loaded.log_errors:
        raise _log_is_no_build(selector)
    stored = [from_stored(found, selector, loaded.catalog) for found in context.stored[earlier:]]
    taken = Selection.union(record.selection for record in stored)
    rest = loaded.selection._replace(
        operators={
            name: use
            for name, use in loaded.selection.operators.items()
            if name not in taken.operators
        },
        backends={} if stored else loaded.selection.backends,
        every_operator=None if taken.include_all_operators else loaded.selection.every_operator,
    )
    return loaded._replace(selection=rest), stored


def _as_generated(stand_ins: Mapping[str, Loaded], context: Context) -> list[RecordedBuild]:
    """Return the one build that `generate` would make from all the models and names."""
    selection = Selection.union(loaded.selection for loaded in stand_ins.values())
    named = selection.operators or selection.include_all_operators or context.memory
    if not stand_ins or (context.stored and not named):
        return []
    return [from_selectors(selection, ", ".join(stand_ins), context)]


def _names(builds: Sequence[Together]) -> list[str]:
    """Name the builds by their architectures, or by their first files where that is not enough."""
    machines = [(build[0].abi or build[0].machine or "") if build else "" for build in builds]
    if all(machines) and len(set(machines)) == len(builds):
        return machines
    files = [build[0].where if build else "" for build in builds]
    pairs = zip(files, machines, strict=True)
    return [name if files.count(name) == 1 else f"{name} ({machine})" for name, machine in pairs]


def _carried(binaries: Together, catalog: Catalog) -> tuple[RecordedBuild, ...]:
    records = {lines: binary.where for binary in binaries for lines in sorted(binary.records)}
    notes = {note: binary.where for binary in binaries for note in sorted(binary.notes)}
    stored = [(read_record(lines, where), where) for lines, where in records.items()]
    stored += [(read_stored(note, f"the note in {where}"), where) for note, where in notes.items()]
    return tuple(from_stored(found, where, catalog) for found, where in stored)
