"""Chooses the inputs on which a model's methods are run."""

from __future__ import annotations

import struct
from typing import NamedTuple

from opsel.executorch.dtypes import INTEGERS, DType
from opsel.pte.bundle import BundledCase, BundledTensor, BundledValue
from opsel.pte.model import Method, Tensor, Value, tensor_bytes

_ONE = {
    DType.Half: struct.pack("<e", 1),
    DType.Float: struct.pack("<f", 1),
    DType.Double: struct.pack("<d", 1),
    DType.BFloat16: struct.pack("<f", 1)[2:],
    DType.ComplexHalf: struct.pack("<ee", 1, 0),
    DType.ComplexFloat: struct.pack("<ff", 1, 0),
    DType.ComplexDouble: struct.pack("<dd", 1, 0),
}


class Case(NamedTuple):
    method: str
    title: str
    inputs: tuple[BundledValue | None, ...]
    """`None` keeps the value from the export. A tensor's data is repeated until it is full."""
    expected: tuple[BundledValue, ...] = ()
    is_fallback: bool = False
    """A fallback runs only if the case before it failed."""


def cases_of(method: Method, bundled: tuple[BundledCase, ...]) -> list[Case]:
    """Return the bundle's cases for this method, or else a case of harmless inputs."""
    own = [case for case in bundled if case.method == method.name]
    if own:
        return [
            Case(method.name, f"the bundle's case {number}", case.inputs, case.expected)
            for number, case in enumerate(own)
        ]
    inputs = [method.values[index] for index in method.inputs]
    ones = tuple(_filled(value, integer=1) for value in inputs)
    zeros = tuple(_filled(value, integer=0) for value in inputs)
    cases = [Case(method.name, "inputs of 1", ones)]
    # 1 is safe as a divisor and as a size, but as an index or a position it may be out of range.
    if zeros != ones:
        cases.append(Case(method.name, "integer inputs of 0", zeros, is_fallback=True))
    return cases


def _filled(value: Value, integer: int) -> BundledTensor | None:
    if not isinstance(value, Tensor):
        return None
    number = integer if value.dtype in INTEGERS else 1
    element = _ONE.get(value.dtype) or number.to_bytes(tensor_bytes(value.dtype, ()), "little")
    return BundledTensor(value.dtype, value.shape, value.dim_order, element)
