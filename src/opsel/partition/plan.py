"""From a model and a `.part` file to partitions. `partition show` and the editor both use it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opsel.common.files import Data
from opsel.executorch.catalog import Catalog
from opsel.partition.cycles import cycles
from opsel.partition.graph import Graph, GraphTensor, ModelFormat, Node
from opsel.partition.grouping import group_nodes
from opsel.partition.kernels import KernelCheck
from opsel.partition.matching import Targets, match_rules
from opsel.partition.part import PartFile, read_part
from opsel.partition.problems import Problem, digest
from opsel.partition.rules import Mode, Rules, read_rules
from opsel.partition.targets import key_of, shared_names, targets_in, unwritable_names

_NUMBERS_SHOWN = 8


class Partition(NamedTuple):
    number: int
    """From 1, as in the names of the files that ONE writes."""
    backend: str
    subgraph: int
    nodes: tuple[Node, ...]
    """In the order in which ONE merges them."""
    node_indices: tuple[int, ...]
    inputs: tuple[GraphTensor, ...]
    outputs: tuple[GraphTensor, ...]
    waits_for: tuple[int, ...]
    """The numbers of the partitions that produce its inputs."""


class Plan(NamedTuple):
    graph: Graph
    rules: Rules
    partitions: tuple[Partition, ...]
    problems: tuple[Problem, ...]
    ruled: frozenset[str]
    """The opcodes, or the node names, that a rule assigns."""


class Planner:
    """Holds what depends on the model alone, so that planning again after an edit is quick."""

    def __init__(self, graph: Graph, catalog: Catalog, where: str) -> None:
        """`where` is the .part file's name in messages."""
        self.graph = graph
        self.where = where
        self._catalog = catalog
        self._targets: dict[Mode, Targets] = {}
        self._node_names = {node.name for one in graph.assignable for node in one.nodes}
        self._unwritable = list(unwritable_names(graph))
        is_program = graph.format is ModelFormat.PTE
        self._shared = [] if is_program else list(shared_names(graph))
        self._kernels = KernelCheck(graph, catalog) if is_program else None

    def targets(self, mode: Mode) -> Targets:
        if mode not in self._targets:
            self._targets[mode] = targets_in(self.graph, mode, self._catalog)
        return self._targets[mode]

    def read(self, data: Data) -> PartFile:
        return read_part(data, self.where, self._node_names)

    def plan(self, part: PartFile) -> Plan:
        rules = read_rules(part, self.where)
        rule_for, unmatched = match_rules(rules.active, self.targets(rules.mode))
        assigned, missing = self._kernels.check(rules, rule_for) if self._kernels else ({}, [])
        assigned |= {key: rule.value for key, rule in rule_for.items()}
        partitions = self._partitions(rules, assigned)
        problems = [*rules.problems, *unmatched, *missing, *self._shared, *self._cycles(partitions)]
        if rules.mode is Mode.OPNAME:
            problems += self._unwritable
        return Plan(self.graph, rules, tuple(partitions), digest(problems), frozenset(rule_for))

    def _partitions(self, rules: Rules, assigned: dict[str, str]) -> list[Partition]:
        partitions: list[Partition] = []
        for index, subgraph in enumerate(self.graph.assignable):
            nodes, tensors = subgraph.nodes, subgraph.tensors
            backends = [assigned.get(key_of(node, rules.mode), rules.default) for node in nodes]
            first = len(partitions) + 1
            partitions += [
                Partition(
                    number,
                    backends[group.nodes[0]],
                    index,
                    tuple(nodes[node] for node in group.nodes),
                    group.nodes,
                    tuple(tensors[tensor] for tensor in group.inputs),
                    tuple(tensors[tensor] for tensor in group.outputs),
                    tuple(first + source for source in group.sources),
                )
                for number, group in enumerate(
                    group_nodes(subgraph, backends, rules.default), first
                )
            ]
        return partitions

    def _cycles(self, partitions: Sequence[Partition]) -> Iterator[Problem]:
        for cycle in cycles([[number - 1 for number in one.waits_for] for one in partitions]):
            members = [partitions[index] for index in cycle]
            numbers = [str(one.number) for one in members[:_NUMBERS_SHOWN]]
            rest = len(members) - len(numbers)
            last = f"{rest:,} more" if rest else numbers.pop()
            message = f"partitions {', '.join(numbers)} and {last} wait on each other in a cycle"
            nodes = tuple((one.subgraph, index) for one in members for index in one.node_indices)
            if self.graph.format is ModelFormat.PTE:
                message += ". ExecuTorch does not split a model, so its build is not affected."
                yield Problem("cycle", message, None, "note", nodes)
            else:
                yield Problem("cycle", f"{message}, so none of them can run", nodes=nodes)
