"""Where an ExecuTorch tree keeps its kernels, and how to read them from it."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from opsel.common.files import read_file
from opsel.common.text import decode
from opsel.executorch.library import Kernel


class Place(NamedTuple):
    yaml: str
    sources: str
    cmake_target: str


LIBRARIES = {
    "portable": Place(
        "kernels/portable/functions.yaml", "kernels/portable/cpu", "portable_kernels"
    ),
    "optimized": Place(
        "kernels/optimized/optimized.yaml", "kernels/optimized/cpu", "optimized_kernels"
    ),
    "quantized": Place(
        "kernels/quantized/quantized.yaml", "kernels/quantized/cpu", "quantized_kernels"
    ),
    "cortex_m": Place(
        "backends/cortex_m/ops/operators.yaml", "backends/cortex_m/ops", "cortex_m_kernels"
    ),
}
PRIMS_SOURCE = "kernels/prim_ops/register_prim_ops.cpp"
MACRO_SOURCES = "extension/llm/custom_ops"


def read_library_yaml(path: str, where: str) -> dict[str, tuple[Kernel, ...]]:
    from opsel.common.identify import known_mistake
    from opsel.common.structured import parse_yaml
    from opsel.executorch.kernel_yaml import read_kernel_library

    data = read_file(path, where)
    if mistake := known_mistake(data, where):
        raise mistake
    return read_kernel_library(parse_yaml(decode(data, where), where), where)


def read_prims(root: str) -> list[str]:
    """Empty if the tree has no sources, as in a wheel."""
    return _find(r'\bKernel\(\s*"([\w:.]+)"', os.path.join(root, PRIMS_SOURCE))


def read_macro_operators(root: str) -> list[str]:
    folder = os.path.join(root, MACRO_SOURCES)
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return sorted(
        operator
        for name in names
        if name.endswith(".cpp") and "test" not in name
        for operator in _find(
            r'\bEXECUTORCH_LIBRARY\(\s*(\w+),\s*"([\w.]+)"', os.path.join(folder, name)
        )
    )


def _find(pattern: str, path: str) -> list[str]:
    if not os.path.isfile(path):
        return []
    text = decode(read_file(path), path)
    return sorted({"::".join(match.groups()) for match in re.finditer(pattern, text)})
