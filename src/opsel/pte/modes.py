"""Names the modes of a call: the arguments, other than dtypes and layouts, that pick its path.

    F.pad(x, (-1, 0))              -> negative_pad
    x.half().masked_fill(m, -1e9)  -> overflow

`tools/acceptance` measures each kernel in each of its modes, and its other samples avoid them.
"""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress

from opsel.executorch.dtypes import DType
from opsel.pte.model import Instruction, IntList, Method, Tensor, Value

_Arguments = Sequence[Value | list[Value]]
"""A call's values. A list of integers is opened, and a number that is computed is `None`."""
_Test = Callable[[_Arguments], bool]

_LARGEST_FLOAT = {
    DType.Half: 65504.0,
    DType.BFloat16: (2 - 2**-7) * 2.0**127,
    DType.Float: (2 - 2**-23) * 2.0**127,
}
_SIGNED_BITS = {DType.Char: 8, DType.Short: 16, DType.Int: 32, DType.Long: 64}
_MOST_READ = 32
"""Of a call's arguments, and of a list. A hostile model may give each call one very long list."""


def _is(position: int, value: bool) -> _Test:
    return lambda arguments: arguments[position] is value


def _overflows(*positions: int) -> dict[str, _Test]:
    def test(arguments: _Arguments) -> bool:
        out, numbers = arguments[-1], (arguments[position] for position in positions)
        return isinstance(out, Tensor) and any(
            isinstance(number, int | float) and not _fits(number, out.dtype) for number in numbers
        )

    return {"overflow": test}


def _fits(number: float, dtype: DType) -> bool:
    """Follow `c10::overflows`, which lets a negative integer wrap round in a Byte."""
    if dtype in _LARGEST_FLOAT:
        return not math.isfinite(number) or abs(number) <= _LARGEST_FLOAT[dtype]
    if dtype is DType.Byte:
        return (-255 if isinstance(number, int) else 0) <= number <= 255
    if dtype in _SIGNED_BITS:
        limit = 1 << _SIGNED_BITS[dtype] - 1
        return -limit <= number <= type(number)(limit - 1)
    return True


def _crops(arguments: _Arguments) -> bool:
    widths = arguments[1] if isinstance(arguments[1], list) else []
    return any(isinstance(width, int) and width < 0 for width in widths)


def _broadcasts(arguments: _Arguments) -> bool:
    return len({value.shape for value in arguments if isinstance(value, Tensor)}) > 1


MODES: Mapping[str, Mapping[str, _Test]] = {
    "aten::_fft_r2c.out": {"two_sided": _is(3, False)},
    "aten::_native_batch_norm_legit.out": {"training": _is(5, True)},
    "aten::_to_copy.out": {"non_blocking": _is(1, True)},
    "aten::constant_pad_nd.out": {"negative_pad": _crops, **_overflows(2)},
    "aten::convolution_backward.out": {"transposed": _is(7, True)},
    "aten::copy.out": {"non_blocking": _is(2, True)},
    "aten::copy_": {"non_blocking": _is(2, True)},
    "aten::expand_copy.out": {"implicit": _is(2, True)},
    "aten::fill.Scalar_out": _overflows(1),
    "aten::full.out": _overflows(1),
    "aten::full_like.out": _overflows(1),
    "aten::hardtanh.out": _overflows(1, 2),
    "aten::index_put_": {"accumulate": _is(3, True)},
    "aten::leaky_relu.out": _overflows(1),
    "aten::scalar_tensor.out": _overflows(0),
    "aten::scatter.value_out": _overflows(3),
    "dim_order_ops::_clone_dim_order.out": {"non_blocking": _is(1, True)},
    "dim_order_ops::_to_dim_order_copy.out": {"non_blocking": _is(1, True)},
    "quantized_decomposed::add.out": {"broadcast": _broadcasts},
}
"""The test for each mode of each operator."""


def modes_of(method: Method, call: Instruction, computed: Collection[int]) -> Iterator[str]:
    """Yield the modes of a call of one of `MODES`. `computed` are the method's placeholders."""

    def known(index: int) -> Value:
        return None if index in computed else method.values[index]

    arguments = [
        [*map(known, value.items[:_MOST_READ])] if isinstance(value, IntList) else value
        for value in map(known, call.args[:_MOST_READ])
    ]
    for mode, test in MODES[call.name].items():
        with suppress(IndexError):  # A call that is too short fails when it is run.
            if test(arguments):
                yield mode
