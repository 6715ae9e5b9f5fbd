"""`opsel.generate`: turns a selection into the text of the files of a build."""

import os
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Annotated, NamedTuple

from opsel.emit import cmake_files as cmake
from opsel.emit import headers
from opsel.emit.build_checks import (
    refuse_double_registration,
    refuse_gaps,
    release_notes,
    whole_library_notes,
)
from opsel.emit.delegates import PrunedDelegates, prune_xnnpack
from opsel.emit.memory_header import MEMORY_FILE, memory_header
from opsel.emit.note import NOTE_FILE, record_source
from opsel.emit.registry import registry_slots, selected_prims
from opsel.errors import Note, OpselError
from opsel.executorch.catalog import MACRO, named_libraries
from opsel.executorch.library import KernelLibrary
from opsel.executorch.switches import Switches
from opsel.files.reading import Data, StrPath, path_list, recording
from opsel.pruning.dtype_table import dtype_table, switches_of, table_notes
from opsel.selection.assignment import (
    Assignment,
    Placement,
    assign,
    assignment_notes,
    with_every_operator,
)
from opsel.selection.loading import Loaded, as_loaded
from opsel.selection.options import Option
from opsel.selection.selectors.arguments import Selector
from opsel.selection.stored import spelling
from opsel.selection.stored.build import BuildRecord
from opsel.selection.stored.writer import library_yaml, record_lines, selection_yaml


class Build(NamedTuple):
    files: Mapping[str, str]
    """Each file's text, by its path under the output folder."""
    notes: tuple[Note, ...]
    inputs: tuple[str, ...]
    """The absolute path of every file that it depends on."""
    registry_size: int | None
    shares: Mapping[str, Mapping[str, Placement]]
    """The operators of each library that has its own YAML among the files."""
    record: BuildRecord
    placed: Mapping[str, Placement]
    """The library of every operator."""
    blobs: Mapping[str, Data] = MappingProxyType({})
    """The bytes of each large model, by the name under which its source includes them."""


def generate(
    loaded: Loaded | Selector,
    *,
    partition: Annotated[
        StrPath | None, Option("A .part file: which library takes what.", "FILE")
    ] = None,
    kernel_sources: Annotated[
        Iterable[StrPath], Option("Read dtype switches from this C++ file or folder too.", "PATH")
    ] = (),
    linked_whole: Annotated[
        Iterable[StrPath],
        Option(
            "A library that registers all its kernels, and so needs registry slots for all.",
            "NAME|YAML",
        ),
    ] = (),
    extra_slots: Annotated[
        int, Option("Registry slots for kernels that you register yourself.", "N")
    ] = 0,
    prune_prims: Annotated[
        bool,
        Option("The runtime is built with selected_prim_ops.h: count only the selected prims."),
    ] = False,
    prune_delegates: Annotated[
        bool, Option("Also write the headers that prune XNNPACK to the selected models.")
    ] = False,
    allow_gaps: Annotated[
        bool, Option("Only warn of an operator with no kernel, or a call that its kernel refuses.")
    ] = False,
) -> Build:
    """Return the text of every build file. Raises `MissingKernelsError` for what cannot run.

    Each keyword is the option of `opsel generate` with the same name.
    """
    if extra_slots < 0:
        raise OpselError("the number of extra slots is negative")
    loaded = as_loaded(loaded)
    selection, catalog = loaded.selection, loaded.catalog
    notes: list[Note] = []
    forced: Mapping[str, str] = {}
    with recording() as record:
        if partition is not None:
            from opsel.emit.library_rules import apply_partition

            catalog, forced = apply_partition(loaded, os.fspath(partition), notes)
        whole = named_libraries(path_list(linked_whole), catalog, loaded.base_dir)
        assignment = assign(selection, catalog, whole, forced)
        refuse_double_registration(whole)
        scanned, scan_notes, source_list = _read_sources(
            loaded._replace(catalog=catalog), assignment, path_list(kernel_sources)
        )
        if not allow_gaps:
            in_sources = scanned.keys() - assignment.placed.keys()
            refuse_gaps(assignment, catalog, loaded.declared | in_sources)
        delegates = prune_xnnpack(loaded) if prune_delegates else PrunedDelegates({})
    notes += [*scan_notes, *delegates.notes]
    notes += assignment_notes(assignment, catalog, loaded.declared)
    notes += whole_library_notes(assignment, catalog, whole)
    notes += table_notes(selection, catalog, scanned)
    notes += release_notes(selection, catalog)
    slots = registry_slots(
        selection,
        assignment,
        catalog,
        whole=whole,
        prune_prims=prune_prims,
        extra_slots=extra_slots,
    )
    size = None if slots is None else headers.registry_size(slots)
    inputs = sorted(record.files.union(loaded.files))
    shares = {library.name: assignment.share(library.name) for library in catalog.drawn_on}
    self_registering = {MACRO, *(library.name for library in whole)}
    registered = {
        library.name: {} if library.name in self_registering else shares[library.name]
        for library in catalog.chosen
    }
    compiled = scanned if loaded.target_scan is None else loaded.target_scan
    build = _record(loaded._replace(catalog=catalog), registered, whole, compiled)
    build = build._replace(pruned=tuple(delegates.nodes.items()))
    models = {os.path.abspath(os.path.join(loaded.base_dir, name)) for name, _ in loaded.memory}
    files = {
        spelling.FILE_NAME: selection_yaml(selection, build, prune_prims),
        cmake.FILE_NAME: cmake.selection_cmake(selection, shares, size, inputs, sorted(models)),
        headers.VARIANTS_FILE: headers.variants_header(dtype_table(selection, catalog, scanned)),
        headers.PRIMS_FILE: headers.prims_header(selected_prims(selection, catalog)),
        headers.REGISTRY_FILE: headers.registry_header(slots),
        MEMORY_FILE: memory_header(loaded.memory, loaded.pools),
        NOTE_FILE: record_source(record_lines(selection, build, prune_prims)),
        **source_list,
        **delegates.files,
    }
    for name, share in registered.items():
        files[f"{name}/{spelling.FILE_NAME}"] = library_yaml(name, share, build)
    return Build(files, tuple(notes), tuple(inputs), size, registered, build, assignment.placed)


def _read_sources(
    loaded: Loaded, assignment: Assignment, paths: Sequence[str]
) -> tuple[Mapping[str, Switches], tuple[Note, ...], Mapping[str, str]]:
    """Return the switches that kernel sources hold, the scan's notes, and the source list files."""
    if not paths and not loaded.catalog.root:
        return {}, (), {}
    from opsel.emit.source_list import source_list_files
    from opsel.pruning.kernel_sources import read_kernels, scan_switches

    code = read_kernels(loaded, paths)
    scanned, notes = scan_switches(loaded, code)
    used = {placement.library.name for placement in assignment.placed.values()}
    if loaded.selection.include_all_operators:
        used.update(library.name for library in loaded.catalog.drawn_on)
    return scanned, notes, source_list_files(loaded, code, used, paths)


def _record(
    loaded: Loaded,
    shares: Mapping[str, Mapping[str, Placement]],
    whole: Sequence[KernelLibrary],
    scanned: Mapping[str, Switches],
) -> BuildRecord:
    chosen = tuple(
        KernelLibrary(name, {operator: placement.kernels for operator, placement in share.items()})
        for name, share in shares.items()
    )
    catalog = loaded.catalog
    # The user's own kernel for one of ExecuTorch's operators has switches that no table knows.
    switches = dict(scanned)
    for name in with_every_operator(loaded.selection, catalog).keys() - scanned.keys():
        if (own := switches_of(name, catalog)) and own != catalog.switches(name):
            switches[name] = own
    table = dtype_table(loaded.selection, catalog, scanned)
    kernels = (chosen, (*whole,), catalog.provided, switches, table)
    return BuildRecord(catalog.release.versions, *kernels, loaded.pools, built_in=loaded.built_in)
