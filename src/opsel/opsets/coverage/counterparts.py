"""Compares sets with one another, through the ATen calls that were lowered to each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from opsel.errors import OpselError, did_you_mean, quoted
from opsel.executorch import aten
from opsel.executorch.names import OperatorName
from opsel.opsets.call import Signature
from opsel.opsets.coverage.judge import CallJudge, combined, no_counterpart
from opsel.opsets.coverage.matching import has_steps
from opsel.opsets.coverage.results import Basis, Judgement
from opsel.opsets.model import Lowering, OperatorSet, Outcome
from opsel.opsets.shipped import signatures


class Bridge(NamedTuple):
    """An ATen operator, in one form or in any, that an operator of a set stands for."""

    signature: Signature
    form: tuple[str, ...] | None

    def __str__(self) -> str:
        return self.signature.operator + (f" ({', '.join(self.form)})" if self.form else "")


class Counterpart(NamedTuple):
    opset: str
    judgement: Judgement
    via: str | None = None


class OperatorView(NamedTuple):
    opset: OperatorSet | None
    """None for an ATen operator that is in none of the sets."""
    name: str
    counterparts: tuple[Counterpart, ...]


class Comparison:
    """The operators of one set, as the other set would have them."""

    def __init__(self, opset: OperatorSet, other: OperatorSet) -> None:
        self._set = opset
        self._judge = CallJudge(other)
        self._bridges = _bridges(opset)
        self.counterpart = cache(self._counterpart)

    def _counterpart(self, name: str) -> Counterpart:
        other = self._judge.opset
        bridges = self._bridges.get(name, [])
        # A shared name means the same only if it has a namespace, or one set is based on the other.
        if name in other.operators and ("::" in name or _related(self._set, other)):
            return Counterpart(other.name, self._judge.checker.judge([(name, ())], Basis.STATEMENT))
        found = [
            Counterpart(
                other.name, _across(self._judge, one), None if str(one) == name else str(one)
            )
            for one in bridges
        ]
        if fitting := [one for one in found if one.judgement.verdict.fits]:
            return fitting[0]
        parts = [self.counterpart(part) for part in self._set.operators[name].decomposition]
        if parts and (whole := combined([part.judgement for part in parts])).verdict.fits:
            return Counterpart(other.name, whole, "its decomposition")
        nothing = Counterpart(other.name, Judgement.unknown("no sample is lowered to it alone"))
        if "::" in name and not name.startswith("prims::"):
            nothing = Counterpart(other.name, Judgement.unknown("not sampled"))
        return next(iter(found), nothing)


def without_counterpart(opset: OperatorSet, other: OperatorSet) -> dict[str, Counterpart]:
    comparison = Comparison(opset, other)
    found = {name: comparison.counterpart(name) for name in opset.available()}
    return {name: one for name, one in found.items() if not one.judgement.verdict.fits}


def views_of(
    typed: str, homes: Sequence[OperatorSet], others: Sequence[OperatorSet]
) -> list[OperatorView]:
    """Each operator of `homes` that `typed` can mean. An ATen one is shown once."""
    views: dict[tuple[str, str], OperatorView] = {}
    for opset in homes:
        comparisons = [Comparison(opset, other) for other in others if other is not opset]
        for name in _meant(typed, opset.available()):
            counterparts = tuple(comparison.counterpart(name) for comparison in comparisons)
            key = ("" if "::" in name else opset.name, name)
            views.setdefault(key, OperatorView(opset, name, counterparts))
    if not views:
        for signature in _signatures_meant(typed):
            bridge = Bridge(signature, None)
            found = (Counterpart(one.name, _across(CallJudge(one), bridge)) for one in others)
            views["", signature.operator] = OperatorView(None, signature.operator, tuple(found))
    if not views:
        raise _no_such_operator(typed, homes)
    return list(views.values())


def _related(opset: OperatorSet, other: OperatorSet) -> bool:
    return (opset.based_on or opset.name) == (other.based_on or other.name)


def _bridges(opset: OperatorSet) -> dict[str, list[Bridge]]:
    """For each operator, the ATen calls that become it and nothing else but glue. Best first."""
    ranked: dict[str, dict[Bridge, tuple[bool, bool, int]]] = defaultdict(dict)
    for signature in signatures().values():
        for name in signature.names:
            if name in opset.operators:
                ranked[name][Bridge(signature, None)] = (False, False, 0)
        for row in filter(has_steps, opset.lowerings.get(signature.operator, ())):
            main = [name for name in row.operators if name not in opset.glue] or row.operators
            if len(main) == 1 and not main[0].startswith("aten::"):
                rank = (
                    not _named_alike(main[0], signature),
                    len(row.steps) > 1,
                    len(row.form or ()),
                )
                ranked[main[0]].setdefault(Bridge(signature, row.form), rank)
    return {name: sorted(found, key=found.__getitem__) for name, found in ranked.items()}


def _named_alike(name: str, signature: Signature) -> bool:
    base = OperatorName.split(signature.operator).base.strip("_").removesuffix("_copy")
    return base.replace("_", "") == name.rpartition("::")[2].lower().replace("_", "")


def _across(judge: CallJudge, bridge: Bridge) -> Judgement:
    """Whether the set has the operators for it, whatever their dtypes."""
    if member := judge.member(bridge.signature):
        return judge.checker.judge([(member, ())], Basis.STATEMENT)
    all_rows = judge.opset.lowerings.get(bridge.signature.operator, ())
    if not all_rows:
        return judge.unlisted(bridge.signature)
    rows = [row for row in all_rows if bridge.form is None or row.form in (None, bridge.form)]
    judgements = [_of_row(judge, row) for row in rows]
    fallback = max(judgements, key=lambda one: one.verdict.order, default=None)
    found = next((one for one in judgements if one.verdict.fits), fallback)
    return found or Judgement.unknown("not sampled in this form")


def _of_row(judge: CallJudge, row: Lowering) -> Judgement:
    if has_steps(row):
        basis = Basis.RUN if row.outcome is Outcome.VERIFIED else Basis.STATEMENT
        return judge.checker.judge([(name, ()) for name in row.operators], basis)
    if row.outcome is Outcome.MISSING:
        return no_counterpart(row)
    return Judgement.unknown(row.why_unverified)


def _spelled(typed: str) -> str:
    text = typed.strip().removeprefix("torch.ops.").removesuffix(".default")
    namespace, dot, rest = text.partition(".")
    return f"{namespace}::{rest}" if dot and namespace in ("aten", "prims") else text


def _meant(typed: str, names: Iterable[str]) -> list[str]:
    """In any letter case, with or without the namespace and the overload, or by its kernel."""
    text = _spelled(typed)
    kernel = signatures().get(text if "::" in text else f"aten::{text}")
    found = []
    for name in names:
        spellings = {name, name.rpartition("::")[2]}
        spellings |= {one.partition(".")[0] for one in spellings}
        if text.lower() in map(str.lower, spellings) or (kernel and name in kernel.names):
            found.append(name)
    return found


def _signatures_meant(typed: str) -> list[Signature]:
    by_operator = {signature.operator: signature for signature in signatures().values()}
    return [by_operator[name] for name in _meant(typed, by_operator)]


def _no_such_operator(typed: str, homes: Sequence[OperatorSet]) -> OpselError:
    place = f"{homes[0].name} has no" if len(homes) == 1 else "no set has the"
    names = [name for opset in homes for name in opset.available()]
    hint = did_you_mean(typed, names, cutoff=0.7) or "`opsel opsets NAME` lists a set's operators."
    if aten.overloads(OperatorName.split(_spelled(typed)).base):
        hint = "PyTorch has it, and export usually decomposes it. Run `opsel coverage` on a model."
    return OpselError(f"{place} operator {quoted(typed)}", hint=hint)
