"""Finds the nodes that change backend between two plans."""

from collections import defaultdict
from collections.abc import Container, Mapping
from typing import NamedTuple

from opsel.partition.plan import Plan
from opsel.partition.problems import NodePlace


class NodeMove(NamedTuple):
    """The nodes of one operator that go from one backend to another."""

    operator: str
    source: str
    target: str
    nodes: list[NodePlace]


def node_moves(
    before: Plan, after: Plan, selected: Container[NodePlace], renamed: Mapping[str, str]
) -> list[NodeMove]:
    """Return the moves of the nodes that are not `selected`, the largest first.

    Removing the rule `CONV_2D=npu` gives `[NodeMove("CONV_2D", "npu", "cpu", [(0, 0), (0, 2)])]`.
    `renamed` maps a backend's old name to its new one: a node that follows it has not moved.

    Comparing plans, and not rules, also finds what an edit moves through the default, through the
    mode, or because a kernel library came or went.
    """
    moved: dict[tuple[str, str, str], list[NodePlace]] = defaultdict(list)
    for number, subgraph in enumerate(before.graph.assignable):
        pairs = zip(before.node_backends[number], after.node_backends[number], strict=True)
        for index, (source, target) in enumerate(pairs):
            if renamed.get(source, source) != target and (number, index) not in selected:
                moved[subgraph.nodes[index].operator, source, target].append((number, index))
    moves = [NodeMove(*route, nodes) for route, nodes in moved.items()]
    return sorted(moves, key=lambda move: -len(move.nodes))
