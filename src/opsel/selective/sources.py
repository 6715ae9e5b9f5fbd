"""Reads kernel sources from disk, with the headers of their own that they include."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from opsel.common.cpp import SourceFile, parse_source
from opsel.common.files import no_such_file, read_file
from opsel.common.text import decode
from opsel.errors import OpselError

SOURCE_SUFFIXES = (".cpp", ".cc", ".cxx", ".c++", ".c", ".mm", ".cu")
# The runtime and PyTorch hold no kernel code, and are large.
_FOREIGN = ("executorch/runtime/", "c10/", "ATen/", "torch/", "Eigen/")
_TEST_FOLDERS = ("test", "tests")


class Sources(NamedTuple):
    units: Mapping[str, tuple[str, ...]]
    """Each source file's path, with the paths of itself and of all that it includes."""
    files: Mapping[str, SourceFile]


def sources_under(path: str) -> list[str]:
    """A source file itself, or those below a folder."""
    if not os.path.exists(path):
        raise no_such_file(path, path)
    if not os.path.isdir(path):
        return [os.path.abspath(path)]
    found = []
    for folder, children, names in os.walk(os.path.abspath(path)):
        children[:] = [one for one in children if one not in _TEST_FOLDERS and one[0] != "."]
        if "CMakeCache.txt" in names:
            children.clear()
        found += [os.path.join(folder, name) for name in names if name.endswith(SOURCE_SUFFIXES)]
    if not found:
        raise OpselError(
            "the folder holds no C++ source", where=path, hint="Pass the kernels' source folder."
        )
    return sorted(found)


def read_sources(paths: Iterable[str], include_dirs: Iterable[str] = ()) -> Sources:
    reader = _Reader(list(include_dirs))
    units = {path: reader.unit(path) for path in map(os.path.normpath, paths)}
    return Sources(units, reader.files)


class _Reader:
    def __init__(self, include_dirs: list[str]) -> None:
        self.files: dict[str, SourceFile] = {}
        self._include_dirs = include_dirs
        self._found: dict[tuple[str, str], str | None] = {}

    def unit(self, path: str) -> tuple[str, ...]:
        order, seen = [path], {path}
        for current in order:
            if current not in self.files:
                self.files[current] = parse_source(decode(read_file(current), current))
            for name in self.files[current].includes:
                header = self._find(name, os.path.dirname(current))
                if header and header not in seen:
                    seen.add(header)
                    order.append(header)
        return tuple(order)

    def _find(self, name: str, folder: str) -> str | None:
        if (name, folder) not in self._found:
            # A tree's includes start with `executorch/` whatever its folder is called.
            candidates = (
                os.path.normpath(os.path.join(start, relative))
                for relative in dict.fromkeys((name, name.removeprefix("executorch/")))
                for start in (folder, *self._include_dirs, *_around(folder))
            )
            wanted = "." in name and not name.startswith(_FOREIGN)
            found = next(filter(os.path.isfile, candidates), None) if wanted else None
            self._found[name, folder] = found
        return self._found[name, folder]


def _around(folder: str) -> list[str]:
    """Where a header usually is when the include path is not known."""
    parent = os.path.dirname(folder)
    near = [os.path.join(folder, "include"), os.path.join(parent, "include")]
    while parent != folder:
        near.append(parent)
        folder, parent = parent, os.path.dirname(parent)
    return near
