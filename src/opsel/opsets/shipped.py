"""The shipped operator sets, and the signatures of the kernels that they speak about."""

from __future__ import annotations

from functools import cache

from opsel.common.resources import shipped_json
from opsel.errors import OpselError, did_you_mean, quoted
from opsel.executorch import aten
from opsel.executorch.names import ATEN, OperatorName
from opsel.opsets.call import CONTROL_FLOW, Signature
from opsel.opsets.model import OperatorSet
from opsel.opsets.set_file import read_set

SET_NAMES = ("core-aten", "edge", "webnn", "tosa", "stablehlo", "prims")


@cache
def shipped_set(name: str) -> OperatorSet:
    return read_set(shipped_json("opsets", name))


@cache
def signatures() -> dict[str, Signature]:
    """By the kernel's name, as a model has it."""
    return {
        kernel: Signature(
            entry["operator"],
            tuple(dict.fromkeys([kernel, *entry.get("names", [entry["operator"]])])),
            tuple(entry["arguments"].split()),
            entry.get("promotes", False),
        )
        for kernel, entry in shipped_json("opsets", "signatures")["kernels"].items()
    }


def signature_of(kernel: str) -> Signature | None:
    return signatures().get(kernel)


def check_names(opset: OperatorSet, base: OperatorSet | None) -> None:
    """A misspelt name in a user's set would only show as an operator that is missing."""
    used = {
        step.operator for rows in opset.lowerings.values() for row in rows for step in row.steps
    }
    for name in opset.operators:
        namespace, function, overload = OperatorName.split(name)
        if "::" in name and namespace == ATEN and overload not in aten.overloads(function):
            near = (str(OperatorName(ATEN, function, one)) for one in aten.overloads(function))
            hint = did_you_mean(name, list(near) or aten.all_names())
            raise OpselError(f"PyTorch has no operator {quoted(name)}", hint=hint)
        if base and "::" not in name and name not in base.operators and name not in used:
            raise OpselError(
                f"{base.name} has no operator {quoted(name)}, and no lowering uses it",
                hint=did_you_mean(name, base.operators) or "Add a lowering that does.",
            )
    functional = {CONTROL_FLOW, *(signature.operator for signature in signatures().values())}
    for name in opset.lowerings:
        if name not in functional:
            kernel = signature_of(name)
            raise OpselError(
                f"no kernel call is lowered by the name {quoted(name)}",
                hint=f"Use its functional name, {kernel.operator}."
                if kernel
                else did_you_mean(name, functional) or "Use a name such as aten::add.Tensor.",
            )
