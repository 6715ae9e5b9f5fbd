"""The jobs that the CMake package asks of opsel."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Iterable, Mapping
from pathlib import PurePath

from opsel.common.files import StrPath, recording
from opsel.errors import Note, OpselError, quoted
from opsel.selection import stored
from opsel.selection.loading import Loaded
from opsel.selection.options import MOST_OF_A_COUNT, Shape
from opsel.selective import cmake_files as cmake
from opsel.selective.cmake_request import Request
from opsel.selective.cmake_route import route_links
from opsel.selective.options import BUILD_OPTIONS, LOAD_OPTIONS, Options, file_selector
from opsel.selective.writing import write, write_texts


def select(request: Request, plan_only: bool) -> list[Note]:
    """Writes the build files, and a CMake file that lists what was read and written.

    `plan_only` writes just that list, for a selection that waits on files of the build.
    """
    folder = request.one("output_dir")
    options = _options(request, [] if plan_only else _selectors(request))
    loaded = _load(request, options)
    links, route_notes = route_links(request, loaded)
    build = options.generate(loaded)
    # generate_bindings_for_kernels finds a YAML by a target's name, which cannot hold a slash.
    copies = {
        f"{folder}_{name}/{stored.FILE_NAME}": build.files[f"{name}/{stored.FILE_NAME}"]
        for name in build.libraries
    }
    outputs = [*(f"{folder}/{name}" for name in build.files), *copies]
    if not plan_only:
        write(build, folder)
        write_texts(copies)
    folders = [_watchable(path, request) for path in _outside_build(loaded.folders, request)]
    _answer(
        request,
        {"outputs": outputs, "folders": folders, "libraries": build.libraries, "links": links},
        # A plan has not read the models, and must not replace the record of a run that has.
        None if plan_only else outputs[0],
        build.inputs,
    )
    if plan_only:
        return []
    return [*loaded.notes, *route_notes, *build.notes]


def prune(request: Request) -> list[Note]:
    """Writes the dtype header for pruned targets, and a CMake file of the sources to drop."""
    from opsel.selective import kernel_sources
    from opsel.selective.sources import sources_under

    selected = Request(request.one("select_request"))
    loaded = _load(
        selected, _options(selected, [PurePath(selected.one("output_dir"), stored.FILE_NAME)])
    )
    more = (os.path.join(selected.base_dir, path) for path in selected.items("KERNEL_SOURCES"))
    sources = request.raw("sources")
    # Those of KERNEL_SOURCES that are in no target are read, and may call into one.
    others = {source for path in more for source in sources_under(path)}
    others -= set(map(os.path.normpath, sources))
    with recording() as record:
        pruned = kernel_sources.prune(
            loaded,
            sources,
            always_kept=[*request.raw("kept"), *sorted(others)],
            include_dirs=request.raw("include_dirs"),
            top_folders=request.raw("top_folders"),
            yaml_paths=request.raw("yaml_paths"),
        )
    write_texts({request.one("header"): pruned.header})
    _answer(request, {"dropped": pruned.dropped}, request.one("header"), record.files)
    return []


def _options(request: Request, selectors: Iterable[StrPath]) -> Options:
    """Fill each declared option from the CMake keyword that is its name in upper case."""
    values = {
        name: _value(request, name.upper(), option.shape)
        for name, option in (LOAD_OPTIONS | BUILD_OPTIONS).items()
    }
    return Options(tuple(selectors), values)


def _value(request: Request, keyword: str, shape: Shape) -> object:
    if shape is Shape.LIST:
        return request.items(keyword)
    if shape is Shape.FLAG:
        return bool(request.raw(keyword))
    if shape is Shape.VALUE:
        return request.one(keyword) or None
    count = request.one(keyword) or "0"
    if not re.fullmatch("[0-9]{1,9}", count) or int(count) > MOST_OF_A_COUNT:
        raise OpselError(f"{keyword} is {quoted(count)}", hint="Give a whole number.")
    return int(count)


def _load(request: Request, options: Options) -> Loaded:
    return options.load(base_dir=request.base_dir, skip_folder=request.one("output_dir"))


def _selectors(request: Request) -> list[StrPath]:
    typed = [*request.items("SELECT"), *request.items("ROOT_OPS")]
    files = [*request.items("OPS_FROM_MODEL"), *request.items("OPS_SCHEMA_YAML")]
    return [
        *(_located(selector, request) for selector in typed),
        *(file_selector(_located(path, request)) for path in files),
    ]


def _located(selector: str, request: Request) -> str:
    """A relative path is the caller's, unless the build makes it or it was typed in a shell."""
    at = "@" * selector.startswith("@")
    path = selector.removeprefix(at)
    built = os.path.normpath(os.path.join(request.one("binary_dir"), path))
    if built in map(os.path.normpath, request.raw("built")):
        return at + built
    if request.one("shell_dir") and not os.path.exists(os.path.join(request.base_dir, path)):
        typed = os.path.join(request.one("shell_dir"), path)
        return at + typed if "." in path and os.path.exists(typed) else selector
    return selector


def _answer(
    request: Request, lists: Mapping[str, Iterable[str]], target: str | None, inputs: Iterable[str]
) -> None:
    """Writes `lists` for CMake, and a depfile that makes `target` depend on `inputs`."""
    inputs = [_watchable(path, request) for path in sorted(set(inputs))]
    variables = {
        f"answer_{name}": cmake.cmake_paths(values)
        for name, values in {**lists, "inputs": inputs}.items()
    }
    texts = {f"{request.path}.cmake": cmake.cmake_variables(variables)}
    if target:
        texts[f"{request.path}.d"] = cmake.depfile(target, inputs)
    write_texts(texts)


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
