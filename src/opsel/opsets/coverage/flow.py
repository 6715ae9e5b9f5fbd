"""How values flow through a method: which instruction writes each, and which ones read it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

from opsel.executorch.dtypes import DType
from opsel.executorch.signatures import OUTPUTS, signature_of
from opsel.pte.model import (
    Instruction,
    InstructionKind,
    Method,
    Place,
    Tensor,
    TensorList,
)


@cache
def result_positions(kernel: str) -> range:
    """Return where a call's out arguments stand. The range is empty if the schema is unknown."""
    signature = signature_of(kernel)
    names = signature.arguments if signature else ()
    return range(sum(name not in OUTPUTS for name in names), len(names))


def reads_and_writes(instruction: Instruction) -> tuple[Sequence[int], Sequence[int]]:
    """Return the values that an instruction reads, and those that it writes.

    A delegate does not say which of its arguments are results, so all of them count as read.
    """
    kind, name, args = instruction
    if kind is InstructionKind.KERNEL:
        if results := result_positions(name):
            return args[: results.start], args[results.start :]
        return [index for index in args if index != args[-1]], args[-1:]
    if kind is InstructionKind.MOVE:
        return args[:1], args[1:]
    return () if kind is InstructionKind.FREE else args, ()


def tensor_indices(method: Method, indices: Iterable[int]) -> list[int]:
    """Return those of the values that are tensors, with each list of tensors opened up."""
    opened: list[int] = []
    for index in indices:
        value = method.values[index]
        opened += value.items if isinstance(value, TensorList) else [index]
    return [index for index in opened if index >= 0 and isinstance(method.values[index], Tensor)]


def extent(tensor: Tensor) -> tuple[DType, int]:
    """Return what a view shares with its base: the dtype and the number of elements."""
    return tensor.dtype, math.prod(tensor.shape)


class CallGraph:
    """The tensors of a method, linked to the instructions that write and read them.

    Export drops a static view: no instruction joins it to its base, and the two only share a place
    in planned memory. Here a view counts as its base.
    """

    def __init__(self, method: Method) -> None:
        self.method = method
        self.inputs: list[list[int]] = []
        """For each instruction, the tensors that it reads, each view replaced by its base."""
        self.results: list[list[int]] = []
        self._readers: dict[int, list[int]] = defaultdict(list)
        self._writers: dict[int, list[int]] = {}
        self._bases: dict[int, int] = {}
        self._last_written: dict[Place, int] = {}
        for index in tensor_indices(method, method.inputs):
            self._write(index, [])
        for position, instruction in enumerate(method.instructions):
            self._follow(position, instruction)
        self.outputs = frozenset(map(self._resolve, tensor_indices(method, method.outputs)))

    def tensor(self, index: int) -> Tensor:
        """Return a value that is known to be a tensor."""
        value = self.method.values[index]
        assert isinstance(value, Tensor)
        return value

    def base(self, index: int) -> int:
        """Return the tensor that this one is a view of, or else the tensor itself."""
        return self._bases.get(index, index)

    def writer(self, index: int) -> int | None:
        """Return the position of the instruction that writes a tensor, if exactly one does."""
        writers = self._writers.get(index, ())
        return writers[0] if len(writers) == 1 else None

    def readers(self, position: int) -> list[int]:
        """Return the positions of the instructions that read a result of this one."""
        return [reader for index in self.results[position] for reader in self._readers[index]]

    def is_returned(self, position: int) -> bool:
        """Return whether a result of the instruction is an output of the method."""
        return not self.outputs.isdisjoint(self.results[position])

    def _follow(self, position: int, instruction: Instruction) -> None:
        read, written = (
            list(dict.fromkeys(tensor_indices(self.method, indices)))
            for indices in reads_and_writes(instruction)
        )
        self.inputs.append([self._resolve(index) for index in read])
        for index in self.inputs[-1]:
            self._readers[index].append(position)
        if instruction.kind is InstructionKind.DELEGATE:
            fresh = (index for index in read if index not in self._writers)
            written = [index for index in fresh if not self.tensor(index).constant]
        self.results.append(written)
        for index in written:
            self._write(index, [position])

    def _write(self, index: int, positions: list[int]) -> None:
        self._writers.setdefault(index, []).extend(positions)
        self._bases.pop(index, None)
        if (place := self.method.places.get(index)) is not None:
            self._last_written[place] = index

    def _resolve(self, index: int) -> int:
        place = self.method.places.get(index)
        if index not in self._writers and index not in self._bases and place is not None:
            base = self._last_written.get(place)
            if base is not None and extent(self.tensor(base)) == extent(self.tensor(index)):
                self._bases[index] = base
        return self.base(index)
