"""Decides how far `--prune-delegates` may prune XNNPACK, and returns the files that do it."""

import os
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from opsel.emit import xnnpack_headers as headers
from opsel.errors import Note
from opsel.executorch.xnnpack import BACKEND, DATATYPES, VALUE_SLOTS
from opsel.files.terminal import some_of
from opsel.selection.delegated import Nodes
from opsel.selection.loading import Loaded
from opsel.selection.selection import Selection

_WHOLE = dict.fromkeys((headers.NODES_FILE, headers.CONFIGS_FILE), headers.WHOLE)


class PrunedDelegates(NamedTuple):
    files: Mapping[str, str]
    notes: tuple[Note, ...] = ()
    nodes: Mapping[str, Nodes] = MappingProxyType({})
    """Each delegate that will refuse all but these nodes."""


def prune_xnnpack(loaded: Loaded) -> PrunedDelegates:
    """Return both headers, for the loaded ExecuTorch tree. They are empty where a part stays."""
    from opsel.pruning.delegates.xnnpack_table import XNNPACK_FOLDER, config_tables, table_for

    if BACKEND not in loaded.selection.backends:
        return PrunedDelegates(_WHOLE)
    if unclear := some_of(sorted(_needing_all(loaded.selection))):
        return PrunedDelegates(_WHOLE, (Note(f"XNNPACK stays whole: {unclear} may need any node"),))
    nodes, root = loaded.selection.delegated[BACKEND].known_nodes, loaded.catalog.root
    files = _WHOLE | {headers.NODES_FILE: headers.nodes_header(nodes)}
    if not root or not os.path.isdir(os.path.join(root, XNNPACK_FOLDER, "src")):
        text = (
            "XNNPACK keeps all its microkernels, and loses only node types. To prune both, give "
            "--executorch-root a tree that has XNNPACK's submodule"
        )
        return PrunedDelegates(files, (Note(text, warning=True),), {BACKEND: nodes})
    table = table_for(root)
    if table is None:
        releases = sorted({name for known in config_tables() for name in known.trees})
        text = (
            f"XNNPACK stays whole: it or its backend in {root} is not that of ExecuTorch "
            f"{', '.join(releases)}, which are the sources that opsel can prune"
        )
        return PrunedDelegates(_WHOLE, (Note(text, warning=True),))
    files[headers.CONFIGS_FILE] = headers.configs_header(set(table.configs) - table.needed(nodes))
    return PrunedDelegates(files, nodes={BACKEND: nodes})


def _needing_all(selection: Selection) -> frozenset[str]:
    """Return the selectors whose nodes are unknown, or were stored by a later opsel."""
    use = selection.delegated[BACKEND]
    return use.whole_for.union(
        selection.every_operator.selected_by if selection.every_operator else (),
        *(
            selectors
            for (node, datatype), selectors in use.selected_by.items()
            if node not in VALUE_SLOTS or datatype not in DATATYPES
        ),
    )
