"""The shipped operator sets, and the check of the names in a user's set."""

from functools import cache

from opsel.errors import OpselError, did_you_mean, quoted
from opsel.executorch.aten import AtenNames
from opsel.executorch.names import ATEN, OperatorName
from opsel.executorch.signatures import signature_of, signatures
from opsel.files.resources import shipped_json
from opsel.opsets.call import CONTROL_FLOW, Argument, Call
from opsel.opsets.model import OperatorSet
from opsel.opsets.set_file import read_set

SET_NAMES = ("core-aten", "edge", "webnn", "tosa", "tosa-int", "tosa-fp", "stablehlo", "prims")


@cache
def shipped_set(name: str) -> OperatorSet:
    """Return one of the sets in `SET_NAMES`."""
    document = shipped_json("opsets", name)
    return read_set(document, shipped_set(document["based_on"]) if "based_on" in document else None)


def call_of(kernel: str, /, **arguments: Argument) -> Call:
    """Return a call of a known kernel, to stand in for a call that a model makes."""
    return Call(signatures()[kernel], arguments)


def family(opset: OperatorSet) -> str:
    """Return the name of the set that this one descends from, or else its own."""
    return family(shipped_set(opset.based_on)) if opset.based_on else opset.name


def check_names(opset: OperatorSet, base: OperatorSet | None, aten: AtenNames) -> None:
    """Refuse a misspelt name in a user's set, which would otherwise show as a missing operator."""
    lowered = list({**opset.lowerings, **opset.integer_lowerings})
    rows = (row for name in lowered for row in opset.all_lowerings(name))
    used = {step.operator for row in rows for step in row.steps}
    for name in opset.operators:
        namespace, function, overload = OperatorName.split(name)
        if "::" in name and namespace == ATEN and overload not in aten.overloads(function):
            near = (str(OperatorName(ATEN, function, other)) for other in aten.overloads(function))
            hint = did_you_mean(name, list(near) or aten.all_names())
            raise OpselError(f"PyTorch has no operator {quoted(name)}", hint=hint)
        if base and "::" not in name and name not in base.operators and name not in used:
            raise OpselError(
                f"{base.name} has no operator {quoted(name)}, and no lowering uses it",
                hint=did_you_mean(name, base.operators) or "Add a lowering that does.",
            )
    functional = {CONTROL_FLOW, *(signature.operator for signature in signatures().values())}
    for name in (*lowered, *sorted(opset.static_only)):
        if name not in functional:
            kernel = signature_of(name)
            raise OpselError(
                f"no kernel call is lowered by the name {quoted(name)}",
                hint=f"Use its functional name, {kernel.operator}."
                if kernel
                else did_you_mean(name, functional) or "Use a name such as aten::add.Tensor.",
            )
