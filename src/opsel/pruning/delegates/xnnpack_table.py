"""The table of the configurations that each of XNNPACK's node types can ask for.

Every microkernel hangs from a *configuration*, a function such as `xnn_init_f32_gemm_config`, here
called `f32_gemm`. `tools/update_xnnpack.py` makes one table for each version of XNNPACK's source.
"""

import hashlib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from opsel.executorch.xnnpack import DATATYPES
from opsel.files.reading import read_file
from opsel.files.resources import shipped_json

BACKEND_FOLDER = "backends/xnnpack/runtime"
XNNPACK_FOLDER = "backends/xnnpack/third-party/XNNPACK"
# All of XNNPACK but its microkernels, which call nothing.
_FOLDERS = ("include", "src", "src/configs", "src/operators", "src/reference", "src/subgraph")
_FOLDERS_READ = (BACKEND_FOLDER, *(f"{XNNPACK_FOLDER}/{at}" for at in (*_FOLDERS, "src/xnnpack")))
# No exporter writes these, so no trace has shown what they reach.
_UNTRIED = frozenset({"qpint8", "pfp32", "int32", "bf16"})


class ConfigTable(NamedTuple):
    trees: Mapping[str, str]
    """The `tree_hash` of each ExecuTorch release that the table was made from."""
    configs: Collection[str]
    """Those that can be left out."""
    nodes: Mapping[str, Mapping[str, Collection[str]]]
    """The datatypes with which a node asks for each: `{"Add": {"qs8_vadd": ["qint8"]}}`.

    An entry lists alternatives, and an alternative such as `"fp32 qcint8"` needs all of its words.
    """

    def needed(self, nodes: Mapping[str, Collection[str]]) -> set[str]:
        """Return what these node types, with these datatypes, can ask for on any processor."""
        # XNNPACK moves a Convert that quantizes at run time into the node that reads its result.
        converted = {"fp16", "fp32"}.intersection(nodes.get("Convert", ()))
        needed: set[str] = set()
        for node, datatypes in nodes.items():
            if node not in self.nodes:
                return set(self.configs)
            present = set(datatypes if _UNTRIED.isdisjoint(datatypes) else DATATYPES)
            if "qdint8" in present:
                present |= converted
            for config, alternatives in self.nodes[node].items():
                if any(present.issuperset(words.split()) for words in alternatives):
                    needed.add(config)
        return needed


def config_tables() -> list[ConfigTable]:
    return [ConfigTable(**table) for table in shipped_json("pruning", "xnnpack")]


def table_for(root: str) -> ConfigTable | None:
    """Return the table that was made from the very sources of the ExecuTorch tree `root`."""
    found = tree_hash(root)
    return next((table for table in config_tables() if found in table.trees.values()), None)


def tree_sources(root: str) -> list[Path]:
    """Return the sources of the tree that decide which configurations a model asks for."""
    return [
        path
        for folder in _FOLDERS_READ
        for path in sorted(Path(root, folder).glob("[!.]*"), key=str)
        if path.suffix in (".c", ".cc", ".cpp", ".h")
    ]


def tree_hash(root: str) -> str:
    """Return a hash of `tree_sources`, which is the same in a checkout with Windows' line ends."""
    digest = hashlib.sha256()
    for path in tree_sources(root):
        digest.update(bytes(read_file(str(path))).replace(b"\r\n", b"\n") + b"\0")
    return digest.hexdigest()[:32]
