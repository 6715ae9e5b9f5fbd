"""Reads the arguments of `--against` into the builds that they describe."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from opsel.binary.containers import folder_entries
from opsel.binary.formats import STRUCTURED_KINDS
from opsel.checking.binary import read_binaries
from opsel.checking.build import CheckedBuild
from opsel.checking.built_selection import (
    BuiltSelection,
    from_selectors,
    from_stored,
    read_stored,
)
from opsel.checking.bundles import (
    MOST_BUILDS,
    Package,
    Together,
    read_archive,
    read_bundle,
    too_many_builds,
)
from opsel.checking.pairing import BuildPart, pair
from opsel.checking.registrations import Sought
from opsel.errors import OpselError
from opsel.executorch.catalog import Catalog
from opsel.files.identify import FileKind, kind_of
from opsel.files.reading import StrPath, peek_file, read_file
from opsel.files.terminal import some_of
from opsel.selection.loading import Loaded, load_in
from opsel.selection.selection import Selection
from opsel.selection.selectors.context import Context
from opsel.selection.selectors.log.detection import is_log
from opsel.selection.stored import spelling

_COMPARED_BYTES = 1 << 20


class Against(NamedTuple):
    """What all the arguments of `--against` came to."""

    builds: list[CheckedBuild]
    notes: list[str]
    warnings: list[str]


def read_against(arguments: Sequence[StrPath], loaded: Loaded) -> Against:
    """Read every argument. A selector applies to each build that the binaries make up."""
    catalog = loaded.catalog
    sought = _sought(loaded.selection, catalog)
    choices: list[list[BuildPart]] = []
    selectors, left_out = [], []
    for argument in arguments:
        bundle = _bundle(argument, loaded.base_dir, sought)
        left_out += bundle.left_out
        if bundle.builds or bundle.selections:
            found = [from_stored(read, where, catalog) for where, read in bundle.selections]
            choices.append(pair(bundle.builds, found))
        else:
            selectors.append(argument)
    selections, files = _load_selectors(selectors, loaded)
    warnings = _compared_with_itself(files, loaded, left_out)
    combined, prims = _combine(choices), frozenset(catalog.prims.kernels)
    builds = [
        CheckedBuild(name, (*selections, *own), binaries, _carried(binaries, catalog), prims)
        for name, (binaries, own) in zip(_names(combined), combined, strict=True)
    ]
    note = f"Left out, since nothing shows that they belong to a build: {some_of(left_out)}."
    return Against(builds, [note] if left_out else [], warnings)


def _sought(wanted: Selection, catalog: Catalog) -> Sought:
    """Every known operator is sought: any that is registered twice stops the program."""
    operators = frozenset({*wanted.operators, *catalog.operator_names()})
    switches = filter(None, map(catalog.switches, operators))
    tags = operators & {tag for found in switches for tag in found.tags}
    unread = frozenset(name for name in wanted.operators if catalog.switches(name) is None)
    return Sought(operators, frozenset(wanted.backends), tags, unread)


def _bundle(part: StrPath, base_dir: str, sought: Sought) -> Package:
    """Return what a binary, an archive or a folder holds. A selector holds nothing."""
    where = os.fspath(part)
    path = os.path.join(base_dir, where)
    if os.path.isdir(path):
        return read_bundle(folder_entries(path, where), sought)
    if not os.path.isfile(path):
        return Package([], [], [])
    data = memoryview(read_file(path, where))
    kind = kind_of(data, where)
    if kind is FileKind.ZIP:
        bundle = read_archive(data, where, sought)
        if not bundle.builds and not bundle.selections:
            raise OpselError(
                f"the archive holds no compiled code and no {spelling.FILE_NAME}",
                where=where,
                hint="Pass the app or library that holds ExecuTorch. Of a split app, pass the "
                "part for the ABI.",
            )
        return bundle
    if is_log(data):
        raise _log_is_no_build(where)
    if kind in STRUCTURED_KINDS or kind is FileKind.RAW_BINARY:
        binaries = read_binaries(data, where, sought, os.path.dirname(path))
        if any(binary.debug_only for binary in binaries):
            hint = "Pass the program that it was split from."
            raise OpselError("this file holds only debug information", where=where, hint=hint)
        return Package([(binary,) for binary in binaries], [], [])
    return Package([], [], [])


def _log_is_no_build(where: str) -> OpselError:
    return OpselError(
        "this is a device's log, which says what a build lacks and not what it has",
        where=where,
        hint="Put the log before --against, and the program or its selected_operators.yaml after.",
    )


def _load_selectors(
    parts: Sequence[StrPath], loaded: Loaded
) -> tuple[list[BuiltSelection], list[str]]:
    """Each stored selection stays a build's own. All other selectors stand for one build.

    The second result is the files that the selectors were read from.
    """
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
        files += (path for path in built.files if path not in loaded.catalog.files)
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
    return selections, files


def _without(selection: Selection, parts: Sequence[Selection]) -> Selection:
    taken = Selection.union(parts)
    operators = {
        name: use for name, use in selection.operators.items() if name not in taken.operators
    }
    every = None if taken.include_all_operators else selection.every_operator
    return selection._replace(operators=operators, every_operator=every)


def _compared_with_itself(
    build_files: Iterable[str], loaded: Loaded, left_out: Sequence[str]
) -> list[str]:
    marks = {_fingerprint(path) for path in build_files if os.path.isfile(path)}
    checked = filter(os.path.isfile, loaded.files if marks else ())
    same = sorted({os.path.basename(path) for path in checked if _fingerprint(path) in marks})
    if same and left_out:
        raise OpselError(
            f"the folder holds {some_of(same)} itself, and no build was found in "
            f"{some_of(left_out)}",
            hint="A compressed or encrypted file cannot be searched. Pass the linked program.",
        )
    warning = (
        f"{some_of(same)} is checked against itself, which says nothing of what was built. "
        f"Pass the build's {spelling.FILE_NAME} or its binary."
    )
    return [warning] if same else []


def _fingerprint(path: str) -> tuple[int, int]:
    """The size and the start tell a copy of a model, without reading gigabytes of weights."""
    data = peek_file(path)
    return len(data), hash(bytes(data[:_COMPARED_BYTES]))


def _combine(arguments: list[list[BuildPart]]) -> list[BuildPart]:
    """Return each way to take one part from every argument that has its architecture."""
    machines = dict.fromkeys(part.machine for parts in arguments for part in parts)
    machines.pop(None, None)
    combined: dict[tuple[int, ...], BuildPart] = {}
    for machine in machines or [None]:
        fitting = (
            [part for part in parts if part.machine in (machine, None)] for parts in arguments
        )
        choices = [parts for parts in fitting if parts]
        if len(combined) + prod(map(len, choices)) > MOST_BUILDS:
            raise too_many_builds()
        for choice in product(*choices):
            combined[tuple(map(id, choice))] = BuildPart(
                tuple(binary for part in choice for binary in part.binaries),
                tuple(built for part in choice for built in part.selections),
            )
    return list(combined.values())


def _names(builds: Sequence[BuildPart]) -> list[str]:
    """Name the builds by their architectures, or by their files where that is not enough."""
    architectures = [
        next(filter(None, (binary.abi or binary.machine for binary in build.binaries)), "")
        for build in builds
    ]
    if all(architectures) and len(set(architectures)) == len(builds):
        return architectures
    files = [
        [*(binary.where for binary in build.binaries), *(built.label for built in build.selections)]
        for build in builds
    ]
    firsts = ["".join(names[:1]) for names in files]
    if len(set(firsts)) == len(builds):
        return firsts
    return [
        " + ".join(names) + (f" ({architecture})" if architecture else "")
        for names, architecture in zip(files, architectures, strict=True)
    ]


def _carried(binaries: Together, catalog: Catalog) -> tuple[BuiltSelection, ...]:
    holders = {note: binary.where for binary in binaries for note in binary.notes}
    return tuple(
        from_stored(read_stored(note, f"the note in {where}"), where, catalog)
        for note, where in holders.items()
    )
