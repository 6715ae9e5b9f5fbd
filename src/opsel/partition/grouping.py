"""ONE's way of merging nodes into partitions, in close to linear time.

ONE starts with a group for each node. Group A absorbs group B if B reads A, every input of B is
from their common backend, and so is every reader of A. It takes the first such pair in list order
and starts over. A merge never qualifies an earlier A, so one pass over the list gives the same.
"""

from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from typing import NamedTuple

from opsel.partition.graph import Subgraph


class NodeGroup(NamedTuple):
    """The nodes of one partition, and the tensors that cross its border."""

    nodes: tuple[int, ...]
    inputs: tuple[int, ...]
    """These come from other groups, or are inputs of the subgraph."""
    outputs: tuple[int, ...]
    sources: tuple[int, ...]
    """The groups that it waits for."""


def group_nodes(subgraph: Subgraph, backends: Sequence[str], default: str) -> list[NodeGroup]:
    """Merge the nodes. `backends` has each node's, and a subgraph's input counts as `default`."""
    producers = subgraph.producers()
    inputs = set(subgraph.inputs)
    readers: list[list[int]] = [[] for _ in backends]
    absorbable = [True] * len(backends)
    can_absorb = [True] * len(backends)
    for index, node in enumerate(subgraph.nodes):
        for tensor in node.inputs:
            producer = producers.get(tensor)
            if producer is None:
                if tensor in inputs and backends[index] != default:
                    absorbable[index] = False
            elif backends[producer] == backends[index]:
                readers[producer].append(index)
            else:
                absorbable[index] = can_absorb[producer] = False
    return _with_boundaries(_merge(readers, absorbable, can_absorb), subgraph, producers)


def _merge(
    readers: list[list[int]], absorbable: list[bool], can_absorb: list[bool]
) -> list[tuple[int, ...]]:
    """Return each group's nodes. Groups are identified and ordered by their first node."""
    owner = list(range(len(readers)))
    absorbed: list[list[int]] = [[] for _ in readers]

    def group_of(node: int) -> int:
        while owner[node] != node:
            owner[node] = owner[owner[node]]
            node = owner[node]
        return node

    for first in range(len(readers)):
        if owner[first] != first:
            continue
        candidates: list[int] = []
        newest = first
        while can_absorb[first]:
            # A group before `first` has already absorbed every reader that it can.
            for reader in readers[newest] if newest >= first else ():
                if absorbable[group := group_of(reader)]:
                    heappush(candidates, group)
            while candidates and group_of(candidates[0]) == first:
                heappop(candidates)
            if not candidates:
                break
            newest = heappop(candidates)
            owner[newest] = first
            absorbed[first].append(newest)
            can_absorb[first] = can_absorb[newest]
    return [tuple(_members(first, absorbed)) for first, top in enumerate(owner) if first == top]


def _members(first: int, absorbed: list[list[int]]) -> Iterator[int]:
    stack = [first]
    while stack:
        node = stack.pop()
        yield node
        stack += reversed(absorbed[node])


def _with_boundaries(
    members: list[tuple[int, ...]], subgraph: Subgraph, producers: dict[int, int]
) -> list[NodeGroup]:
    group_of = {node: number for number, nodes in enumerate(members) for node in nodes}
    origin = dict.fromkeys(subgraph.inputs, -1)
    origin.update((tensor, group_of[node]) for tensor, node in producers.items())
    inputs = [
        dict.fromkeys(
            tensor
            for node in nodes
            for tensor in subgraph.nodes[node].inputs
            if origin.get(tensor, number) != number
        )
        for number, nodes in enumerate(members)
    ]
    crossing = set(subgraph.outputs).union(*inputs)
    return [
        NodeGroup(
            nodes,
            tuple(taken),
            tuple(
                tensor
                for node in nodes
                for tensor in subgraph.nodes[node].outputs
                if tensor in crossing
            ),
            tuple(sorted({origin[tensor] for tensor in taken} - {-1})),
        )
        for nodes, taken in zip(members, inputs, strict=True)
    ]
