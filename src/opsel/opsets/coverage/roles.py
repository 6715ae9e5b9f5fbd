"""What part a call can play in a quantized graph."""

from enum import Enum, auto

from opsel.opsets.call import Call
from opsel.opsets.coverage.forms import COMPUTED_PARAMETERS, form_of
from opsel.opsets.coverage.sizes import SIZE_KERNELS

_MOVES = (
    *("view_copy", "squeeze_copy", "unsqueeze_copy", "expand_copy", "repeat", "flip"),
    *("permute_copy", "transpose_copy", "t_copy", "pixel_shuffle", "pixel_unshuffle"),
    *("slice_copy", "select_copy", "narrow_copy", "unbind_copy"),
    *("split_copy", "split_with_sizes_copy", "clone", "alias_copy", "detach_copy", "_to_copy"),
)
_CLAMPS = ("aten::relu", "aten::hardtanh", "aten::clamp")
_FILLS = ("full", "scalar_tensor", "zeros", "ones")


class Role(Enum):
    """The part that a call plays."""

    QUANTIZE = auto()
    """It quantizes with one scale and one zero point, both fixed at export."""
    DEQUANTIZE = auto()
    """It dequantizes with parameters that are fixed at export."""
    MOVE = auto()
    """It only rearranges elements, so it works on their integers as well."""
    CLAMP = auto()
    """It gives the same result before quantization and after it."""
    CONSTANT = auto()
    """It makes a tensor out of a fixed number."""
    SIZE = auto()
    """It reads a size or computes with sizes, and never touches data."""
    COMPUTE = auto()
    OTHER = auto()
    """It can be no part of an integer group."""


def role_of(call: Call) -> Role:
    """Return the part that the call can play."""
    signature = call.signature
    if signature.operator in SIZE_KERNELS:
        return Role.SIZE
    if not signature.arguments or call.computed_number:
        return Role.OTHER
    if signature.quantized:
        return _quantization_role(call)
    data = call.tensors("self")
    is_literal = signature.base == "_to_copy" and data and data[0].constant and not data[0].shape
    if signature.base in _FILLS or is_literal:
        return Role.CONSTANT
    keeps_dtype = len({dtype for _, dtype in call.dtypes()}) == 1
    if data and keeps_dtype and signature.base in _MOVES:
        return Role.MOVE
    return Role.CLAMP if keeps_dtype and signature.operator in _CLAMPS else Role.COMPUTE


def _quantization_role(call: Call) -> Role:
    if not call.tensors("input") or COMPUTED_PARAMETERS in form_of(call):
        return Role.OTHER
    if call.signature.base in ("dequantize_per_tensor", "dequantize_per_channel"):
        return Role.DEQUANTIZE
    return Role.QUANTIZE if call.signature.base == "quantize_per_tensor" else Role.OTHER
