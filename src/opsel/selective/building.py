"""A selection to the files of a build, and those files to disk."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from opsel.common.files import read_file
from opsel.common.output import exclusive_use, replace_files
from opsel.common.terminal import counted, some_of
from opsel.errors import MissingKernelsError, Note, OpselError
from opsel.executorch.catalog import MACRO, Catalog, named_libraries
from opsel.executorch.library import KernelLibrary
from opsel.executorch.switches import Switches
from opsel.selection import stored
from opsel.selection.assignment import Assignment, assign, assignment_notes
from opsel.selection.loading import Loaded, StrPath, path_list
from opsel.selection.yaml_writer import library_yaml, selection_yaml
from opsel.selective import cmake_files as cmake
from opsel.selective import headers
from opsel.selective.dtype_table import dtype_table
from opsel.selective.registry import registered_twice, registry_slots, selected_prims


class Build(NamedTuple):
    files: Mapping[str, str]
    """Each file's text, by its path under the output folder."""
    notes: tuple[Note, ...]
    inputs: tuple[str, ...]
    """The absolute path of every file that it depends on."""
    registry_size: int | None
    libraries: tuple[str, ...]
    """Those that have a share of their own among the files."""


def generate(
    loaded: Loaded,
    *,
    partition: StrPath | None = None,
    kernel_sources: Iterable[StrPath] = (),
    linked_whole: Iterable[StrPath] = (),
    extra_slots: int = 0,
    prune_prims: bool = False,
) -> Build:
    """The text of every build file. Raises `MissingKernelsError` if the libraries fall short.

    `partition` is a .part file that assigns operators to libraries. `kernel_sources` are C++ files
    or folders to read dtype switches from. `linked_whole` (library names or YAML paths),
    `extra_slots` and `prune_prims` describe the rest of the registry.
    """
    if extra_slots < 0:
        raise OpselError("the number of extra slots is negative")
    selection, catalog = loaded.selection, loaded.catalog
    inputs = list(loaded.files)
    notes: list[Note] = []
    forced: Mapping[str, str] = {}
    if partition is not None:
        from opsel.selective.library_rules import apply_partition

        catalog, forced = apply_partition(loaded, os.fspath(partition), notes)
        inputs.append(os.path.abspath(os.path.join(loaded.base_dir, partition)))
    whole = named_libraries(path_list(linked_whole), catalog, loaded.base_dir, inputs)
    assignment = assign(selection, catalog, whole, forced)
    _refuse_device_failures(assignment, catalog, whole)
    notes += assignment_notes(assignment, catalog, loaded.declared)
    notes += _whole_library_notes(assignment, catalog, whole)

    scanned: Mapping[str, Switches] = {}
    if (sources := path_list(kernel_sources)) or catalog.root:
        from opsel.selective.kernel_sources import scan_for_build

        scanned = scan_for_build(loaded._replace(catalog=catalog), sources, inputs)
    slots = registry_slots(
        selection,
        assignment,
        catalog,
        whole=whole,
        prune_prims=prune_prims,
        extra_slots=extra_slots,
    )
    size = None if slots is None else headers.registry_size(slots)
    inputs = sorted(set(inputs))
    shares = {one.name: assignment.share(one.name) for one in catalog.drawn_on}
    files = {
        stored.FILE_NAME: selection_yaml(selection, prune_prims),
        cmake.FILE_NAME: cmake.selection_cmake(selection, shares, size, inputs),
        headers.VARIANTS_FILE: headers.variants_header(dtype_table(selection, catalog, scanned)),
        headers.PRIMS_FILE: headers.prims_header(selected_prims(selection, catalog)),
        headers.REGISTRY_FILE: headers.registry_header(slots),
    }
    self_registering = {MACRO, *(library.name for library in whole)}
    for name in (library.name for library in catalog.chosen):
        share = {} if name in self_registering else shares[name]
        files[f"{name}/{stored.FILE_NAME}"] = library_yaml(name, share)
    return Build(
        files, tuple(notes), tuple(inputs), size, tuple(one.name for one in catalog.chosen)
    )


def write(build: Build, directory: StrPath) -> list[str]:
    """Replaces, atomically, the files under `directory` that differ. Returns their paths."""
    folder = os.fspath(directory)
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise OpselError("this is a file, not a folder", where=folder, hint="Name a folder.")
    texts = {os.path.join(folder, *name.split("/")): text for name, text in build.files.items()}
    with exclusive_use(folder):
        changed = write_texts(texts)
        _remove_stale_shares(folder, build)
    return changed


def write_texts(texts: Mapping[str, str]) -> list[str]:
    # A path that is not valid UTF-8 goes back out as the bytes that it came in as.
    return replace_files(
        {path: text.encode("utf-8", "surrogateescape") for path, text in texts.items()}
    )


def _remove_stale_shares(folder: str, build: Build) -> None:
    """A library that is no longer drawn on would go on registering its old share."""
    for name in os.listdir(folder):
        path = os.path.join(folder, name, stored.FILE_NAME)
        if f"{name}/{stored.FILE_NAME}" not in build.files:
            with suppress(OSError, OpselError):
                head = str(read_file(path)[:256], "latin-1")
                if stored.LIBRARY_MARK + name in head.replace('"', "").split():
                    os.unlink(path)
                    os.rmdir(os.path.dirname(path))


def _refuse_device_failures(
    assignment: Assignment, catalog: Catalog, whole: Sequence[KernelLibrary]
) -> None:
    if catalog.chosen and assignment.unplaced:
        raise MissingKernelsError(
            f"no kernel for {counted(len(assignment.unplaced), 'operator')}",
            hint="\n".join(
                f"{gap.operator}: {gap.problem}. {gap.fix}" for gap in assignment.unplaced
            ),
        )
    if twice := registered_twice(whole):
        raise MissingKernelsError(
            f"{counted(len(twice), 'operator')} would be registered twice, which aborts",
            hint="\n".join(
                f"{operator}: in {first} and {second}" for operator, first, second in twice
            )
            + "\nPass one of the libraries to --kernels instead of linking it whole.",
        )


def _whole_library_notes(
    assignment: Assignment, catalog: Catalog, whole: Sequence[KernelLibrary]
) -> list[Note]:
    """With `--kernels` these are left out of every library's share; without, nothing can be."""
    shared = [
        operator
        for library in ([] if catalog.chosen else whole)
        for operator in assignment.share(library.name)
        if len(catalog.providers(operator)) > 1
    ]
    text = "may be registered twice: a library linked whole has it too. Pass --kernels."
    return [Note(f"{some_of(shared)} {text}", warning=True)] if shared else []
