"""Splits a call that mixes dtypes into its casts and a plain call on one dtype."""

from opsel.executorch.dtypes import COMPLEX, FLOATS, INTEGERS, DType, promote
from opsel.executorch.names import COMPARISONS
from opsel.opsets.call import Argument, Call
from opsel.opsets.shipped import call_of
from opsel.pte.model import Tensor

_FLOAT_TESTS = ("isnan", "isinf")
_TRIVIAL_ON_INTEGERS = {
    **dict.fromkeys(("ceil", "floor", "round", "trunc"), "aten::clone.out"),
    **dict.fromkeys(_FLOAT_TESTS, "aten::zeros.out"),
}


def plain_calls(call: Call) -> list[Call]:
    """Return the casts that the call needs, if any, and then the call on one dtype."""
    inputs = call.data_inputs()
    tensors = [tensor for found in inputs.values() for tensor in found]
    if call.signature.operator == "aten::_to_copy" and _are_literals(tensors):
        # Export turns the 2 of `x * 2` into an int64 constant and a cast.
        return [call_of("aten::scalar_tensor.out", out=call.arguments.get("out"))]
    base = call.signature.base
    if base in _TRIVIAL_ON_INTEGERS and tensors and tensors[0].dtype in INTEGERS | {DType.Bool}:
        operands = {"self": tensors[0]} if base not in _FLOAT_TESTS else {}
        return [call_of(_TRIVIAL_ON_INTEGERS[base], **operands, out=call.arguments.get("out"))]
    promotes = (call.signature.promotes or base == "copy") and base not in (*_FLOAT_TESTS, "abs")
    dtype = _computes_in(call, base, tensors) if promotes and tensors else None
    if dtype is None:
        return [call]
    casts = [
        call_of("aten::_to_copy.out", self=tensor, out=tensor._replace(dtype=dtype))
        for tensor in dict.fromkeys(tensors)
        if tensor.dtype is not dtype and not _are_literals([tensor])
    ]
    converted: dict[str, Argument] = {
        name: tuple(tensor._replace(dtype=dtype) for tensor in found)
        for name, found in inputs.items()
    }
    return [*casts, call._replace(arguments={**call.arguments, **converted})]


def _are_literals(tensors: list[Tensor]) -> bool:
    return bool(tensors) and all(tensor.constant and not tensor.shape for tensor in tensors)


def _computes_in(call: Call, base: str, inputs: list[Tensor]) -> DType | None:
    if base not in COMPARISONS:
        return next((result.dtype for result in call.tensors("out")), None)
    dtype = promote(inputs[0].dtype, inputs[-1].dtype)
    scalar = call.arguments.get("other")
    if type(scalar) is float and dtype not in FLOATS | COMPLEX:
        return DType.Float
    return DType.Long if type(scalar) is int and dtype is DType.Bool else dtype
