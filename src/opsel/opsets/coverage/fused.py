"""ExecuTorch's fused quantized kernels, as the separate calls that they stand for."""

from opsel.executorch.dtypes import DType
from opsel.executorch.signatures import QUANTIZED
from opsel.opsets.call import Call
from opsel.opsets.shipped import call_of
from opsel.pte.model import Tensor


def unfused(call: Call) -> list[Call]:
    """Return the dequantize, float and quantize calls of a fused kernel, or else no calls."""
    base = call.signature.base if call.signature.quantized else ""
    if base == "add" and (integer := as_integer_call(call)):
        left, right, result = (integer.tensors(name)[0] for name in ("self", "other", "out"))
        bounds = {name: call.arguments[f"out_{name}"] for name in ("quant_min", "quant_max")}
        return [
            *(_dequantize("tensor", data, _as_float(data)) for data in (left, right)),
            call_of(
                "aten::add.out", self=_as_float(left), other=_as_float(right), out=_as_float(result)
            ),
            call_of(
                f"{QUANTIZED}::quantize_per_tensor.out",
                input=_as_float(result),
                out=result,
                **bounds,
            ),
        ]
    if base in ("mixed_mm", "mixed_linear") and call.tensors("input") and call.tensors("weight"):
        data, weight = call.tensors("input")[0], call.tensors("weight")[0]
        floats = weight._replace(dtype=data.dtype)
        return [
            _dequantize("channel", weight, floats),
            call_of("aten::mm.out", self=data, mat2=floats, out=call.arguments["out"]),
        ]
    return []


def as_integer_call(call: Call) -> Call | None:
    """Return the ATen call on integers that a fused kernel amounts to, if there is one."""
    if call.signature.operator != f"{QUANTIZED}::add" or not (
        call.tensors("a") and call.tensors("b")
    ):
        return None
    given = call.arguments
    return call_of("aten::add.out", self=given["a"], other=given["b"], out=given["out"])


def _dequantize(per: str, data: Tensor, result: Tensor) -> Call:
    return call_of(f"{QUANTIZED}::dequantize_per_{per}.out", input=data, out=result)


def _as_float(tensor: Tensor) -> Tensor:
    return tensor._replace(dtype=DType.Float)
