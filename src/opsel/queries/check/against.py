"""Reads the arguments of `--against` into the builds that they describe."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from opsel.common.binaries.containers import folder_entries
from opsel.common.binaries.formats import STRUCTURED_KINDS
from opsel.common.files import StrPath, peek_file, read_file
from opsel.common.identify import FileKind, kind_of
from opsel.common.terminal import some_of
from opsel.errors import OpselError
from opsel.executorch.catalog import Catalog
from opsel.executorch.device_log import is_log
from opsel.queries.check.binary import read_binaries
from opsel.queries.check.build import Build
from opsel.queries.check.built_selection import (
    BuiltSelection,
    from_selectors,
    from_stored,
    read_stored,
)
from opsel.queries.check.bundles import Bundle, Together, read_archive, read_bundle
from opsel.queries.check.registrations import Sought
from opsel.selection import stored
from opsel.selection.loading import Loaded, load_in
from opsel.selection.model import Selection
from opsel.selection.selectors.context import Context

MOST_BUILDS = 256
"""The ABIs and programs that one run judges."""

_COMPARED_BYTES = 1 << 20


class Against(NamedTuple):
    """What all the arguments of `--against` came to."""

    builds: list[Build]
    notes: list[str]
    warnings: list[str]


def read_against(parts: Sequence[StrPath], loaded: Loaded) -> Against:
    """Read every argument. Selections apply to each build that the binaries make up."""
    sought = _sought(loaded.selection, loaded.catalog)
    bundles, selectors = [], []
    for part in parts:
        if bundle := _bundle(part, loaded.base_dir, sought):
            bundles.append(bundle)
        else:
            selectors.append(part)
    selections, warnings = _load_selectors(selectors, loaded)
    for bundle in bundles:
        selections += [from_stored(found, at, loaded.catalog) for at, found in bundle.selections]
    combined = _combine([bundle.builds for bundle in bundles if bundle.builds])
    prims = frozenset(loaded.catalog.prims.kernels)
    builds = [
        Build(name, tuple(selections), binaries, _carried(binaries, loaded.catalog), prims)
        for name, binaries in zip(_names(combined), combined, strict=True)
    ]
    return Against(builds, [note for bundle in bundles for note in bundle.notes], warnings)


def _sought(wanted: Selection, catalog: Catalog) -> Sought:
    """Every known operator is sought: any that is registered twice stops the program."""
    operators = frozenset({*wanted.operators, *catalog.operator_names()})
    switches = filter(None, map(catalog.switches, operators))
    tags = operators & {tag for found in switches for tag in found.tags}
    return Sought(operators, frozenset(wanted.backends), tags)


def _bundle(part: StrPath, base_dir: str, sought: Sought) -> Bundle | None:
    """Return what a binary, an archive or a folder holds. `None` means that it is a selector."""
    where = os.fspath(part)
    path = os.path.join(base_dir, where)
    if os.path.isdir(path):
        bundle = read_bundle(folder_entries(path, where), sought)
        return bundle if bundle.builds or bundle.selections else None
    if not os.path.isfile(path):
        return None
    data = memoryview(read_file(path, where))
    kind = kind_of(data, where)
    if kind is FileKind.ZIP:
        bundle = read_archive(data, where, sought)
        if not bundle.builds and not bundle.selections:
            raise OpselError(
                f"the archive holds no compiled code and no {stored.FILE_NAME}",
                where=where,
                hint="Pass the app or library that holds ExecuTorch. Of a split app, pass the "
                "part for the ABI.",
            )
        return bundle
    if is_log(data):
        raise _log_is_no_build(where)
    if kind in STRUCTURED_KINDS or kind is FileKind.RAW_BINARY:
        binaries = read_binaries(data, where, sought, os.path.dirname(path))
        return Bundle([(binary,) for binary in binaries], [], [])
    return None


def _log_is_no_build(where: str) -> OpselError:
    return OpselError(
        "this is a device's log, which says what a build lacks and not what it has",
        where=where,
        hint="Put the log before --against, and the program or its selected_operators.yaml after.",
    )


def _load_selectors(
    parts: Sequence[StrPath], loaded: Loaded
) -> tuple[list[BuiltSelection], list[str]]:
    """Each stored selection stays a build's own. All other selectors stand for one build."""
    selections: list[BuiltSelection] = []
    others: dict[str, Selection] = {}
    files: list[str] = []
    knows_backends = False
    for part in parts:
        label = os.fspath(part)
        context = Context(loaded.catalog, allow_unknown=True, as_built=True)
        built = load_in(context, [part], loaded.base_dir)
        if built.log_errors:
            raise _log_is_no_build(label)
        files += built.files
        own = [from_stored(found, label, loaded.catalog) for found in context.stored]
        selections += own
        rest = _without(built.selection, [found.selection for found in own])
        if not own or rest.operators or rest.include_all_operators:
            others[label] = rest
            knows_backends |= context.knows_backends
    if others:
        union, label = Selection.union(others.values()), ", ".join(others)
        selections.append(
            from_selectors(union, label, loaded.catalog, knows_backends=knows_backends)
        )
    return selections, _compared_with_itself(files, loaded)


def _without(selection: Selection, parts: Sequence[Selection]) -> Selection:
    taken = Selection.union(parts)
    operators = {
        name: use for name, use in selection.operators.items() if name not in taken.operators
    }
    every = None if taken.include_all_operators else selection.every_operator
    return selection._replace(operators=operators, every_operator=every)


def _compared_with_itself(build_files: Iterable[str], loaded: Loaded) -> list[str]:
    checked = {_fingerprint(path): path for path in loaded.files if os.path.isfile(path)}
    marks = (_fingerprint(path) for path in build_files if os.path.isfile(path))
    same = sorted({os.path.basename(checked[mark]) for mark in marks if mark in checked})
    if not same:
        return []
    return [
        f"{some_of(same)} is checked against itself, which says nothing of what was built. "
        f"Pass the build's {stored.FILE_NAME} or its binary."
    ]


def _fingerprint(path: str) -> tuple[int, int]:
    """The size and the start tell a copy of a model, without reading gigabytes of weights."""
    data = peek_file(path)
    return len(data), hash(bytes(data[:_COMPARED_BYTES]))


def _combine(arguments: list[list[Together]]) -> list[Together]:
    """Return each way to take one build from every argument that has its architecture."""
    machines = dict.fromkeys(build[0].machine for builds in arguments for build in builds)
    machines.pop(None, None)
    combined: list[Together] = []
    for machine in machines or [None]:
        fitting = (
            [build for build in builds if build[0].machine in (machine, None)]
            for builds in arguments
        )
        choices = [builds for builds in fitting if builds]
        if len(combined) + prod(map(len, choices)) > MOST_BUILDS:
            hint = "Pass the one that you ship."
            raise OpselError(f"there are over the limit of {MOST_BUILDS} builds", hint=hint)
        combined += [sum(choice, ()) for choice in product(*choices)]
    distinct = {tuple(map(id, build)): build for build in combined}
    return list(distinct.values())


def _names(builds: Sequence[Together]) -> list[str]:
    """Name the builds by their architectures, or by their files where that is not enough."""
    architectures = [
        next(filter(None, (binary.abi or binary.machine for binary in build)), "")
        for build in builds
    ]
    if all(architectures) and len(set(architectures)) == len(builds):
        return architectures
    files = [some_of([binary.where for binary in build], most=1) for build in builds]
    if len(set(files)) == len(builds):
        return files
    return [
        f"{', '.join(binary.where for binary in build)} ({architecture})"
        for build, architecture in zip(builds, architectures, strict=True)
    ]


def _carried(binaries: Together, catalog: Catalog) -> tuple[BuiltSelection, ...]:
    holders = {note: binary.where for binary in binaries for note in binary.notes}
    return tuple(
        from_stored(read_stored(note, f"the note in {where}"), where, catalog)
        for note, where in holders.items()
    )
