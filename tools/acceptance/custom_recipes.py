"""Sample calls of ExecuTorch's own operators. PyTorch is not asked, so they list their outs too."""

from itertools import product

from acceptance.arguments import DimOrderOfOut, DtypeOf, Tensor, ones
from acceptance.recipes import MODE_SAMPLES, dims, recipe, reshapes, resized
from opsel.executorch.dtypes import DType

PRIM_SCHEMAS = (
    "executorch_prim::et_view.default(Tensor self, int[] size, *, Tensor(a!) out) -> ()",
    "executorch_prim::et_copy_index.tensor(Tensor out, Tensor item, int index) -> ()",
    "aten::_local_scalar_dense(Tensor self, *, int result) -> ()",
    "aten::sym_numel(Tensor self, *, int result) -> ()",
    "aten::sym_size.int(Tensor self, int dim, *, int result) -> ()",
)
_RANGE = (0, 100)  # Every integer dtype holds it.
_OUT_DTYPE = DtypeOf(or_none=False)


def quantized(names):
    """Register the decorated function for quantized operators."""
    return recipe(names, "quantized_decomposed")


recipe("et_view.default", "executorch_prim")(
    lambda rank: [(tensor, shape, Tensor(tuple(shape))) for tensor, shape in reshapes(rank)]
)
recipe("_local_scalar_dense")(lambda rank: [(Tensor((1,) * rank), 0)])
recipe("sym_numel")(lambda rank: [(ones(rank), 0)])
recipe("sym_size.int")(lambda rank: [(ones(rank), 0, 0)] if rank else [])
recipe("et_copy_index.tensor", "executorch_prim")(
    lambda rank: [(Tensor((1, *ones(rank).shape)), ones(rank), 0)]
)
recipe("_to_dim_order_copy.out _clone_dim_order.out", "dim_order_ops")(
    lambda rank: [(ones(rank), False, DimOrderOfOut(), ones(rank))]
)
for _name in ("_to_dim_order_copy", "_clone_dim_order"):
    _call = ones(2), True, DimOrderOfOut(), ones(2)
    MODE_SAMPLES[f"dim_order_ops::{_name}.out", "non_blocking"] = _call
recipe("_empty_dim_order.out", "dim_order_ops")(
    lambda rank: [(ones(rank).shape, DimOrderOfOut(), ones(rank))]
)


def _scale_and_zero_point(shape):
    return Tensor(shape, DType.Double), Tensor(shape, DType.Long)


def _quantize(rank, *parameters):
    return ones(rank), *parameters, *_RANGE, DtypeOf(), ones(rank, DType.Char)


def _dequantize(rank, *parameters):
    return ones(rank, DType.Char), *parameters, *_RANGE, DtypeOf("input"), _OUT_DTYPE, ones(rank)


def _per_tensor(call):
    return lambda rank: [call(rank, *_scale_and_zero_point(shape)) for shape in ((), (1,))]


def _zero_or_not(zero_points):
    """Before 1.5, Int zero points are read as Long ones, which fails unless they are zero."""
    return zero_points, zero_points._replace(zeros=True)


def _per_token(call):
    def calls(rank):
        scales, zero_points = _scale_and_zero_point((*ones(rank).shape[:-1], 1))
        return [call(rank, scales, given) for given in _zero_or_not(zero_points) if rank]

    return calls


def _axes(rank):
    return [axis for axis in dims(rank) if rank and ones(rank).shape[axis] == 2]


quantized("quantize_per_tensor.out")(lambda rank: [_quantize(rank, 1.0, 0)])
quantized("dequantize_per_tensor.out")(lambda rank: [_dequantize(rank, 1.0, 0)])
quantized("quantize_per_tensor.Tensor_out")(_per_tensor(_quantize))
quantized("dequantize_per_tensor.Tensor_out")(_per_tensor(_dequantize))
quantized("quantize_per_token.out")(_per_token(_quantize))
quantized("dequantize_per_token.out")(_per_token(_dequantize))


@quantized("quantize_per_channel.out")
def _quantize_per_channel(rank):
    return [_quantize(rank, *_scale_and_zero_point((2,)), axis) for axis in _axes(rank)]


@quantized("dequantize_per_channel.out")
def _dequantize_per_channel(rank):
    scales, zero_points = _scale_and_zero_point((2,))
    for axis, given in product(_axes(rank), (*_zero_or_not(zero_points), None)):
        yield _dequantize(rank, scales, given, axis)


def _add(first, second):
    parameters = (1.0, 0, *_RANGE)
    return first, *parameters, second, *parameters, *parameters, first


quantized("add.out")(lambda rank: [_add(*[ones(rank, DType.Byte)] * 2)])
MODE_SAMPLES["quantized_decomposed::add.out", "broadcast"] = _add(
    ones(2, DType.Byte), Tensor((2, 1), DType.Byte)
)


@quantized("choose_qparams.Tensor_out")
def _choose(rank):
    for shape in ((), (1,)):
        yield ones(rank), *_RANGE, 1e-5, int(DType.Char), *_scale_and_zero_point(shape)


@quantized("choose_qparams_per_token_asymmetric.out")
def _choose_per_token(rank):
    if rank:
        yield ones(rank), int(DType.Char), *_scale_and_zero_point(resized(ones(rank), -1, 1).shape)


def _embedding(name, bits):
    def calls(rank, *dtype):
        limits = (0, 255) if bits == 8 else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
        out = Tensor((*ones(rank).shape, 16 // bits))
        for scales in (ones(1), ones(2)):
            for zero_points in (scales, None):
                weights = ones(2, DType.Byte), scales, zero_points
                yield *weights, *limits, ones(rank, DType.Long), *dtype, out

    quantized(f"{name}.out")(calls)
    quantized(f"{name}.dtype_out")(lambda rank: calls(rank, DtypeOf()))


_embedding("embedding_byte", 8)
_embedding("embedding_4bit", 4)
_embedding("embedding_2bit", 2)


@quantized("mixed_mm.out")
def _mixed_mm(rank):
    for zero_points in (ones(1), None) if rank == 2 else ():
        yield ones(2), ones(2, DType.Char), ones(1), zero_points, ones(2)


@quantized("mixed_linear.out")
def _mixed_linear(rank):
    for scales in (ones(1), ones(2)) if rank else ():
        for zero_points in (scales, None):
            yield ones(rank), ones(2, DType.Char), scales, zero_points, _OUT_DTYPE, ones(rank)
