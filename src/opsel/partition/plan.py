"""Works out the partitions of a model. `partition show` and the editor both use it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opsel.errors import Note
from opsel.executorch.catalog import Catalog
from opsel.executorch.names import ATEN, OperatorName
from opsel.files.reading import Data
from opsel.partition.cycles import cycles
from opsel.partition.graph import Graph, GraphTensor, ModelFormat, Node
from opsel.partition.grouping import group_nodes
from opsel.partition.kernels import KernelCheck
from opsel.partition.matching import Targets, match_rules
from opsel.partition.part import PartFile, read_part
from opsel.partition.problems import Problem, digest
from opsel.partition.rules import Mode, RuleEntry, Rules, read_rules
from opsel.partition.targets import key_of, shared_names, targets_in, unwritable_names
from opsel.selection.selection import Selection

_NUMBERS_SHOWN = 8


class Partition(NamedTuple):
    """Connected nodes that run together on one backend."""

    number: int
    """The first is 1, as in the names of the files that ONE writes."""
    backend: str
    subgraph: int
    nodes: tuple[Node, ...]
    """The nodes stand in the order in which ONE merges them."""
    node_indices: tuple[int, ...]
    inputs: tuple[GraphTensor, ...]
    outputs: tuple[GraphTensor, ...]
    waits_for: tuple[int, ...]
    """The numbers of the partitions that produce its inputs."""


class Plan(NamedTuple):
    """The partitions and problems that result from one `.part` file and one model."""

    graph: Graph
    rules: Rules
    partitions: tuple[Partition, ...]
    problems: tuple[Problem, ...]
    ruled: frozenset[str]
    """The opcodes, or the node names, that a rule assigns."""
    node_backends: Sequence[Sequence[str]]
    """The backend of each node, for each subgraph that rules reach."""


class Planner:
    """Holds what depends on the model alone, so that planning again after an edit is quick."""

    def __init__(
        self,
        graph: Graph,
        selection: Selection | None,
        catalog: Catalog,
        where: str,
        option_notes: Sequence[Note] = (),
    ) -> None:
        """`selection` holds a `.pte`'s operators. `where` is the .part file's name in messages."""
        self.graph = graph
        self.where = where
        self._catalog = catalog
        self._targets: dict[Mode, Targets] = {}
        self._node_names = {node.name for subgraph in graph.assignable for node in subgraph.nodes}
        self._operators = list(selection.operators) if selection else []
        self._last_read: tuple[bytes, PartFile] | None = None
        self._unwritable = list(unwritable_names(graph))
        self._shared = [] if graph.format is ModelFormat.PTE else list(shared_names(graph))
        self._about_options = [
            Problem("option", note.text, None, "warning" if note.warning else "note")
            for note in option_notes
        ]
        self._kernels = KernelCheck(graph, selection, catalog) if selection else None

    def targets(self, mode: Mode) -> Targets:
        """Return what the rules of `mode` can name in this model."""
        if mode not in self._targets:
            self._targets[mode] = targets_in(self.graph, mode, self._catalog, self._operators)
        return self._targets[mode]

    def functional_names(self) -> dict[str, list[str]]:
        """Return PyTorch's own names for each ATen out variant in the model.

        For example, `{"aten::add.out": ["aten::add.Tensor"]}`.
        """
        return {
            str(name): [
                str(name._replace(overload=overload or "default"))
                for overload, out in self._catalog.aten.overloads(name.base).items()
                if out == name.overload != overload
            ]
            for name in map(OperatorName.split, self._operators)
            if name.namespace == ATEN
        }

    def read(self, data: Data) -> PartFile:
        """Read a `.part` file. The last one is cached, since the next edit starts from it."""
        last = self._last_read
        if last is None or last[0] != data:
            part = read_part(data, self.where, self._node_names)
            last = self._last_read = (bytes(data), part)
        return last[1]

    def plan(self, part: PartFile) -> Plan:
        """Return the partitions and the problems. Raise `OpselError` if ONE refuses the file."""
        rules = read_rules(part, self.where)
        rule_for, unmatched = match_rules(rules.active, self.targets(rules.mode))
        passed_on, missing = self._kernels.check(rules, rule_for) if self._kernels else ({}, [])
        backends = self._backends(rules, rule_for, passed_on)
        partitions = self._partitions(backends, rules.default)
        problems = [*rules.problems, *unmatched, *missing, *self._shared, *self._cycles(partitions)]
        if self._kernels:
            problems += self._kernels.unknown_libraries(rules, backends)
            problems += self._about_options
        if rules.mode is Mode.OPNAME:
            problems += self._unwritable
        ruled = frozenset(rule_for)
        return Plan(self.graph, rules, tuple(partitions), digest(problems), ruled, backends)

    def _backends(
        self, rules: Rules, rule_for: dict[str, RuleEntry], passed_on: dict[str, str]
    ) -> list[list[str]]:
        """Return the backend of each node, by subgraph."""

        def backend_of(node: Node) -> str:
            rule = rule_for.get(key_of(node, rules.mode))
            return rule.value if rule else passed_on.get(node.opcode, rules.default)

        return [list(map(backend_of, subgraph.nodes)) for subgraph in self.graph.assignable]

    def _partitions(self, by_subgraph: list[list[str]], default: str) -> list[Partition]:
        partitions: list[Partition] = []
        for index, subgraph in enumerate(self.graph.assignable):
            nodes, tensors = subgraph.nodes, subgraph.tensors
            backends = by_subgraph[index]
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
                for number, group in enumerate(group_nodes(subgraph, backends, default), first)
            ]
        return partitions

    def _cycles(self, partitions: Sequence[Partition]) -> Iterator[Problem]:
        sources = [[number - 1 for number in partition.waits_for] for partition in partitions]
        for cycle in cycles(sources):
            members = [partitions[index] for index in cycle]
            numbers = [str(member.number) for member in members[:_NUMBERS_SHOWN]]
            rest = len(members) - len(numbers)
            last = f"{rest:,} more" if rest else numbers.pop()
            message = f"partitions {', '.join(numbers)} and {last} wait on each other in a cycle"
            nodes = tuple(
                (member.subgraph, index) for member in members for index in member.node_indices
            )
            if self.graph.format is ModelFormat.PTE:
                message += ". ExecuTorch does not split a model, so its build is not affected."
                yield Problem("cycle", message, None, "note", nodes)
            else:
                yield Problem("cycle", f"{message}, so none of them can run", nodes=nodes)
