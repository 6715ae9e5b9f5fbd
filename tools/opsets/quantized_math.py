"""PyTorch's quantization operators, written as plain ATen arithmetic.

Most converters know no `quantized_decomposed` operator, so they are given these model-written
definitions. What they make of one is then compared with PyTorch's own operator.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

PER_TOKEN_RANGE = (-128, 127)
PER_TOKEN_EPSILON = torch.finfo(torch.float32).eps


def quantize(data: Tensor, scale: Any, zero: Any, low: int, high: int, dtype: Any) -> Tensor:
    """Return the integers that stand for `data`."""
    return torch.clamp(torch.round(data / scale) + zero, low, high).to(dtype)


def dequantize(data: Tensor, scale: Any, zero: Any, *_: Any) -> Tensor:
    """Return the floats that the integers of `data` stand for."""
    # torch-mlir reads a negative integer as unsigned when it folds it with a one-element constant.
    zero = float(zero) if isinstance(zero, int) else zero
    return (data.to(torch.float32) - zero) * scale


def per_channel(function: Callable[..., Tensor], data: Tensor, *args: Any) -> Tensor:
    """Apply `function` with one scale and one zero point for each index of an axis."""
    scales, zeros, axis, *rest = args
    shape = [-1 if index == axis else 1 for index in range(data.ndim)]
    return function(data, scales.reshape(shape), zeros.reshape(shape), *rest)


def choose(data: Tensor, low: int, high: int, epsilon: float, axes: list[int]) -> Any:
    """Return the scale and the zero point that map the range of `data`, with 0, to low..high."""
    least = torch.clamp(data.amin(axes, keepdim=True), max=0.0)
    most = torch.clamp(data.amax(axes, keepdim=True), min=0.0)
    scale = torch.clamp((most - least) / float(high - low), min=epsilon)
    return scale, torch.clamp(float(low) - torch.round(least / scale), low, high)


def embedding(bits: int, weight: Tensor, scales: Tensor, zeros: Tensor, *args: Any) -> Tensor:
    """Look rows up in a table whose values have `bits` bits, with a scale for each group."""
    rows = weight.shape[0]
    table = unpack(weight.to(torch.float32), bits)
    groups = table.reshape(rows, scales.numel() // rows, -1)
    table = (groups - zeros.reshape(rows, -1, 1)) * scales.reshape(rows, -1, 1)
    return torch.nn.functional.embedding(args[2], table.reshape(rows, -1))


def unpack(packed: Tensor, bits: int) -> Tensor:
    """Split each byte into its signed values, by arithmetic, since some sets cannot shift."""
    if bits == 8:
        return packed
    levels = float(2**bits)
    shifted = [torch.floor(packed * levels**-digit) for digit in range(8 // bits + 1)]
    digits = [shifted[digit] - shifted[digit + 1] * levels for digit in range(8 // bits)]
    # ExecuTorch packs 4-bit values from the high end of a byte, and 2-bit values from the low end.
    ordered = digits[::-1] if bits == 4 else digits
    return torch.cat([digit.unsqueeze(-1) for digit in ordered], -1) - levels / 2


DEFINITIONS: dict[str, Callable[..., Any]] = {
    "quantize_per_tensor": quantize,
    "quantize_per_token": quantize,
    "quantize_per_channel": partial(per_channel, quantize),
    "dequantize_per_tensor": dequantize,
    "dequantize_per_token": dequantize,
    "dequantize_per_channel": partial(per_channel, dequantize),
    "choose_qparams": lambda data, low, high, epsilon, _: choose(
        data.reshape(-1), low, high, epsilon, [0]
    ),
    "choose_qparams_per_token_asymmetric": lambda data, _: choose(
        data, *PER_TOKEN_RANGE, PER_TOKEN_EPSILON, [-1]
    ),
    "embedding_byte": partial(embedding, 8),
    "embedding_4bit": partial(embedding, 4),
    "embedding_2bit": partial(embedding, 2),
}
"""Each takes the operator's arguments in the order of its schema."""
