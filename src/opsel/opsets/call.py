"""A kernel call, read as the ATen operator that it stands for, with its arguments by name."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from opsel.executorch.dtypes import FLOATS, DType
from opsel.executorch.signatures import OUTPUTS, Signature
from opsel.pte.model import Tensor

CONTROL_FLOW = "higher_order::cond"
"""This name stands for a program's branches and loops, which are jumps and not kernel calls."""

MASKS = ("condition", "mask")

Argument = Tensor | tuple[object, ...] | str | int | float | bool | None


class Call(NamedTuple):
    """One call of a kernel."""

    signature: Signature
    arguments: Mapping[str, Argument]
    """A result after the first is listed only if something reads it."""
    dynamic: bool = False
    """A shape or a size varies at run time. The arguments hold its upper bound."""
    computed_number: bool = False
    """A number comes from the data or from the caller, so its value here means nothing."""
    parameters: frozenset[str] = frozenset()
    """These arguments are scales and zero points, whose dtypes a converter is free to choose."""
    exposed: frozenset[str] = frozenset()
    """These parameters are 64-bit inputs or outputs of the method, so their dtypes are fixed."""
    given_sizes: bool = False
    """An argument is a size that the method computes from a tensor's shape."""

    def tensors(self, name: str) -> tuple[Tensor, ...]:
        """Return the tensor that an argument is, or the tensors that it lists."""
        value = self.arguments.get(name)
        if isinstance(value, Tensor):
            return (value,)
        listed = value if isinstance(value, tuple) else ()
        return tuple(item for item in listed if isinstance(item, Tensor))

    def operands(self) -> dict[str, tuple[Tensor, ...]]:
        """Return the tensor arguments and results, without scales and zero points."""
        names = (name for name in self.arguments if name not in self.parameters)
        return {name: found for name in names if (found := self.tensors(name))}

    def data_inputs(self) -> dict[str, tuple[Tensor, ...]]:
        """Return the operands that are neither results nor masks."""
        skipped = OUTPUTS + MASKS
        return {name: found for name, found in self.operands().items() if name not in skipped}

    def dtypes(self) -> tuple[tuple[str, str], ...]:
        """Return each operand with its dtype. A list that mixes dtypes comes once for each."""
        pairs = (
            (name, tensor.dtype.torch_name)
            for name, tensors in self.operands().items()
            for tensor in tensors
        )
        return tuple(dict.fromkeys(pairs))

    def with_floats_as(self, dtype: DType) -> Call:
        """Return the same call with every floating-point tensor in `dtype`."""

        def convert(value: object) -> object:
            if isinstance(value, Tensor) and value.dtype in FLOATS:
                return value._replace(dtype=dtype)
            return value

        converted: dict[str, Argument] = {
            name: tuple(map(convert, value if type(value) is tuple else (value,)))
            for name, value in self.arguments.items()
            if self.tensors(name)
        }
        return self._replace(arguments={**self.arguments, **converted})


def parameter_names(signature: Signature) -> frozenset[str]:
    """Return the arguments and results of a quantization operator that are its parameters."""
    if not signature.quantized:
        return frozenset()
    if signature.base.startswith("choose_qparams"):
        return frozenset(OUTPUTS[:2])
    return frozenset(name for name in signature.arguments if "scale" in name or "zero_p" in name)
