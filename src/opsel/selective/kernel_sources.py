"""What the user's own kernel sources say: their dtype switches, and which files are needed."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from opsel.common.files import peek_file
from opsel.errors import OpselError
from opsel.executorch import tree
from opsel.executorch.catalog import Catalog
from opsel.executorch.library import Kernel
from opsel.executorch.names import ATEN
from opsel.executorch.switches import Switches
from opsel.selection.assignment import with_every_operator
from opsel.selection.loading import Loaded
from opsel.selective.dtype_table import dtype_table
from opsel.selective.headers import variants_header
from opsel.selective.references import References
from opsel.selective.source_pruning import needed_sources
from opsel.selective.sources import SOURCE_SUFFIXES, read_sources, sources_under
from opsel.selective.switch_scan import SwitchScanner

Kernels = Mapping[str, tuple[Kernel, ...]]


class Pruned(NamedTuple):
    dropped: tuple[str, ...]
    header: str


def scan_for_build(loaded: Loaded, paths: Sequence[str]) -> dict[str, Switches]:
    """Read the dtype switches in `paths`, and in the user's ExecuTorch tree."""
    catalog = loaded.catalog
    folders = [os.path.join(loaded.base_dir, path) for path in paths]
    if catalog.root:
        places = (tree.LIBRARIES.get(one.name) for one in catalog.drawn_on)
        in_tree = (os.path.join(catalog.root, place.sources) for place in places if place)
        folders += filter(_holds_sources, in_tree)
    sources = read_sources(source for folder in folders for source in sources_under(folder))
    functions = _functions(loaded, _libraries_near(sources.units, folders))
    return _scan(loaded, References(sources), functions)


def prune(
    loaded: Loaded,
    paths: Sequence[str],
    *,
    always_kept: Sequence[str],
    include_dirs: Sequence[str],
    top_folders: Sequence[str],
    yaml_paths: Sequence[str],
) -> Pruned:
    """Which of `paths` the selection can do without, and a dtype header that is sound for all."""
    readable = [
        path
        for path in (*paths, *always_kept)
        if path.endswith(SOURCE_SUFFIXES) and os.path.isfile(path)
    ]
    sources = read_sources(readable, include_dirs)
    references = References(sources)
    libraries: list[Kernels] = [tree.read_library_yaml(path, path) for path in yaml_paths]
    functions = _functions(loaded, libraries + _libraries_near(readable, top_folders))
    selection, catalog = loaded.selection, loaded.catalog
    header = variants_header(dtype_table(selection, catalog, _scan(loaded, references, functions)))
    if selection.include_all_operators:
        return Pruned((), header)
    needed = needed_sources(
        references,
        wanted={name for operator in selection.operators for name in functions.get(operator, ())},
        known=set().union(*functions.values()),
        kept=map(os.path.normpath, always_kept),
        all_located=all(
            _has_known_home(operator, catalog)
            or any(map(references.exporting, functions.get(operator, ())))
            for operator in selection.operators
        ),
    )
    dropped = tuple(path for path in readable if os.path.normpath(path) not in needed)
    return Pruned(dropped, header)


def _has_known_home(operator: str, catalog: Catalog) -> bool:
    """Anyone's library may implement an ATen operator, under any name."""
    if operator.startswith(f"{ATEN}::"):
        return any(operator in library.kernels for library in (*catalog.chosen, catalog.prims))
    return bool(catalog.providers(operator))


def _holds_sources(folder: str) -> bool:
    """An installed package has the folders, and no C++ in them."""
    return os.path.isdir(folder) and any(n.endswith(SOURCE_SUFFIXES) for n in os.listdir(folder))


def _functions(loaded: Loaded, more: Iterable[Kernels]) -> dict[str, set[str]]:
    """Each operator's kernel functions, in any library: we cannot tell whose the sources are."""
    functions: dict[str, set[str]] = defaultdict(set)
    for kernels in (*(library.kernels for library in loaded.catalog.libraries), *more):
        for operator, found in kernels.items():
            functions[operator].update(kernel.function for kernel in found if kernel.function)
    return dict(functions)


def _scan(
    loaded: Loaded, references: References, functions: Mapping[str, set[str]]
) -> dict[str, Switches]:
    scanner = SwitchScanner(references)
    found = {
        operator: scanner.scan(functions.get(operator) or _usual_function(operator))
        for operator in with_every_operator(loaded.selection, loaded.catalog)
    }
    return {operator: switches for operator, switches in found.items() if switches is not None}


def _usual_function(operator: str) -> set[str]:
    name = operator.rpartition("::")[2].replace(".", "_")
    return {name, name.lower()}


def _libraries_near(sources: Iterable[str], tops: Sequence[str]) -> list[Kernels]:
    """The kernel-library YAMLs in `tops`, beside the sources, or one folder above them."""
    folders = {os.path.dirname(source) for source in sources}
    folders |= {*map(os.path.dirname, folders), *filter(os.path.isdir, tops)}
    libraries: list[Kernels] = []
    for folder in sorted(folders):
        with suppress(OSError):
            for name in sorted(os.listdir(folder)):
                path = os.path.abspath(os.path.join(folder, name))
                # Any other YAML may lie there too, and is none of our business.
                with suppress(OpselError):
                    if name.endswith((".yaml", ".yml")) and _names_kernels(path):
                        libraries.append(tree.read_library_yaml(path, path))
    return libraries


def _names_kernels(path: str) -> bool:
    head = bytes(peek_file(path)[:65536]).replace(b"\0", b"")
    return b"kernel_name" in head or b"dispatch" in head
