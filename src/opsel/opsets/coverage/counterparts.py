"""Compares sets with one another, through the ATen calls that were lowered to each."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from opsel.executorch.catalog import Catalog
from opsel.executorch.signatures import Signature, signatures
from opsel.opsets.coverage.judge import CallJudge, combined, no_counterpart
from opsel.opsets.coverage.matching import has_steps
from opsel.opsets.coverage.results import Basis, Judgement
from opsel.opsets.model import Lowering, OperatorSet, Outcome
from opsel.opsets.operator_query import OperatorQuery
from opsel.opsets.shipped import family


class Bridge(NamedTuple):
    """An ATen operator, in one form or in any, through which two sets' operators are linked."""

    signature: Signature
    form: tuple[str, ...] | None

    def __str__(self) -> str:
        return self.signature.operator + (f" ({', '.join(self.form)})" if self.form else "")


class Counterpart(NamedTuple):
    """What an operator becomes in another set, and through which ATen call that is known."""

    opset: str
    judgement: Judgement
    via: str | None = None


class OperatorView(NamedTuple):
    """An operator of a set, with its counterparts in the others."""

    opset: OperatorSet | None
    """`None` stands for an ATen operator that is in none of the sets."""
    name: str
    counterparts: tuple[Counterpart, ...]


class Comparison:
    """Finds, for each operator of one set, its counterpart in another."""

    def __init__(self, opset: OperatorSet, other: OperatorSet) -> None:
        self._set = opset
        self._judge = CallJudge(other)
        self._bridges = _bridges(opset)
        self.counterpart = cache(self._counterpart)

    def _counterpart(self, name: str) -> Counterpart:
        other = self._judge.opset
        bridges = self._bridges.get(name, [])
        # A shared name means the same only if it has a namespace, or one set is based on the other.
        if name in other.operators and ("::" in name or family(self._set) == family(other)):
            return Counterpart(other.name, self._judge.checker.judge([(name, ())], Basis.STATEMENT))
        found = [
            Counterpart(
                other.name, _across(self._judge, via), None if str(via) == name else str(via)
            )
            for via in bridges
        ]
        if fitting := [counterpart for counterpart in found if counterpart.judgement.verdict.fits]:
            return fitting[0]
        parts = [self.counterpart(part) for part in self._set.operators[name].decomposition]
        if parts and (whole := combined([part.judgement for part in parts])).verdict.fits:
            return Counterpart(other.name, whole, "its decomposition")
        nothing = Counterpart(other.name, Judgement.unknown("no sample is lowered to it alone"))
        if "::" in name and not name.startswith("prims::"):
            nothing = Counterpart(other.name, Judgement.unknown("not sampled"))
        return next(iter(found), nothing)


def without_counterpart(opset: OperatorSet, other: OperatorSet) -> dict[str, Counterpart]:
    """Return the operators of `opset` that `other` is not known to have a counterpart for."""
    comparison = Comparison(opset, other)
    found = {name: comparison.counterpart(name) for name in opset.available()}
    return {name: result for name, result in found.items() if not result.judgement.verdict.fits}


def views_of(
    typed: str, homes: Sequence[OperatorSet], others: Sequence[OperatorSet], catalog: Catalog
) -> list[OperatorView]:
    """Return each operator of `homes` that `typed` can mean. An ATen operator comes only once."""
    views: dict[tuple[str, str], OperatorView] = {}
    query = OperatorQuery(typed, catalog)
    for opset in homes:
        comparisons = [Comparison(opset, other) for other in others if other is not opset]
        for name in query.among(opset.available()):
            counterparts = tuple(comparison.counterpart(name) for comparison in comparisons)
            key = ("" if "::" in name else opset.name, name)
            views.setdefault(key, OperatorView(opset, name, counterparts))
    if not views:
        for signature in query.signatures():
            bridge = Bridge(signature, None)
            found = (Counterpart(other.name, _across(CallJudge(other), bridge)) for other in others)
            views["", signature.operator] = OperatorView(None, signature.operator, tuple(found))
    if not views:
        raise query.not_found(homes)
    return list(views.values())


def _bridges(opset: OperatorSet) -> dict[str, list[Bridge]]:
    """Map each operator to the ATen calls that become it alone, apart from glue, best first."""
    ranked: dict[str, dict[Bridge, tuple[int, bool, int]]] = defaultdict(dict)
    for signature in signatures().values():
        for name in signature.names:
            if name in opset.operators:
                ranked[name][Bridge(signature, None)] = (0, False, 0)
        for row in filter(has_steps, opset.all_lowerings(signature.operator)):
            main = [name for name in row.operators if name not in opset.glue] or row.operators
            if len(main) == 1 and not main[0].startswith("aten::"):
                rank = (
                    _name_distance(main[0], signature),
                    len(row.steps) > 1,
                    len(row.form or ()),
                )
                ranked[main[0]].setdefault(Bridge(signature, row.form), rank)
    return {name: sorted(found, key=found.__getitem__) for name, found in ranked.items()}


def _name_distance(name: str, signature: Signature) -> int:
    """Return 0 for equal names, 1 for names that start alike (CONV2D, convolution), and else 2."""
    base = signature.base.strip("_").removesuffix("_copy").replace("_", "")
    own = name.rpartition("::")[2].lower().replace("_", "")
    return (base != own) + (base[:4] != own[:4])


def _across(judge: CallJudge, bridge: Bridge) -> Judgement:
    """Judge whether the set has the operators for the ATen call, whatever their dtypes."""
    if member := judge.member(bridge.signature):
        return judge.checker.judge([(member, ())], Basis.STATEMENT)
    all_rows = judge.opset.all_lowerings(bridge.signature.operator)
    if not all_rows:
        return judge.unlisted(bridge.signature)
    rows = [row for row in all_rows if bridge.form is None or row.form in (None, bridge.form)]
    judgements = [_of_row(judge, row) for row in rows]
    fallback = max(judgements, key=lambda judged: judged.verdict.order, default=None)
    found = next((judged for judged in judgements if judged.verdict.fits), fallback)
    return found or Judgement.unknown("not sampled in this form")


def _of_row(judge: CallJudge, row: Lowering) -> Judgement:
    if has_steps(row):
        basis = Basis.RUN if row.outcome is Outcome.VERIFIED else Basis.STATEMENT
        return judge.checker.judge([(name, ()) for name in row.operators], basis)
    if row.outcome is Outcome.MISSING:
        return no_counterpart(row)
    return Judgement.unknown(row.why_unverified)
