"""A method's data flow: the values that each instruction reads and writes, and its views.

    aten::topk.values(x, k, dim, largest, sorted, values, indices, [values, indices])
        reads x, k, dim, largest and sorted, and writes values and indices

The layout of a call shows its results, so this is also right for a kernel with no known schema.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from opsel.errors import OpselError
from opsel.executorch.names import OperatorName
from opsel.pte.model import Instruction, InstructionKind, IntList, Method, Place, Tensor, TensorList

ARGUMENT_LIMIT = 2_000_000
"""The limit on the arguments of all calls together. A list counts in full at each use."""

# This is the only kernel whose call has no result: it writes into its first argument.
_COPY_INDEX = "executorch_prim::et_copy_index.tensor"
_LISTS = (TensorList, IntList)


def opened(method: Method, indices: Iterable[int]) -> list[int]:
    """Return the indices, with each list replaced by the items that it has."""
    items: list[int] = []
    values = method.values
    for index in indices:
        value = values[index]
        if isinstance(value, _LISTS):
            items += [item for item in value.items if item >= 0]
        else:
            items.append(index)
    return items


def tensor_indices(method: Method, indices: Iterable[int]) -> list[int]:
    """Return the indices of the tensors among these values, and of those in their lists."""
    return [index for index in opened(method, indices) if isinstance(method.values[index], Tensor)]


def reads_and_writes(method: Method, instruction: Instruction) -> tuple[list[int], list[int]]:
    """Return the values that an instruction reads and those that it writes, with lists opened.

    A delegate's call does not mark its outputs, so all count as read. `Flow` tells them apart.
    """
    kind, name, args = instruction
    if kind is InstructionKind.MOVE:
        return [args[0]], [args[1]]
    if kind is not InstructionKind.KERNEL or not args:
        return [] if kind is InstructionKind.FREE else opened(method, args), []
    if name == _COPY_INDEX:
        return opened(method, args), [args[0]]
    if method.values[args[-1]] is None and args[1:]:
        # A kernel that returns nothing, such as `split_copy`, ends with its out list and a None.
        return opened(method, args[:-2]), opened(method, args[-2:-1])
    read, written = opened(method, args[:-1]), opened(method, args[-1:])
    # An out variant has its results twice: as its out arguments, and as what it returns.
    if written and read[-len(written) :] == written and not _works_in_place(name):
        del read[-len(written) :]
    return read, written


def computed_scalars(method: Method) -> set[int]:
    """Return the numbers that an instruction may replace. The file holds placeholders for them."""
    delegate, writing = InstructionKind.DELEGATE, (InstructionKind.KERNEL, InstructionKind.MOVE)
    written = {args[-1] for kind, _, args in method.instructions if args and kind in writing}
    written.update(*(args for kind, _, args in method.instructions if kind is delegate))
    return {index for index in written if type(method.values[index]) in (bool, int, float)}


class ArgumentBudget:
    """Counts arguments, to refuse a model that passes one long list again and again."""

    def __init__(self) -> None:
        self._left = ARGUMENT_LIMIT

    def spend(self, count: int) -> None:
        """Raise `OpselError` once the total is over `ARGUMENT_LIMIT`."""
        self._left -= count
        if self._left < 0:
            raise OpselError(
                f"the model's calls are over the limit of {ARGUMENT_LIMIT:,} arguments"
            )


class Flow:
    """The values of a method, linked to the instructions that write and read them.

    Export emits no instruction for a static view, which only shares its base's place in planned
    memory. After `y = x.view(8, 16)`, `reads` has `y` with its own shape, and `base(y)` is `x`.
    Views are found only in a model that was read with its details.
    """

    def __init__(self, method: Method, budget: ArgumentBudget | None = None) -> None:
        self.method = method
        self.reads: list[list[int]] = []
        """For each instruction, the tensors and scalars that it is given."""
        self.writes: list[list[int]] = []
        self.inputs: list[list[int]] = []
        """For each instruction, the distinct tensors that it reads, each view as its base."""
        self.results: list[list[int]] = []
        """For each instruction, the tensors that it writes."""
        self._readers: dict[int, list[int]] = defaultdict(list)
        self._writers: dict[int, list[int]] = {}
        self._bases: dict[int, int] = {}
        self._occupants: dict[tuple[Place, bool], int] = {}
        budget = budget or ArgumentBudget()
        for index in opened(method, method.inputs):
            self._write(index, [])
        for position, instruction in enumerate(method.instructions):
            read, written = reads_and_writes(method, instruction)
            budget.spend(len(read) + len(written))
            if instruction.kind is InstructionKind.DELEGATE:
                start = self._first_output(read)
                read, written = read[:start], read[start:]
            self._add(position, read, written)
        self.outputs = frozenset(map(self._resolve, tensor_indices(method, method.outputs)))

    def tensor(self, index: int) -> Tensor:
        """Return a value that is known to be a tensor."""
        value = self.method.values[index]
        assert isinstance(value, Tensor)
        return value

    def base(self, index: int) -> int:
        """Return the tensor that this one is a view of, or else the value itself."""
        return self._bases.get(index, index)

    def writer(self, index: int) -> int | None:
        """Return the position of the instruction that writes a value, if exactly one does."""
        writers = self._writers.get(index, ())
        return writers[0] if len(writers) == 1 else None

    def is_fixed(self, index: int) -> bool:
        """Return whether neither the caller nor an instruction sets the value."""
        return index not in self._writers

    def is_read(self, index: int) -> bool:
        """Return whether an instruction or the caller reads the tensor, or a view of it."""
        return bool(self._readers.get(index)) or index in self.outputs

    def readers(self, position: int) -> list[int]:
        """Return the positions of the instructions that read a result of this one."""
        return [reader for index in self.results[position] for reader in self._readers[index]]

    def is_returned(self, position: int) -> bool:
        """Return whether a result of the instruction is an output of the method."""
        return not self.outputs.isdisjoint(self.results[position])

    def _add(self, position: int, read: list[int], written: list[int]) -> None:
        self.reads.append(read)
        self.writes.append(written)
        bases = map(self._resolve, tensor_indices(self.method, read))
        self.inputs.append(list(dict.fromkeys(bases)))
        self.results.append(tensor_indices(self.method, written))
        for index in self.inputs[-1]:
            self._readers[index].append(position)
        for index in written:
            self._write(index, [position])

    def _first_output(self, args: list[int]) -> int:
        """Return where a delegate's outputs start: they are its last tensors, and still unset."""
        for start in range(len(args), 0, -1):
            index = args[start - 1]
            value = self.method.values[index]
            is_set = index in self._writers or index in self._bases
            if is_set or not isinstance(value, Tensor) or value.constant:
                return start
            # Memory is reused only after its tensor was read, so until then this is a view.
            base = self._viewed(index)
            if start < len(args) and base is not None and not self._readers.get(base):
                return start
        return 0

    def _write(self, index: int, positions: list[int]) -> None:
        self._writers.setdefault(index, []).extend(positions)
        self._bases.pop(index, None)
        if place := self._place(index):
            self._occupants[place] = index

    def _resolve(self, index: int) -> int:
        """Return a tensor's base, and settle it when the tensor is first read."""
        if index not in self._writers and index not in self._bases:
            base = self._viewed(index)
            self._bases[index] = index if base is None else base
            if base is None and (place := self._place(index)):
                self._occupants[place] = index  # A buffer's state, which may have views too.
        return self.base(index)

    def _viewed(self, index: int) -> int | None:
        """Return the tensor now at the same place, if it has the same dtype and element count."""
        place = self._place(index)
        if place is None or place not in self._occupants:
            return None
        view, base = self.tensor(index), self.tensor(self._occupants[place])
        alike = view.dtype == base.dtype and math.prod(view.shape) == math.prod(base.shape)
        return self._occupants[place] if alike else None

    def _place(self, index: int) -> tuple[Place, bool] | None:
        """Return a tensor's place and whether it is empty: an empty one displaces no other."""
        place = self.method.places.get(index)
        return place and (place, 0 in self.tensor(index).shape)


@cache
def _works_in_place(kernel: str) -> bool:
    """Return whether the kernel may return an argument that it reads, as `relu_` and prims do."""
    namespace, base, overload = OperatorName.split(kernel)
    return (base.endswith("_") and "out" not in overload) or namespace == "executorch_prim"
