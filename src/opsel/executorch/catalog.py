"""All that a run knows of ExecuTorch: the tables of one release, and the user's own libraries."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from opsel.errors import OpselError
from opsel.executorch import tree
from opsel.executorch.aten import AtenNames
from opsel.executorch.backends import CMAKE_TARGETS
from opsel.executorch.library import MACRO, PRIM, PROVIDED, Kernel, KernelLibrary
from opsel.executorch.named_libraries import read_libraries
from opsel.executorch.release import (
    DEFAULT_RELEASE,
    Release,
    find_release,
    named_release,
    releases_with,
)
from opsel.executorch.switch_table import shipped_switches
from opsel.executorch.switches import Switches
from opsel.files.reading import recording
from opsel.files.resources import shipped_json

__all__ = ["MACRO", "PRIM", "PROVIDED", "Catalog", "load_catalog", "named_libraries"]


class Catalog(NamedTuple):
    built_in: tuple[KernelLibrary, ...]
    chosen: tuple[KernelLibrary, ...]
    """The libraries of `--kernels`, strongest first."""
    prims: KernelLibrary
    macro: KernelLibrary
    """`custom_ops`, which registers all its kernels itself once it is linked."""
    files: tuple[str, ...] = ()
    """The absolute path of every file that the catalog was read from."""
    root: str | None = None
    release: Release = DEFAULT_RELEASE
    provided: frozenset[str] = frozenset()
    """The operators and delegates that the user's own code registers."""

    @property
    def provided_library(self) -> KernelLibrary:
        """The operators among `provided`, as a library that registers itself."""
        return _library(PROVIDED, {name: "" for name in sorted(self.provided) if "::" in name})

    @property
    def libraries(self) -> tuple[KernelLibrary, ...]:
        """Every library that knows a name, strongest first."""
        provided = (self.provided_library,) if self.provided else ()
        return (*provided, *self.chosen, *self.built_in, self.prims, self.macro)

    @property
    def drawn_on(self) -> tuple[KernelLibrary, ...]:
        """The libraries that a build takes its kernels from, strongest first."""
        return self.chosen or self.built_in

    @property
    def aten(self) -> AtenNames:
        """Every `aten::` name that PyTorch has."""
        return AtenNames(shipped_json("executorch", "aten")["operators"])

    def is_executorchs(self, library: KernelLibrary) -> bool:
        """Return whether a library is one of ExecuTorch's, of any release and under any name.

        It is if it has most of a built-in library's kernels. One function's name tells nothing,
        since a vendor's `add` is called `add_out` too.
        """
        return library in (*self.built_in, self.prims, self.macro) or any(
            2 * len(library.kernels.items() & known.kernels.items()) > len(known.kernels)
            for known in self.built_in
        )

    def origin(self, library: KernelLibrary, operator: str) -> str | None:
        """Return the built-in library whose kernel `library` has for the operator, if any.

        For a copy of `functions.yaml` this is `portable`, except where an entry was changed.
        """
        functions = {kernel.function for kernel in library.kernels[operator]}
        for known in (self.prims, *self.built_in):
            if functions == {kernel.function for kernel in known.kernels.get(operator, ())}:
                return known.name if self.is_executorchs(library) else None
        return None

    def switches(self, operator: str) -> Switches | None:
        """Return the dtype switches of the operator's built-in kernels, or `None` if unknown."""
        if operator in self.prims.kernels:
            return Switches()
        shipped = shipped_switches(operator)
        unread = (self.release.unread_kernels(library.name) for library in self.drawn_on)
        if shipped and any(operator in operators for operators in unread):
            return shipped.merge(Switches(on_scalar=True, any_tag=True))
        return shipped

    def elsewhere(self, operator: str) -> str:
        """Return a sentence that names the other releases with a kernel for the operator, or ""."""
        if not (found := releases_with(operator)) or self.providers(operator):
            return ""
        library, versions = max(found.items(), key=lambda item: len(item[1]))
        span = versions[0] if len(versions) == 1 else f"{versions[0]} to {versions[-1]}"
        action = (
            "Upgrade" if self.root else f"Pass --executorch-version {versions[0]}.0 if you use it"
        )
        having = f"ExecuTorch {span} has it in {library}"
        return f"{having}; these are the tables of {self.release.label}. {action}."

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
    kernels: Sequence[str] = (),
    executorch_root: str | None = None,
    base_dir: str = "",
    executorch_version: str | None = None,
) -> Catalog:
    """Return the catalog of a run: the shipped tables or a tree's, and the user's libraries.

    A tree's own version wins over `executorch_version`.
    """
    root = os.path.join(base_dir, executorch_root) if executorch_root else None
    with recording() as record:
        release = _release(root, executorch_version)
        libraries = {name: _library(name, table) for name, table in release.tables().items()}
        if root is not None:
            libraries = _from_tree(root, libraries, release)
        prims, macro = libraries.pop(PRIM), libraries.pop(MACRO)
        catalog = Catalog(tuple(libraries.values()), (), prims, macro, root=root, release=release)
        chosen = named_libraries(kernels, catalog, base_dir)
    return catalog._replace(chosen=chosen, files=tuple(sorted(record.files)))


def named_libraries(
    arguments: Sequence[str], catalog: Catalog, base_dir: str
) -> tuple[KernelLibrary, ...]:
    """Return the libraries that `--kernels` or `--linked-whole` name."""
    known = (*catalog.built_in, catalog.macro, *catalog.chosen)
    return read_libraries(arguments, known, catalog.root, base_dir)


def _release(root: str | None, version: str | None) -> Release:
    if stated := root and tree.read_version(root):
        return find_release(stated) or Release((), f"ExecuTorch {stated}")
    if version:
        return named_release(version)
    return Release((), "an ExecuTorch tree that states no version") if root else DEFAULT_RELEASE


def _library(name: str, functions: Mapping[str, str]) -> KernelLibrary:
    return KernelLibrary(
        name, {operator: (Kernel(function),) for operator, function in functions.items()}
    )


def _from_tree(
    root: str, shipped: Mapping[str, KernelLibrary], release: Release
) -> dict[str, KernelLibrary]:
    """Read the tree's libraries. The shipped tables stand in for what a wheel leaves out."""
    paths = {name: os.path.join(root, place.yaml) for name, place in tree.LIBRARIES.items()}
    if not any(map(os.path.isfile, paths.values())):
        raise OpselError(
            f"this is not an ExecuTorch tree: it has no {tree.LIBRARIES['portable'].yaml}",
            where=root,
            hint="Pass the top folder of a checkout, or of the installed package.",
        )
    libraries = {}
    for name, path in paths.items():
        if os.path.isfile(path):
            libraries[name] = KernelLibrary(name, tree.read_library_yaml(path, path))
        elif release.versions and tree.is_wheel(root):
            libraries[name] = shipped[name]
    for name, found in ((PRIM, tree.read_prims(root)), (MACRO, tree.read_macro_operators(root))):
        libraries[name] = _library(name, dict.fromkeys(found, "")) if found else shipped[name]
    return libraries
