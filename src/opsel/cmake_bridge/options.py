"""Turns the arguments of a CMake call into the selectors and options of `generate`."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from opsel.cmake_bridge.request import Request
from opsel.emit.options import BUILD_OPTIONS, LOAD_OPTIONS, Options, file_selector
from opsel.errors import OpselError, quoted
from opsel.files.reading import StrPath
from opsel.selection.loading import Loaded
from opsel.selection.options import MOST_OF_A_COUNT, Option, Shape


def request_options(request: Request, selectors: Iterable[StrPath]) -> Options:
    options = Options(tuple(selectors), option_values(request, LOAD_OPTIONS | BUILD_OPTIONS))
    # With only the keywords of gen_selected_ops, the kernels are named in a later call.
    stands_in = not request.raw("SELECT") and not request.one("route")
    return options.like_gen_oplist() if stands_in else options


def option_values(request: Request, options: Mapping[str, Option]) -> dict[str, Any]:
    """Fill each declared option from the CMake keyword that is its name in upper case."""
    return {name: _value(request, name.upper(), option.shape) for name, option in options.items()}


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


def load_for(request: Request, options: Options) -> Loaded:
    """Load the selectors, with paths that start at the caller's source folder."""
    return options.load(base_dir=request.base_dir, skip_folder=request.one("output_dir"))


def request_selectors(request: Request) -> list[StrPath]:
    """Return the selectors of every keyword that takes them."""
    typed = [*request.items("SELECT"), *request.items("ROOT_OPS")]
    files = [*request.items("OPS_FROM_MODEL"), *request.items("OPS_SCHEMA_YAML")]
    return [
        *(located(selector, request) for selector in typed),
        *(file_selector(located(path, request)) for path in files),
    ]


def located(selector: str, request: Request) -> str:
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


def kernel_source_files(request: Request) -> list[str]:
    """Return the files that KERNEL_SOURCES names, or that its folders hold."""
    if not (paths := request.items("KERNEL_SOURCES")):
        return []
    from opsel.cxx.sources import sources_under

    tops = (os.path.join(request.base_dir, path) for path in paths)
    return sorted({file for top in tops for file in sources_under(top, or_headers=True)})
