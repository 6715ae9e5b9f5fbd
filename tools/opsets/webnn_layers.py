"""Model-written WebNN rules for matrix products, convolution, pooling and normalization.

In each rule `b` is the graph builder, and `x` is the operand that carries the data.
"""

from __future__ import annotations

import math
from typing import Any

import torch

from opsets.webnn_builder import Builder, Operand, require, rule

rule("mm bmm", lambda b, x, y: b.matmul(x, y))
rule("addmm", lambda b, c, x, y, beta, alpha: b.gemm(x, y, c=c, alpha=alpha, beta=beta))
rule("linear", lambda b, x, weight, bias: b.add(b.matmul(x, b.transpose(weight)), bias))


def _both_sides(padding: list[int]) -> list[int]:
    return [size for size in padding for _ in range(2)]


@rule("glu")
def _glu(b: Builder, x: Operand, dim: int) -> Operand:
    halves = b.split(x, 2, axis=x.axis(dim))
    return b.mul(halves[0], b.sigmoid(halves[1]))


@rule("convolution")
def _convolution(b: Builder, x: Operand, weight: Operand, bias: Operand, *rest: Any) -> Operand:
    stride, padding, dilation, transposed, extra, groups = rest
    require(len(x.shape) < 5, "WebNN has no 3-D convolution")
    flat = len(x.shape) == 3
    if flat:
        x, weight = (
            b.reshape(tensor, [*tensor.shape[:2], 1, tensor.shape[2]]) for tensor in (x, weight)
        )
        stride, padding, dilation, extra = [1, *stride], [0, *padding], [1, *dilation], [0, *extra]
    options = {"strides": stride, "padding": _both_sides(padding), "dilations": dilation}
    if transposed:
        y = b.convTranspose2d(x, weight, bias=bias, groups=groups, outputPadding=extra, **options)
    else:
        y = b.conv2d(x, weight, bias=bias, groups=groups, **options)
    return b.like_out(y) if flat else y


def _pool(method: str, b: Builder, x: Operand, ceil: bool, **options: Any) -> Operand:
    rounding = "ceil" if ceil else "floor"
    if len(x.shape) == 3:
        return b.like_out(_pool(method, b, b.reshape(x, [1, *x.shape]), ceil, **options))
    return getattr(b, method)(x, outputShapeRounding=rounding, **options)


@rule("avg_pool2d")
def _average_pool(b: Builder, x: Operand, window: list[int], *rest: Any) -> Operand:
    stride, padding, ceil, count_padding, _ = rest
    if count_padding and any(padding):
        x, padding = b.pad(x, [0, 0, *padding], [0, 0, *padding]), [0, 0]
    options = {"windowDimensions": window, "strides": stride, "padding": _both_sides(padding)}
    return _pool("averagePool2d", b, x, ceil, **options)


@rule("_adaptive_avg_pool2d")
def _adaptive_pool(b: Builder, x: Operand, size: list[int]) -> Operand:
    window, rest = zip(*map(divmod, x.shape[2:], size), strict=True)
    require(not any(rest), "WebNN's pooling windows all have one size")
    return b.averagePool2d(x, windowDimensions=window, strides=window)


@rule("max_pool2d_with_indices")
def _max_pool(b: Builder, x: Operand, window: list[int], *rest: Any) -> Operand:
    require(not b.all_results, "WebNN's maxPool2d gives no indices")
    stride, padding, dilation, ceil = rest
    options = {"windowDimensions": window, "strides": stride, "padding": _both_sides(padding)}
    return _pool("maxPool2d", b, x, ceil, dilations=dilation, **options)


@rule("_native_batch_norm_legit_no_training")
def _batch_norm(b: Builder, x: Operand, weight: Operand, bias: Operand, *rest: Any) -> Operand:
    mean, variance, _, eps = rest
    return b.batchNormalization(x, mean, variance, scale=weight, bias=bias, epsilon=eps)


@rule("_native_batch_norm_legit.no_stats")
def _training_norm(b: Builder, x: Operand, weight: Operand, bias: Operand, *rest: Any) -> Operand:
    shape = [x.shape[1]] + [1] * (len(x.shape) - 2)
    y = b.layerNormalization(x, axes=[0, *range(2, len(x.shape))], epsilon=rest[-1])
    return b.add(b.mul(y, b.reshape(weight, shape)), b.reshape(bias, shape))


def _statistics(b: Builder, x: Operand, axes: list[int], eps: float, keep: bool) -> list[Operand]:
    if not b.all_results:
        return []
    centred = b.sub(x, b.reduceMean(x, axes=axes, keepDimensions=True))
    variance = b.reduceMean(b.mul(centred, centred), axes=axes, keepDimensions=keep)
    mean = b.reduceMean(x, axes=axes, keepDimensions=keep)
    return [mean, b.reciprocal(b.sqrt(b.add(variance, b.value(eps))))]


@rule("native_layer_norm")
def _layer_norm(b: Builder, x: Operand, shape: list[int], *rest: Any) -> tuple[Operand, ...]:
    weight, bias, eps = rest
    axes = x.axes(list(range(-len(shape), 0)))
    y = b.layerNormalization(x, axes=axes, scale=weight, bias=bias, epsilon=eps)
    return (y, *_statistics(b, x, axes, eps, keep=True))


@rule("native_group_norm")
def _group_norm(b: Builder, x: Operand, weight: Operand, bias: Operand, *rest: Any) -> Any:
    batch, channels, area, groups, eps = rest
    grouped = b.reshape(x, [batch, groups, channels // groups * area])
    y = b.reshape(b.layerNormalization(grouped, axes=[2], epsilon=eps), [batch, channels, area])
    y = b.add(b.mul(y, b.reshape(weight, [channels, 1])), b.reshape(bias, [channels, 1]))
    return (b.like_out(y), *_statistics(b, grouped, [2], eps, keep=False))


@rule("upsample_nearest2d.vec")
def _nearest(b: Builder, x: Operand, size: list[int], _: None) -> Operand:
    if not any(new % old for new, old in zip(size, x.shape[2:], strict=True)):
        return b.resample2d(x, mode="nearest-neighbor", sizes=size)
    # resample2d rounds the other way when the factor is not whole.
    y = x
    for axis, new in enumerate(size, 2):
        picked = [place * x.shape[axis] // new for place in range(new)]
        y = b.gather(y, b.value(picked, torch.int32), axis=axis)
    return y


@rule("upsample_bilinear2d.vec")
def _bilinear(b: Builder, x: Operand, size: list[int], align_corners: bool, _: None) -> Operand:
    if not align_corners:
        return b.resample2d(x, mode="linear", sizes=size)
    rows, columns = (
        torch.nn.functional.interpolate(
            torch.eye(old)[None], new, mode="linear", align_corners=True
        )
        for old, new in zip(x.shape[2:], size, strict=True)
    )
    return b.matmul(b.matmul(b.value(rows[0].T), x), b.value(columns[0]))


def _shuffled(b: Builder, x: Operand, shape: list[int], permutation: list[int]) -> Operand:
    leading = math.prod(x.shape) // math.prod(shape)
    return b.like_out(b.transpose(b.reshape(x, [leading, *shape]), permutation=permutation))


@rule("pixel_shuffle")
def _pixel_shuffle(b: Builder, x: Operand, factor: int) -> Operand:
    return _shuffled(b, x, [factor, factor, *x.shape[-2:]], [0, 3, 1, 4, 2])


@rule("pixel_unshuffle")
def _pixel_unshuffle(b: Builder, x: Operand, factor: int) -> Operand:
    height, width = b.out.shape[-2:]
    return _shuffled(b, x, [height, factor, width, factor], [0, 2, 4, 1, 3])
