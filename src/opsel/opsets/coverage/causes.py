"""Groups the findings that do not fit by their cause, and says what change would mend each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from opsel.files.terminal import some_of
from opsel.opsets.coverage.calls import MethodCalls, Position
from opsel.opsets.coverage.matching import kind_of
from opsel.opsets.coverage.origins import dtype_entries, dynamic_entries
from opsel.opsets.coverage.results import (
    BRANCHES,
    DYNAMIC_SHAPES,
    EVERY_OPERATOR,
    SITES_KEPT,
    Cause,
    Finding,
    Site,
    Verdict,
)
from opsel.opsets.model import OperatorSet

_NARROWER = {"int64": "int32", "float64": "float32", "bfloat16": "float32", "uint8": "int8"}
_NARROWER |= {"int16": "int8", "float16": "float32"}


class Located(NamedTuple):
    """A finding with the positions of all its calls."""

    finding: Finding
    positions: list[Position]


class _Kind(Enum):
    DYNAMIC = auto()
    BREACH = auto()
    PRIMITIVES = auto()
    OTHER = auto()


_Key = tuple[Verdict, _Kind, str]


def causes_of(
    opset: OperatorSet,
    located: Sequence[Located],
    methods: Sequence[MethodCalls],
    float_calls: Sequence[Site],
) -> tuple[Cause, ...]:
    """Return the causes: first those that rule the set out, and among them the widest first."""
    groups: dict[_Key, list[Located]] = defaultdict(list)
    for part in located:
        for key in _keys(part.finding):
            groups[key].append(part)
    causes = []
    for (verdict, kind, subject), group in groups.items():
        findings = tuple(finding for finding, _ in group)
        positions = [position for _, part in group for position in part]
        reasons = (reason for finding in findings for reason in finding.judgement.reasons)
        problem = "; ".join(dict.fromkeys(reasons))
        cause = Cause(verdict, "", problem, findings, sites=_first_sites(group))
        if kind is _Kind.DYNAMIC:
            change = "Export with static shapes, once for each size that you need"
            cause = cause._replace(change=change, entries=dynamic_entries(methods))
        elif kind is _Kind.PRIMITIVES:
            cause = _lacking(cause)
        elif kind is _Kind.BREACH:
            cause = _breach(cause, subject, opset, positions, float_calls)
        else:
            cause = cause._replace(change=_change(findings))
        causes.append(cause)
    return tuple(sorted(causes, key=_order))


def _keys(finding: Finding) -> Iterator[_Key]:
    """A finding has several causes if it breaks several limits."""
    judgement = finding.judgement
    if judgement.verdict.fits:
        return
    for what in dict.fromkeys(what for what, _ in judgement.breaches):
        yield Verdict.LIMITED, _Kind.BREACH, what
    if judgement.lacks:
        yield Verdict.MISSING, _Kind.PRIMITIVES, ""
    elif finding.operator == DYNAMIC_SHAPES:
        yield judgement.verdict, _Kind.DYNAMIC, ""
    elif judgement.verdict is Verdict.MISSING:
        yield judgement.verdict, _Kind.OTHER, finding.operator
    elif not judgement.breaches:
        yield judgement.verdict, _Kind.OTHER, "; ".join(judgement.reasons)


def _order(cause: Cause) -> tuple[bool, int, str]:
    calls = sum(finding.calls or 1 for finding in cause.findings)
    return cause.verdict is Verdict.UNKNOWN, -calls, cause.problem


def _first_sites(group: Sequence[Located]) -> tuple[Site, ...]:
    """Return the first call of each finding, and then further ones while there is room."""
    sites = [
        Site(finding.operator, finding.sites[rank])
        for rank in range(SITES_KEPT)
        for finding, _ in group
        if rank < len(finding.sites)
    ]
    return tuple(sites[:SITES_KEPT])


def _change(findings: Sequence[Finding]) -> str:
    """Return the advice for a cause that is no broken limit."""
    first = findings[0]
    names = some_of(list(dict.fromkeys(finding.operator for finding in findings)))
    if first.operator == EVERY_OPERATOR:
        return "Pass models or operator names in place of Y"
    if first.judgement.verdict is not Verdict.UNKNOWN:
        if first.operator == BRANCHES:
            return "Export each branch as a model of its own, or choose with torch.where"
        return f"Replace {names}, or run that part outside the set"
    if "delegate" in first.judgement.reasons[0]:
        return f"Export without delegating to {names}"
    if first.calls is None and "vendor" not in first.judgement.reasons[0]:
        return f"Pass a model that calls {names}"
    return f"Try {names} on your backend"


def _lacking(cause: Cause) -> Cause:
    lacks = ", ".join(sorted({name for found in cause.findings for name in found.judgement.lacks}))
    change = f"Add {lacks} to the backend, or replace the calls that need them"
    return cause._replace(change=change, problem=f"the backend lacks {lacks}")


def _breach(
    cause: Cause,
    what: str,
    opset: OperatorSet,
    positions: list[Position],
    float_calls: Sequence[Site],
) -> Cause:
    """Describe a dtype, a rank or a size that the set does not take."""
    pairs = (breach for finding in cause.findings for breach in finding.judgement.breaches)
    places = list(dict.fromkeys(where for breached, where in pairs if breached == what))
    operators = [place for place in places if place != opset.name]
    cause = cause._replace(problem=f"no {what} in {', '.join(operators or places)}")
    if what.startswith("rank "):
        return cause._replace(change=f"Reshape the tensors of {what} to a rank that the set takes")
    if what.startswith("tensor over"):
        return cause._replace(change="Split the largest tensors")
    if what.startswith("mix of"):
        return cause._replace(change="Cast the operands to one dtype")
    if opset.integer_only and kind_of(what) == "float":
        return _needs_quantizing(cause, positions, float_calls)
    entries = dtype_entries(what, positions)
    if what == opset.bool_as and what != "bool" and not entries:
        problem = f"{cause.problem} (bool is {what} in this set)"
        return cause._replace(change="Cast these masks to float32 first", problem=problem)
    return cause._replace(change=_dtype_change(what, opset, cause), entries=entries)


def _needs_quantizing(
    cause: Cause, positions: list[Position], float_calls: Sequence[Site]
) -> Cause:
    if not any(position.owner.quantized for position in positions):
        return cause._replace(change="Quantize the model to int8")
    if not float_calls:
        return cause._replace(
            change="Keep the tensors in integers, and convert them outside the set"
        )
    if any("choose_qparams" in finding.operator for finding in cause.findings):
        return cause._replace(change="Quantize statically, since a computed scale is a float")
    names = some_of(list(dict.fromkeys(site.operator for site in float_calls)))
    change = f"Quantize the inputs and results of {names}, or run that part outside the set"
    return cause._replace(change=change, sites=tuple(float_calls[:SITES_KEPT]))


def _dtype_change(dtype: str, opset: OperatorSet, cause: Cause) -> str:
    """Suggest another dtype only if every operator that bars this one takes it."""
    other = _NARROWER.get(dtype)
    barring = {
        where
        for finding in cause.findings
        for what, where in finding.judgement.breaches
        if what == dtype and where in opset.operators
    }
    allowed = [opset.tensors.dtypes]
    for operator in map(opset.operators.__getitem__, barring):
        limits = [limit.dtypes for limit in operator.operands.values()] or [
            operator.other_operands.dtypes
        ]
        allowed.append(None if None in limits else frozenset().union(*filter(None, limits)))
    if other and all(dtypes is None or other in dtypes for dtypes in allowed):
        return f"Use {other} in place of {dtype}"
    return f"Avoid {dtype} in these calls, or run them outside the set"
