"""The form of a call: those traits of its arguments that change what it is lowered to.

A sample speaks only for calls of its own form. The tools that measure samples use this too.
"""

from collections.abc import Callable

from opsel.executorch.dtypes import DType
from opsel.executorch.signatures import OUTPUTS
from opsel.opsets.call import Call

Traits = dict[str, bool]

COMPUTED_PARAMETERS = "computed parameters"

_RANGES = {
    DType.Byte: (0, 2**8 - 1),
    DType.Char: (-(2**7), 2**7 - 1),
    DType.Short: (-(2**15), 2**15 - 1),
    DType.Int: (-(2**31), 2**31 - 1),
}


def form_of(call: Call) -> tuple[str, ...]:
    """Return the traits that the call has, sorted. The plain form has none."""
    base = call.signature.base
    operands = call.operands()
    traits = _OWN_TRAITS[base](call) if base in _OWN_TRAITS else {}
    traits["empty tensor"] = any(
        0 in tensor.shape for found in operands.values() for tensor in found
    )
    traits["alpha"] = call.arguments.get("alpha", 1) != 1
    if call.signature.promotes and base not in ("cat", "stack"):
        shapes = {found[0].shape for name, found in operands.items() if name not in OUTPUTS}
        traits["broadcast"] = len(shapes) > 1
    for name in OUTPUTS[1:]:
        if name in operands:
            indices = operands[name][0].dtype is DType.Long
            traits["indices used" if indices else "statistics used"] = True
    return tuple(sorted(trait for trait, present in traits.items() if present))


def _shape(call: Call, name: str) -> tuple[int, ...]:
    return next((tensor.shape for tensor in call.tensors(name)), ())


def _items(call: Call, name: str) -> tuple[object, ...]:
    value = call.arguments.get(name)
    if value is None:
        return ()
    return value if isinstance(value, tuple) else (value,)


def _differs(call: Call, name: str, usual: object) -> bool:
    return any(item != usual for item in _items(call, name))


def _divides(small: tuple[int, ...], large: tuple[int, ...]) -> bool:
    """Compare the last two axes only, which are an image's height and width."""
    return all(
        part and whole % part == 0 for part, whole in zip(small[-2:], large[-2:], strict=False)
    )


def _convolution(call: Call) -> Traits:
    shape, transposed = _shape(call, "input"), _differs(call, "transposed", False)
    grouped = _differs(call, "groups", 1)
    depthwise = grouped and not transposed and _items(call, "groups") == shape[1:2]
    return {
        f"{len(shape) - 2}-D": True,
        "transposed": transposed,
        "depthwise": depthwise,
        "grouped": grouped and not depthwise,
        "dilated": _differs(call, "dilation", 1),
        "output padding": transposed and _differs(call, "output_padding", 0),
        "no padding": transposed and not _differs(call, "padding", 0),
        "computed weights": not all(weight.constant for weight in call.tensors("weight")),
    }


def _pool(call: Call) -> Traits:
    return {
        "unbatched": len(_shape(call, "self")) == 3,
        "dilated": _differs(call, "dilation", 1),
        "ceil mode": _differs(call, "ceil_mode", False),
    }


def _average_pool(call: Call) -> Traits:
    padded, counted = _differs(call, "padding", 0), _differs(call, "count_include_pad", False)
    return {
        **_pool(call),
        "padding counted": padded and counted,
        "padding not counted": padded and not counted,
        "divisor": bool(_items(call, "divisor_override")),
    }


def _adaptive_pool(call: Call) -> Traits:
    return {**_pool(call), "uneven": not _divides(_shape(call, "out"), _shape(call, "self"))}


def _upsample(call: Call) -> Traits:
    scales = _items(call, "scale_factors")
    whole = all(isinstance(scale, float) and scale.is_integer() for scale in scales)
    return {
        "fractional": not (whole and _divides(_shape(call, "input"), _shape(call, "out"))),
        "align corners": _differs(call, "align_corners", False),
    }


def _index(call: Call) -> Traits:
    given = [item is not None for item in _items(call, "indices")]
    count = sum(given)
    mask = any(index.dtype in (DType.Bool, DType.Byte) for index in call.tensors("indices"))
    return {
        "mask": mask,
        "one value": mask and any(not values.shape for values in call.tensors("values")),
        "several indices": count > 1,
        "skipped axes": not all(given[:count]),
        "accumulate": _differs(call, "accumulate", False),
    }


def _elements(call: Call) -> Traits:
    """WebNN's gather and scatter want the index as large as the data in every other axis."""
    data, index = _shape(call, "self"), _shape(call, "index")
    axes = {axis % max(len(data), 1) for axis in _items(call, "dim") if isinstance(axis, int)}
    sizes = enumerate(zip(data, index, strict=False))
    return {
        "constant indices": all(tensor.constant for tensor in call.tensors("index")),
        "partial": any(whole != part and axis not in axes for axis, (whole, part) in sizes)
        or _shape(call, "src") not in ((), index),
    }


def _choice(name: str, *usual: object) -> Callable[[Call], Traits]:
    """Return the traits of an argument that picks a mode. Each unusual mode is a form."""
    return lambda call: {f"{name}={mode}": mode not in usual for mode in _items(call, name)}


def _grid_sampler(call: Call) -> Traits:
    return {**_choice("interpolation_mode", 0)(call), **_choice("padding_mode", 0)(call)}


def _power(call: Call) -> Traits:
    exponent = call.arguments.get("exponent")
    whole = isinstance(exponent, int | float) and exponent > 0 and exponent % 1 == 0
    return {"whole exponent": whole}


def _pad(call: Call) -> Traits:
    sizes = _items(call, "pad") + _items(call, "padding")
    return {"negative": any(isinstance(size, int) and size < 0 for size in sizes)}


def _parameters(call: Call) -> Traits:
    given = [tensor for name in call.parameters for tensor in call.tensors(name)]
    return {COMPUTED_PARAMETERS: not all(tensor.constant for tensor in given)}


def _quantize(call: Call) -> Traits:
    """A range that is narrower than the dtype's needs a clamp of its own."""
    whole = [_RANGES.get(result.dtype) for result in call.tensors("out")]
    given = (call.arguments.get("quant_min"), call.arguments.get("quant_max"))
    return {**_parameters(call), "narrow range": whole != [given]}


def _quantized_embedding(call: Call) -> Traits:
    grouped = _shape(call, "weight_scales")[1:] not in ((), (1,))
    return {**_parameters(call), "grouped": grouped}


_BY_NAMES: dict[str, Callable[[Call], Traits]] = {
    "quantize_per_tensor quantize_per_channel quantize_per_token": _quantize,
    "dequantize_per_tensor dequantize_per_channel dequantize_per_token": _parameters,
    "embedding_byte embedding_4bit embedding_2bit": _quantized_embedding,
    "convolution": _convolution,
    "max_pool2d_with_indices": _pool,
    "avg_pool2d": _average_pool,
    "_adaptive_avg_pool2d": _adaptive_pool,
    "upsample_nearest2d upsample_bilinear2d": _upsample,
    "index index_put": _index,
    "gather scatter scatter_add": _elements,
    "grid_sampler_2d": _grid_sampler,
    "pow": _power,
    "constant_pad_nd reflection_pad1d reflection_pad2d reflection_pad3d": _pad,
    "replication_pad1d replication_pad2d replication_pad3d": _pad,
    "gelu": _choice("approximate", "none"),
    "div": _choice("rounding_mode"),
    "addmm": lambda call: {"beta": _differs(call, "beta", 1)},
    "elu": lambda call: {"scaled": _differs(call, "scale", 1) or _differs(call, "input_scale", 1)},
    "logit": lambda call: {"eps": bool(_items(call, "eps"))},
    "argmax argmin": lambda call: {"flattened": not _items(call, "dim")},
    "slice_copy slice_scatter": lambda call: {"strided": _differs(call, "step", 1)},
    "roll": lambda call: {"not along one axis": len(_items(call, "dims")) != 1},
}
_OWN_TRAITS = {base: traits for names, traits in _BY_NAMES.items() for base in names.split()}
