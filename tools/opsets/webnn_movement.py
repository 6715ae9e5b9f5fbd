"""Model-written WebNN rules for operators that create, convert, reshape or index data."""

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
rule("narrow_copy", lambda b, x, dim, start, length: part(b, x, dim, start, start + length))
rule("select_copy.int", lambda b, x, dim, index: b.like_out(part(b, x, dim, index, index + 1)))
rule("embedding", lambda b, weight, indices, *_: b.gather(weight, indices))
rule("index_select", lambda b, x, dim, index: b.gather(x, index, axis=x.axis(dim)))
rule(
    "full full_like fill.Scalar zeros ones scalar_tensor arange arange.start_step",
    lambda b, *_: b.value(b.out),
)


@rule("_to_copy")
def convert(b: Builder, x: Operand, *_: Any) -> Operand:
    if x.dtype is b.out.dtype:
        return b.identity(x)
    return b.as_mask(x) if b.out.dtype is torch.bool else b.cast(x, webnn_dtype(b.out.dtype))


@rule("transpose_copy.int")
def swap_axes(b: Builder, x: Operand, first: int, second: int) -> Operand:
    swapped = {first: second, second: first}
    return b.transpose(x, permutation=[swapped.get(axis, axis) for axis in x.axes(None)])


@rule("slice_copy.Tensor")
def part(b: Builder, x: Operand, dim: int, start: int, end: int, step: int = 1) -> Operand:
    starts, sizes, strides = [0] * len(x.shape), list(x.shape), [1] * len(x.shape)
    starts[dim], sizes[dim], strides[dim] = start, end - start, step
    return b.slice(x, starts, sizes, strides=strides)


@rule("split_with_sizes_copy split_copy.Tensor")
def split(b: Builder, x: Operand, sizes: Any, dim: int) -> list[Operand]:
    sizes = [sizes] * (x.shape[dim] // sizes) if isinstance(sizes, int) else sizes
    parts = b.split(x, sizes, axis=x.axis(dim))
    return [parts[place] for place in range(len(sizes))]


@rule("unbind_copy.int")
def unbind(b: Builder, x: Operand, dim: int) -> list[Operand]:
    return [b.like_out(one) for one in split(b, x, 1, dim)]


def unsqueezed(b: Builder, x: Operand, dim: int) -> Operand:
    return b.reshape(x, [*x.shape[:dim], 1, *x.shape[dim:]])


@rule("stack")
def stack(b: Builder, items: list[Operand], dim: int) -> Operand:
    return b.concat([unsqueezed(b, x, dim) for x in items], dim)


@rule("repeat")
def repeat(b: Builder, x: Operand, times: list[int]) -> Operand:
    return b.tile(b.reshape(x, [1] * (len(times) - len(x.shape)) + list(x.shape)), times)


@rule("roll")
def roll(b: Builder, x: Operand, shifts: list[int], dims: list[int]) -> Operand:
    dim, size = dims[0], x.shape[dims[0]]
    cut = -shifts[0] % size
    return b.concat([part(b, x, dim, cut, size), part(b, x, dim, 0, cut)], dim)


@rule("slice_scatter")
def replace_part(
    b: Builder, x: Operand, y: Operand, dim: int, start: int, end: int, *_: int
) -> Any:
    return b.concat([part(b, x, dim, 0, start), y, part(b, x, dim, end, x.shape[dim])], dim)


@rule("select_scatter")
def replace_one(b: Builder, x: Operand, y: Operand, dim: int, index: int) -> Operand:
    return replace_part(b, x, unsqueezed(b, y, dim), dim, index, index + 1)


def pad(mode: str, b: Builder, x: Operand, sizes: list[int], value: Any = None) -> Operand:
    untouched = [0] * (len(x.shape) - len(sizes) // 2)
    before, after = untouched + sizes[-2::-2], untouched + sizes[::-2]
    grown = [[max(size, 0) for size in side] for side in (before, after)]
    y = b.pad(x, *grown, mode=mode, value=value if value is None else float(value))
    return b.slice(y, [max(-size, 0) for size in before], b.out.shape) if min(sizes) < 0 else y


def picked(name: str, b: Builder, x: Operand, *args: Any) -> Operand:
    """Any static view is a gather from the flattened data."""
    count = math.prod(x.shape)
    places = lookup(name)(torch.arange(count).reshape(x.shape), *args)
    return b.like_out(b.gather(b.reshape(x, [count]), b.value(places.flatten(), torch.int32)))


rule("constant_pad_nd", partial(pad, "constant"))
rule("reflection_pad1d reflection_pad2d", partial(pad, "reflection"))
rule("replication_pad1d replication_pad2d", partial(pad, "edge"))
for name in ("diagonal_copy", "as_strided_copy", "unfold_copy"):
    rule(name, partial(picked, name))


def coordinates(b: Builder, indices: list[Operand]) -> Operand:
    """One row for each element that the indices name, as gatherND and scatterND take them."""
    require(indices[0].dtype is not torch.bool, "a mask gives a shape that depends on the data")
    shape = list(torch.broadcast_shapes(*(index.shape for index in indices)))
    columns = (one if list(one.shape) == shape else b.expand(one, shape) for one in indices)
    return b.concat([b.reshape(column, [math.prod(shape), 1]) for column in columns], 1)


def swap_first_axis(b: Builder, x: Operand, rank: int, count: int) -> Operand:
    """Moves the first axis behind the next `count`."""
    return b.transpose(x, permutation=[*range(1, count + 1), 0, *range(count + 1, rank)])


@rule("index.Tensor")
def index(b: Builder, x: Operand, indices: list[Operand | None]) -> Operand:
    given = [one for one in indices if one is not None]
    if len(given) == 1 and given[0].dtype is not torch.bool:
        return b.gather(x, given[0], axis=len(indices) - 1)
    if indices[0] is not None:
        return b.like_out(b.gatherND(x, coordinates(b, given)))
    rows = b.gatherND(swap_first_axis(b, x, len(x.shape), len(given)), coordinates(b, given))
    return b.like_out(swap_first_axis(b, rows, len(x.shape) - len(given) + 1, 1))


def narrowed(b: Builder, indices: Operand, dtype: torch.dtype | None) -> Operand:
    """Chromium's scatter takes int32 indices only."""
    return indices if dtype is torch.int32 else b.cast(indices, "int32")


@rule("index_put")
def index_put(b: Builder, x: Operand, indices: list[Any], values: Operand, add: bool) -> Operand:
    require(not add, "WebNN's scatter cannot accumulate")
    given = [one for one in indices if one is not None]
    if not values.shape:
        trailing = [1] * (len(x.shape) - len(given[0].shape))
        return b.where(b.reshape(given[0], [*given[0].shape, *trailing]), values, x)
    places = narrowed(b, coordinates(b, given), given[0].dtype)
    if indices[0] is not None:
        return b.scatterND(x, places, values)
    data, updates = (swap_first_axis(b, one, len(x.shape), 1) for one in (x, values))
    return swap_first_axis(b, b.scatterND(data, places, updates), len(x.shape), 1)


@rule("gather")
def gather(b: Builder, x: Operand, dim: int, index: Operand, _: bool) -> Operand:
    sizes = [*index.shape[:dim], x.shape[dim], *index.shape[dim + 1 :]]
    data = x if tuple(sizes) == x.shape else b.slice(x, [0] * len(sizes), sizes)
    return b.gatherElements(data, index, axis=dim)


@rule("scatter.src scatter.value")
def scatter(b: Builder, x: Operand, dim: int, index: Operand, source: Any) -> Operand:
    updates = source if isinstance(source, Operand) else b.value(torch.full(index.shape, source))
    width, index = index.shape[1], narrowed(b, index, index.dtype)
    if width == x.shape[1]:
        return b.scatterElements(x, index, updates, axis=dim)
    changed = b.scatterElements(part(b, x, 1, 0, width), index, updates, axis=dim)
    return b.concat([changed, part(b, x, 1, width, x.shape[1])], 1)
