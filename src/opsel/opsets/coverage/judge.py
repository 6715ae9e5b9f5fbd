"""The verdict on one kernel call."""

from collections.abc import Sequence

from opsel.executorch.names import ATEN, OperatorName
from opsel.executorch.signatures import Signature
from opsel.opsets.call import MASKS, Call
from opsel.opsets.coverage.forms import form_of
from opsel.opsets.coverage.fused import as_integer_call, unfused
from opsel.opsets.coverage.matching import Likeness, has_steps, matches
from opsel.opsets.coverage.promotion import plain_calls
from opsel.opsets.coverage.results import Basis, Judgement, Verdict
from opsel.opsets.coverage.sizes import SIZE_KERNELS
from opsel.opsets.coverage.steps import Operand, StepChecker, largest_tensor, operands_of
from opsel.opsets.model import Lowering, OperatorSet, Outcome

_VARIES = Judgement.unknown("no sample has a shape or a number that varies at run time")


class CallJudge:
    """Judges calls against one operator set."""

    def __init__(self, opset: OperatorSet) -> None:
        self.opset = opset
        self.checker = StepChecker(opset)

    def judge(self, call: Call) -> Judgement:
        """Judge a call in the dtypes that the model has for it."""
        if self.member(call.signature):
            # A set that lists a quantization operator itself sets limits for all of its tensors.
            return self._lowered(call._replace(parameters=frozenset()))
        if call.signature.operator in SIZE_KERNELS and not call.computed_number:
            return self._size(call.signature)
        if not call.signature.arguments:
            return self.unlisted(call.signature)
        separate = unfused(call) if call.signature.operator not in self.opset.lowerings else []
        parts = [self._lowered(part) for part in separate or plain_calls(call)]
        judgement = parts[0] if len(parts) == 1 else combined(parts)
        if self.opset.integer_lowerings and (integer := as_integer_call(call)):
            in_integers = self.in_integers(integer)
            judgement = judgement if prefers_float(in_integers, judgement) else in_integers
        return self._at_run_time(judgement, call)

    def in_integers(self, call: Call) -> Judgement:
        """Judge a call between dequantize and quantize, given with the integers' dtype."""
        rows = self.opset.integer_lowerings.get(call.signature.operator)
        judgement = self._by_rows(call, rows) if rows else Judgement.unknown("not sampled in int8")
        return self._at_run_time(self.within_tensor_limits(judgement, call), call)

    def member(self, signature: Signature) -> str | None:
        """Return the name under which a set of ATen operators lists the operator itself."""
        listed = [name for name in signature.names if name in self.opset.operators]
        available = [name for name in listed if self.opset.operators[name].available]
        fallback = [] if signature.operator in self.opset.lowerings else listed
        return next(iter(available or fallback), None)

    def unlisted(self, signature: Signature) -> Judgement:
        """Judge an operator that the set does not mention."""
        namespace = OperatorName.split(signature.operator).namespace
        if not signature.names:
            return Judgement.unknown("its arguments do not match the schema that opsel knows")
        if namespace == "executorch_prim":
            return Judgement.unknown("no sample computes sizes or indices at run time")
        if signature.quantized:
            return Judgement.unknown("the set does not mention this quantization operator")
        if namespace != ATEN:
            return Judgement.unknown("a vendor's operator")
        if self.opset.complete and signature.arguments:
            return Judgement.missing("not in the set")
        return Judgement.unknown("not sampled")

    def within_tensor_limits(self, judgement: Judgement, call: Call) -> Judgement:
        """Return the judgement, unless the call breaks a limit that holds for every tensor."""
        # In a set without floats, a float call needs quantizing, whichever operators it lacks.
        needs_quantizing = self.opset.integer_only and (judgement.lacks or judgement.breaches)
        if judgement.verdict in (Verdict.MISSING, Verdict.LIMITED) and not needs_quantizing:
            return judgement
        largest = largest_tensor(call) if self.opset.max_tensor_bytes is not None else 0
        operands = operands_of(call._replace(parameters=call.parameters - call.exposed))
        return self.checker.judge_tensors(operands, largest) or judgement

    def _size(self, signature: Signature) -> Judgement:
        """Judge a call that reads a tensor's size or computes with sizes."""
        if self.opset.dynamic_shapes is False:
            reasons = ("a constant at the upper bounds",)
            return Judgement(Verdict.DIRECT, Basis.STATEMENT, reasons=reasons)
        rows = self.opset.lowerings.get(signature.operator)
        if not self.opset.dynamic_shapes or not rows or not has_steps(rows[0]):
            return self.unlisted(signature)
        return self.checker.judge([(name, ()) for name in rows[0].operators], Basis.STATEMENT)

    def _at_run_time(self, judgement: Judgement, call: Call) -> Judgement:
        """Amend a judgement for the shapes and numbers that vary, since no sample has any."""
        allowed = self.opset.dynamic_shapes
        if not judgement.verdict.fits or not (call.dynamic or call.computed_number):
            return judgement
        if call.computed_number or allowed is None:
            return _VARIES
        if not allowed:
            # One finding says that shapes must be static. The call is judged at its upper bounds.
            return judgement
        if call.signature.operator in self.opset.static_only:
            return Judgement.unknown("its lowering fixes a size that may vary at run time")
        names = (self.opset.dynamic_steps.get(name, name) for name in judgement.into)
        dynamic = self.checker.judge([(name, ()) for name in names], Basis.STATEMENT)
        return dynamic._replace(reasons=dynamic.reasons or judgement.reasons)

    def _lowered(self, call: Call) -> Judgement:
        if member := self.member(call.signature):
            judgement = self.checker.judge([(member, operands_of(call))], Basis.STATEMENT)
        elif rows := self.opset.lowerings.get(call.signature.operator):
            judgement = self._by_rows(call, rows)
        else:
            judgement = self.unlisted(call.signature)
        return self.within_tensor_limits(judgement, call)

    def _by_rows(self, call: Call, all_rows: Sequence[Lowering]) -> Judgement:
        form = form_of(call)
        rows = [row for row in all_rows if row.form in (None, form)]
        traits = f" ({', '.join(form)})" if form else ""
        if all(row.outcome is Outcome.MISSING for row in rows or all_rows):
            return no_counterpart((rows or all_rows)[0], traits if rows else "")
        if not rows:
            return Judgement.unknown(f"not sampled in this form{traits}")
        found = matches(rows, call.dtypes())
        near = [match for match in found if match.likeness < Likeness.OTHER_KINDS]
        # A statement may stand in for a sample that failed. A sample in other dtypes may not.
        stated = (match for match in near if match.likeness is Likeness.ANY_DTYPES)
        for likeness, row in (*near[:1], *stated):
            if has_steps(row):
                ran = likeness is Likeness.SAME_DTYPES and row.outcome is Outcome.VERIFIED
                return self._by_steps(call, row, Basis.RUN if ran else Basis.STATEMENT, traits)
        hints = [self._by_steps(call, row) for _, row in found if has_steps(row)][:1]
        if hints and hints[0].verdict in (Verdict.LIMITED, Verdict.MISSING):
            return hints[0]
        if not near:
            dtypes = dict.fromkeys(dtype for _, dtype in call.dtypes())
            return Judgement.unknown(f"not sampled with {' and '.join(dtypes)}")
        nearest = near[0].lowering
        if nearest.outcome is Outcome.MISSING and not hints:
            return no_counterpart(nearest, traits)
        return Judgement.unknown(f"{nearest.why_unverified}{traits}")

    def _by_steps(
        self, call: Call, row: Lowering, basis: Basis = Basis.STATEMENT, traits: str = ""
    ) -> Judgement:
        not_masks = (operand for operand in operands_of(call) if operand.name not in MASKS)
        data = next(not_masks, Operand("", "bool", None))
        steps = [self.checker.bind(step, data, call) for step in row.steps]
        judgement = self.checker.judge(steps, basis)
        if row.outcome is Outcome.REFUSED and judgement.verdict.fits:
            reason = f"within the limits, but {row.note or 'the backend refused it'}{traits}"
            return Judgement.unknown(reason)._replace(into=judgement.into)
        return judgement


def no_counterpart(row: Lowering, traits: str = "") -> Judgement:
    """Return the judgement that a row with the outcome `missing` gives."""
    return Judgement.missing(
        f"no known counterpart{traits}" + (f": {row.note}" if row.note else "")
    )


def prefers_float(in_integers: Judgement, in_float: Judgement) -> bool:
    """Return whether a quantized call stands a better chance in float than in integers."""
    if in_integers.verdict.fits:
        return False
    certain = in_integers.verdict is not Verdict.UNKNOWN
    return in_float.verdict.fits or (certain and in_float.verdict is Verdict.UNKNOWN)


def combined(parts: Sequence[Judgement]) -> Judgement:
    """Return the judgement on all parts together. No sample ran them so, which makes it stated."""
    worst = min((part.verdict for part in parts), key=lambda verdict: verdict.order)
    into = tuple(sorted({name for part in parts for name in part.into}))
    deciding = [part for part in parts if part.verdict is worst]
    return Judgement(
        Verdict.DECOMPOSED if worst is Verdict.DIRECT and len(into) > 1 else worst,
        None if worst is Verdict.UNKNOWN else Basis.STATEMENT,
        into,
        tuple(dict.fromkeys(reason for part in deciding for reason in part.reasons)),
        tuple(sorted({name for part in parts for name in part.lacks})),
        tuple(sorted({breach for part in deciding for breach in part.breaches})),
    )
