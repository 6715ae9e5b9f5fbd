"""Model-written WebNN rules for operators that create, convert, reshape or index data.

In each rule `b` is the graph builder, and `x` is the operand that carries the data.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import torch

from opsets.torch_ops import lookup
from opsets.webnn_builder import Builder, Operand, require, rule, webnn_dtype

rule("clone alias_copy detach_copy lift_fresh_copy", lambda b, x, *_: b.identity(x))
rule("view_copy unsqueeze_copy squeeze_copy.dim squeeze_copy.dims", lambda b, x, _: b.like_out(x))
rule("permute_copy", lambda b, x, dims: b.transpose(x, permutation=list(map(x.axis, dims))))
rule("t_copy", lambda b, x: b.transpose(x))
rule("expand_copy", lambda b, x, *_: b.expand(x, list(b.out.shape)))
rule("copy", lambda b, _, source, __: b.expand(source, list(b.out.shape)))
rule("cat", lambda b, items, dim: b.concat(items, items[0].axis(dim)))
rule("flip", lambda b, x, dims: b.reverse(x, axes=x.axes(dims)))
rule("tril", lambda b, x, diagonal: b.triangular(x, upper=False, diagonal=diagonal))
rule("narrow_copy", lambda b, x, dim, start, length: _part(b, x, dim, start, start + length))
rule("select_copy.int", lambda b, x, dim, index: b.like_out(_part(b, x, dim, index, index + 1)))
rule("embedding", lambda b, weight, indices, *_: b.gather(weight, indices))
rule("index_select", lambda b, x, dim, index: b.gather(x, index, axis=x.axis(dim)))
rule(
    "full full_like fill.Scalar zeros ones scalar_tensor arange arange.start_step",
    lambda b, *_: b.value(b.out),
)


@rule("_to_copy")
def _convert(b: Builder, x: Operand, *_: Any) -> Operand:
    if x.dtype is b.out.dtype:
        return b.identity(x)
    return b.as_mask(x) if b.out.dtype is torch.bool else b.cast(x, webnn_dtype(b.out.dtype))


@rule("transpose_copy.int")
def _swap_axes(b: Builder, x: Operand, first: int, second: int) -> Operand:
    swapped = {first: second, second: first}
    return b.transpose(x, permutation=[swapped.get(axis, axis) for axis in x.axes(None)])


@rule("slice_copy.Tensor")
def _part(b: Builder, x: Operand, dim: int, start: int, end: int, step: int = 1) -> Operand:
    starts, sizes, strides = [0] * len(x.shape), list(x.shape), [1] * len(x.shape)
    starts[dim], sizes[dim], strides[dim] = start, end - start, step
    return b.slice(x, starts, sizes, strides=strides)


@rule("split_with_sizes_copy split_copy.Tensor")
def _split(b: Builder, x: Operand, sizes: Any, dim: int) -> list[Operand]:
    sizes = [sizes] * (x.shape[dim] // sizes) if isinstance(sizes, int) else sizes
    parts = b.split(x, sizes, axis=x.axis(dim))
    return [parts[place] for place in range(len(sizes))]


@rule("unbind_copy.int")
def _unbind(b: Builder, x: Operand, dim: int) -> list[Operand]:
    return [b.like_out(piece) for piece in _split(b, x, 1, dim)]


def _unsqueezed(b: Builder, x: Operand, dim: int) -> Operand:
    return b.reshape(x, [*x.shape[:dim], 1, *x.shape[dim:]])


@rule("stack")
def _stack(b: Builder, items: list[Operand], dim: int) -> Operand:
    return b.concat([_unsqueezed(b, item, dim) for item in items], dim)


@rule("repeat")
def _repeat(b: Builder, x: Operand, times: list[int]) -> Operand:
    return b.tile(b.reshape(x, [1] * (len(times) - len(x.shape)) + list(x.shape)), times)


@rule("roll")
def _roll(b: Builder, x: Operand, shifts: list[int], dims: list[int]) -> Operand:
    dim, size = dims[0], x.shape[dims[0]]
    cut = -shifts[0] % size
    return b.concat([_part(b, x, dim, cut, size), _part(b, x, dim, 0, cut)], dim)


@rule("slice_scatter")
def _replace_part(
    b: Builder, x: Operand, y: Operand, dim: int, start: int, end: int, *_: int
) -> Any:
    return b.concat([_part(b, x, dim, 0, start), y, _part(b, x, dim, end, x.shape[dim])], dim)


@rule("select_scatter")
def _replace_one(b: Builder, x: Operand, y: Operand, dim: int, index: int) -> Operand:
    return _replace_part(b, x, _unsqueezed(b, y, dim), dim, index, index + 1)


def _pad(mode: str, b: Builder, x: Operand, sizes: list[int], value: Any = None) -> Operand:
    untouched = [0] * (len(x.shape) - len(sizes) // 2)
    before, after = untouched + sizes[-2::-2], untouched + sizes[::-2]
    grown = [[max(size, 0) for size in side] for side in (before, after)]
    y = b.pad(x, *grown, mode=mode, value=value if value is None else float(value))
    return b.slice(y, [max(-size, 0) for size in before], b.out.shape) if min(sizes) < 0 else y


def _picked(name: str, b: Builder, x: Operand, *args: Any) -> Operand:
    """Any static view is a gather from the flattened data."""
    count = math.prod(x.shape)
    places = lookup(name)(torch.arange(count).reshape(x.shape), *args)
    return b.like_out(b.gather(b.reshape(x, [count]), b.value(places.flatten(), torch.int32)))


rule("constant_pad_nd", partial(_pad, "constant"))
rule("reflection_pad1d reflection_pad2d", partial(_pad, "reflection"))
rule("replication_pad1d replication_pad2d", partial(_pad, "edge"))
for name in ("diagonal_copy", "as_strided_copy", "unfold_copy"):
    rule(name, partial(_picked, name))


def _coordinates(b: Builder, indices: list[Operand]) -> Operand:
    """Return a row for each element that the indices name, as gatherND and scatterND want."""
    require(indices[0].dtype is not torch.bool, "a mask gives a shape that depends on the data")
    shape = list(torch.broadcast_shapes(*(index.shape for index in indices)))
    columns = (index if list(index.shape) == shape else b.expand(index, shape) for index in indices)
    return b.concat([b.reshape(column, [math.prod(shape), 1]) for column in columns], 1)


def _swap_first_axis(b: Builder, x: Operand, rank: int, count: int) -> Operand:
    """Move the first axis behind the next `count`."""
    return b.transpose(x, permutation=[*range(1, count + 1), 0, *range(count + 1, rank)])


@rule("index.Tensor")
def _index(b: Builder, x: Operand, indices: list[Operand | None]) -> Operand:
    given = [item for item in indices if item is not None]
    if len(given) == 1 and given[0].dtype is not torch.bool:
        return b.gather(x, given[0], axis=len(indices) - 1)
    if indices[0] is not None:
        return b.like_out(b.gatherND(x, _coordinates(b, given)))
    rows = b.gatherND(_swap_first_axis(b, x, len(x.shape), len(given)), _coordinates(b, given))
    return b.like_out(_swap_first_axis(b, rows, len(x.shape) - len(given) + 1, 1))


def _narrowed(b: Builder, indices: Operand, dtype: torch.dtype | None) -> Operand:
    """Chromium's scatter takes int32 indices only."""
    return indices if dtype is torch.int32 else b.cast(indices, "int32")


@rule("index_put")
def _index_put(b: Builder, x: Operand, indices: list[Any], values: Operand, add: bool) -> Operand:
    require(not add, "WebNN's scatter cannot accumulate")
    given = [item for item in indices if item is not None]
    if not values.shape:
        trailing = [1] * (len(x.shape) - len(given[0].shape))
        return b.where(b.reshape(given[0], [*given[0].shape, *trailing]), values, x)
    places = _narrowed(b, _coordinates(b, given), given[0].dtype)
    if indices[0] is not None:
        return b.scatterND(x, places, values)
    data, updates = (_swap_first_axis(b, operand, len(x.shape), 1) for operand in (x, values))
    return _swap_first_axis(b, b.scatterND(data, places, updates), len(x.shape), 1)


@rule("gather")
def _gather(b: Builder, x: Operand, dim: int, index: Operand, _: bool) -> Operand:
    sizes = [*index.shape[:dim], x.shape[dim], *index.shape[dim + 1 :]]
    data = x if tuple(sizes) == x.shape else b.slice(x, [0] * len(sizes), sizes)
    return b.gatherElements(data, index, axis=dim)


@rule("scatter.src scatter.value")
def _scatter(b: Builder, x: Operand, dim: int, index: Operand, source: Any) -> Operand:
    updates = source if isinstance(source, Operand) else b.value(torch.full(index.shape, source))
    width, index = index.shape[1], _narrowed(b, index, index.dtype)
    if width == x.shape[1]:
        return b.scatterElements(x, index, updates, axis=dim)
    changed = b.scatterElements(_part(b, x, 1, 0, width), index, updates, axis=dim)
    return b.concat([changed, _part(b, x, 1, width, x.shape[1])], 1)
