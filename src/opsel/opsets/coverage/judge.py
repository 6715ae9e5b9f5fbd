"""The verdict on one kernel call."""

from __future__ import annotations

from collections.abc import Sequence

from opsel.executorch.names import ATEN, OperatorName
from opsel.opsets.call import MASKS, Call, Signature
from opsel.opsets.coverage.forms import form_of
from opsel.opsets.coverage.matching import Likeness, has_steps, matches
from opsel.opsets.coverage.promotion import plain_calls
from opsel.opsets.coverage.results import Basis, Judgement, Verdict
from opsel.opsets.coverage.steps import Operand, StepChecker, largest_tensor, operands_of
from opsel.opsets.model import Lowering, OperatorSet, Outcome


class CallJudge:
    def __init__(self, opset: OperatorSet) -> None:
        self.opset = opset
        self.checker = StepChecker(opset)

    def judge(self, call: Call) -> Judgement:
        if self.member(call.signature):
            return self._lowered(call)
        if not call.signature.arguments:
            return self.unlisted(call.signature)
        parts = [self._lowered(part) for part in plain_calls(call)]
        judgement = parts[0] if len(parts) == 1 else combined(parts)
        if call.dynamic and judgement.verdict.fits:
            return Judgement.unknown("no sample has a shape or a number that varies at run time")
        return judgement

    def member(self, signature: Signature) -> str | None:
        """The operator itself, in a set of ATen operators."""
        listed = [name for name in signature.names if name in self.opset.operators]
        available = [name for name in listed if self.opset.operators[name].available]
        fallback = [] if signature.operator in self.opset.lowerings else listed
        return next(iter(available or fallback), None)

    def unlisted(self, signature: Signature) -> Judgement:
        """For an operator that the set does not mention."""
        namespace = OperatorName.split(signature.operator).namespace
        if not signature.names:
            return Judgement.unknown("its arguments do not match the schema that opsel knows")
        if namespace == "executorch_prim":
            return Judgement.unknown("no sample computes sizes or indices at run time")
        if namespace != ATEN:
            return Judgement.unknown("a vendor's operator")
        if self.opset.complete and signature.arguments:
            return Judgement.missing("not in the set")
        return Judgement.unknown("not sampled")

    def _lowered(self, call: Call) -> Judgement:
        if member := self.member(call.signature):
            judgement = self.checker.judge([(member, operands_of(call))], Basis.STATEMENT)
        elif rows := self.opset.lowerings.get(call.signature.operator):
            judgement = self._by_rows(call, rows)
        else:
            judgement = self.unlisted(call.signature)
        return self._within_tensor_limits(judgement, call)

    def _within_tensor_limits(self, judgement: Judgement, call: Call) -> Judgement:
        if judgement.verdict in (Verdict.MISSING, Verdict.LIMITED):
            return judgement
        largest = largest_tensor(call) if self.opset.max_tensor_bytes is not None else 0
        return self.checker.judge_tensors(operands_of(call), largest) or judgement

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
        # A sample that failed yields to a statement, but not to a sample in other dtypes.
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
        data = next(
            (one for one in operands_of(call) if one.name not in MASKS), Operand("", "bool", None)
        )
        steps = [self.checker.bind(step, data, call) for step in row.steps]
        judgement = self.checker.judge(steps, basis)
        if row.outcome is Outcome.REFUSED and judgement.verdict.fits:
            reason = f"within the limits, but {row.note or 'the backend refused it'}{traits}"
            return Judgement.unknown(reason)._replace(into=judgement.into)
        return judgement


def no_counterpart(row: Lowering, traits: str = "") -> Judgement:
    return Judgement.missing(
        f"no known counterpart{traits}" + (f": {row.note}" if row.note else "")
    )


def combined(parts: Sequence[Judgement]) -> Judgement:
    """All of them must hold. Nothing ran them together, so it is a statement."""
    worst = min((part.verdict for part in parts), key=lambda verdict: verdict.order)
    into = tuple(sorted({name for part in parts for name in part.into}))
    reasons = (reason for part in parts if part.verdict is worst for reason in part.reasons)
    return Judgement(
        Verdict.DECOMPOSED if worst is Verdict.DIRECT and len(into) > 1 else worst,
        None if worst is Verdict.UNKNOWN else Basis.STATEMENT,
        into,
        tuple(dict.fromkeys(reasons)),
        tuple(sorted({name for part in parts for name in part.lacks})),
    )
