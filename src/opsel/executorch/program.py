"""An ExecuTorch program without its weights: methods, their values and their instructions."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from opsel.executorch.dtypes import DType


class Tensor(NamedTuple):
    dtype: DType
    shape: tuple[int, ...]
    """Upper bounds, where `dynamic` is set."""
    dim_order: tuple[int, ...]
    constant: bool
    dynamic: bool


class TensorList(NamedTuple):
    items: tuple[int, ...]
    """Indices into the method's values. An absent tensor is -1, or the index of a None."""


class IntList(NamedTuple):
    items: tuple[int, ...]
    """Indices into the method's values, since an element may be computed at run time."""


Value = Tensor | TensorList | IntList | tuple[float, ...] | str | int | float | bool | None


class InstructionKind(Enum):
    KERNEL = "kernel"
    """`name` is the operator. `args` follow its schema, and then what it returns."""
    DELEGATE = "delegate"
    """`name` is the backend. `args` are its inputs, and then its outputs."""
    MOVE = "move"
    """`args` are the source and the destination."""
    JUMP_FALSE = "jump_false"
    """`args` is the condition."""
    FREE = "free"


class Instruction(NamedTuple):
    kind: InstructionKind
    name: str
    args: tuple[int, ...]
    """Indices into the method's values."""


class Method(NamedTuple):
    """The reader has checked every index in it."""

    name: str
    values: tuple[Value, ...]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    instructions: tuple[Instruction, ...]
    operators: tuple[str, ...]
    backends: tuple[str, ...]

    def tensors_in(self, value: Value) -> list[Tensor]:
        """The tensor that `value` is, or those that it lists."""
        if isinstance(value, TensorList):
            listed = (self.values[index] for index in value.items if index >= 0)
            return [item for item in listed if isinstance(item, Tensor)]
        return [value] if isinstance(value, Tensor) else []


class Program(NamedTuple):
    methods: tuple[Method, ...]
