"""How the nodes inside a delegate are spelled, in a stored selection and in a binary.

    opsel.nodes=XnnpackBackend Conv2d:fp32 Convert:fp32,qint8
    opsel.nodes=XnnpackBackend *
    opsel.pruned=XnnpackBackend Conv2d:fp32

The first two say what the models need. The last says that the delegate runs nothing else.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

from opsel.errors import OpselError, quoted
from opsel.selection.delegated import Nodes

NODES_MARK = "opsel.nodes="
PRUNED_MARK = "opsel.pruned="
EVERY_NODE = "*"

# XnnpackBackend Conv2d:fp32 Convert:fp32,qint8
_LINE = r"\w+(?: \*|(?: \w+:\w+(?:,\w+)*)*)"


def spell_nodes(mark: str, delegates: Mapping[str, Nodes | None]) -> list[str]:
    """Return a line for each delegate. `None` means every node."""
    return [mark + " ".join([backend, *_words(nodes)]) for backend, nodes in delegates.items()]


def _words(nodes: Nodes | None) -> list[str]:
    if nodes is None:
        return [EVERY_NODE]
    return [f"{node}:{','.join(sorted(nodes[node]))}" for node in sorted(nodes)]


def parse_nodes(lines: Iterable[str]) -> list[tuple[str, Nodes | None]]:
    """Read what follows the mark in each line."""
    found: list[tuple[str, Nodes | None]] = []
    for line in lines:
        if not re.fullmatch(_LINE, line, re.ASCII):
            message = f"the list of nodes {quoted(line)} is damaged"
            raise OpselError(message, hint="Generate the file again.")
        backend, *words = line.split(" ")
        nodes: dict[str, list[str]] = {}
        for node, _, datatypes in (word.partition(":") for word in words):
            nodes.setdefault(node, []).extend(datatypes.split(","))
        found.append((backend, None if EVERY_NODE in nodes else nodes))
    return found


def is_pruned_mark(lines: Sequence[str]) -> bool:
    """Tell the small record in a pruned delegate's own code from the record of a selection."""
    return len(lines) == 1 and lines[0].startswith(PRUNED_MARK)
