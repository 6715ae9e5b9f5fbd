"""Sample calls of ATen's operators: for each, a function that yields its arguments for a rank.

PyTorch is asked to run each call. It drops the invalid ones and gives the out tensors of the rest,
so a recipe may yield a call for a rank that the operator does not take.
"""

from itertools import product

from acceptance.arguments import AnyScalar, DtypeOf, Either, OutInt32, Tensor, ones
from opsel.executorch.dtypes import ALL_DTYPES, DType

RANKS = (0, 1, 2, 3, 4, 5, 6, 16)
RECIPES = {}
FLAGS = (False, True)
_ROUNDING_MODES = (Either("trunc", None), Either("floor", None))
_MASK_DTYPES = frozenset({DType.Bool, DType.Byte})


def recipe(names, namespace="aten"):
    """Register the decorated function for each of the operators in `names`."""

    def register(function):
        RECIPES.update({f"{namespace}::{name}": function for name in names.split()})
        return function

    return register


def plain(names, *others, dtype=DType.Float):
    """Register operators that take one tensor and then each of `others` in turn."""
    recipe(names)(lambda rank: [(ones(rank, dtype), *rest) for rest in others or [()]])


def up_to(rank):
    """Return the sampled ranks that are at most `rank`."""
    return [lower for lower in RANKS if lower <= rank]


def dims(rank):
    """Return the first dim, the channels and the last dim: kernels have a path for each."""
    return sorted({0, min(1, max(rank - 1, 0)), max(rank - 1, 0)})


def dim_lists(rank):
    """Return lists of dims that leave each lower rank when they are reduced."""
    trailing = [list(range(kept, rank)) for kept in up_to(rank - 1)]
    return trailing + [[dim] for dim in dims(rank) if [dim] not in trailing]


def resized(tensor, dim, size):
    """Return the tensor with another size in one dim."""
    shape = list(tensor.shape)
    shape[dim] = size
    return tensor._replace(shape=tuple(shape))


def pairs(rank, dtype=DType.Float):
    """Yield two tensors that broadcast to `rank`, in each way that a kernel has a path for."""
    whole = ones(rank, dtype)
    yield whole, whole
    others = [ones(lower, dtype) for lower in up_to(rank - 1)]
    if rank:
        others += [resized(whole, -1, 1), Tensor((1,) * rank, dtype)]
    for other in others:
        yield whole, other
        yield other, whole


def triples(rank):
    """Return three ranks of which the highest is `rank`."""
    choices = up_to(rank) if rank <= 5 else (0, rank)
    return [ranks for ranks in product(choices, repeat=3) if max(ranks) == rank]


# Element by element.

plain(
    """abs.out acos.out acosh.out asin.out asinh.out atan.out atanh.out ceil.out cos.out cosh.out
    erf.out exp.out expm1.out floor.out log.out log10.out log1p.out log2.out logical_not.out neg.out
    reciprocal.out round.out rsqrt.out sigmoid.out sign.out sin.out sinh.out sqrt.out tan.out
    tanh.out trunc.out isinf.out isnan.out relu.out alias_copy.out detach_copy.out clone.out
    lift_fresh_copy.out _to_copy.out t_copy.out any.all_out max.unary_out min.unary_out nonzero.out
    elu.out leaky_relu.out tril.out _pdist_forward.out"""
)
plain("bitwise_not.out", dtype=DType.Int)
plain("_conj_physical.out view_as_real_copy.out", dtype=DType.ComplexFloat)
plain("gelu.out", ("none",), ("tanh",))
plain("logit.out", (None,), (0.1,))
plain("hardtanh.out", (AnyScalar(0), AnyScalar(1)))
plain("clamp.out", (AnyScalar(0), AnyScalar(1)), (AnyScalar(), None), (None, AnyScalar()))
plain("native_dropout.out", (0.5, True), (0.5, False))
plain("div.Scalar_mode_out", *[(AnyScalar(), mode) for mode in _ROUNDING_MODES])
plain(
    """add.Scalar_out sub.Scalar_out rsub.Scalar_out mul.Scalar_out div.Scalar_out fmod.Scalar_out
    remainder.Scalar_out pow.Tensor_Scalar_out eq.Scalar_out ne.Scalar_out ge.Scalar_out
    gt.Scalar_out le.Scalar_out lt.Scalar_out fill.Scalar_out full_like.out""",
    (AnyScalar(),),
)
plain(
    """bitwise_and.Scalar_out bitwise_or.Scalar_out bitwise_xor.Scalar_out
    bitwise_left_shift.Tensor_Scalar_out bitwise_right_shift.Tensor_Scalar_out""",
    (AnyScalar(),),
    dtype=DType.Int,
)
plain("fill.Tensor_out", (ones(0),))
recipe("pow.Scalar_out")(lambda rank: [(AnyScalar(), ones(rank))])
recipe(
    """add.out sub.out mul.out div.out atan2.out floor_divide.out fmod.Tensor_out maximum.out
    minimum.out remainder.Tensor_out pow.Tensor_Tensor_out eq.Tensor_out ne.Tensor_out ge.Tensor_out
    gt.Tensor_out le.Tensor_out lt.Tensor_out logical_and.out logical_or.out logical_xor.out
    copy.out copy_"""
)(pairs)
recipe(
    """bitwise_and.Tensor_out bitwise_or.Tensor_out bitwise_xor.Tensor_out
    bitwise_left_shift.Tensor_out bitwise_right_shift.Tensor_out"""
)(lambda rank: pairs(rank, DType.Int))


@recipe("div.out_mode")
def _divide(rank):
    return [(*pair, mode) for pair in pairs(rank) for mode in _ROUNDING_MODES]


@recipe("where.self_out")
def _where(rank):
    for condition, first, second in triples(rank):
        yield ones(condition, DType.Bool), ones(first), ones(second)


@recipe("clamp.Tensor_out")
def _clamp(rank):
    yield from (tuple(map(ones, ranks)) for ranks in triples(rank))
    for tensor, bound in pairs(rank):
        yield tensor, bound, None
        yield tensor, None, bound


def _masked(rank):
    return [(tensor, mask._replace(dtype=DType.Bool)) for tensor, mask in pairs(rank)]


recipe("masked_select.out")(_masked)
recipe("masked_fill.Scalar_out")(lambda rank: [(*pair, AnyScalar()) for pair in _masked(rank)])


@recipe("masked_scatter.out")
def _masked_scatter(rank):
    for pair, source in product(_masked(rank), up_to(5)):
        yield *pair, Tensor((64,) + (1,) * (source - 1) if source else ())


recipe("bucketize.Tensor_out")(lambda rank: [(ones(rank), ones(1), OutInt32())])
recipe("bucketize.Scalar_out")(lambda rank: [(AnyScalar(), ones(rank), OutInt32())])

# New tensors.

recipe("ones.out zeros.out rand.out randn.out empty.out")(lambda rank: [(ones(rank).shape,)])
recipe("full.out")(lambda rank: [(ones(rank).shape, AnyScalar())])
recipe("scalar_tensor.out arange.out")(lambda rank: [(AnyScalar(1),)])
recipe("arange.start_out")(lambda rank: [(AnyScalar(0), AnyScalar(1), AnyScalar(1))])

# Reductions, and operators along one dim.


def along(names, *others):
    """Register operators that take a tensor, a dim, and then each of `others` in turn."""
    recipe(names)(
        lambda rank: [(ones(rank), dim, *rest) for dim in dims(rank) for rest in others or [()]]
    )


def reduction(names, arguments):
    """Register operators whose arguments after the tensor are `arguments(dims, keepdim)`."""
    recipe(names)(
        lambda rank: [
            (ones(rank), *arguments(reduced, keep))
            for reduced, keep in product([*dim_lists(rank), [], None], FLAGS)
        ]
    )


reduction("amax.out amin.out any.dims_out", lambda over, keep: (over, keep))
reduction("sum.IntList_out mean.out", lambda over, keep: (over, keep, DtypeOf()))
reduction("var.out", lambda over, keep: (over, False, keep))
reduction("var.correction_out var_mean.correction_out", lambda over, keep: (over, 0, keep))
plain("mean.dtype_out prod.out", (DtypeOf(),))
along("any.out max.dim_max min.dim_min", (False,), (True,))
along("prod.int_out", (False, DtypeOf()), (True, DtypeOf()))
along("cumsum.out", (DtypeOf(),))
along("_softmax.out _log_softmax.out", (False,))
along("glu.out cummin.out unbind_copy.int_out")
along("select_copy.int_out", (0,))
along("narrow_copy.out slice_copy.Tensor_out", (0, 1), (0, 2))
along("unfold_copy.out", (1, 1))
along("transpose_copy.int_out", (0,), (-1,))
recipe("topk.values")(lambda rank: [(ones(rank), 1, dim) for dim in dims(rank)])
recipe("argmax.out argmin.out")(lambda rank: product([ones(rank)], [*dims(rank), None], FLAGS))
recipe("_fft_r2c.out")(lambda rank: [(ones(rank), over, 0, True) for over in dim_lists(rank)])
recipe("_fft_c2r.out")(
    lambda rank: [(ones(rank, DType.ComplexFloat), over, 0, 2) for over in dim_lists(rank)]
)

# Moving elements.

plain("pixel_unshuffle.out", (2,))
plain("diagonal_copy.out", (0, 0, 1), (0, -2, -1))
recipe("pixel_shuffle.out")(lambda rank: [(resized(ones(rank), -3, 4), 2)] if rank >= 3 else [])
recipe("flip.out")(lambda rank: [(ones(rank), over) for over in dim_lists(rank)])
recipe("roll.out")(lambda rank: [(ones(rank), [1] * len(over), over) for over in dim_lists(rank)])
recipe("unsqueeze_copy.out")(lambda rank: [(ones(rank), dim) for dim in dims(rank + 1)])
recipe("split_copy.Tensor_out")(lambda rank: [(ones(rank), 1, dim) for dim in dims(rank)])
recipe("split_with_sizes_copy.out")(lambda rank: [(ones(rank), [1, 1], dim) for dim in dims(rank)])
recipe("cat.out stack.out")(lambda rank: [([ones(rank)] * 2, dim) for dim in dims(rank)])
recipe("repeat_interleave.Tensor_out")(lambda rank: [(ones(rank, DType.Long), 2)])


def reshapes(rank):
    """Yield a tensor, and a shape of each sampled rank with as many elements."""
    for other in RANKS:
        twos = min(rank, other, 4)
        yield Tensor((1,) * (rank - twos) + (2,) * twos), [2] * twos + [1] * (other - twos)


recipe("view_copy.out")(reshapes)
recipe("as_strided_copy.out")(
    lambda rank: [(tensor, shape, [1] * len(shape), 0) for tensor, shape in reshapes(rank)]
)
recipe("expand_copy.out")(lambda rank: [(ones(low), ones(rank).shape) for low in up_to(rank)])
recipe("repeat.out")(
    lambda rank: [(ones(low), [1] * (rank - 1) + [2] * min(rank, 1)) for low in up_to(rank)]
)


@recipe("permute_copy.out")
def _permute(rank):
    order = list(range(rank))
    return [(ones(rank), dims) for dims in (order[::-1], order[:1] + order[2:] + order[1:2])]


@recipe("squeeze_copy.dim_out")
def _squeeze(rank):
    return [(ones(rank), -1), (Tensor((1,) * rank), 0)]


@recipe("squeeze_copy.dims_out")
def _squeeze_dims(rank):
    return [(Tensor((1,) * rank), over) for over in [[], *dim_lists(rank)]]


@recipe("constant_pad_nd.out")
def _pad(rank):
    return [(ones(rank), [1, 1] * min(rank, padded), AnyScalar()) for padded in (1, 2)]


for _padded in (1, 2, 3):
    plain(f"reflection_pad{_padded}d.out replication_pad{_padded}d.out", ([1, 1] * _padded,))

# Indexing.


def _indexed(rank):
    return [(ones(rank), dim, ones(rank, DType.Long)) for dim in dims(rank)]


recipe("gather.out")(_indexed)
recipe("scatter.value_out")(lambda rank: [(*call, AnyScalar()) for call in _indexed(rank)])
recipe("scatter.src_out scatter_add.out")(
    lambda rank: [(*call, ones(rank)) for call in _indexed(rank)]
)
along("index_select.out", (ones(0, DType.Long),), (ones(1, DType.Long),))
recipe("embedding.out")(lambda rank: [(ones(2), ones(rank, DType.Long))])
recipe("select_scatter.out")(
    lambda rank: [(ones(rank), ones(rank - 1), dim, 0) for dim in dims(rank) if rank]
)
recipe("slice_scatter.out")(lambda rank: [(ones(rank), ones(rank), dim) for dim in dims(rank)])


def _index_lists(rank):
    """Yield lists of indices, each with the rank of what it selects."""
    for index_rank in up_to(4):
        index = ones(index_rank, DType.Long)._replace(invalid=_MASK_DTYPES)
        yield [None, index], rank - 1 + index_rank
        for count in range(1, min(rank, 4) + 1):
            yield [index] * count, rank - count + index_rank


def _masks(rank):
    masks = (ones(lower, DType.Bool) for lower in up_to(rank)[1:])
    return [[mask._replace(invalid=ALL_DTYPES - _MASK_DTYPES)] for mask in masks]


@recipe("index.Tensor_out")
def _index(rank):
    yield from ((ones(rank), indices) for indices, _ in _index_lists(rank))
    yield from ((ones(rank), mask) for mask in _masks(rank))


@recipe("index_put.out index_put_")
def _index_put(rank):
    for indices, selected in _index_lists(min(rank, 6)):
        yield from ((ones(rank), indices, ones(values)) for values in up_to(min(selected, 5)))
    yield from ((ones(rank), mask, ones(0)) for mask in _masks(rank))


# Matrices.

recipe("mm.out bmm.out")(lambda rank: [(ones(rank), ones(rank))])
recipe("addmm.out")(lambda rank: [(ones(rank), ones(2), ones(2))])
recipe("linear.out")(lambda rank: [(ones(rank), ones(2), bias) for bias in (None, ones(1))])


@recipe("_cdist_forward.out")
def _cdist(rank):
    for lower, power in product(up_to(rank), (1.0, 2.0)):
        yield ones(rank), ones(lower), power, None
        yield ones(lower), ones(rank), power, None


# Images.

plain("_adaptive_avg_pool2d.out", ([1, 1],), ([2, 2],))
plain("avg_pool2d.out max_pool2d_with_indices.out", ([2, 2], [1, 1], [0, 0]))
plain("upsample_nearest2d.vec_out", ([3, 3], None), (None, [2.0, 2.0]))
plain("upsample_bilinear2d.vec_out", ([3, 3], True, None), (None, False, [2.0, 2.0]))
plain("_upsample_bilinear2d_aa.out _upsample_bicubic2d_aa.out", ([3, 3], False), ([1, 1], True))
plain("grid_sampler_2d.out", *[(ones(4), mode, mode, False) for mode in (0, 1, 2)])


@recipe("max_pool2d_with_indices_backward.grad_input")
def _max_pool_backward(rank):
    window = [1, 1], [1, 1], [0, 0], [1, 1], False
    return [(ones(rank), ones(rank), *window, ones(rank, DType.Long))]


def _convolutions(rank):
    """Yield a weight and the arguments after the bias: plain, transposed and depthwise."""
    if 3 <= rank <= 5:
        one, zero = [1] * (rank - 2), [0] * (rank - 2)
        weight = Tensor((2, 2, *one))
        yield weight, (one, zero, one, False, zero, 1)
        yield weight, (one, zero, one, True, zero, 1)
        yield resized(weight, 1, 1), (one, zero, one, False, zero, 2)


@recipe("convolution.out")
def _convolution(rank):
    for (weight, rest), bias in product(_convolutions(rank), (None, ones(1))):
        yield ones(rank), weight, bias, *rest


@recipe("convolution_backward.out")
def _convolution_backward(rank):
    for (weight, rest), mask in product(_convolutions(rank), product(FLAGS, repeat=3)):
        if any(mask) and not rest[3]:
            yield ones(rank), ones(rank), weight, [2], *rest, list(mask)


# Normalisation.


def _affine(parameter):
    return [(parameter, parameter), (parameter, None), (None, None)]


def batch_norm(name, *others):
    """Register a batch norm, whose arguments after the weight and the bias are each of `others`."""
    recipe(name)(
        lambda rank: [
            (resized(ones(rank), 1, 2), *affine, *rest)
            for affine, rest in product(_affine(ones(1)), others if rank >= 2 else ())
        ]
    )


batch_norm("_native_batch_norm_legit_no_training.out", (ones(1), ones(1), 0.1, 1e-5))
batch_norm("_native_batch_norm_legit.no_stats_out", (True, 0.1, 1e-5))
batch_norm("_native_batch_norm_legit.out", (ones(1), ones(1), False, 0.1, 1e-5))


@recipe("native_layer_norm.out")
def _layer_norm(rank):
    for normalised in up_to(min(rank, 4))[1:]:
        for affine in _affine(ones(normalised)):
            yield ones(rank), [2] * normalised, *affine, 1e-5


@recipe("native_group_norm.out")
def _group_norm(rank):
    for affine in _affine(ones(1)) if 2 <= rank <= 6 else ():
        yield ones(rank), *affine, 2, 2, 2 ** (rank - 2), 2, 1e-5


# Calls in a mode that `opsel/pte/modes.py` recognises. The recipes above leave those out.

_HUGE = 1e9
_ONE, _ZERO = [1, 1], [0, 0]
_BACKWARD = ones(4), ones(4), Tensor((2, 2, 1, 1)), [2], _ONE, _ZERO, _ONE, True, _ZERO, 1
MODE_SAMPLES = {
    ("aten::convolution_backward.out", "transposed"): (*_BACKWARD, [True] * 3),
    ("aten::_native_batch_norm_legit.out", "training"): (ones(2), *[ones(1)] * 4, True, 0.1, 1e-5),
    ("aten::_fft_r2c.out", "two_sided"): (ones(1), [0], 0, False),
    ("aten::constant_pad_nd.out", "negative_pad"): (ones(2), [-1, 0], 0),
    ("aten::_to_copy.out", "non_blocking"): (ones(2), True),
    ("aten::copy.out", "non_blocking"): (ones(2), ones(2), True),
    ("aten::copy_", "non_blocking"): (ones(2), ones(2), True),
    ("aten::expand_copy.out", "implicit"): (ones(1), [2, 2], True),
    ("aten::index_put_", "accumulate"): (ones(1), [ones(1, DType.Long)], ones(1), True),
}
OVERFLOW_SAMPLES = {
    "aten::scalar_tensor.out": (_HUGE,),
    "aten::full.out": ([2, 2], _HUGE),
    "aten::full_like.out": (ones(2), _HUGE),
    "aten::fill.Scalar_out": (ones(2), _HUGE),
    "aten::constant_pad_nd.out": (ones(2), [1, 1], _HUGE),
    "aten::hardtanh.out": (ones(2), 0, _HUGE),
    "aten::leaky_relu.out": (ones(2), _HUGE),
    "aten::scatter.value_out": (ones(2), 0, ones(2, DType.Long), _HUGE),
}
"""Each runs in Float, and is then given Half tensors."""
