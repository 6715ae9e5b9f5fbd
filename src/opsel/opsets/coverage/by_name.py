"""The verdict on an operator that was selected without its calls, perhaps with dtypes."""

from collections.abc import Iterator, Sequence

from opsel.executorch.signatures import Signature
from opsel.opsets.coverage.judge import CallJudge, combined, no_counterpart
from opsel.opsets.coverage.matching import has_steps, kind_of
from opsel.opsets.coverage.results import Basis, Judgement, Verdict
from opsel.opsets.coverage.steps import Operand
from opsel.opsets.model import Lowering, Outcome


def judge_name(
    judge: CallJudge, signature: Signature, dtypes: Sequence[str], *, maybe_quantized: bool = False
) -> Judgement:
    """Judge an operator by its samples, which must agree for the verdict to be known.

    `maybe_quantized` says that quantization operators are selected too, so that this one's floats
    may stand for integers.
    """
    if signature.quantized and not judge.member(signature):
        # These are the dtypes of scales and zero points, which a converter is free to change.
        parameters = (
            ("float64",) if signature.base.startswith("embedding") else ("float64", "int64")
        )
        dtypes = [dtype for dtype in dtypes if dtype not in parameters]
    judgement = _in_own_dtypes(judge, signature, dtypes)
    opset = judge.opset
    has_integer_form = signature.quantized or signature.operator in opset.integer_lowerings
    only_floats_fail = all(kind_of(what) == "float" for what, _ in judgement.breaches)
    may_be_integer = opset.integer_only and has_integer_form and (maybe_quantized or not dtypes)
    if may_be_integer and only_floats_fail and not judgement.verdict.fits:
        return Judgement.unknown("depends on the call: it must stand between quantized tensors")
    return judgement


def _in_own_dtypes(judge: CallJudge, signature: Signature, dtypes: Sequence[str]) -> Judgement:
    member = judge.member(signature)
    rows = () if member else judge.opset.lowerings.get(signature.operator, ())
    if not member and not rows:
        return judge.unlisted(signature)
    if rows and all(row.outcome is Outcome.MISSING for row in rows):
        return no_counterpart(rows[0])
    judgement = _as_member(judge, member, dtypes) if member else _by_rows(judge, rows, dtypes)
    if judgement.verdict in (Verdict.MISSING, Verdict.LIMITED) and not judge.opset.integer_only:
        return judgement
    return judge.checker.judge_tensors(Operand("", dtype, None) for dtype in dtypes) or judgement


def _by_rows(judge: CallJudge, rows: Sequence[Lowering], dtypes: Sequence[str]) -> Judgement:
    if not (usable := [row for row in rows if has_steps(row)]):
        return Judgement.unknown(rows[0].why_unverified)
    in_each = [_in_dtype(judge, usable, dtype) for dtype in dtypes]
    judgement = combined(in_each) if dtypes else _in_every_form(judge, usable)
    if judgement.verdict.fits and not dtypes and (reason := _limit_on_all(judge, usable)):
        return Judgement.unknown(f"depends on the call: every sample is limited ({reason})")
    if judgement.verdict.fits and (doubt := next(_doubts(rows, dtypes), None)):
        return Judgement.unknown(f"depends on the call: {doubt}")
    return judgement


def _as_member(judge: CallJudge, member: str, dtypes: Sequence[str]) -> Judgement:
    """A name does not say which operand has a dtype, so any one of them may."""
    operator = judge.opset.operators[member]
    choices: list[list[tuple[Operand, ...]]] = [
        [(Operand(name, dtype, None),) for name in operator.operands or ["input"]]
        for dtype in dtypes
    ]
    return combined(
        [
            _best([judge.checker.judge([(member, choice)], Basis.STATEMENT) for choice in operands])
            for operands in choices or [[()]]
        ]
    )


def _in_every_form(judge: CallJudge, rows: Sequence[Lowering]) -> Judgement:
    """Judge the first sample's lowering, if the set has the operators that the others need too."""
    each = [
        judge.checker.judge([(name, ()) for name in row.operators], Basis.STATEMENT) for row in rows
    ]
    unfit = [judgement for judgement in each if not judgement.verdict.fits]
    if unfit and len(unfit) < len(each):
        return Judgement.unknown(f"depends on the call: one form {unfit[0].reasons[0]}")
    return each[0]


def _limit_on_all(judge: CallJudge, rows: Sequence[Lowering]) -> str | None:
    """Return the limit that every sample breaks, if any: argmax, for one, always gives int64."""
    checker, reason = judge.checker, None
    for row in rows:
        if not row.dtypes:
            return None
        operands = [Operand(name, dtype, None) for name, dtype in row.dtypes]
        steps = (checker.bind(step, operands[0], None) for step in row.steps)
        judgement = checker.judge_tensors(operands) or checker.judge(steps, Basis.STATEMENT)
        if judgement.verdict.fits:
            return None
        reason = reason or judgement.reasons[0]
    return reason


def _in_dtype(judge: CallJudge, rows: Sequence[Lowering], dtype: str) -> Judgement:
    """Return the best judgement that the plainest form gets with this dtype in any operand."""
    alike, others = [], []
    data = Operand("", dtype, None)
    for row in (row for row in rows if row.form in (rows[0].form, None)):
        for place, old in enumerate(
            dict.fromkeys(sampled for _, sampled in row.dtypes or [("", dtype)])
        ):
            steps = row.with_dtypes({old: dtype}).steps
            bound = [judge.checker.bind(step, data, None) for step in steps]
            if kind_of(old) == kind_of(dtype):
                alike.append(judge.checker.judge(bound, Basis.STATEMENT))
            elif place == 0:
                others.append(judge.checker.judge(bound, Basis.STATEMENT))
    best = _best(alike or others)
    if not alike and best.verdict.fits:
        return Judgement.unknown(f"not sampled with {dtype}")
    if best.verdict.fits and (overall := _in_every_form(judge, rows)).verdict is Verdict.UNKNOWN:
        return overall
    return best


def _best(judgements: Sequence[Judgement]) -> Judgement:
    return next((judged for judged in judgements if judged.verdict.fits), judgements[0])


def _doubts(rows: Sequence[Lowering], dtypes: Sequence[str]) -> Iterator[str]:
    """Describe each sample that did not work, and that a call by this name could resemble."""
    working = {(row.form, _kind(row)) for row in rows if row.works}
    kinds = {None, *map(kind_of, dtypes)}
    for row in sorted(rows, key=lambda row: row.outcome is not Outcome.MISSING):
        covered = {(form, kind) for form in (row.form, None) for kind in (_kind(row), None)}
        if not covered & working and (not dtypes or _kind(row) in kinds):
            sample = ", ".join([*(row.form or ()), *(dtype for _, dtype in (row.dtypes or ())[:1])])
            yield row.why_unverified + (f" ({sample})" if sample else "")


def _kind(row: Lowering) -> str | None:
    return kind_of(row.dtypes[0][1]) if row.dtypes else None
