"""The jobs that the CMake package asks of opsel."""

from __future__ import annotations

import json
import os
import re
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import PurePath
from typing import TYPE_CHECKING

from opsel.cmake_bridge import watch
from opsel.cmake_bridge.options import (
    kernel_source_files,
    load_for,
    request_options,
    request_selectors,
)
from opsel.cmake_bridge.request import Request
from opsel.cmake_bridge.route import route_links, unused_delegates
from opsel.emit import cmake_files as cmake
from opsel.emit.building import Build
from opsel.emit.headers import VARIANTS_FILE, variants_header
from opsel.emit.options import Options
from opsel.emit.writing import write, write_texts
from opsel.errors import Note, OpselError
from opsel.executorch.switches import Switches
from opsel.files.reading import peek_file, recording
from opsel.pruning.dtype_table import Scanned
from opsel.selection.loading import Loaded
from opsel.selection.stored import spelling
from opsel.selection.stored.build import BuildRecord

if TYPE_CHECKING:
    from opsel.pruning.kernel_sources import Pruned

_PRUNED_HEADER = f"pruned.include/{VARIANTS_FILE}"
_PRUNE_REQUEST = "CMakeFiles/prune.json"
_LAST_SCAN = "CMakeFiles/scan.json"
_GUARD = "opsel_registration.cpp"
_GENERATED = "RegisterCodegenUnboxedKernelsEverything.cpp"


def plan(request: Request) -> list[Note]:
    """Answer which files a selection will write, before the build has made its models."""
    options = request_options(request, [])
    loaded = load_for(request, options)
    build = options.generate(loaded)
    outputs = [*_texts(request, loaded, build), _output(request, _PRUNED_HEADER)]
    models = []
    if request.raw("MODELS"):
        from opsel.cmake_bridge.embedded import model_names

        models = model_names(request)
        outputs += [_output(request, name + suffix) for name in models for suffix in (".h", ".cpp")]
    _answer(request, build.inputs, outputs=outputs, libraries=build.shares, models=models)
    return []


def select(request: Request, scan: Scanned | None = None) -> list[Note]:
    """Write the build files, and answer what was read and written.

    `scan` is what the sources of the pruned targets say. CMake knows those only at the end of the
    configure, so until then the last scan stands, and an unchanged file is not written again.
    """
    options = request_options(request, request_selectors(request))
    with recording() as listed:
        loaded = load_for(request, options)
        sources = kernel_source_files(request)
    links = route_links(request, loaded)
    prune_path = _output(request, _PRUNE_REQUEST)
    at_build_time = bool(request.one("at_build_time"))
    read = [request.path, prune_path] if at_build_time else []
    pruned = None
    if scan is None and os.path.isfile(prune_path):
        if at_build_time:
            pruned, scanned_files = _scan(Request(prune_path), request, loaded)
            read += scanned_files
        scan = pruned.scanned if pruned else _last_scan(request)
    build = _build(request, options, loaded._replace(target_scan=scan))
    models = [model.name for model in build.record.built_in]
    read += build.inputs
    texts = _texts(request, loaded, build)
    if at_build_time:
        texts |= _pruned_header(request, build.record)
    _write(request, build, texts)
    _store_scan(request, scan)
    folders = [
        _watchable(path, request) for path in _outside_build(sorted(listed.folders), request)
    ]
    outputs = [*texts, *(_output(request, name) for name in build.blobs)]
    lists = {"folders": folders, "libraries": build.shares, "links": links, "models": models}
    _answer(request, read, outputs=outputs, **lists)
    watch.remember(request.path, read, listed.folders, [*loaded.files, *sources], outputs)
    notes = [*loaded.notes, *build.notes, *unused_delegates(request, loaded)]
    return list(dict.fromkeys([*notes, *(pruned.notes if pruned else ())]))


def refresh(request: Request) -> list[Note]:
    """Select again, unless nothing has changed. The build asks this every time."""
    return [] if watch.is_current(request.path) else select(request)


def prune(request: Request) -> list[Note]:
    """Write the dtype header for the pruned targets, and answer which sources to drop."""
    selected = Request(request.one("select_request"))
    selection = PurePath(_output(selected, spelling.FILE_NAME))
    options = request_options(selected, [selection])
    loaded = load_for(selected, options)
    pruned, read = _scan(request, selected, loaded)
    if pruned.scanned != _last_scan(selected):
        select(selected, pruned.scanned)
        loaded = load_for(selected, options)
    write_texts(_pruned_header(selected, loaded.builds[0]))
    _answer(request, [*read, _output(selected, _PRUNED_HEADER)], dropped=pruned.dropped)
    watch.remember(request.path, read)
    return list(pruned.notes)


def _pruned_header(request: Request, record: BuildRecord) -> dict[str, str]:
    """Make the header from the recorded table, so that the record is what gets compiled."""
    assert record.dtypes is not None  # This configure wrote the record.
    return {_output(request, _PRUNED_HEADER): variants_header(record.dtypes)}


def _build(request: Request, options: Options, loaded: Loaded) -> Build:
    if not request.raw("MODELS"):
        return options.generate(loaded)
    from opsel.cmake_bridge.embedded import request_embedding

    return request_embedding(request, loaded, options.generate)


def _scan(request: Request, selected: Request, loaded: Loaded) -> tuple[Pruned, set[str]]:
    """Read the pruned targets' sources. Returns what they say, and the files that were read."""
    from opsel.pruning import kernel_sources

    sources = request.raw("sources")
    # Those of KERNEL_SOURCES that are in no target are read, and may call into one.
    others = set(kernel_source_files(selected)).difference(map(os.path.normpath, sources))
    with recording() as record:
        pruned = kernel_sources.prune(
            loaded,
            sources,
            always_kept=[*request.raw("kept"), *sorted(others)],
            include_dirs=request.raw("include_dirs"),
            top_folders=request.raw("top_folders"),
            yaml_paths=request.raw("yaml_paths"),
            unreadable=request.raw("unreadable"),
            forced_includes=request.raw("forced_includes"),
            definitions=request.raw("definitions"),
        )
    return pruned, record.files


def _texts(request: Request, loaded: Loaded, build: Build) -> dict[str, str]:
    """Return every file of the selection by its path, with those that only CMake needs."""
    folder = request.one("output_dir")
    texts = {f"{folder}/{name}": text for name, text in build.files.items()}
    selection, prims = loaded.selection, loaded.catalog.prims.kernels
    has_kernels = selection.include_all_operators or selection.operators.keys() - prims.keys()
    texts[f"{folder}/{_GUARD}"] = _guard(bool(has_kernels))
    # generate_bindings_for_kernels finds a YAML by a target's name, which cannot hold a slash.
    for name in build.shares:
        share = build.files[f"{name}/{spelling.FILE_NAME}"]
        texts[f"{folder}_{name}/{spelling.FILE_NAME}"] = share
        texts[f"{folder}_{name}/{_GUARD}"] = _guard(bool(build.shares[name]))
    return texts


def _guard(has_kernels: bool) -> str:
    """ExecuTorch's generated code does not compile without an operator, so this stands for it."""
    body = f'#include "{_GENERATED}"' if has_kernels else "// There is no kernel to register."
    return f"// Generated by opsel.\n{body}\n"


def _write(request: Request, build: Build, texts: Mapping[str, str]) -> None:
    own = {_output(request, name): name for name in build.files}
    files = {name: texts[path] for path, name in own.items()}
    write(build._replace(files=files), request.one("output_dir"))
    write_texts({path: text for path, text in texts.items() if path not in own})
    # A library that has left KERNELS would go on registering its old share.
    for path in set(watch.last_outputs(request.path)).difference(texts):
        if os.path.isfile(path) and spelling.LIBRARY_MARK in _text_of(path)[:256]:
            folder = os.path.dirname(path)
            for name in (spelling.FILE_NAME, _GUARD, _GENERATED):
                with suppress(OSError):
                    os.unlink(os.path.join(folder, name))
            with suppress(OSError):
                os.rmdir(folder)


def _store_scan(request: Request, scan: Scanned | None) -> None:
    plain = None if scan is None else {name: found.to_json() for name, found in scan.items()}
    write_texts({_output(request, _LAST_SCAN): json.dumps(plain)})


def _last_scan(request: Request) -> Scanned | None:
    """Return the scan that the selection's files were last written with, if any."""
    with suppress(OpselError, ValueError):
        if (plain := json.loads(_text_of(_output(request, _LAST_SCAN)))) is not None:
            return {operator: Switches.from_json(entry) for operator, entry in plain.items()}
    return None


def _output(request: Request, name: str) -> str:
    return f"{request.one('output_dir')}/{name}"


def _text_of(path: str) -> str:
    return bytes(peek_file(path)).decode("utf-8", "surrogateescape")


def _answer(request: Request, inputs: Iterable[str], **lists: Iterable[str]) -> None:
    """Write the lists that CMake reads back. A change of one of `inputs` reconfigures."""
    lists["inputs"] = [_watchable(path, request) for path in sorted(set(inputs))]
    variables = {f"answer_{name}": cmake.cmake_paths(values) for name, values in lists.items()}
    write_texts({f"{request.path}.cmake": cmake.cmake_variables(variables)})


def _outside_build(folders: Iterable[str], request: Request) -> list[str]:
    """A folder's time changes when a model is added. Those of the build change all the time."""
    top = PurePath(request.one("top_binary_dir"))
    return [folder for folder in folders if not PurePath(folder).is_relative_to(top)]


def _watchable(path: str, request: Request) -> str:
    """Ninja cannot name a file with `|` in it, nor a CMake list one with a lone bracket."""
    if not re.search(r"[][|;\n]", path):
        return path
    link = f"{request.path}.{zlib.crc32(os.fsencode(path)):08x}"
    try:
        if not os.path.lexists(link):
            os.symlink(path, link)
    except OSError:
        return path
    return link
