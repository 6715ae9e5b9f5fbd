"""Model-written WebNN rules for elementwise operators and reductions.

In each rule `b` is the graph builder, and `x` is the operand that carries the data.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import torch

from opsets.webnn_builder import Builder, Operand, require, rule, webnn_dtype

SAME_NAME = "abs neg ceil floor sign sin cos tan exp erf sigmoid tanh log sqrt reciprocal"
UNARY = {name: name for name in SAME_NAME.split()}
UNARY |= {"round": "roundEven", "isnan": "isNaN", "isinf": "isInfinite"}
UNARY |= {"logical_not": "logicalNot"}
BINARY = {
    "div.Tensor div.Scalar": "div",
    "maximum": "max",
    "minimum": "min",
    "pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar": "pow",
    "eq.Tensor eq.Scalar": "equal",
    "ne.Tensor ne.Scalar": "notEqual",
    "lt.Tensor lt.Scalar": "lesser",
    "le.Tensor le.Scalar": "lesserOrEqual",
    "gt.Tensor gt.Scalar": "greater",
    "ge.Tensor ge.Scalar": "greaterOrEqual",
}
REDUCTIONS = {
    "amax max": "reduceMax",
    "amin min": "reduceMin",
    "mean mean.dim": "reduceMean",
    "sum.dim_IntList": "reduceSum",
    "prod prod.dim_int": "reduceProduct",
}


def _unary(method: str, b: Builder, x: Operand) -> Operand:
    return getattr(b, method)(x)


def _binary(method: str, b: Builder, x: Any, y: Any) -> Operand:
    return getattr(b, method)(b.value(x), b.value(y, getattr(x, "dtype", None)))


def _logical(method: str, b: Builder, x: Operand, y: Any) -> Operand:
    require(x.dtype is torch.bool, "WebNN has no bitwise operator for integers")
    return _binary(method, b, x, y)


def _scaled_sum(method: str, b: Builder, x: Any, y: Any, alpha: float) -> Operand:
    if b.out.dtype is torch.bool:
        return b.logicalOr(x, y)
    return _binary(method, b, x, y if alpha == 1 else b.mul(b.value(y), b.value(alpha)))


def _reduce(
    method: str, b: Builder, x: Operand, dims: Any = None, keep: Any = False, *_: Any
) -> Any:
    return getattr(b, method)(x, axes=x.axes(dims), keepDimensions=bool(keep))


def _position(method: str, b: Builder, x: Operand, dim: int | None, keep: bool) -> Operand:
    data = b.reshape(x, [math.prod(x.shape)]) if dim is None else x
    axis = x.axis(dim or 0)
    return getattr(b, method)(data, axis, keepDimensions=keep, outputDataType="int64")


def _extreme(which: str, b: Builder, x: Operand, dim: int, keep: bool) -> tuple[Operand, ...]:
    values = _reduce(f"reduce{which}", b, x, dim, keep)
    return (values, _position(f"arg{which}", b, x, dim, keep)) if b.all_results else (values,)


for table, function in ((UNARY, _unary), (BINARY, _binary), (REDUCTIONS, _reduce)):
    for names, webnn_name in table.items():
        rule(names, partial(function, webnn_name))
for name in ("and", "or", "xor"):
    names = f"logical_{name} bitwise_{name}.Tensor bitwise_{name}.Scalar"
    rule(names, partial(_logical, f"logical{name.title()}"))
for name in ("add", "sub"):
    rule(f"{name}.Tensor {name}.Scalar", partial(_scaled_sum, name))
for name in ("max", "min"):
    rule(f"arg{name}", partial(_position, f"arg{name.title()}"))
    rule(f"{name}.dim", partial(_extreme, name.title()))

rule("rsub.Scalar", lambda b, x, y, alpha: _scaled_sum("sub", b, y, x, alpha))
rule("rsqrt", lambda b, x: b.reciprocal(b.sqrt(x)))
rule("expm1", lambda b, x: b.sub(b.exp(x), b.value(1)))
rule("log1p", lambda b, x: b.log(b.add(x, b.value(1))))
rule("log2", lambda b, x: b.div(b.log(x), b.value(math.log(2))))
rule("log10", lambda b, x: b.div(b.log(x), b.value(math.log(10))))
rule("sinh", lambda b, x: b.mul(b.sub(b.exp(x), b.exp(b.neg(x))), b.value(0.5)))
rule("cosh", lambda b, x: b.mul(b.add(b.exp(x), b.exp(b.neg(x))), b.value(0.5)))
rule("acosh", lambda b, x: b.log(b.add(x, b.sqrt(b.sub(b.mul(x, x), b.value(1))))))
rule("leaky_relu", lambda b, x, slope: b.leakyRelu(x, alpha=slope))
rule("where.self", lambda b, condition, x, y: b.where(condition, x, y))
rule("masked_fill.Scalar", lambda b, x, mask, value: b.where(mask, b.value(value), x))
rule("_softmax", lambda b, x, dim, _: b.softmax(x, x.axis(dim)))
rule("cumsum", lambda b, x, dim, _: b.cumulativeSum(x, x.axis(dim)))


@rule("mul.Tensor mul.Scalar")
def _multiply(b: Builder, x: Operand, y: Any) -> Operand:
    return _binary("logicalAnd" if x.dtype is torch.bool else "mul", b, x, y)


@rule("bitwise_not")
def _invert(b: Builder, x: Operand) -> Operand:
    return b.logicalNot(x) if x.dtype is torch.bool else b.sub(b.value(-1), x)


@rule("trunc")
def _truncate(b: Builder, x: Operand) -> Operand:
    return b.mul(b.sign(x), b.floor(b.abs(x)))


@rule("asinh")
def _asinh(b: Builder, x: Operand) -> Operand:
    return b.mul(b.sign(x), b.log(b.add(b.abs(x), b.sqrt(b.add(b.mul(x, x), b.value(1))))))


@rule("atanh")
def _atanh(b: Builder, x: Operand) -> Operand:
    return b.mul(b.log(b.div(b.add(b.value(1), x), b.sub(b.value(1), x))), b.value(0.5))


@rule("logit")
def _logit(b: Builder, x: Operand, eps: float | None) -> Operand:
    x = x if eps is None else _clamp(b, x, eps, 1 - eps)
    return b.log(b.div(x, b.sub(b.value(1), x)))


@rule("relu")
def _relu(b: Builder, x: Operand) -> Operand:
    return b.relu(x) if b.out.is_floating_point() else b.max(x, b.value(0))


@rule("clamp clamp.Tensor hardtanh")
def _clamp(b: Builder, x: Operand, low: Any, high: Any) -> Operand:
    if isinstance(low, float):
        return b.clamp(x, minValue=low, maxValue=high)
    return b.min(b.max(x, b.value(low)), b.value(high))


@rule("gelu")
def _gelu(b: Builder, x: Operand, approximate: str) -> Operand:
    if approximate == "none":
        return b.gelu(x)
    cubic = b.add(x, b.mul(b.value(0.044715), b.mul(x, b.mul(x, x))))
    gate = b.add(b.value(1), b.tanh(b.mul(b.value(math.sqrt(2 / math.pi)), cubic)))
    return b.mul(b.mul(x, b.value(0.5)), gate)


@rule("elu")
def _elu(b: Builder, x: Operand, alpha: float, scale: float, input_scale: float) -> Operand:
    if scale == input_scale == 1:
        return b.elu(x, alpha=alpha)
    below = b.elu(b.mul(b.min(x, b.value(0)), b.value(input_scale)), alpha=alpha)
    return b.mul(b.add(b.relu(x), below), b.value(scale))


@rule("div.Tensor_mode div.Scalar_mode floor_divide")
def _rounded_quotient(b: Builder, x: Operand, y: Any, mode: str = "floor") -> Operand:
    y = b.value(y)
    quotient = b.div(x, y)
    if b.out.is_floating_point():
        return b.floor(quotient) if mode == "floor" else _truncate(b, quotient)
    if mode == "trunc":
        return quotient
    too_high = b.lesser(b.mul(b.sub(x, b.mul(quotient, y)), y), b.value(0))
    return b.sub(quotient, b.cast(too_high, webnn_dtype(b.out.dtype)))


def _remainder(mode: str, b: Builder, x: Operand, y: Any) -> Operand:
    return b.sub(x, b.mul(_rounded_quotient(b, x, y, mode), b.value(y)))


rule("remainder.Tensor remainder.Scalar", partial(_remainder, "floor"))
rule("fmod.Tensor fmod.Scalar", partial(_remainder, "trunc"))


@rule("_log_softmax")
def _log_softmax(b: Builder, x: Operand, dim: int, _: bool) -> Operand:
    shifted = b.sub(x, _reduce("reduceMax", b, x, dim, True))
    return b.sub(shifted, b.reduceLogSumExp(shifted, axes=x.axes(dim), keepDimensions=True))


@rule("any any.dim any.dims")
def _any_true(b: Builder, x: Operand, dims: Any = None, keep: bool = False) -> Operand:
    flags = b.cast(b.as_mask(x), "int32")
    return b.cast(b.reduceMax(flags, axes=x.axes(dims), keepDimensions=keep), "uint8")


@rule("var.correction var.dim")
def _variance(b: Builder, x: Operand, dims: Any, correction: float, keep: bool) -> Operand:
    centred = b.sub(x, _reduce("reduceMean", b, x, dims, True))
    count = math.prod(x.shape[axis] for axis in x.axes(dims))
    squares = b.reduceSumSquare(centred, axes=x.axes(dims), keepDimensions=keep)
    return b.div(squares, b.value(count - correction))


@rule("var_mean.correction")
def _variance_and_mean(b: Builder, x: Operand, dims: Any, correction: float, keep: bool) -> Any:
    return _variance(b, x, dims, correction, keep), _reduce("reduceMean", b, x, dims, keep)
