"""All that a run knows of ExecuTorch: the tables of one release, and the user's own libraries."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from opsel.common.files import recording
from opsel.common.resources import shipped_json
from opsel.errors import OpselError, did_you_mean, quoted
from opsel.executorch import tree
from opsel.executorch.aten import AtenNames
from opsel.executorch.backends import CMAKE_TARGETS
from opsel.executorch.library import Kernel, KernelLibrary
from opsel.executorch.switch_table import shipped_switches
from opsel.executorch.switches import Switches

PRIM = "prim"
MACRO = "custom_ops"
_NAME = r"[A-Za-z0-9_][A-Za-z0-9_\-]{0,63}"
# Each of these is already the name of a folder or a variable that `generate` writes.
_RESERVED = (PRIM, "executorch")


class Catalog(NamedTuple):
    built_in: tuple[KernelLibrary, ...]
    chosen: tuple[KernelLibrary, ...]
    """From `--kernels`, strongest first."""
    prims: KernelLibrary
    macro: KernelLibrary
    """Registers all its kernels itself, with EXECUTORCH_LIBRARY, once it is linked."""
    files: tuple[str, ...] = ()
    root: str | None = None

    @property
    def libraries(self) -> tuple[KernelLibrary, ...]:
        """Every library that knows a name, strongest first."""
        return (*self.chosen, *self.built_in, self.prims, self.macro)

    @property
    def drawn_on(self) -> tuple[KernelLibrary, ...]:
        """Those that a build takes its kernels from, strongest first."""
        return self.chosen or self.built_in

    @property
    def aten(self) -> AtenNames:
        """Every `aten::` name that PyTorch has."""
        return AtenNames(shipped_json("executorch", "aten")["operators"])

    def switches(self, operator: str) -> Switches | None:
        """Return the dtype switches of the operator's built-in kernels, or `None` if unknown."""
        return Switches() if operator in self.prims.kernels else shipped_switches(operator)

    def backend_target(self, delegate: str) -> str | None:
        """Return the CMake target that registers one of ExecuTorch's delegates."""
        return CMAKE_TARGETS.get(delegate)

    def providers(self, operator: str) -> list[str]:
        """Return the names of the libraries that have a kernel for the operator."""
        having = (library.name for library in self.libraries if operator in library.kernels)
        return list(dict.fromkeys(having))

    def operator_names(self) -> set[str]:
        return {name for library in self.libraries for name in library.kernels}


def load_catalog(
    kernels: Sequence[str] = (), executorch_root: str | None = None, base_dir: str = ""
) -> Catalog:
    """Return the catalog of a run: the shipped tables or a tree's, and the user's libraries."""
    shipped = shipped_json("executorch", "kernels")
    prims, macro = shipped["prims"], shipped["macro"]
    root = os.path.join(base_dir, executorch_root) if executorch_root else None
    with recording() as record:
        if root is None:
            built_in = [
                KernelLibrary(name, {op: (Kernel(function),) for op, function in functions.items()})
                for name, functions in shipped["libraries"].items()
            ]
        else:
            built_in = _from_tree(root)
            prims, macro = tree.read_prims(root) or prims, tree.read_macro_operators(root) or macro
        catalog = Catalog(
            tuple(built_in), (), _listed(PRIM, prims), _listed(MACRO, macro), root=root
        )
        chosen = named_libraries(kernels, catalog, base_dir)
    return catalog._replace(chosen=chosen, files=tuple(sorted(record.files)))


def _listed(name: str, operators: Iterable[str]) -> KernelLibrary:
    return KernelLibrary(name, dict.fromkeys(operators, (Kernel(""),)))


def _from_tree(root: str) -> list[KernelLibrary]:
    paths = {name: os.path.join(root, place.yaml) for name, place in tree.LIBRARIES.items()}
    present = {name: path for name, path in paths.items() if os.path.isfile(path)}
    if not present:
        raise OpselError(
            f"this is not an ExecuTorch tree: it has no {tree.LIBRARIES['portable'].yaml}",
            where=root,
            hint="Pass the top folder of a checkout, or of the installed package.",
        )
    return [
        KernelLibrary(name, tree.read_library_yaml(path, path)) for name, path in present.items()
    ]


def named_libraries(
    arguments: Sequence[str], catalog: Catalog, base_dir: str
) -> tuple[KernelLibrary, ...]:
    """Return the libraries that are named, each by a known name, a YAML's path or NAME=PATH."""
    known = {library.name: library for library in (*catalog.built_in, *catalog.chosen)}
    known.setdefault(MACRO, catalog.macro)
    words = [word for argument in arguments for word in _split(argument, base_dir)]
    stems = [_stem(word) for word in dict.fromkeys(words)]
    libraries: dict[str, KernelLibrary] = {}
    for word in dict.fromkeys(words):
        if word in known:
            library = known[word]
        else:
            name, path = _name_and_path(word, base_dir, shared=stems.count(_stem(word)) > 1)
            if not os.path.isfile(path) and re.fullmatch(_NAME, word):
                raise _unknown_library(word, catalog, known)
            library = KernelLibrary(name, tree.read_library_yaml(path, word))
        # The name becomes a CMake variable, and a folder on file systems that ignore case.
        folded = library.name.upper().replace("-", "_")
        if library.name.lower() in _RESERVED or libraries.setdefault(folded, library) != library:
            raise OpselError(
                f"the library name {quoted(library.name)} is taken",
                where=word,
                hint="Give it another, as NAME=PATH.",
            )
    return tuple(libraries.values())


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


def _unknown_library(word: str, catalog: Catalog, known: Iterable[str]) -> OpselError:
    if word in tree.LIBRARIES:
        return OpselError(
            f"this tree has no {tree.LIBRARIES[word].yaml}",
            where=catalog.root,
            hint="Pass a source checkout, or leave --executorch-root out.",
        )
    return OpselError(
        f"unknown kernel library {quoted(word)}",
        hint=did_you_mean(word, known) or f"Pass a YAML's path, or one of {', '.join(known)}.",
    )
