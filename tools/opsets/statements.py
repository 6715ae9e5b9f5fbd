"""Model-written counterparts that no run backs, where a converter leaves an obvious one out."""

from __future__ import annotations

from opsel.opsets.call import CONTROL_FLOW
from opsel.opsets.model import Lowering, Outcome, Step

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


def statements(name: str) -> dict[str, Lowering]:
    """Each holds for the plain form of its operator, in any dtype that its steps take."""
    found = {
        f"aten::{operator}": Lowering(Outcome.STATED, tuple(map(Step, steps.split())), form=())
        for operators, steps in _STEPS.get(name, {}).items()
        for operator in operators.split()
    }
    if name == "edge":
        found[CONTROL_FLOW] = Lowering(Outcome.STATED, note="the dialect has cond and map")
    if name == "webnn":
        found[CONTROL_FLOW] = Lowering(Outcome.MISSING, note="a WebNN graph cannot branch or loop")
    return found
