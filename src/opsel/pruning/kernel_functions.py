"""Finds which C++ functions implement each operator, from YAMLs and from registration macros."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from opsel.cxx.sources import Sources
from opsel.errors import OpselError
from opsel.executorch import tree
from opsel.executorch.catalog import Catalog
from opsel.executorch.library import Kernel
from opsel.files.reading import peek_file

_Kernels = Mapping[str, tuple[Kernel, ...]]

# Matches `EXECUTORCH_LIBRARY(acme, "blur.out", acme::blur_out)`.
_REGISTERED = re.compile(
    r'\bEXECUTORCH_LIBRARY\(\s*(\w+),\s*"([\w.]+)",\s*&?(?:\w*::){0,8}(\w+)\s*\)'
)
_YAML_HEAD_BYTES = 65536


def kernel_functions(
    catalog: Catalog, sources: Sources, top_folders: Sequence[str], yaml_paths: Sequence[str]
) -> dict[str, set[str]]:
    """Return each operator's functions in all libraries: the sources may belong to any."""
    unread = [path for path in yaml_paths if os.path.abspath(path) not in catalog.files]
    asked = sources.units.keys() - sources.companions
    functions: dict[str, set[str]] = defaultdict(set)
    for kernels in (
        *(library.kernels for library in catalog.libraries),
        *(tree.read_library_yaml(path, path) for path in unread),
        *_libraries_near(asked, top_folders, skip={*catalog.files, *yaml_paths}),
    ):
        for operator, found in kernels.items():
            functions[operator].update(kernel.function for kernel in found if kernel.function)
    for operator, function in registered_by_macro(sources):
        functions[operator].add(function)
    return dict(functions)


def registered_by_macro(sources: Sources) -> Iterator[tuple[str, str]]:
    """Yield the operator and the function of each `EXECUTORCH_LIBRARY` in the sources."""
    for file in sources.files.values():
        if "EXECUTORCH_LIBRARY" in file.text:
            for namespace, name, function in _REGISTERED.findall(file.text):
                yield f"{namespace}::{name}", function


def usual_functions(operator: str) -> set[str]:
    """Return the names that the kernel of an operator has by convention."""
    name = operator.rpartition("::")[2].replace(".", "_")
    return {name, name.lower()}


def _libraries_near(sources: Iterable[str], tops: Sequence[str], skip: set[str]) -> list[_Kernels]:
    """Read the kernel-library YAMLs in `tops`, beside the sources, or one folder above them."""
    folders = {os.path.dirname(source) for source in sources}
    folders |= {*map(os.path.dirname, folders), *filter(os.path.isdir, tops)}
    libraries: list[_Kernels] = []
    for folder in sorted(folders):
        with suppress(OSError):
            names = sorted(name for name in os.listdir(folder) if name.endswith((".yaml", ".yml")))
            for path in (os.path.abspath(os.path.join(folder, name)) for name in names):
                # Ignore a YAML that is not a kernel library.
                with suppress(OpselError):
                    if path not in skip and os.path.isfile(path) and _names_kernels(path):
                        libraries.append(tree.read_library_yaml(path, path))
    return libraries


def _names_kernels(path: str) -> bool:
    head = bytes(peek_file(path)[:_YAML_HEAD_BYTES]).replace(b"\0", b"")
    return b"kernel_name" in head or b"dispatch" in head
