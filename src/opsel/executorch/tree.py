"""Where an ExecuTorch tree keeps its kernels, and how to read them from it."""

import json
import os
import re
from typing import NamedTuple

from opsel.executorch.library import Kernel
from opsel.files.reading import read_file
from opsel.files.resources import read_resource
from opsel.files.text import decode


class LibraryPlace(NamedTuple):
    """Where a tree has a built-in library, and how its build turns it on."""

    name: str
    yaml: str
    sources: str
    standalone: bool
    """True if the sources need nothing but the runtime to compile."""
    cmake_option: str

    @property
    def cmake_target(self) -> str:
        return f"{self.name}_kernels"


# The CMake package reads the same file.
_FACTS = json.loads(read_resource("cmake", "internal/executorch.json"))
LIBRARIES = {entry["name"]: LibraryPlace(**entry) for entry in _FACTS["libraries"]}
PRIMS_SOURCE = "kernels/prim_ops/register_prim_ops.cpp"
MACRO_SOURCES = "extension/llm/custom_ops"
_SOURCE_LISTS = "shim_et/xplat/executorch/build/build_variables.bzl"
# Matches `Kernel("aten::sym_size.int",`.
_KERNEL_OBJECT = r'\bKernel\(\s*"([\w:.]+)"'
# Matches `EXECUTORCH_LIBRARY(llama, "custom_sdpa.out",`.
_LIBRARY_MACRO = r'\bEXECUTORCH_LIBRARY\(\s*(\w+),\s*"([\w.]+)"'


def read_library_yaml(path: str, where: str) -> dict[str, tuple[Kernel, ...]]:
    """Return the kernels of each operator in a kernel-library YAML."""
    from opsel.executorch.kernel_yaml import read_kernel_library
    from opsel.files.identify import known_mistake
    from opsel.files.structured import parse_yaml

    data = read_file(path, where)
    if mistake := known_mistake(data, where):
        raise mistake
    return read_kernel_library(parse_yaml(decode(data, where), where), where)


def is_wheel(root: str) -> bool:
    """Return whether `root` is an installed Python package, which has only some of the YAMLs."""
    return os.path.isfile(os.path.join(root, "version.py")) and not os.path.isfile(
        os.path.join(root, PRIMS_SOURCE)
    )


def read_version(root: str) -> str | None:
    """Return the version that a source tree or an installed Python package states."""
    paths = (os.path.join(root, name) for name in _FACTS["version_files"])
    texts = (decode(read_file(path), path) for path in paths if os.path.isfile(path))
    matches = (re.search(_FACTS["version_pattern"], text) for text in texts)
    return next((match[2][:60] for match in matches if match), None)


def read_prims(root: str) -> list[str]:
    """Return the prim operators. The list is empty if the tree has no sources, as in a wheel."""
    return _find(_KERNEL_OBJECT, os.path.join(root, PRIMS_SOURCE))


def read_macro_operators(root: str) -> list[str]:
    """Return what the target `custom_ops` registers, by macro or by calling `register_kernel`."""
    return sorted(
        {
            operator
            for path in _macro_sources(root)
            for pattern in (_LIBRARY_MACRO, _KERNEL_OBJECT)
            for operator in _find(pattern, path)
        }
    )


def _macro_sources(root: str) -> list[str]:
    """List the target's own sources: its folder also holds kernels for the exporter alone."""
    folder = os.path.join(root, MACRO_SOURCES)
    listed = _find(r"LLM_CUSTOM_OPS_BUCK_SRCS = \[([^]]*)]", os.path.join(root, _SOURCE_LISTS))
    names = re.findall(r'"([\w/]+\.cpp)"', "".join(listed))
    if not names and os.path.isdir(folder):
        # Without the list, only the folder's CMakeLists.txt tells which files are the exporter's.
        exporters = _find(r"SOURCE_DIR}/(\w+\.cpp)", os.path.join(folder, "CMakeLists.txt"))
        names = [
            name
            for name in sorted(os.listdir(folder))
            if name.endswith(".cpp") and "test" not in name and name not in exporters
        ]
    return [os.path.join(folder, name) for name in names]


def _find(pattern: str, path: str) -> list[str]:
    if not os.path.isfile(path):
        return []
    text = decode(read_file(path), path)
    return sorted({"::".join(match.groups()) for match in re.finditer(pattern, text)})
