"""The kernel libraries that the user names, as `portable`, as a YAML's path, or as NAME=PATH."""

import os
import re
from collections.abc import Iterable, Sequence

from opsel.errors import OpselError, did_you_mean, quoted
from opsel.executorch import tree
from opsel.executorch.library import PRIM, KernelLibrary

_NAME = r"[A-Za-z0-9_][A-Za-z0-9_\-]{0,63}"
# Each of these is already the name of a folder or a variable that `generate` writes.
_RESERVED = (PRIM, "executorch")


def read_libraries(
    arguments: Sequence[str], libraries: Iterable[KernelLibrary], root: str | None, base_dir: str
) -> tuple[KernelLibrary, ...]:
    """Return the libraries that are named, each by a known name, a YAML's path or NAME=PATH."""
    known = {library.name: library for library in libraries}
    words = [word for argument in arguments for word in _split(argument, base_dir)]
    stems = [_stem(word) for word in dict.fromkeys(words)]
    named: dict[str, KernelLibrary] = {}
    for word in dict.fromkeys(words):
        if word in known:
            library = known[word]
        else:
            name, path = _name_and_path(word, base_dir, shared=stems.count(_stem(word)) > 1)
            if not os.path.isfile(path) and re.fullmatch(_NAME, word):
                raise _unknown_library(word, root, known)
            library = KernelLibrary(name, tree.read_library_yaml(path, word))
        # The name becomes a CMake variable, and a folder on file systems that ignore case.
        folded = library.name.upper().replace("-", "_")
        if library.name.lower() in _RESERVED or named.setdefault(folded, library) != library:
            raise OpselError(
                f"the library name {quoted(library.name)} is taken",
                where=word,
                hint="Give it another, as NAME=PATH.",
            )
    return tuple(named.values())


def _split(argument: str, base_dir: str) -> list[str]:
    if os.path.isfile(os.path.join(base_dir, argument)) or re.match(f"{_NAME}=", argument):
        return [argument]
    return [word.strip() for word in re.split("[,;]", argument) if word.strip()]


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _name_and_path(word: str, base_dir: str, shared: bool) -> tuple[str, str]:
    path = os.path.join(base_dir, word)
    if not os.path.isfile(path) and (match := re.fullmatch(f"({_NAME})=(.+)", word)):
        return match[1], os.path.join(base_dir, match[2])
    folder = os.path.basename(os.path.dirname(os.path.abspath(path)))
    name = f"{folder}_{_stem(word)}" if shared else _stem(word)
    return re.sub(r"[^A-Za-z0-9_\-]|^-", "_", name)[:64], path


def _unknown_library(word: str, root: str | None, known: Iterable[str]) -> OpselError:
    if word in tree.LIBRARIES:
        return OpselError(
            f"this tree has no {tree.LIBRARIES[word].yaml}",
            where=root,
            hint="Pass a source checkout, or leave --executorch-root out.",
        )
    return OpselError(
        f"unknown kernel library {quoted(word)}",
        hint=did_you_mean(word, known) or f"Pass a YAML's path, or one of {', '.join(known)}.",
    )
