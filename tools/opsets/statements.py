"""Model-written counterparts that no run backs, where a converter leaves an obvious one out."""

from __future__ import annotations

from opsel.executorch.names import OperatorName
from opsel.executorch.signatures import QUANTIZED
from opsel.opsets.call import CONTROL_FLOW
from opsel.opsets.coverage.sizes import SIZE_KERNELS
from opsel.opsets.model import Lowering, Outcome, Step
from opsel.opsets.shipped import shipped_set

_STEPS = {
    # Arm's partitioner declines these, some only because they are alone in their graph.
    "tosa": {
        "clone alias_copy detach_copy lift_fresh_copy": "IDENTITY",
        "view_copy unsqueeze_copy squeeze_copy.dim squeeze_copy.dims": "RESHAPE",
        "expand_copy copy": "RESHAPE TILE",
        "full full_like fill.Scalar zeros ones scalar_tensor arange arange.start_step": "CONST",
        "_to_copy": "CAST",
        "max max.dim": "REDUCE_MAX RESHAPE",
        "min min.dim": "REDUCE_MIN RESHAPE",
        "prod prod.dim_int": "REDUCE_PRODUCT RESHAPE",
        "argmax": "ARGMAX",
        "log2 log10": "LOG MUL",
        "add.Scalar": "ADD",
        "mul.Scalar": "MUL",
        "ne.Tensor ne.Scalar isnan": "EQUAL LOGICAL_NOT",
        "isinf": "ABS EQUAL",
        "narrow_copy": "SLICE",
        "roll replication_pad1d replication_pad2d": "SLICE CONCAT",
        "reflection_pad1d reflection_pad2d": "SLICE REVERSE CONCAT",
        "gather": "TRANSPOSE RESHAPE GATHER",
        "scatter.src scatter.value": "TRANSPOSE RESHAPE SCATTER",
    },
    # Arm's quantizer leaves these in float, though they only move or pick elements.
    "tosa-int": {
        "clone alias_copy detach_copy lift_fresh_copy _to_copy": "IDENTITY",
        "view_copy unsqueeze_copy squeeze_copy.dim squeeze_copy.dims": "RESHAPE",
        "expand_copy": "RESHAPE TILE",
        "permute_copy transpose_copy.int t_copy": "TRANSPOSE",
        "narrow_copy": "SLICE",
        "roll": "SLICE CONCAT",
        "gather": "TRANSPOSE RESHAPE GATHER",
        "scatter.src": "TRANSPOSE RESHAPE SCATTER",
        "max": "REDUCE_MAX RESHAPE",
        "min": "REDUCE_MIN RESHAPE",
        "full_like": "CONST",
    },
    "core-aten": {"max": "aten::amax", "min": "aten::amin", "unfold_copy": "aten::as_strided"},
    "stablehlo": {
        "eq.Tensor ne.Tensor": "compare",
        "fmod.Scalar": "remainder",
        "remainder.Tensor remainder.Scalar": "remainder compare select add",
        "upsample_nearest2d.vec": "gather",
        "as_strided_copy diagonal_copy unfold_copy": "gather reshape",
        "native_group_norm": "reshape reduce divide subtract multiply add rsqrt broadcast_in_dim",
    },
    "prims": {
        "max max.dim": "prims::amax",
        "min min.dim": "prims::amin",
        "constant_pad_nd": "prims::full prims::as_strided prims::copy_to",
        "select_copy.int": "prims::as_strided",
        "copy": "prims::broadcast_in_dim prims::copy_to",
    },
}
_SIZES_IN_STABLEHLO = {
    "sym_size": "get_dimension_size",
    "sym_numel": "get_dimension_size multiply",
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "neg": "negate",
    "floordiv": "divide",
    "truediv": "convert divide",
    "mod": "remainder",
    "ceil": "ceil convert",
    "round": "round_nearest_even convert",
    "trunc sym_int sym_float": "convert",
    "eq ge gt le lt": "compare",
    "sym_not": "not",
    "sym_max": "maximum",
    "sym_min": "minimum",
}


def statements(name: str) -> dict[str, Lowering]:
    """Return a set's stated lowerings.

    Each holds for the plain form of its operator, in any dtype that its steps take.
    """
    found = {
        f"aten::{operator}": _stated(steps)._replace(form=())
        for operators, steps in _STEPS.get(name, {}).items()
        for operator in operators.split()
    }
    if name == "edge":
        found[CONTROL_FLOW] = Lowering(Outcome.STATED, note="the dialect has cond and map")
    if name == "webnn":
        found[CONTROL_FLOW] = Lowering(Outcome.MISSING, note="a WebNN graph cannot branch or loop")
    if name == "tosa-int":
        # Quantizing what is already integers changes their scale, whatever the range.
        found[f"{QUANTIZED}::quantize_per_tensor"] = _stated("RESCALE")
    return found | _sizes(name)


def _sizes(name: str) -> dict[str, Lowering]:
    """Return what computing with sizes becomes. PyTorch's own sets keep sizes symbolic."""
    if name == "stablehlo":
        steps = {base: row for bases, row in _SIZES_IN_STABLEHLO.items() for base in bases.split()}
        return {kernel: _stated(steps[OperatorName.split(kernel).base]) for kernel in SIZE_KERNELS}
    if name in ("core-aten", "prims"):
        members = shipped_set(name).operators
        return {kernel: _stated("") for kernel in SIZE_KERNELS if kernel not in members}
    return {}


def _stated(steps: str) -> Lowering:
    return Lowering(Outcome.STATED, tuple(map(Step, steps.split())))
