"""Model-written WebNN rules for PyTorch's quantization operators.

In each rule `b` is the graph builder, and `x` is the operand that carries the data.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import torch

from opsel.executorch.signatures import QUANTIZED
from opsets.quantized_math import PER_TOKEN_EPSILON, PER_TOKEN_RANGE, unpack
from opsets.webnn_builder import Builder, Operand, rule, webnn_dtype

quantized_rule = partial(rule, namespace=QUANTIZED)


def _parameter(b: Builder, value: Any, shape: list[int], dtype: torch.dtype) -> Operand:
    """WebNN wants a scale or a zero point in the data's rank, and a zero point in its dtype."""
    if isinstance(value, Operand) and value.call not in b.constants:
        shaped = b.reshape(value, shape)
        return shaped if dtype is value.dtype else b.cast(shaped, webnn_dtype(dtype))
    known = b.constants[value.call] if isinstance(value, Operand) else torch.tensor(value)
    return b.tensor("constant", known.reshape(shape).to(dtype))


def _parameter_shape(x: Operand, scale: Any, axis: int | None) -> list[int]:
    """Return the shape in which a scale lines up with `x`."""
    if axis is None and isinstance(scale, Operand) and len(scale.shape) == len(x.shape):
        return list(scale.shape)
    return [size if index == axis else 1 for index, size in enumerate(x.shape)]


@quantized_rule("quantize_per_tensor quantize_per_tensor.tensor quantize_per_token")
def _quantize(b: Builder, x: Operand, scale: Any, zero: Any, *rest: Any, axis: Any = None) -> Any:
    """`quantizeLinear` saturates at the dtype's range, so a narrower one is clamped first."""
    low, high, dtype = rest
    shape = _parameter_shape(x, scale, axis)
    scales = _parameter(b, scale, shape, torch.float32)
    if (low, high) != (torch.iinfo(dtype).min, torch.iinfo(dtype).max):
        zeros = _parameter(b, zero, shape, torch.float32)
        least, most = (b.mul(b.sub(b.value(end, x.dtype), zeros), scales) for end in (low, high))
        x = b.min(b.max(x, least), most)
    return b.quantizeLinear(x, scales, _parameter(b, zero, shape, dtype))


@quantized_rule("dequantize_per_tensor dequantize_per_tensor.tensor dequantize_per_token")
def _dequantize(b: Builder, x: Operand, scale: Any, zero: Any, *_: Any, axis: Any = None) -> Any:
    """Lower a dequantization, per tensor, per token or along `axis`."""
    shape = _parameter_shape(x, scale, axis)
    scales, zeros = _parameter(b, scale, shape, torch.float32), _parameter(b, zero, shape, x.dtype)
    return b.dequantizeLinear(x, scales, zeros)


def _per_channel(function: Any, b: Builder, x: Operand, *args: Any) -> Any:
    """Lower a per-channel call with its per-tensor rule."""
    scales, zeros, axis, *rest = args
    return function(b, x, scales, zeros, *rest, axis=axis)


def _choose(b: Builder, x: Operand, low: int, high: int, epsilon: float, axes: Any) -> Any:
    """Compute the scale and the zero point that cover the range of `x` and 0."""

    def number(value: float) -> Operand:
        return b.value(value, x.dtype)

    least = b.min(b.reduceMin(x, axes=axes, keepDimensions=True), number(0))
    most = b.max(b.reduceMax(x, axes=axes, keepDimensions=True), number(0))
    scale = b.max(b.div(b.sub(most, least), number(high - low)), number(epsilon))
    zero = b.clamp(
        b.sub(number(low), b.roundEven(b.div(least, scale))), minValue=low, maxValue=high
    )
    return b.like_out(scale), b.like_out(zero)


def _embedding(bits: int, b: Builder, weight: Operand, *args: Any) -> Operand:
    """The converter unpacks a 4-bit or 2-bit table, which is constant, to int8."""
    scales, zeros, _, _, indices = args
    rows = weight.shape[0]
    table = unpack(b.constants[weight.call].float(), bits).reshape(rows, -1).to(torch.int8)
    floats = b.dequantizeLinear(
        b.tensor("constant", table),
        _parameter(b, scales, [rows, -1], torch.float32),
        _parameter(b, zeros, [rows, -1], torch.int8),
    )
    return b.gather(floats, indices)


quantized_rule("quantize_per_channel", partial(_per_channel, _quantize))
quantized_rule("dequantize_per_channel", partial(_per_channel, _dequantize))
quantized_rule(
    "choose_qparams.tensor", lambda b, x, low, high, eps, _: _choose(b, x, low, high, eps, None)
)
quantized_rule(
    "choose_qparams_per_token_asymmetric",
    lambda b, x, _: _choose(b, x, *PER_TOKEN_RANGE, PER_TOKEN_EPSILON, [x.axis(-1)]),
)
for table_name, width in (("byte", 8), ("4bit", 4), ("2bit", 2)):
    quantized_rule(f"embedding_{table_name}", partial(_embedding, width))
