"""Records MLGraphBuilder calls, for webnn_replay.js to make in a browser."""

from __future__ import annotations

import base64
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch

from opsets.torch_ops import dtype_name


class NoRuleError(Exception):
    """We know no way to write the call in WebNN."""


@dataclass(frozen=True)
class Operand:
    """The result of one recorded call. Only a sample's own tensors have a shape and a dtype."""

    call: int
    shape: tuple[int, ...] = ()
    dtype: torch.dtype | None = None
    item: int | None = None

    def __getitem__(self, item: int) -> Operand:
        return replace(self, item=item)

    def axis(self, dim: int) -> int:
        """Return an axis counted from the front, as WebNN takes it."""
        return dim % max(len(self.shape), 1)

    def axes(self, dims: int | list[int] | None) -> list[int]:
        """Return these axes counted from the front. `None` means all of them."""
        listed = [dims] if isinstance(dims, int) else dims or range(len(self.shape))
        return sorted(map(self.axis, listed))


class Builder:
    """`builder.add(a, b)` records that method. Keywords become its options."""

    def __init__(self, out: torch.Tensor, all_results: bool) -> None:
        self.calls: list[tuple[str, list[Any]]] = []
        self.constants: dict[int, torch.Tensor] = {}
        self.out = out
        self.all_results = all_results

    def __getattr__(self, method: str) -> Callable[..., Operand]:
        def record(*args: Any, **keywords: Any) -> Operand:
            options = {name: value for name, value in keywords.items() if value is not None}
            self.calls.append((method, [*args, options] if options else list(args)))
            return Operand(len(self.calls) - 1)

        return record

    def tensor(self, method: str, tensor: torch.Tensor) -> Operand:
        """Record an `input` or a `constant` with this content."""
        data = base64.b64encode(tensor.contiguous().numpy().tobytes()).decode()
        descriptor = {"dataType": webnn_dtype(tensor.dtype), "shape": list(tensor.shape)}
        if method == "constant":
            self.constants[len(self.calls)] = tensor
        self.calls.append((method, [descriptor, data]))
        return Operand(len(self.calls) - 1, tuple(tensor.shape), tensor.dtype)

    def value(self, value: Any, dtype: torch.dtype | None = None) -> Operand:
        """Return an operand as it is, and anything else as a constant."""
        if isinstance(value, Operand):
            return value
        return self.tensor("constant", torch.as_tensor(value, dtype=dtype or self.out.dtype))

    def like_out(self, operand: Operand) -> Operand:
        """Reshape an operand to the shape of the sample's result."""
        return self.reshape(operand, list(self.out.shape))

    def as_mask(self, operand: Operand) -> Operand:
        """Return 0 or 1 for each element, as PyTorch's bool has. A cast would keep the value."""
        if operand.dtype is torch.bool:
            return operand
        return self.notEqual(operand, self.value(0, operand.dtype))


def webnn_dtype(dtype: torch.dtype) -> str:
    """Return WebNN's name for a dtype. It has no bool, and uses uint8."""
    return "uint8" if dtype is torch.bool else dtype_name(dtype)


def require(condition: object, otherwise: str) -> None:
    """Give the sample up, for the reason `otherwise`, unless the condition holds."""
    if not condition:
        raise NoRuleError(otherwise)


RULES: dict[str, Callable[..., Any]] = {}


def rule(names: str, function: Callable[..., Any] | None = None, namespace: str = "aten") -> Any:
    """Register a rule, or return a decorator that does.

    A rule takes the builder, and then the operator's arguments in the order of its schema.
    """
    if function is None:
        return lambda decorated: rule(names, decorated, namespace)
    RULES.update(dict.fromkeys((f"{namespace}::{name}" for name in names.split()), function))
    return function
