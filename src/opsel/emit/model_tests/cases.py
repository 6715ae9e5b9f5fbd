"""Chooses the inputs on which a model's methods are run."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from opsel.emit.embed.interface import NamedModel
from opsel.errors import OpselError, quoted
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
_SCALARS = {bool: (DType.Bool, "<?"), int: (DType.Long, "<q"), float: (DType.Double, "<d")}


class Case(NamedTuple):
    method: int
    title: str
    inputs: tuple[BundledTensor | None, ...]
    """`None` keeps the value from the export. A tensor with one element is filled with it."""
    expected: tuple[BundledTensor, ...] = ()
    is_fallback: bool = False
    """A fallback runs only if the case before it failed."""


def cases_of(embedded: NamedModel) -> list[Case]:
    """Return the bundle's cases, and then harmless inputs for each method that has none.

    Raises `OpselError` if a case of the bundle does not fit the model.
    """
    methods = embedded.model.methods
    numbers = {method.name: number for number, method in enumerate(methods)}
    cases: list[Case] = []
    for bundled in embedded.cases:
        if bundled.method not in numbers:
            raise OpselError(
                f"the bundle has cases for {quoted(bundled.method)}, which is no method"
            )
        number = numbers[bundled.method]
        title = f"the bundle's case {sum(case.method == number for case in cases)}"
        cases.append(_from_bundle(bundled, number, methods[number], title))
    for number in sorted(set(range(len(methods))) - {case.method for case in cases}):
        cases += _harmless(number, methods[number])
    return cases


def as_tensor(value: BundledValue) -> BundledTensor:
    """Return a scalar as a tensor of rank 0."""
    if isinstance(value, BundledTensor):
        return value
    dtype, layout = _SCALARS[type(value)]
    return BundledTensor(dtype, (), (), struct.pack(layout, value))


def _from_bundle(bundled: BundledCase, number: int, method: Method, title: str) -> Case:
    place = f"{method.name} on {title}"
    if len(bundled.inputs) != len(method.inputs) or len(bundled.expected) > len(method.outputs):
        counts = f"{len(method.inputs)} inputs and {len(method.outputs)} outputs"
        raise OpselError(f"{place}: the method has {counts}, and the case does not")
    for side, given, indices in (
        ("input", bundled.inputs, method.inputs),
        ("output", bundled.expected, method.outputs),
    ):
        for position, (value, index) in enumerate(zip(given, indices, strict=False)):
            if not _fits(value, method.values[index]):
                raise OpselError(f"{place}: {side} {position} has another dtype or shape")
    inputs, expected = (tuple(map(as_tensor, side)) for side in (bundled.inputs, bundled.expected))
    return Case(number, title, inputs, expected)


def _fits(given: BundledValue, value: Value) -> bool:
    if not isinstance(given, BundledTensor) or not isinstance(value, Tensor):
        return type(given) is type(value)
    if given.dtype != value.dtype or len(given.shape) != len(value.shape):
        return False
    return value.dynamic or given.shape == value.shape


def _harmless(number: int, method: Method) -> Iterator[Case]:
    inputs = [method.values[index] for index in method.inputs]
    ones = tuple(_filled(value, integer=1) for value in inputs)
    zeros = tuple(_filled(value, integer=0) for value in inputs)
    yield Case(number, "inputs of 1", ones)
    # 1 is safe as a divisor and as a size, but as an index or a position it may be out of range.
    if zeros != ones:
        yield Case(number, "integer inputs of 0", zeros, is_fallback=True)


def _filled(value: Value, integer: int) -> BundledTensor | None:
    if not isinstance(value, Tensor):
        return None
    number = integer if value.dtype in INTEGERS else 1
    element = _ONE.get(value.dtype) or number.to_bytes(tensor_bytes(value.dtype, ()), "little")
    return BundledTensor(value.dtype, value.shape, value.dim_order, element)
