"""Stops a build whose compiled code registers more kernels than its shrunken registry holds.

CMake runs each link through `link`. An input that calls `register_kernels`, and is not one of the
libraries that opsel counted, needs a slot for each operator's name that it holds.
"""

import os
import re
import shlex
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from glob import escape, glob
from pathlib import PurePath

from opsel.binary.formats import read_images
from opsel.binary.image import Image, holds
from opsel.binary.names import find_names
from opsel.cmake_bridge.request import Request
from opsel.errors import MissingKernelsError
from opsel.files.reading import peek_file
from opsel.files.terminal import counted, some_of

_REGISTER = "register_kernels"
_BINARY_SUFFIXES = (".o", ".obj", ".a", ".lib", ".so", ".dylib")
# The C++ library's messages look like operators: `basic_string::append`, `vector::reserve`.
_STANDARD = re.compile(r"(std|basic_\w+|vector|deque|list|array|bitset|locale|(unordered_)?map)::")
# Matches the key of a specialised kernel, `v1/6;0,1|6;0,1`.
_KEY = re.compile(rb"v1/[0-9]+;[0-9,;|]*(?=\0)")


def link(request: Request, command: Sequence[str]) -> int:
    """Run a link and return its status. Delete its output and raise if the registry overflows."""
    if status := subprocess.run(command, check=False).returncode:
        return status
    words = list(_words(command))
    output = words[words.index("-o") + 1] if "-o" in words else None
    try:
        check_registry(request, [path for path in _files(words) if path != output], output)
    except MissingKernelsError:
        if output:
            os.unlink(output)
        raise
    return 0


def check_registry(request: Request, paths: Iterable[str], output: str | None = None) -> None:
    """Raise `MissingKernelsError` if these files register kernels that have no slot."""
    lists = glob(f"{escape(request.path)}.counted-*")
    known = {line for path in lists for line in os.fsdecode(bytes(peek_file(path))).splitlines()}
    others = sorted(set(map(os.path.realpath, paths)) - set(map(os.path.realpath, known)))
    registering = [
        (path, image)
        for path in others
        if os.path.isfile(path)
        for image in _images(path)
        if _registers(image)
    ]
    if not registering:
        return
    names = [_names(image) for _, image in registering]
    if output and not all(names):
        # The names are in another file, or in an LTO object, which shows no strings.
        names += [{name for name in _names(image) if "." in name} for image in _images(output)]
    keys = {key for _, image in registering for key in _KEY.findall(image.file)}
    _require_slots(request, set().union(*names), keys, [path for path, _ in registering])


def _require_slots(request: Request, names: set[str], keys: set[bytes], paths: list[str]) -> None:
    from opsel.cmake_bridge.options import load_for, request_options
    from opsel.executorch.catalog import named_libraries
    from opsel.selection.stored.spelling import FILE_NAME

    selected = Request(request.one("select_request"))
    options = request_options(selected, [PurePath(selected.one("output_dir"), FILE_NAME)])
    loaded = load_for(selected, options)
    selection, catalog = loaded.selection, loaded.catalog
    whole = named_libraries(selected.items("LINKED_WHOLE"), catalog, loaded.base_dir)
    declared = {name: found for library in whole for name, found in library.kernels.items()}
    keys -= {str(kernel.key).encode() for found in declared.values() for kernel in found}
    own = {*declared, *catalog.provided_library.kernels}
    unknown = sorted(names.difference(own, selection.operators, catalog.prims.kernels))
    needed = max(len(unknown) + len(keys), 0 if own else 1)
    free = options.values["extra_slots"] + int(request.one("spare_slots"))
    if needed > free and not selection.include_all_operators:
        files = some_of(list(dict.fromkeys(map(os.path.basename, paths))))
        raise MissingKernelsError(
            f"the kernel registry is too small, so the program would abort: {files} registers "
            f"{counted(needed, 'kernel')} that opsel did not count"
            + (f" ({some_of(unknown)})" if unknown else ""),
            hint=f"Name each with PROVIDED, or pass EXTRA_SLOTS {needed}. "
            "With the hook, put those words in OPSEL_SELECT_OPTIONS.",
        )


def _words(command: Sequence[str]) -> Iterator[str]:
    """Yield a command's arguments, with response files read and `-Wl,a,b` taken apart."""
    for word in command:
        if word.startswith("@") and os.path.isfile(word[1:]):
            text = os.fsdecode(bytes(peek_file(word[1:])))
            yield from _words(shlex.split(text.replace(os.sep, "/")))
        else:
            yield from word.split(",") if word.startswith("-Wl,") else [word]


def _files(words: Sequence[str]) -> Iterator[str]:
    """Yield the paths that a link may read, those of `-L` and `-l` included."""
    yield from (word for word in words if word.endswith(_BINARY_SUFFIXES) or ".so." in word)
    folders = [word[2:] for word in words if word.startswith("-L")]
    for name in (word[2:] for word in words if word.startswith("-l")):
        yield from (f"{folder}/lib{name}{end}" for folder in folders for end in _BINARY_SUFFIXES)


def _images(path: str) -> Iterator[Image]:
    return read_images(memoryview(peek_file(path)), path, os.path.dirname(path))


def _registers(image: Image) -> bool:
    """Return whether the file calls the registry. Debug information may only declare the call."""
    if not holds(image.file, _REGISTER.encode()):
        return False
    if image.elf is None or image.bytecode:
        return True
    symbols = (*image.elf.symbols(), *image.elf.symbols(dynamic=True))
    return any(_REGISTER in symbol.name and symbol.section is None for symbol in symbols)


def _names(image: Image) -> set[str]:
    return {name for name in find_names(image, frozenset()).values() if not _STANDARD.match(name)}
