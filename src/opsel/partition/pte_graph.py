"""Builds the graph of an ExecuTorch model, with a node for each kernel or delegate call."""

from collections.abc import Iterable

from opsel.executorch.names import OperatorName
from opsel.files import limits
from opsel.partition.graph import Graph, GraphTensor, ModelFormat, Node, Subgraph
from opsel.pte.flow import ArgumentBudget, Flow, opened
from opsel.pte.model import InstructionKind, Method, Model, Tensor


def pte_graph(model: Model) -> Graph:
    """Return a subgraph for each method. With several, a name starts with its method's."""
    subgraphs = []
    budget = ArgumentBudget()
    for method in model.methods:
        name = method.name[: limits.NAME_LENGTH]
        prefix = f"{name}/" if len(model.methods) > 1 else ""
        subgraphs.append(_Tracer(method, prefix, budget).subgraph(name))
    return Graph(ModelFormat.PTE, tuple(subgraphs))


class _Tracer:
    """Turns a method's flow into edges. A value can be written again, so each write is an edge."""

    def __init__(self, method: Method, prefix: str, budget: ArgumentBudget) -> None:
        self._method = method
        self._flow = Flow(method, budget)
        self._prefix = prefix
        self._budget = budget
        self._tensors: list[GraphTensor] = []
        # After a branch, a value holds the result of either side.
        self._held: dict[int, tuple[int, ...]] = {}

    def subgraph(self, name: str) -> Subgraph:
        method = self._method
        inputs = tuple(
            self._write(value, f"input_{number}")
            for number, value in enumerate(opened(method, method.inputs))
        )
        nodes = []
        for position, (kind, _, args) in enumerate(method.instructions):
            if kind is InstructionKind.MOVE:
                self._held[args[1]] = self._held.get(args[1], ()) + self._read(args[:1])
                self._budget.spend(len(self._held[args[1]]))
            elif kind in (InstructionKind.KERNEL, InstructionKind.DELEGATE):
                nodes.append(self._node(position))
        outputs = self._read(opened(method, method.outputs))
        return Subgraph(name, tuple(self._tensors), tuple(nodes), inputs, outputs)

    def _node(self, position: int) -> Node:
        kind, opcode, _ = self._method.instructions[position]
        delegate = kind is InstructionKind.DELEGATE
        base = "delegate" if delegate else OperatorName.split(opcode).base
        name = f"{base.strip('_')}_{position}"
        read, values = self._flow.reads[position], self._method.values
        seen = [(edge, values[index]) for index in read for edge in self._edges(index)]
        inputs = tuple(edge for edge, _ in seen)
        shapes = tuple(value.shape if isinstance(value, Tensor) else () for _, value in seen)
        outputs = tuple(
            self._write(value, f"{name}:{at}" if at else name)
            for at, value in enumerate(self._flow.writes[position])
        )
        return Node(
            self._prefix + name, opcode, inputs, outputs, delegate=delegate, input_shapes=shapes
        )

    def _read(self, indices: Iterable[int]) -> tuple[int, ...]:
        return tuple(edge for index in indices for edge in self._edges(index))

    def _edges(self, index: int) -> tuple[int, ...]:
        """Return the edges that a value holds now. A constant scalar has none."""
        index = self._flow.base(index)
        value = self._method.values[index]
        if index not in self._held and isinstance(value, Tensor):
            self._write(index, f"{'constant' if value.constant else 'state'}_{index}")
        held = self._held.get(index, ())
        if len(held) > 1:
            self._budget.spend(len(held) - 1)
        return held

    def _write(self, index: int, name: str) -> int:
        value = self._method.values[index]
        if isinstance(value, Tensor):
            tensor = GraphTensor(self._prefix + name, value.dtype.name, value.shape)
        else:
            tensor = GraphTensor(self._prefix + name, "scalar", ())
        self._held[index] = (len(self._tensors),)
        self._tensors.append(tensor)
        return len(self._tensors) - 1
