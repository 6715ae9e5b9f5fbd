"""Turns a static model into steps: kernel calls whose every argument and address is known."""

import math
import struct
from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

from opsel.emit.direct.functions import KernelFunction, NeedsInterpreterError, kernel_function
from opsel.emit.direct.memory import Address, WeightPool
from opsel.emit.direct.permuting import Constant, Constants
from opsel.errors import OpselError, quoted
from opsel.executorch.library import PRIM
from opsel.files.flatbuffer import damaged
from opsel.pte.model import (
    Instruction,
    InstructionKind,
    IntList,
    Method,
    Tensor,
    TensorList,
    Value,
)
from opsel.selection.assignment import Placement

_VIEW = "executorch_prim::et_view.default"


class PlacedTensor(NamedTuple):
    tensor: Tensor
    address: Address


class Real(NamedTuple):
    """A double as its bits, which tell -0.0 from 0.0 and make a NaN equal to itself."""

    bits: int


class Truth(Enum):
    """A bool that is not equal to an int, since a `Scalar` of each kind may take another path."""

    FALSE = "false"
    TRUE = "true"


Argument = PlacedTensor | Real | Truth | tuple["Argument", ...] | str | int | None

_ACCEPTED: dict[str, tuple[type, ...]] = {
    "Tensor": (PlacedTensor,),
    "Scalar": (int, Real, Truth),
    "float": (Real,),
    "bool": (Truth,),
    "str": (str,),
}
"""What the interpreter takes for each of a schema's types. For any other it takes an int."""


class DirectCall(NamedTuple):
    operator: str
    function: KernelFunction
    arguments: tuple[Argument, ...]


class StaticMethod:
    """Follows a method as the interpreter would, and refuses what only the interpreter can do."""

    def __init__(
        self,
        method: Method,
        constants: Constants,
        planned: Mapping[int, Address],
        weights: WeightPool,
        placed: Mapping[str, Placement],
    ) -> None:
        self._method, self._weights, self._placed = method, weights, placed
        stored, permuted, done_on_the_host = constants
        self._data: dict[int, Address | Constant] = {**stored, **planned, **permuted}
        self.initial_state = [
            (planned[index], weights.address(constant), len(constant.stored))
            for index, constant in stored.items()
            if index in planned
        ]
        """The target, the source and the size of each copy that `init` makes."""
        self.inputs = tuple(map(self._argument, method.inputs))
        self.steps: list[DirectCall] = []
        for position, instruction in enumerate(method.instructions):
            if position not in done_on_the_host:
                try:
                    self._follow(instruction)
                except OpselError as error:
                    error.message = f"{_place(method, position)}: {error.message}"
                    raise
        self.outputs = tuple(map(self._argument, method.outputs))

    def _follow(self, instruction: Instruction) -> None:
        operator, values = instruction.name, self._method.values
        *given, result = instruction.args or (-1,)
        if operator == _VIEW and len(given) == 2 and _is_view(values[given[0]], values[result]):
            self._data[result] = self._operand(given[0]).address
            return
        function = kernel_function(operator, [values[at] for at in instruction.args], self._placed)
        arguments = tuple(map(self._argument, given))
        kinds = function.parameters
        if len(kinds) != len(arguments) or not all(map(_fits, kinds, arguments)):
            raise OpselError(
                f"the arguments do not fit its kernel's schema ({' '.join(kinds)})",
                hint="Export the model with the ExecuTorch and the YAML that you build with.",
            )
        self.steps.append(DirectCall(operator, function, arguments))
        # An in-place kernel's result becomes the tensor that it was given.
        if function.results == 1 and result not in given and "Tensor!" in kinds:
            self._data[result] = self._operand(given[kinds.index("Tensor!")]).address

    def _argument(self, index: int) -> Argument:
        value = self._method.values[index] if index >= 0 else None
        if isinstance(value, Tensor):
            return self._operand(index)
        if isinstance(value, TensorList | IntList):
            items = (self._method.values[at] for at in value.items if at >= 0)
            if any(isinstance(item, TensorList | IntList) for item in items):
                raise damaged("a list holds a list", "")
            return tuple(map(self._argument, value.items))
        return _plain(value)

    def _operand(self, index: int) -> PlacedTensor:
        tensor = self._method.values[index]
        assert isinstance(tensor, Tensor)
        if index not in self._data and 0 not in tensor.shape:
            raise damaged("a tensor has no memory", "")
        address = self._weights.address(self._data.get(index, Address(False, 0)))
        return PlacedTensor(tensor._replace(constant=False, external=False), address)


def refuse_unless_static(method: Method, placed: Mapping[str, Placement]) -> None:
    """Name the first instruction that depends on what happens at run time."""
    for position, (kind, name, args) in enumerate(method.instructions):
        is_prim = name in placed and placed[name].library.name == PRIM
        problem = ""
        if kind is InstructionKind.DELEGATE:
            problem = "a delegate needs the interpreter"
        elif kind is not InstructionKind.KERNEL:
            problem = "a branch or a loop needs the interpreter"
        elif _has_dynamic_shape(method, args):
            problem = "a dynamic shape needs the interpreter"
        elif is_prim and name != _VIEW:
            problem = "a value that is computed at run time needs the interpreter"
        if problem:
            raise NeedsInterpreterError(f"{_place(method, position)}: {problem}")
    if _has_dynamic_shape(method, method.inputs + method.outputs):
        raise NeedsInterpreterError(f"{quoted(method.name)}: a dynamic shape needs the interpreter")
    for tensor in (value for value in method.values if isinstance(value, Tensor)):
        rank = len(tensor.shape)
        if sorted(tensor.dim_order) != list(range(rank)) or min(tensor.shape, default=0) < 0:
            raise damaged("a tensor's shape or dim order is invalid", "")


def _has_dynamic_shape(method: Method, indices: tuple[int, ...]) -> bool:
    return any(tensor.dynamic for at in indices for tensor in method.tensors_in(method.values[at]))


def _place(method: Method, position: int) -> str:
    """Return, for example, `'forward', instruction 3 (aten::add.out)`."""
    kind, name, _ = method.instructions[position]
    return f"{quoted(method.name)}, instruction {position} ({name or kind.value})"


def _is_view(base: Value, view: Value) -> bool:
    if not isinstance(base, Tensor) or not isinstance(view, Tensor):
        return False
    return base.dtype == view.dtype and math.prod(base.shape) == math.prod(view.shape)


def _plain(value: tuple[float, ...] | str | float | None) -> Argument:
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    if isinstance(value, bool):
        return Truth.TRUE if value else Truth.FALSE
    return Real(*struct.unpack("Q", struct.pack("d", value))) if isinstance(value, float) else value


def _fits(kind: str, argument: Argument) -> bool:
    if argument is None:
        return kind.endswith("?")
    kind = kind.rstrip("?!")
    if kind.endswith("[]"):
        return type(argument) is tuple and all(_fits(kind[:-2], item) for item in argument)
    return type(argument) in _ACCEPTED.get(kind, (int,))
