"""The numbers that a method computes from its tensors' sizes, at the upper bounds of those."""

import math
import operator
from collections.abc import Callable
from typing import Any

from opsel.pte.flow import Flow
from opsel.pte.model import Tensor

Number = int | float | bool

_LARGEST = 2**63
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "floordiv", "truediv")},
    **{name: getattr(operator, name) for name in ("mod", "neg", "eq", "ge", "gt", "le", "lt")},
    "ceil": math.ceil,
    "trunc": math.trunc,
    "round": round,
    "sym_not": operator.not_,
    "sym_float": float,
    "sym_int": int,
    "sym_max": max,
    "sym_min": min,
}
SIZE_KERNELS: dict[str, Callable[..., Any]] = {
    "aten::sym_size.int": lambda tensor, axis: tensor.shape[axis],
    "aten::sym_numel": lambda tensor: math.prod(tensor.shape),
    "executorch_prim::floordiv.int": operator.floordiv,
    "executorch_prim::mod.int": operator.mod,
    **{f"executorch_prim::{name}.Scalar": function for name, function in _ARITHMETIC.items()},
}
"""The kernels that read a size or compute with sizes, each with what it does."""


def sizes_at_bounds(flow: Flow) -> dict[int, Number]:
    """Return each value that depends on sizes alone, by its index.

    The exporter stores 0 for all of them, which would give the calls that read them a wrong form.
    """
    method = flow.method
    sizes: dict[int, Number] = {}

    def known(index: int) -> Tensor | Number | None:
        value = method.values[index]
        if isinstance(value, Tensor) or (isinstance(value, int | float) and flow.is_fixed(index)):
            return value
        return sizes.get(index)

    for position, (_, name, args) in enumerate(method.instructions):
        # A value that is written twice is a loop's counter or the result of a branch.
        if name in SIZE_KERNELS and args and flow.writer(args[-1]) == position:
            size = _evaluate(name, [known(index) for index in args[:-1]])
            if size is not None:
                sizes[args[-1]] = size
    return sizes


def _evaluate(kernel: str, arguments: list[Tensor | Number | None]) -> Number | None:
    """A damaged model may pass anything, which leaves the number unknown."""
    numbers = arguments[1:] if kernel.startswith("aten::") else arguments
    if not all(isinstance(number, int | float) for number in numbers):
        return None
    try:
        size: Number = SIZE_KERNELS[kernel](*arguments)
    except (ArithmeticError, AttributeError, IndexError, TypeError, ValueError):
        return None
    return size if abs(size) < _LARGEST else None
