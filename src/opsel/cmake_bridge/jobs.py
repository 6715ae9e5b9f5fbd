"""The jobs that the CMake package asks of opsel."""

from __future__ import annotations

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
from opsel.cmake_bridge.route import route_links
from opsel.emit import cmake_files as cmake
from opsel.emit import headers
from opsel.emit.building import Build
from opsel.emit.headers import variants_header
from opsel.emit.note import NOTE_FILE, note_source
from opsel.emit.writing import write, write_texts
from opsel.errors import Note
from opsel.files.reading import peek_file, recording
from opsel.selection.loading import Loaded
from opsel.selection.stored import spelling
from opsel.selection.stored.writer import with_scanned

if TYPE_CHECKING:
    from opsel.pruning.kernel_sources import Pruned

_PRUNED_HEADER = f"pruned.include/{headers.VARIANTS_FILE}"
_PRUNE_REQUEST = "CMakeFiles/prune.json"
_GUARD = "opsel_registration.cpp"
_GENERATED = "RegisterCodegenUnboxedKernelsEverything.cpp"


def plan(request: Request) -> list[Note]:
    """Answer which files a selection will write, before the build has made its models."""
    options = request_options(request, [])
    loaded = load_for(request, options)
    build = options.generate(loaded)
    outputs = [*_texts(request, loaded, build), _output(request, _PRUNED_HEADER)]
    _answer(request, build.inputs, outputs=outputs, libraries=build.libraries)
    return []


def select(request: Request) -> list[Note]:
    """Write the build files, and answer what was read and written."""
    options = request_options(request, request_selectors(request))
    with recording() as listed:
        loaded = load_for(request, options)
        sources = kernel_source_files(request)
    links, route_notes = route_links(request, loaded)
    build = options.generate(loaded)
    notes = [*loaded.notes, *route_notes, *build.notes]
    read, texts = [*build.inputs], _texts(request, loaded, build)
    prune_path = _output(request, _PRUNE_REQUEST)
    if request.one("at_build_time"):
        read += [request.path, prune_path]
        texts[_output(request, _PRUNED_HEADER)] = build.files[headers.VARIANTS_FILE]
        if os.path.isfile(prune_path):
            pruned, scanned_files = _scan(Request(prune_path), request, loaded)
            texts |= _with_scan(request, texts, pruned)
            read += scanned_files
            notes += pruned.notes
    elif os.path.isfile(prune_path):
        texts |= _kept_until_the_scan(request, texts)
    _write(request, build, texts)
    folders = [
        _watchable(path, request) for path in _outside_build(sorted(listed.folders), request)
    ]
    _answer(request, read, outputs=texts, folders=folders, libraries=build.libraries, links=links)
    watch.remember(request.path, read, listed.folders, [*loaded.files, *sources], texts)
    return list(dict.fromkeys(notes))


def refresh(request: Request) -> list[Note]:
    """Select again, unless nothing has changed. The build asks this every time."""
    return [] if watch.is_current(request.path) else select(request)


def prune(request: Request) -> list[Note]:
    """Write the dtype header for the pruned targets, and answer which sources to drop."""
    selected = Request(request.one("select_request"))
    selection = PurePath(_output(selected, spelling.FILE_NAME))
    loaded = load_for(selected, request_options(selected, [selection]))
    pruned, read = _scan(request, selected, loaded)
    outputs = watch.last_outputs(selected.path)
    yamls = {path: _text_of(path) for path in outputs if path.endswith(spelling.FILE_NAME)}
    write_texts(_with_scan(selected, yamls, pruned))
    _answer(request, [*read, _output(selected, _PRUNED_HEADER)], dropped=pruned.dropped)
    watch.remember(request.path, read)
    return list(pruned.notes)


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
    for name in build.libraries:
        share = build.files[f"{name}/{spelling.FILE_NAME}"]
        texts[f"{folder}_{name}/{spelling.FILE_NAME}"] = share
        texts[f"{folder}_{name}/{_GUARD}"] = _guard("\noperators: {}" not in share)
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


def _with_scan(request: Request, texts: Mapping[str, str], pruned: Pruned) -> dict[str, str]:
    """Return the pruned header, and the YAMLs among `texts` and the note with the scan's findings.

    `check` then derives the table that the kernels were compiled with.
    """
    whole = _output(request, spelling.FILE_NAME)
    amended = {whole: with_scanned(texts[whole], pruned.scanned)}
    for path, text in texts.items():
        if path.endswith(spelling.FILE_NAME) and path != whole:
            own = {name: found for name, found in pruned.scanned.items() if f" {name}:" in text}
            amended[path] = with_scanned(text, own)
    amended[_output(request, NOTE_FILE)] = note_source(amended[whole])
    return amended | {_output(request, _PRUNED_HEADER): variants_header(pruned.table)}


def _kept_until_the_scan(request: Request, texts: Mapping[str, str]) -> dict[str, str]:
    """Return the files that differ only by the last scan. Rewriting them would recompile."""
    yamls = (path for path in texts if path.endswith(spelling.FILE_NAME) and os.path.isfile(path))
    kept = {
        path: old
        for path in yamls
        if with_scanned(old := _text_of(path), {}) == with_scanned(texts[path], {})
    }
    if whole := kept.get(_output(request, spelling.FILE_NAME)):
        kept[_output(request, NOTE_FILE)] = note_source(whole)
    return kept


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
