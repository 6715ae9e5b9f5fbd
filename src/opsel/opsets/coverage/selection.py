"""Judges everything that a selection holds against each set."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from opsel.executorch.dtypes import DType
from opsel.executorch.program import InstructionKind, Program
from opsel.opsets.call import CONTROL_FLOW, Signature
from opsel.opsets.coverage.by_name import judge_name
from opsel.opsets.coverage.calls import CountedCall, distinct_calls
from opsel.opsets.coverage.judge import CallJudge
from opsel.opsets.coverage.results import Coverage, Finding, Judgement, SetCoverage
from opsel.opsets.model import OperatorSet
from opsel.opsets.shipped import signature_of
from opsel.selection.model import Selection

Programs = Sequence[tuple[str, Program]]


def cover(selection: Selection, programs: Programs, sets: Iterable[OperatorSet]) -> Coverage:
    programs = list(dict(programs).items())
    calls = distinct_calls(programs)
    named = _named(selection, {selector for selector, _ in programs})
    opaque = list(_opaque(selection, programs))
    branching = _branching(programs)
    results = []
    for opset in sets:
        judge = CallJudge(opset)
        findings = [*opaque, *(_judged(judge, counted) for counted in calls)]
        for (kernel, dtypes), selectors in named.items():
            signature = signature_of(kernel) or Signature.name_only(kernel)
            judgement = judge_name(judge, signature, sorted(one.torch_name for one in dtypes))
            findings.append(Finding(kernel, judgement, None, dtypes, frozenset(selectors)))
        if branching:
            findings.append(_control_flow(judge, branching))
        results.append(SetCoverage(opset, _grouped(findings)))
    return Coverage(tuple(results))


def _judged(judge: CallJudge, counted: CountedCall) -> Finding:
    kernel, call, times, selectors = counted
    dtypes = frozenset(tensor.dtype for found in call.operands().values() for tensor in found)
    return Finding(kernel, judge.judge(call), times, dtypes, selectors)


def _named(selection: Selection, models: set[str]) -> dict[tuple[str, frozenset[DType]], set[str]]:
    """The requests that no call stands behind."""
    everything = selection.every_operator.origins if selection.every_operator else frozenset()
    named: dict[tuple[str, frozenset[DType]], set[str]] = defaultdict(set)
    for kernel, use in selection.operators.items():
        for origin in use.origins - everything:
            if not (origin.calls and origin.selector in models):
                named[kernel, origin.dtypes or frozenset()].add(origin.selector)
    return named


def _opaque(selection: Selection, programs: Programs) -> Iterator[Finding]:
    """What no set can be judged on."""
    counts = Counter(
        instruction.name
        for _, program in programs
        for method in program.methods
        for instruction in method.instructions
        if instruction.kind is InstructionKind.DELEGATE
    )
    for backend, selectors in selection.backends.items():
        judgement = Judgement.unknown("a delegate hides its operators; export without it")
        yield Finding(backend, judgement, counts.get(backend), frozenset(), selectors)
    if selection.every_operator:
        judgement = Judgement.unknown("Y names no operator")
        selectors = frozenset(selection.every_operator.selected_by)
        yield Finding("every operator", judgement, None, frozenset(), selectors)


def _branching(programs: Programs) -> Counter[str]:
    return Counter(
        selector
        for selector, program in programs
        for method in program.methods
        for instruction in method.instructions
        if instruction.kind is InstructionKind.JUMP_FALSE
    )


def _control_flow(judge: CallJudge, jumps: Counter[str]) -> Finding:
    judgement = Judgement.unknown("no sample branches or loops")
    if CONTROL_FLOW in judge.opset.lowerings or CONTROL_FLOW in judge.opset.operators:
        judgement = judge_name(judge, Signature.name_only(CONTROL_FLOW), ())
    return Finding("control flow", judgement, jumps.total(), frozenset(), frozenset(jumps))


def _grouped(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    groups: dict[tuple[str, Judgement, bool], list[Finding]] = defaultdict(list)
    for finding in findings:
        groups[finding.operator, finding.judgement, finding.calls is None].append(finding)
    merged = [
        Finding(
            operator,
            judgement,
            None if by_name else sum(one.calls or 0 for one in group),
            frozenset().union(*(one.dtypes for one in group)),
            frozenset().union(*(one.selected_by for one in group)),
        )
        for (operator, judgement, by_name), group in groups.items()
    ]
    return tuple(sorted(merged, key=_place))


def _place(finding: Finding) -> tuple[int, str, bool, str]:
    judgement = finding.judgement
    return judgement.verdict.order, finding.operator, finding.calls is None, repr(judgement)
