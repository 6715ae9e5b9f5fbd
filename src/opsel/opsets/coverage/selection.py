"""Judges everything that a selection holds against each set."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from opsel.executorch.dtypes import DType
from opsel.executorch.signatures import Signature, signature_of
from opsel.opsets.call import CONTROL_FLOW, Call
from opsel.opsets.coverage.by_name import judge_name
from opsel.opsets.coverage.calls import MethodCalls, Position, methods_of, read_calls
from opsel.opsets.coverage.causes import Located, causes_of
from opsel.opsets.coverage.integer_groups import QuantizedMethod
from opsel.opsets.coverage.integer_reading import IntegerReading
from opsel.opsets.coverage.judge import CallJudge
from opsel.opsets.coverage.origins import dynamic_entries
from opsel.opsets.coverage.results import (
    BRANCHES,
    DYNAMIC_SHAPES,
    EVERY_OPERATOR,
    SITES_KEPT,
    Basis,
    Coverage,
    Finding,
    Judgement,
    SetCoverage,
    Site,
    Verdict,
)
from opsel.opsets.model import OperatorSet
from opsel.pte.model import InstructionKind, Model
from opsel.selection.selection import Selection

Programs = Sequence[tuple[str, Model]]


def cover(selection: Selection, programs: Programs, sets: Iterable[OperatorSet]) -> Coverage:
    """Judge the programs' calls, and by name whatever else the selection holds."""
    subject = _Subject(selection, programs)
    return Coverage(tuple(subject.against(opset) for opset in sets))


class _Subject:
    """What is judged, read once for all sets."""

    def __init__(self, selection: Selection, programs: Programs) -> None:
        self._selection = selection
        self._methods = methods_of(dict(programs).items())
        self._calls = read_calls(self._methods)
        self._named = _named(selection, set(dict(programs)))
        self._quantized = {
            owner: QuantizedMethod(owner) for owner in self._methods if owner.quantized
        }

    def against(self, opset: OperatorSet) -> SetCoverage:
        """Return the findings for one set, and their causes."""
        judge = CallJudge(opset)
        # Equal calls are one object, and a call is not hashable, so its identity is the key.
        judged = {id(distinct.call): judge.judge(distinct.call) for distinct in self._calls}
        in_integers: dict[Position, Judgement] = {}
        float_calls: list[Position] = []
        for owner, method in self._quantized.items():
            in_float = {at: judged[id(call)] for at, call in owner.calls.items()}
            reading = IntegerReading(method, judge, in_float)
            in_integers |= {Position(owner, at): new for at, new in reading.judgements().items()}
            float_calls += (Position(owner, at) for at in reading.float_calls())
        located = [
            part
            for kernel, call, positions in self._calls
            for part in _split(kernel, call, positions, judged[id(call)], in_integers)
        ]
        located += [*self._opaque(), *self._by_name(judge), *self._branches(judge)]
        located += self._dynamic_shapes(opset)
        merged = _merged(located, self._methods)
        fallbacks = tuple(Site(position.kernel, position.site()) for position in float_calls)
        return SetCoverage(
            opset,
            tuple(sorted((finding for finding, _ in merged), key=_order)),
            causes_of(opset, merged, self._methods, fallbacks),
            fallbacks,
        )

    def _by_name(self, judge: CallJudge) -> Iterator[Located]:
        signatures = {
            kernel: signature_of(kernel) or Signature.name_only(kernel) for kernel, _ in self._named
        }
        quantized = any(signature.quantized for signature in signatures.values())
        for (kernel, dtypes), selectors in self._named.items():
            names = sorted(dtype.torch_name for dtype in dtypes)
            judgement = judge_name(judge, signatures[kernel], names, maybe_quantized=quantized)
            yield Located(Finding(kernel, judgement, None, dtypes, frozenset(selectors)), [])

    def _opaque(self) -> Iterator[Located]:
        """Yield the findings on delegates and on `Y`, which no set can be judged on."""
        delegated = self._positions(InstructionKind.DELEGATE) if self._selection.backends else []
        for backend, selectors in self._selection.backends.items():
            judgement = Judgement.unknown("a delegate hides its operators; export without it")
            positions = [position for position in delegated if position.kernel == backend]
            finding = Finding(backend, judgement, len(positions) or None, frozenset(), selectors)
            yield Located(finding, positions)
        if self._selection.every_operator:
            judgement = Judgement.unknown("Y names no operator")
            selectors = frozenset(self._selection.every_operator.selected_by)
            yield Located(Finding(EVERY_OPERATOR, judgement, None, frozenset(), selectors), [])

    def _branches(self, judge: CallJudge) -> Iterator[Located]:
        if jumps := self._positions(InstructionKind.JUMP_FALSE):
            judgement = Judgement.unknown("no sample branches or loops")
            if CONTROL_FLOW in judge.opset.lowerings or CONTROL_FLOW in judge.opset.operators:
                judgement = judge_name(judge, Signature.name_only(CONTROL_FLOW), ())
            yield Located(
                Finding(BRANCHES, judgement, len(jumps), frozenset(), _models(jumps)), jumps
            )

    def _dynamic_shapes(self, opset: OperatorSet) -> Iterator[Located]:
        """Yield the one finding that stands for all dynamic shapes in a set that allows none."""
        if opset.dynamic_shapes is False and (entries := dynamic_entries(self._methods)):
            reason = "shapes must be static; the calls are judged at their upper bounds"
            judgement = Judgement(Verdict.LIMITED, Basis.STATEMENT, reasons=(reason,))
            calls = sum(len(positions) for _, call, positions in self._calls if call.dynamic)
            models = frozenset(entry.model for entry in entries)
            yield Located(Finding(DYNAMIC_SHAPES, judgement, calls, frozenset(), models), [])

    def _positions(self, kind: InstructionKind) -> list[Position]:
        return [
            Position(owner, position)
            for owner in self._methods
            for position, instruction in enumerate(owner.method.instructions)
            if instruction.kind is kind
        ]


def _split(
    kernel: str,
    call: Call,
    positions: list[Position],
    in_float: Judgement,
    in_integers: dict[Position, Judgement],
) -> Iterator[Located]:
    """Equal calls can fare differently in a quantized model, where their neighbours matter."""
    parts = {in_float: positions}
    if in_integers:
        parts = defaultdict(list)
        for position in positions:
            parts[in_integers.get(position, in_float)].append(position)
    operands = call._replace(parameters=frozenset()).operands()
    dtypes = frozenset(tensor.dtype for tensors in operands.values() for tensor in tensors)
    for judgement, part in parts.items():
        yield Located(Finding(kernel, judgement, len(part), dtypes, _models(part)), part)


def _models(positions: Iterable[Position]) -> frozenset[str]:
    return frozenset(position.owner.model for position in positions)


def _named(selection: Selection, models: set[str]) -> dict[tuple[str, frozenset[DType]], set[str]]:
    """Return the operators that were selected without a call, with dtypes and selectors."""
    everything = selection.every_operator.origins if selection.every_operator else frozenset()
    named: dict[tuple[str, frozenset[DType]], set[str]] = defaultdict(set)
    for kernel, use in selection.operators.items():
        for origin in use.origins - everything:
            if not (origin.calls and origin.selector in models):
                named[kernel, origin.dtypes or frozenset()].add(origin.selector)
    return named


def _merged(located: Iterable[Located], methods: list[MethodCalls]) -> list[Located]:
    """Merge the findings that differ only in their calls."""
    groups: dict[tuple[str, Judgement, bool], list[Located]] = defaultdict(list)
    for part in located:
        finding = part.finding
        groups[finding.operator, finding.judgement, finding.calls is None].append(part)
    order = {owner: number for number, owner in enumerate(methods)}
    merged = []
    for (operator, judgement, by_name), group in groups.items():
        findings = [finding for finding, _ in group]
        positions = [position for _, part in group for position in part]
        positions.sort(key=lambda position: (order[position.owner], position.instruction))
        whole = Finding(
            operator,
            judgement,
            None if by_name else sum(finding.calls or 0 for finding in findings),
            frozenset().union(*(finding.dtypes for finding in findings)),
            frozenset().union(*(finding.selected_by for finding in findings)),
            tuple(position.site() for position in positions[:SITES_KEPT]),
        )
        merged.append(Located(whole, positions))
    return merged


def _order(finding: Finding) -> tuple[int, str, bool, str]:
    judgement = finding.judgement
    return judgement.verdict.order, finding.operator, finding.calls is None, repr(judgement)
