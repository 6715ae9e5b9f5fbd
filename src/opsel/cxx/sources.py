"""Reads kernel sources from disk, with the headers that they include."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

from opsel.cxx.definitions import SourceFile, parse_source
from opsel.errors import OpselError
from opsel.files.folders import files_under
from opsel.files.reading import no_such_file, read_file
from opsel.files.text import decode

SOURCE_SUFFIXES = (".cpp", ".cc", ".cxx", ".c++", ".c", ".mm", ".cu")
HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".cuh")

MOST_IN_A_LIBRARY = 500
"""A folder with more sources than this is taken for a whole project."""

_KERNEL_WORDS = re.compile("RuntimeContext|kernel_includes|ET_SWITCH|ET_FORALL|EXECUTORCH_LIBRARY")
_DEFINITIONS = "<compile definitions>.h"
# These headers choose no dtype for a kernel, so they are neither read nor missed. They are the
# runtime's, PyTorch's, our own, and those that ExecuTorch's build generates.
_IRRELEVANT = re.compile(
    r"(executorch/runtime|c10|ATen|torch|torchao|Eigen)/.*"
    r"|selected_op_variants\.h|opsel_kernel_prelude\.h|(.*/)?(Custom)?(Native)?Functions\.h"
)
# These come with the compiler, or with a numerical library that knows nothing of ExecuTorch.
_SYSTEM = re.compile(
    r"[a-z_0-9]+|(sys|linux|mach|android|Accelerate|xtensa)/.*"
    r"|(arm_\w+|\w*intrin|riscv_\w+|std\w+|assert|complex|ctype|errno|fenv|float|inttypes|limits"
    r"|locale|math|setjmp|signal|strings?|time|wchar|alloca|malloc|memory|unistd|fcntl|dlfcn"
    r"|pthread|omp|windows|cpuinfo|pthreadpool|sleef|cblas|fp16|fxdiv|pocketfft_hdronly|fht)\.h"
)


class Sources(NamedTuple):
    units: Mapping[str, tuple[str, ...]]
    """Each source file's path, with the paths of itself and of all that it includes."""
    files: Mapping[str, SourceFile]
    missing: Mapping[str, tuple[str, ...]]
    """For a file, the includes that were not found and that may hold kernel code."""
    companions: frozenset[str]
    """The units that were not asked for: `util.cpp`, where a kernel includes `util.h`."""


def sources_under(path: str, *, or_headers: bool = False) -> list[str]:
    """Return a source file itself, or those below a folder.

    A folder without sources is an error, unless it has headers and `or_headers` is set.
    """
    if not os.path.exists(path):
        raise no_such_file(path, path)
    if not os.path.isdir(path):
        return [os.path.abspath(path)]
    files = [
        *filter(os.path.isfile, files_under(os.path.abspath(path), partial(_is_skipped, path)))
    ]
    found = sorted(file for file in files if file.endswith(SOURCE_SUFFIXES))
    if not found and not (or_headers and any(file.endswith(HEADER_SUFFIXES) for file in files)):
        raise OpselError(
            "the folder holds no C++ source", where=path, hint="Pass the kernels' source folder."
        )
    return found


def kernel_files_among(paths: Sequence[str]) -> Sequence[str]:
    """Return a kernel library's sources whole, and of a whole project only its kernel files.

    In a large project a common name has dozens of definitions, and following them all is slow and
    reaches every dtype. A helper that is left out is still read if it lies beside its header.
    """
    if len(paths) <= MOST_IN_A_LIBRARY:
        return paths
    return [path for path in paths if _KERNEL_WORDS.search(decode(read_file(path), path))]


def _is_skipped(top: str, folder: str) -> bool:
    """Skip tests, hidden folders, CMake's build folders, and links to a folder above `top`."""
    name = os.path.basename(folder)
    leads_up = os.path.realpath(top).startswith(os.path.join(os.path.realpath(folder), ""))
    is_build = os.path.isfile(os.path.join(folder, "CMakeCache.txt"))
    return name in ("test", "tests") or name[0] == "." or is_build or leads_up


def read_sources(
    paths: Iterable[str],
    include_dirs: Iterable[str] = (),
    *,
    forced_includes: Sequence[str] = (),
    definitions: Sequence[str] = (),
) -> Sources:
    """Read the sources and what they include.

    `forced_includes` and `definitions` (`NAME=VALUE`) are the compiler's `-include` and `-D`.
    """
    reader = _SourceReader(list(include_dirs), forced_includes, definitions)
    units = {path: reader.unit(path) for path in map(os.path.normpath, paths)}
    asked = set(units)
    while found := reader.companions() - units.keys():
        units |= {path: reader.unit(path) for path in sorted(found)}
    return Sources(units, reader.files, reader.missing, frozenset(units.keys() - asked))


class _SourceReader:
    def __init__(
        self, include_dirs: list[str], forced_includes: Sequence[str], definitions: Sequence[str]
    ) -> None:
        lines = [f"#define {text.replace('=', ' ', 1)}" for text in definitions]
        lines += [f'#include "{path}"' for path in forced_includes]
        self.files: dict[str, SourceFile] = {}
        self.missing: dict[str, tuple[str, ...]] = {}
        self._include_dirs = include_dirs
        self._headers: dict[str, list[str]] = {}
        self._is_file = cache(os.path.isfile)
        self._find = cache(self._search)
        self._first = [_DEFINITIONS] if lines else []
        if lines:
            self.files[_DEFINITIONS] = parse_source("\n".join(lines))

    def unit(self, path: str) -> tuple[str, ...]:
        """Return the path, and those of all that it includes."""
        order = [path, *self._first]
        seen = set(order)
        for current in order:
            for header in self._included_by(current):
                if header not in seen:
                    seen.add(header)
                    order.append(header)
        return tuple(order)

    def companions(self) -> set[str]:
        """Return the source files that lie beside a header of the same name."""
        stems = (os.path.splitext(path)[0] for path in self.files if path.endswith(HEADER_SUFFIXES))
        beside = (stem + suffix for stem in stems for suffix in (".cpp", ".cc"))
        return set(filter(self._is_file, beside))

    def _included_by(self, path: str) -> list[str]:
        if path not in self._headers:
            if path not in self.files:
                self.files[path] = parse_source(decode(read_file(path), path))
            folder = os.path.dirname(path)
            found = {written: self._find(written, folder) for written in self.files[path].includes}
            self._headers[path] = [header for some in found.values() for header in some or ()]
            if missing := tuple(written for written, some in found.items() if some is None):
                self.missing[path] = missing
        return self._headers[path]

    def _search(self, written: str, folder: str) -> list[str] | None:
        """Return every file that an include such as `"util.h"` can mean.

        Return `None` if it was not found and may hold kernel code, and `[]` if it can be ignored.
        """
        name = written[1:-1]
        if written[0] not in '"<':
            return None
        if _IRRELEVANT.fullmatch(name) or (written[0] == "<" and "." not in name):
            return []
        # Which include folder comes first can differ between sources, so all matches count.
        found = self._matches(name, [folder, *self._include_dirs])
        found = found or self._matches(name, _around(folder))[:1]
        return found or ([] if _SYSTEM.fullmatch(name) else None)

    def _matches(self, name: str, folders: list[str]) -> list[str]:
        # A tree's includes start with `executorch/` whatever its folder is called.
        relatives = dict.fromkeys((name, name.removeprefix("executorch/")))
        paths = (os.path.join(start, relative) for relative in relatives for start in folders)
        return list(dict.fromkeys(map(_without_dots, filter(self._is_file, paths))))


def _without_dots(path: str) -> str:
    """Normalise a path. After a symbolic link, `..` is not the folder that the text suggests."""
    plain = os.path.normpath(path)
    if ".." not in path or (os.path.isfile(plain) and os.path.samefile(plain, path)):
        return plain
    return os.path.realpath(path)


def _around(folder: str) -> list[str]:
    """Return the folders where a header usually is when the include path is not known."""
    parent = os.path.dirname(folder)
    near = [os.path.join(folder, "include"), os.path.join(parent, "include")]
    while parent != folder:
        near.append(parent)
        folder, parent = parent, os.path.dirname(parent)
    return near
