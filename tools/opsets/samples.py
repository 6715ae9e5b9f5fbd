"""The samples: one small call for each form of each operator, in each dtype that matters."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from opsel.opsets.coverage.forms import form_of
from opsel.opsets.coverage.promotion import plain_calls
from opsets.sample import Sample
from opsets.torch_ops import lookup

INTS = (torch.int64, torch.int32)
ALL = (*INTS, torch.bool)
SHAPE = (2, 3, 4)
Samples = Iterator[Sample]


@cache
def all_samples() -> list[Sample]:
    """Return the samples of ATen operators, one for each distinct form and choice of dtypes."""
    torch.manual_seed(0)
    groups = (_unary, _binary, _layers, _convolutions, _images, _reductions, _shapes, _indexing)
    unique: dict[Any, Sample] = {}
    for sample in (
        sample for group in (*groups, _factories, _unpadded, _statistics) for sample in group()
    ):
        call = sample.call()
        # opsel reads a call that promotes as casts and a plain call, so it needs no sample.
        if plain_calls(call)[-1].dtypes() == call.dtypes():
            unique.setdefault((sample.operator, form_of(call), call.dtypes()), sample)
    return list(unique.values())


def real(*shape: int) -> Tensor:
    """Return random floats of either sign."""
    return torch.randn(shape or SHAPE) * 2


def positive(*shape: int) -> Tensor:
    """Return random floats that stay clear of 0."""
    return torch.rand(shape or SHAPE) * 3 + 0.25


def tied(*shape: int) -> Tensor:
    """Return small whole numbers as floats, so that some are equal."""
    return torch.randint(-2, 3, shape or SHAPE).float()


def mask(*shape: int) -> Tensor:
    """Return random booleans."""
    return torch.rand(shape or SHAPE) > 0.5


def image() -> Tensor:
    """Return one random image with four channels."""
    return real(1, 4, 8, 8)


def calls(
    names: str,
    *args: Any,
    also: Sequence[torch.dtype] = (),
    constants: str = "",
    all_results: bool = False,
    **keywords: Any,
) -> Samples:
    """Yield a sample of each operator, and more with the floats turned to each dtype of `also`."""
    for name in names.split():
        schema = lookup(name)._schema
        arguments = (
            dict(zip((argument.name for argument in schema.arguments), args, strict=False))
            | keywords
        )
        sample = Sample(f"aten::{name}", arguments, tuple(constants.split()), all_results)
        yield sample
        for dtype in also:
            yield sample._replace(arguments=_converted(arguments, dtype))


def _converted(arguments: dict[str, Any], dtype: torch.dtype) -> dict[str, Any]:
    def convert(value: Any) -> Any:
        if isinstance(value, float):
            return convert(torch.tensor(value)).item()
        if torch.is_tensor(value) and value.is_floating_point():
            return value > 0 if dtype is torch.bool else value.ceil().to(dtype)
        return dtype if value is torch.float32 else value

    return dict(pytree.tree_map(convert, arguments))


def _unary() -> Samples:
    yield from calls("abs neg sign relu", real(), also=INTS)
    yield from calls("ceil floor trunc sin cos tan atan exp expm1 erf sinh cosh asinh", real())
    yield from calls("sigmoid tanh gelu elu leaky_relu", real())
    yield from calls("log log2 log10 log1p sqrt rsqrt reciprocal", positive())
    yield from calls("asin acos atanh", torch.rand(SHAPE) * 1.8 - 0.9)
    yield from calls("acosh", positive() + 1)
    yield from calls("round", tied() / 2)
    yield from calls("gelu", real(), approximate="tanh")
    yield from calls("elu", real(), 1.5, 1.25, 0.5)
    for eps in (None, 0.2):
        yield from calls("logit", torch.rand(SHAPE) * 0.9 + 0.05, eps)
    yield from calls("isnan isinf", torch.tensor([1, torch.nan, torch.inf, -torch.inf]))
    yield from calls("hardtanh clamp", real(), -1.0, 0.5, also=INTS)
    yield from calls("logical_not bitwise_not", mask())
    yield from calls("bitwise_not", tied().long())
    yield from calls("bitwise_not", tied().int())


def _binary() -> Samples:
    comparisons = ("eq", "ne", "lt", "le", "gt", "ge")
    for shape in (SHAPE, (4,)):
        left, right = real(), positive(*shape)
        yield from calls("add.Tensor sub.Tensor mul.Tensor maximum minimum", left, right, also=INTS)
        yield from calls("add.Tensor mul.Tensor", mask(), mask(*shape))
        yield from calls("add.Tensor sub.Tensor", left, right, alpha=2)
        yield from calls("div.Tensor atan2", left, right)
        yield from calls("remainder.Tensor fmod.Tensor floor_divide", left, right, also=INTS)
        for mode in ("floor", "trunc"):
            yield from calls("div.Tensor_mode", left, right, rounding_mode=mode, also=INTS)
        yield from calls("pow.Tensor_Tensor", positive(), real(*shape))
        yield from calls("clamp.Tensor", left, -positive(*shape), right)
        for name in comparisons:
            also = ALL if name in ("eq", "ne") else INTS
            yield from calls(f"{name}.Tensor", tied(), tied(*shape), also=also)
        for name in ("and", "or", "xor"):
            yield from calls(f"logical_{name} bitwise_{name}.Tensor", mask(), mask(*shape))
            yield from calls(f"bitwise_{name}.Tensor", tied().int(), tied(*shape).int())
        shifts = "bitwise_left_shift.Tensor bitwise_right_shift.Tensor"
        yield from calls(shifts, (left * 9).int(), right.int())
        yield from calls("where.self", mask(*shape), left, real(*shape), also=ALL)
        yield from calls("masked_fill.Scalar", left, mask(*shape), 0.5, also=INTS)
    scalar_forms = "add.Scalar sub.Scalar rsub.Scalar mul.Scalar remainder.Scalar fmod.Scalar"
    yield from calls(scalar_forms, real(), 1.5, also=INTS)
    yield from calls("div.Scalar", real(), 1.5)
    for mode in ("floor", "trunc"):
        yield from calls("div.Scalar_mode", real(), 1.5, rounding_mode=mode, also=INTS)
    for name in comparisons:
        yield from calls(f"{name}.Scalar", tied(), 1.0, also=INTS)
    for name in ("and", "or", "xor"):
        yield from calls(f"bitwise_{name}.Scalar", tied().int(), 5)
    yield from calls("pow.Tensor_Scalar", real(), 3, also=INTS)
    yield from calls("pow.Tensor_Scalar", positive(), 2.5)
    yield from calls("pow.Scalar", 2.5, real())


def _layers() -> Samples:
    yield from calls("_softmax _log_softmax", real(), 1, False)
    yield from calls("glu", real(), -1)
    yield from calls("mm", real(3, 4), real(4, 5))
    yield from calls("bmm", real(), real(2, 4, 5))
    for beta, alpha in product((1, 2), repeat=2):
        yield from calls("addmm", real(5), real(3, 4), real(4, 5), beta=beta, alpha=alpha)
    yield from calls("linear", real(), real(5, 4), real(5), constants="weight bias")
    weights = (real(4), real(4))
    yield from calls(
        "_native_batch_norm_legit_no_training",
        *(image(), *weights, real(4), positive(4), 0.1, 1e-5),
        constants="weight bias running_mean running_var",
    )
    for all_results in (False, True):
        options: dict[str, Any] = {"constants": "weight bias", "all_results": all_results}
        yield from calls("native_layer_norm", real(), [4], *weights, 1e-5, **options)
        yield from calls("native_group_norm", image(), *weights, 1, 4, 64, 2, 1e-5, **options)


def _convolutions() -> Samples:
    """Groups of 4 are depthwise. A transposed one is sampled with and without output padding."""
    kinds = ((False, 0), (True, 0), (True, 1))
    for rank, (transposed, extra), groups, dilation in product((2, 1, 3), kinds, (1, 2, 4), (1, 2)):
        data, weight = real(1, 4, *[5] * rank), real(4, 4 // groups, *[2] * rank)
        options = [[2] * rank, [1] * rank, [dilation] * rank, transposed, [extra] * rank, groups]
        yield from calls("convolution", data, weight, real(4), *options, constants="weight bias")
        if rank < 3 and dilation == 1 and not extra:
            yield from calls("convolution", data, weight, real(4), *options)


def _images() -> Samples:
    for ceil in (False, True):
        for padding, counted in ((0, True), (1, True), (1, False)):
            yield from calls("avg_pool2d", image(), [3, 3], [2, 2], [padding] * 2, ceil, counted)
        for dilation, indices in product((1, 2), (False, True)):
            options = [[3, 3], [2, 2], [1, 1], [dilation] * 2, ceil]
            yield from calls("max_pool2d_with_indices", image(), *options, all_results=indices)
    yield from calls("avg_pool2d max_pool2d_with_indices", real(4, 8, 8), [2, 2], [2, 2])
    for size in (2, 3):
        yield from calls("_adaptive_avg_pool2d", image(), [size, size])
    for size in (16, 5):
        yield from calls("upsample_nearest2d.vec", image(), [size, size], None)
        for corners in (False, True):
            yield from calls("upsample_bilinear2d.vec", image(), [size, size], corners, None)
    for before in (1, -1):
        yield from calls("constant_pad_nd", real(), [before, 2], 0.5, also=ALL)
    yield from calls("reflection_pad1d replication_pad1d", real(), [1, 2])
    yield from calls("reflection_pad2d replication_pad2d", image(), [1, 2, 1, 0])
    yield from calls("pixel_shuffle pixel_unshuffle", image(), 2)
    yield from calls("grid_sampler_2d", image(), torch.rand(1, 3, 3, 2) * 2 - 1, 0, 0, False)
    volume = real(1, 2, 4, 4, 4)
    yield from calls("avg_pool3d max_pool3d_with_indices", volume, [2] * 3, [2] * 3)


def _reductions() -> Samples:
    yield from calls("amax amin sum.dim_IntList", real(), [1], True, also=INTS)
    yield from calls("mean.dim", real(), [1], True)
    yield from calls("mean max min prod", positive(4))
    yield from calls("max min", real(), also=INTS)
    yield from calls("prod.dim_int", positive(), 1)
    yield from calls("var.correction", real(), [2], correction=1)
    yield from calls("cumsum", real(), 1, also=INTS)
    for name, *dims in (["any"], ["any.dim", 1], ["any.dims", [1, 2]]):
        yield from calls(name, tied() * mask() * mask(), *dims, also=ALL)
    for dim in (1, None):
        yield from calls("argmax argmin", real(), dim)
        yield from calls("argmax argmin", torch.randperm(24).reshape(SHAPE).int(), dim)
    for indices in (False, True):
        yield from calls("max.dim min.dim topk", real(), 1, all_results=indices)
        yield from calls("sort", real(), all_results=indices)
    yield from calls("nonzero", tied())
    yield from calls("masked_select", real(), mask())


def _shapes() -> Samples:
    for name, *args in (
        ["clone alias_copy detach_copy lift_fresh_copy", real()],
        ["view_copy", real(), [6, 4]],
        ["permute_copy", real(), [2, 0, 1]],
        ["unsqueeze_copy squeeze_copy.dim", real(2, 1, 4), 1],
        ["squeeze_copy.dims", real(2, 1, 4), [1]],
        ["expand_copy", real(3, 1), list(SHAPE)],
        ["select_copy.int", real(), 1, 2],
        ["slice_copy.Tensor", real(), 2, 1, 3],
        ["slice_copy.Tensor", real(), 2, 1, 4, 2],
        ["split_with_sizes_copy", real(), [1, 3], 2],
        ["cat stack", [real(), real()], 1],
        ["repeat", real(3, 4), [2, 2, 1]],
        ["flip", real(), [1]],
        ["copy", real(), real(4)],
        ["slice_scatter", real(), real(2, 3, 2), 2, 1, 3],
    ):
        yield from calls(name, *args, also=ALL)
    yield from calls("transpose_copy.int", real(), 0, 2)
    yield from calls("t_copy diagonal_copy tril", real(4, 4))
    yield from calls("split_copy.Tensor", real(), 2, 2)
    yield from calls("unbind_copy.int", real(), 1)
    yield from calls("narrow_copy", real(), 2, 1, 2)
    yield from calls("roll", real(), [1], [2])
    yield from calls("as_strided_copy", real(), [2, 2], [4, 1])
    yield from calls("unfold_copy", real(), 2, 2, 2)
    yield from calls("select_scatter", real(), real(2, 4), 1, 1)


def _indexing() -> Samples:
    for dtype in INTS:
        rows, pair = (
            torch.tensor([[2, 0, 1], [1, 1, 0]], dtype=dtype),
            torch.tensor([2, 0]).to(dtype),
        )
        yield from calls("embedding", real(8, 4), rows[None])
        yield from calls("index_select", real(), 1, pair, also=[dtype])
        for indices in ([rows], [None, rows], [rows, pair[:, None]], [None, rows, pair[:, None]]):
            yield from calls("index.Tensor", real(3, 3, 4), indices, also=[dtype, torch.bool])
        for indices in ([pair], [None, pair], [pair, pair]):
            values = torch.ops.aten.index(real(3, 3, 4), indices)
            for accumulate in (False, True):
                yield from calls("index_put", real(3, 3, 4), indices, values, accumulate)
        spread = torch.tensor([[2, 0, 1], [1, 2, 0]], dtype=dtype)
        for constants, width in product(("", "index"), (3, 4)):
            data, source = real(4, width), real(2, 3)
            yield from calls("gather", data, 0, spread, constants=constants, also=[dtype])
            yield from calls(
                "scatter.src scatter_add", data, 0, spread, source, constants=constants
            )
            yield from calls("scatter.value", data, 0, spread, 0.5, constants=constants)
    yield from calls("index.Tensor", real(), [mask(2, 3)])
    yield from calls("index_put", real(), [mask(2, 3)], torch.tensor(0.5))


def _factories() -> Samples:
    dtypes = (torch.float32, *ALL)
    halves = ((torch.float32, torch.float16), (torch.float16, torch.float32))
    for source, target in (*product(dtypes, repeat=2), *halves):
        data = (tied() * 0.75).to(source)
        yield from calls("_to_copy", data, dtype=target)
        if torch.float16 not in (source, target):
            yield from calls("full_like", data, 1, dtype=target)
    yield from calls("fill.Scalar", real(), 0.5, also=ALL)
    options: dict[str, Any] = {"dtype": torch.float32, "also": ALL}
    yield from calls("full", [2, 3], 0.5, **options)
    yield from calls("zeros ones", [2, 3], **options)
    yield from calls("scalar_tensor", 0.5, **options)
    yield from calls("arange.start_step", 0.0, 4.0, 1.0, dtype=torch.float32, also=INTS)
    yield from calls("arange", 4.0, dtype=torch.float32, also=INTS)


def _unpadded() -> Samples:
    """Chromium takes a transposed convolution only without padding."""
    for rank, groups, extra in product((2, 1, 3), (1, 2), (0, 1)):
        data, weight = real(1, 4, *[5] * rank), real(4, 4 // groups, *[2] * rank)
        options = [[2] * rank, [0] * rank, [1] * rank, True, [extra] * rank, groups]
        yield from calls("convolution", data, weight, real(4), *options, constants="weight bias")


def _statistics() -> Samples:
    yield from calls("var.dim", real(), [2])
    yield from calls("var_mean.correction", real(), [2], correction=1, all_results=True)
    instance_norm = (image(), real(4), real(4), True, 0.1, 1e-5)
    yield from calls("_native_batch_norm_legit.no_stats", *instance_norm, constants="weight bias")
