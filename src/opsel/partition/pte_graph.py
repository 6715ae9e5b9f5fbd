"""Builds the graph of an ExecuTorch program, with a node for each kernel or delegate call."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from opsel.errors import OpselError
from opsel.executorch.names import OperatorName
from opsel.files import limits
from opsel.partition.graph import Graph, GraphTensor, ModelFormat, Node, Subgraph
from opsel.pte.model import (
    Instruction,
    InstructionKind,
    IntList,
    Method,
    Model,
    Place,
    Tensor,
    TensorList,
)

ARGUMENT_LIMIT = 2_000_000
"""The limit on the arguments of all calls together. A list counts in full at each use."""

# This is the only kernel that returns nothing: it writes into its first argument.
_COPY_INDEX = "executorch_prim::et_copy_index.tensor"


def program_graph(program: Model) -> Graph:
    """Return a subgraph for each method. With several, a name starts with its method's."""
    subgraphs = []
    budget = ARGUMENT_LIMIT
    for method in program.methods:
        name = method.name[: limits.NAME_LENGTH]
        tracer = _Tracer(method, f"{name}/" if len(program.methods) > 1 else "", budget)
        subgraphs.append(tracer.subgraph(name))
        budget = tracer.budget
    return Graph(ModelFormat.PTE, tuple(subgraphs))


class _Tracer:
    """Follows the instructions. A value can be written again, so each write is a new tensor."""

    def __init__(self, method: Method, prefix: str, budget: int) -> None:
        self.budget = budget
        self._method = method
        self._places = method.places
        self._prefix = prefix
        self._tensors: list[GraphTensor] = []
        # After a branch, a value holds the result of either side.
        self._held: dict[int, tuple[int, ...]] = {}
        self._last_written: dict[Place, int] = {}
        self._unread: set[int] = set()

    def subgraph(self, name: str) -> Subgraph:
        inputs = tuple(
            self._write(value, f"input_{number}")
            for number, value in enumerate(self._values(self._method.inputs))
        )
        nodes = []
        for number, instruction in enumerate(self._method.instructions):
            if instruction.kind is InstructionKind.MOVE:
                source, target = instruction.args
                earlier = self._held.get(target, ())
                self._spend(len(earlier))
                self._held[target] = earlier + self._read([source])
            elif instruction.kind in (InstructionKind.KERNEL, InstructionKind.DELEGATE):
                nodes.append(self._node(instruction, number))
        outputs = self._read(self._method.outputs)
        return Subgraph(name, tuple(self._tensors), tuple(nodes), inputs, outputs)

    def _node(self, instruction: Instruction, number: int) -> Node:
        delegate = instruction.kind is InstructionKind.DELEGATE
        base = "delegate" if delegate else OperatorName.split(instruction.name).base
        if delegate:
            read, written = self._delegate_arguments(instruction.args)
        else:
            read, written = self._kernel_arguments(instruction, in_place=base.endswith("_"))
        name = f"{base.strip('_')}_{number}"
        inputs = self._read(read)
        outputs = tuple(
            self._write(value, f"{name}:{at}" if at else name) for at, value in enumerate(written)
        )
        return Node(self._prefix + name, instruction.name, inputs, outputs, delegate=delegate)

    def _kernel_arguments(
        self, instruction: Instruction, *, in_place: bool
    ) -> tuple[Sequence[int], Sequence[int]]:
        """Return the values that a kernel reads, and those that it writes.

        The last argument is the result. An out variant repeats the result's parts just before it.
        """
        if instruction.name == _COPY_INDEX:
            return instruction.args, instruction.args[:1]
        written = self._values(instruction.args[-1:])
        read = self._values(instruction.args[:-1])
        if written and not in_place and read[-len(written) :] == written:
            del read[-len(written) :]
        return read, written

    def _delegate_arguments(self, args: Sequence[int]) -> tuple[Sequence[int], Sequence[int]]:
        """Return the values that a delegate reads, and those that it writes.

        The file does not say where the outputs start, so they are taken to be the last arguments
        that nothing has written yet.
        """
        values = self._values(args)
        start = len(values)
        while start and values[start - 1] not in self._held:
            value = self._method.values[values[start - 1]]
            # Memory is reused only after its tensor is read, so until then this is a view of it.
            is_view = start < len(values) and self._base_of(values[start - 1]) in self._unread
            if not isinstance(value, Tensor) or value.constant or is_view:
                break
            start -= 1
        return values[:start], values[start:]

    def _base_of(self, index: int) -> int | None:
        """Return the value last written at the same place, if `index` can be a view of it."""
        base = self._last_written.get(self._places[index]) if index in self._places else None
        if base is None:
            return None
        view, whole = self._method.values[index], self._method.values[base]
        if not isinstance(view, Tensor) or not isinstance(whole, Tensor):
            return None
        return base if (view.dtype, prod(view.shape)) == (whole.dtype, prod(whole.shape)) else None

    def _values(self, args: Sequence[int]) -> list[int]:
        """Return the arguments, with each list replaced by its items."""
        values: list[int] = []
        for index in args:
            value = self._method.values[index]
            if isinstance(value, TensorList | IntList):
                self._spend(len(value.items))
                values += [item for item in value.items if item >= 0]
            else:
                values.append(index)
        return values

    def _read(self, args: Sequence[int]) -> tuple[int, ...]:
        """Return the graph's tensors for `args`. A scalar has one only if it is not a constant."""
        tensors: list[int] = []
        for index in self._values(args):
            value = self._method.values[index]
            if index not in self._held and isinstance(value, Tensor):
                base = self._base_of(index)
                if base is None:
                    self._write(index, f"{'constant' if value.constant else 'state'}_{index}")
                else:
                    self._held[index] = self._held[base]
                    self._unread.discard(base)
            self._unread.discard(index)
            held = self._held.get(index, ())
            self._spend(len(held))
            tensors += held
        return tuple(tensors)

    def _write(self, index: int, name: str) -> int:
        value = self._method.values[index]
        if isinstance(value, Tensor):
            tensor = GraphTensor(self._prefix + name, value.dtype.name, value.shape)
        else:
            tensor = GraphTensor(self._prefix + name, "scalar", ())
        self._held[index] = (len(self._tensors),)
        self._tensors.append(tensor)
        self._unread.add(index)
        if index in self._places:
            self._last_written[self._places[index]] = index
        return len(self._tensors) - 1

    def _spend(self, count: int) -> None:
        self.budget -= count
        if self.budget < 0:
            raise OpselError(
                f"the model's calls are over the limit of {ARGUMENT_LIMIT:,} arguments"
            )
