"""Chooses the inputs on which a model's methods are run."""

import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opsel.emit.embed.interface import NamedModel
from opsel.errors import OpselError, quoted
from opsel.executorch.dtypes import INTEGERS, DType
from opsel.pte.bundle import BundledCase, BundledTensor, BundledValue
from opsel.pte.model import Method, Tensor, Value, tensor_bytes

_LAYOUTS = {DType.Half: "<e", DType.Float: "<f", DType.Double: "<d", DType.BFloat16: "<f"}
_PARTS = {
    DType.ComplexHalf: DType.Half,
    DType.ComplexFloat: DType.Float,
    DType.ComplexDouble: DType.Double,
}
_VARIED = (7, 2, 11, 5, 1, 13, 8, 3, 12, 6, 10, 4, 9)
"""Its length is prime, so that it seldom repeats in step with a tensor's rows."""
_SCALARS = {bool: (DType.Bool, "<?"), int: (DType.Long, "<q"), float: (DType.Double, "<d")}


class Case(NamedTuple):
    method: int
    title: str
    inputs: tuple[BundledTensor | None, ...]
    """`None` keeps the value from the export. Too few elements are repeated."""
    expected: tuple[BundledTensor, ...] = ()
    is_fallback: bool = False
    """A fallback runs only if the case before it failed."""


def cases_of(embedded: NamedModel, *, varied: bool) -> list[Case]:
    """Return the bundle's cases, and then harmless inputs for each method that has none.

    `varied` adds inputs whose elements differ, which show a wrong address or order.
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
        cases += _harmless(number, methods[number], "inputs of 1", (1,))
        if varied:
            cases += _harmless(number, methods[number], "varied inputs", _VARIED)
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


def _harmless(number: int, method: Method, title: str, pattern: Sequence[int]) -> Iterator[Case]:
    inputs = [method.values[index] for index in method.inputs]
    first, second = (tuple(_filled(value, pattern, one) for value in inputs) for one in (1, 0))
    yield Case(number, title, first)
    # 1 is safe as a divisor and as a size, but as an index or a position it may be out of range.
    if second != first:
        yield Case(number, "integer inputs of 0", second, is_fallback=True)


def _filled(value: Value, pattern: Sequence[int], integer: int) -> BundledTensor | None:
    """Only bytes and floats take the pattern, since a wider integer may be an index."""
    if not isinstance(value, Tensor):
        return None
    real, width = _PARTS.get(value.dtype, value.dtype), tensor_bytes(value.dtype, ())
    if real in _LAYOUTS:
        packed = (struct.pack(_LAYOUTS[real], number / len(pattern)) for number in pattern)
        elements = [one[-tensor_bytes(real, ()) :].ljust(width, b"\0") for one in packed]
    elif value.dtype in INTEGERS:
        numbers = pattern if width == 1 and integer else (integer,)
        elements = [number.to_bytes(width, "little") for number in numbers]
    else:
        elements = [(1).to_bytes(width, "little")]
    return BundledTensor(value.dtype, value.shape, value.dim_order, b"".join(elements))
