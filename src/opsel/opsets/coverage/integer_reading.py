"""Decides, for one operator set, which calls of a quantized method are computed in integers."""

from collections.abc import Iterable, Mapping

from opsel.executorch.dtypes import FLOATS, DType
from opsel.opsets.call import Call
from opsel.opsets.coverage.integer_groups import IntegerGroup, Quantization, QuantizedMethod
from opsel.opsets.coverage.judge import CallJudge, combined, prefers_float
from opsel.opsets.coverage.results import Basis, Judgement, Verdict
from opsel.opsets.coverage.roles import Role
from opsel.opsets.shipped import call_of

BY_THE_CALLER = "the caller converts it, outside the set"

_FOLDED = Judgement(Verdict.DIRECT, Basis.STATEMENT, reasons=("part of an integer operator",))
_UNREAD_ZERO_POINTS = Judgement.unknown(
    "its weights may have a zero point for each channel, and opsel does not read weights"
)


class IntegerReading:
    """The calls of one method that the set computes in integers, with their judgements.

    `in_float` holds the judgement on each call as it stands. A set that has no integer lowerings
    keeps those; for it the reading only shows which calls the model itself leaves in float.
    """

    def __init__(
        self, method: QuantizedMethod, judge: CallJudge, in_float: Mapping[int, Judgement]
    ) -> None:
        self._method = method
        self._graph = method.graph
        self._judge = judge
        self._in_float = in_float
        self._computes_integers = bool(judge.opset.integer_lowerings)
        self._integer: dict[int, Judgement] = {}
        self._choose_groups()
        self._fold_quantizers()
        self._fold_sources()

    def judgements(self) -> dict[int, Judgement]:
        """Return, by position, the judgements that replace those in `in_float`."""
        return {**self._at_the_ends(), **self._integer} if self._computes_integers else {}

    def float_calls(self) -> list[int]:
        """Return the positions at which the method falls back to float."""
        roles = self._method.roles
        found = [
            position
            for position, call in self._method.calls.items()
            if position not in self._integer
            and roles[position] not in (Role.CONSTANT, Role.SIZE)
            and not call.signature.quantized
            and _has_floats(call)
        ]
        # A move is usually in float only because its neighbour is.
        return [position for position in found if roles[position] is not Role.MOVE] or found

    def _choose_groups(self) -> None:
        """Take the groups that fit first, and then those that would do no better in float."""
        judged = [(group, self._judge_group(group)) for group in self._method.groups]
        judged.sort(key=lambda pair: not combined(list(pair[1].values())).verdict.fits)
        for group, judgements in judged:
            as_floats = combined([self._in_float[position] for position in group.calls])
            taken = not self._integer.keys().isdisjoint(judgements)
            if not taken and not prefers_float(combined(list(judgements.values())), as_floats):
                self._integer.update(judgements)

    def _judge_group(self, group: IntegerGroup) -> dict[int, Judgement]:
        targets = {position: self._method.target(position) for position in group.quantizers}
        dtypes = {quantization.dtype for quantization in (*group.sources, *targets.values())}
        judgements = {}
        for position, call in group.calls.items():
            judgement = self._in_integers(call, dtypes)
            if judgement.verdict.fits and position == min(group.calls):
                judgement = self._with_doubts(judgement, group)
            elif judgement.verdict.fits and self._method.calls[position] is not call:
                judgement = _remarked(judgement, group.remark)
            judgements[position] = judgement
        for position, target in targets.items():
            judgements[position] = self._requantized(position, group.sources, target)
        return judgements

    def _with_doubts(self, judgement: Judgement, group: IntegerGroup) -> Judgement:
        if self._computes_integers and not all(source.symmetric for source in group.sources):
            return _UNREAD_ZERO_POINTS
        return _remarked(judgement, group.remark)

    def _in_integers(self, call: Call, dtypes: Iterable[DType]) -> Judgement:
        if not self._computes_integers:
            return _FOLDED
        parts = [self._judge.in_integers(call.with_floats_as(dtype)) for dtype in sorted(dtypes)]
        return parts[0] if len(parts) == 1 else combined(parts)

    def _requantized(
        self, position: int, sources: Iterable[Quantization], target: Quantization
    ) -> Judgement:
        """Judge a quantize call whose input is already integers. A new scale takes an operator."""
        call = self._method.calls[position]
        if all(source.parameters == target.parameters for source in sources):
            return self._within_limits(_FOLDED, call, "out")
        return self._in_integers(call, [target.dtype])

    def _fold_quantizers(self) -> None:
        """Fold a quantize call whose input is a constant, or was only dequantized and moved."""
        for position, role in self._method.roles.items():
            if role is not Role.QUANTIZE or position in self._integer:
                continue
            if source := self._method.source(position):
                target = self._method.target(position)
                self._take(position, self._requantized(position, [source], target))
            elif self._method.is_constant(self._graph.inputs[position][0]):
                call = self._method.calls[position]
                self._take(position, self._within_limits(_FOLDED, call, "out"))

    def _fold_sources(self) -> None:
        """Fold what only integer calls read, from the last instruction to the first."""
        for position, role in reversed(self._method.roles.items()):
            if position in self._integer or self._graph.is_returned(position):
                continue
            if role not in (Role.DEQUANTIZE, Role.MOVE, Role.CONSTANT):
                continue
            call = self._method.calls[position]
            if not _has_floats(call) or not self._only_integer_readers(position):
                continue
            if role is not Role.MOVE:
                self._take(position, self._within_limits(_FOLDED, call, "input"))
            elif source := self._method.source(position):
                self._take(position, self._in_integers(call, [source.dtype]))

    def _take(self, position: int, judgement: Judgement) -> None:
        if not prefers_float(judgement, self._in_float[position]):
            self._integer[position] = judgement

    def _only_integer_readers(self, position: int) -> bool:
        return all(
            reader in self._integer or self._method.roles.get(reader) is Role.SIZE
            for reader in self._graph.readers(position)
        )

    def _at_the_ends(self) -> dict[int, Judgement]:
        """Leave to the caller the conversion of float inputs and outputs that the set cannot do.

        That is how an int8 model is deployed on an NPU. It does not excuse a method that computes
        nothing but those conversions.
        """
        calls = self._method.calls
        if all(call.signature.quantized and _has_floats(call) for call in calls.values()):
            return {}
        outside = Judgement(Verdict.DIRECT, Basis.STATEMENT, reasons=(BY_THE_CALLER,))
        inputs, ends = set(self._graph.method.inputs), {}
        for position, role in self._method.roles.items():
            if self._in_float[position].verdict.fits:
                continue
            if role is Role.QUANTIZE and self._graph.inputs[position][0] in inputs:
                ends[position] = self._within_limits(outside, calls[position], "out")
            elif role is Role.DEQUANTIZE and self._only_integer_readers(position):
                ends[position] = self._within_limits(outside, calls[position], "input")
        return ends

    def _within_limits(self, judgement: Judgement, call: Call, integers: str) -> Judgement:
        """Hold the integer side of a conversion to the limits that the set has for all tensors."""
        if not self._computes_integers:
            return judgement
        only = call_of("aten::clone.out", out=call.arguments.get(integers))
        return self._judge.within_tensor_limits(judgement, only)


def _has_floats(call: Call) -> bool:
    return any(tensor.dtype in FLOATS for found in call.operands().values() for tensor in found)


def _remarked(judgement: Judgement, remark: str) -> Judgement:
    """No sample needed what the remark says, so the judgement no longer rests on a run."""
    if not remark:
        return judgement
    return judgement._replace(basis=Basis.STATEMENT, reasons=(*judgement.reasons, remark))
