"""A kernel call as the ATen operator that it stands for, with its arguments by name."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from opsel.executorch.program import Tensor

OUTPUTS = ("out", "out1", "out2", "out3")
"""The names of a call's results, whatever its schema calls them."""

CONTROL_FLOW = "higher_order::cond"
"""Stands for a program's branches and loops, which are jumps and not kernel calls."""

MASKS = ("condition", "mask")

Argument = Tensor | tuple[object, ...] | str | int | float | bool | None


class Signature(NamedTuple):
    """How to read the calls of one kernel."""

    operator: str
    """The functional ATen operator, by which lowerings are listed."""
    names: tuple[str, ...]
    """Every name under which a set of ATen operators may have it, nearest first."""
    arguments: tuple[str, ...]
    promotes: bool
    """Converts its inputs to one dtype before it computes."""

    @classmethod
    def name_only(cls, name: str) -> Signature:
        """For what has no schema that we know."""
        return cls(name, (name,), (), False)


class Call(NamedTuple):
    signature: Signature
    arguments: Mapping[str, Argument]
    """Holds a result after the first only if something reads it."""
    dynamic: bool = False
    """A shape or a number in it is known only at run time."""

    def tensors(self, name: str) -> tuple[Tensor, ...]:
        value = self.arguments.get(name)
        if isinstance(value, Tensor):
            return (value,)
        listed = value if isinstance(value, tuple) else ()
        return tuple(item for item in listed if isinstance(item, Tensor))

    def operands(self) -> dict[str, tuple[Tensor, ...]]:
        return {name: found for name in self.arguments if (found := self.tensors(name))}

    def data_inputs(self) -> dict[str, tuple[Tensor, ...]]:
        skipped = OUTPUTS + MASKS
        return {name: found for name, found in self.operands().items() if name not in skipped}

    def dtypes(self) -> tuple[tuple[str, str], ...]:
        """Each operand with its dtype. A list that mixes dtypes comes once for each."""
        pairs = (
            (name, tensor.dtype.torch_name)
            for name, tensors in self.operands().items()
            for tensor in tensors
        )
        return tuple(dict.fromkeys(pairs))
