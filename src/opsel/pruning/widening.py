"""The dtypes that an operator's switches can take: those selected, and what kernels make of them.

For example, Half is computed in Float, so a call on Half needs both. No rule removes a dtype, so
a union of selections allows all that its parts allow. docs/small-binaries.md lists the rules.
"""

from collections.abc import Iterator
from itertools import combinations

from opsel.executorch.dtypes import (
    ALL_DTYPES,
    FLOATS,
    INTEGERS,
    REALS,
    REDUCED_FLOATS,
    WIDE_UNSIGNED,
    DType,
    promote,
)
from opsel.executorch.keys import KernelKey
from opsel.executorch.names import COMPARISONS, OperatorName
from opsel.executorch.switch_table import measured_fixed_dtypes
from opsel.executorch.switches import Switches
from opsel.selection.selection import UNKNOWN_CALLS, CallFacts, OperatorUse, ScalarKind

SELECTED = "selected"

_EXACT = INTEGERS | WIDE_UNSIGNED | {DType.Bool}
_SCALAR_TYPES = {
    ScalarKind.BOOL: DType.Bool,
    ScalarKind.INT: DType.Long,
    ScalarKind.FLOAT: DType.Double,
}
_INDICES = frozenset({DType.Long, DType.Int})
_MASKS = frozenset({DType.Bool, DType.Byte})
_QUANTIZED = "quantized_decomposed::"
_QUANTIZING = (f"{_QUANTIZED}quantize_per_", f"{_QUANTIZED}dequantize_per_")
_JOINS_LISTS = ("cat", "stack")
_INDEXES_BY_LIST = ("index", "index_put", "index_put_")


def needed_dtypes(
    operator: str, use: OperatorUse, switches: Switches | None
) -> dict[DType, str] | None:
    """Return each needed dtype with the first rule that calls for it, or `None` for all dtypes.

    `switches` is `None` for a kernel whose source nobody has read.
    """
    selected = use.dtypes
    if selected is None:
        return None
    base = OperatorName.split(operator).base
    needed = dict.fromkeys(sorted(selected), SELECTED)
    named = frozenset(key.tensors[0].dtype for key in use.keys if key.names_a_dtype)
    calls = {_call(key, facts) for key, facts in use.keys.items() if not key.names_a_dtype}
    if named:
        calls.add((named, True, UNKNOWN_CALLS))
        for dtype in sorted(_fixed_dtypes(operator, named, switches)):
            needed.setdefault(dtype, "the operator's index, mask or result has this type")
    reasons = [
        reason
        for dtypes, float_scalar_tensor, facts in calls
        for reason in _widen(base, dtypes, float_scalar_tensor, facts, switches)
    ]
    for key, facts in use.keys.items():
        if not facts.observed and not key.names_a_dtype:
            for dtype in _unseen_list_elements(base, key):
                reasons.append((dtype, "a kernel key shows only the first tensor of a list"))
    for dtype, reason in sorted(reasons):
        needed.setdefault(dtype, reason)
    for dtype in sorted(ALL_DTYPES) if switches and switches.any_dtype else ():
        needed.setdefault(dtype, "opsel could not read or resolve part of the kernel")
    return needed


def data_dtypes(operator: str, use: OperatorUse) -> frozenset[DType] | None:
    """Return the dtypes of a quantizing operator's input and output, or `None` if unknown.

    Its other tensors are scales and zero points. Without this rule, Long zero points would keep
    the code that dequantizes Long data.
    """
    if use.any_dtype or not operator.startswith(_QUANTIZING):
        return None
    if any(key.names_a_dtype or not key.tensors for key in use.keys):
        return None
    return frozenset(key.tensors[end].dtype for key in use.keys for end in (0, -1))


def _fixed_dtypes(
    operator: str, named: frozenset[DType], switches: Switches | None
) -> frozenset[DType]:
    """Return the dtypes that a kernel needs beside the data's, such as Bool for its mask."""
    if operator.startswith(_QUANTIZED):
        # `--dtypes Float,Long` describes a model's data, and says nothing of how it is quantized.
        return REALS
    measured = measured_fixed_dtypes(operator, named)
    if measured is not None:
        return measured
    return switches.fixed if switches else frozenset()


def _call(key: KernelKey, facts: CallFacts) -> tuple[frozenset[DType], bool, CallFacts]:
    rank_0 = any(tensor.dtype in FLOATS and not tensor.dim_order for tensor in key.tensors)
    return key.dtypes | facts.list_dtypes, rank_0, facts


def _widen(
    base: str,
    tensors: frozenset[DType],
    float_scalar_tensor: bool,
    facts: CallFacts,
    switches: Switches | None,
) -> Iterator[tuple[DType, str]]:
    for left, right in combinations(sorted(tensors), 2):
        if (promoted := promote(left, right)) is not None:
            yield promoted, f"{left.name} with {right.name} promotes to it"
    if reduced := tensors & REDUCED_FLOATS:
        yield DType.Float, f"{min(reduced).name} is computed in Float"
    how = "beside" if facts.observed else "may stand beside"
    if (exact := tensors & _EXACT) and (ScalarKind.FLOAT in facts.scalars or float_scalar_tensor):
        yield DType.Float, f"{min(exact).name} {how} a floating scalar"
    if DType.Bool in tensors and ScalarKind.INT in facts.scalars:
        yield DType.Long, f"Bool {how} an integer scalar"
    if switches is None or switches.on_scalar:
        verb = "switches" if switches else "is unknown, and may switch"
        for kind in facts.scalars:
            yield _SCALAR_TYPES[kind], f"the kernel {verb} on its scalar's type"
    for dtype in switches.constants if switches else ():
        if _constant_applies(base, dtype, tensors):
            yield dtype, "the kernel's code can choose it as the compute type"
            for tensor in tensors:
                if (promoted := promote(tensor, dtype)) is not None:
                    yield (
                        promoted,
                        f"{tensor.name} with the kernel's own {dtype.name} promotes to it",
                    )


def _constant_applies(base: str, constant: DType, tensors: frozenset[DType]) -> bool:
    """Return whether the kernel can choose this dtype. Two common conditions are known."""
    if constant is DType.Double and base in ("pow", "fmod"):
        return not tensors <= REDUCED_FLOATS | {DType.Float}
    if constant is DType.Float and base in COMPARISONS:
        return bool(tensors & FLOATS)
    return True


def _unseen_list_elements(base: str, key: KernelKey) -> frozenset[DType]:
    if base in _INDEXES_BY_LIST:
        return _INDICES | _MASKS
    if base in _JOINS_LISTS and key.tensors:
        out = key.tensors[-1].dtype
        return frozenset(dtype for dtype in REALS if promote(dtype, out) == out)
    return frozenset()
