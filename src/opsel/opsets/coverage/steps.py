"""Holds the steps of a lowering to a set's limits, and expands a composite that falls outside."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from opsel.opsets.call import Call
from opsel.opsets.coverage.results import Basis, Judgement, Verdict
from opsel.opsets.model import Combinations, Limit, OperatorSet, Step
from opsel.pte.model import tensor_bytes


class Operand(NamedTuple):
    """A tensor as a limit sees it. A rank of `None` is not known."""

    name: str
    dtype: str
    rank: int | None


class _Checked(NamedTuple):
    into: frozenset[str] = frozenset()
    breaches: frozenset[tuple[str, str]] = frozenset()
    """Each pair is what is not allowed, such as `int64`, and the operator that bars it."""
    lacks: frozenset[str] = frozenset()
    expanded: frozenset[str] = frozenset()


def _merged(parts: Iterable[_Checked]) -> _Checked:
    return _Checked(*(frozenset().union(*field) for field in zip(*parts, strict=True)))


class StepChecker:
    """Checks steps against one set's limits."""

    def __init__(self, opset: OperatorSet) -> None:
        self._set = opset
        self._check = cache(self._check_operator)

    def judge(self, steps: Iterable[tuple[str, tuple[Operand, ...]]], basis: Basis) -> Judgement:
        """Judge operators with their operands. `basis` counts only if they fit as they are."""
        checked = _merged(self._check(*step) for step in steps)
        into, lacks = tuple(sorted(checked.into)), tuple(sorted(checked.lacks))
        breaches = tuple(sorted(checked.breaches))
        reasons = _in_words(breaches)
        if checked.expanded:
            reasons += (f"with {', '.join(sorted(checked.expanded))} expanded",)
        if lacks:
            reasons = (f"lacks {', '.join(lacks)}", *reasons)
            return Judgement(Verdict.MISSING, Basis.STATEMENT, into, reasons, lacks, breaches)
        if checked.breaches:
            return Judgement(Verdict.LIMITED, Basis.STATEMENT, into, reasons, breaches=breaches)
        if checked.expanded:
            return Judgement(Verdict.DECOMPOSED, Basis.STATEMENT, into, reasons)
        return Judgement.fitting(into, basis)

    def judge_tensors(self, operands: Iterable[Operand], largest: int = 0) -> Judgement | None:
        """Return `limited` if a limit on all tensors is broken. `largest` is a size in bytes."""
        limit = self._set.tensors
        breached = {what for operand in operands for what in self._breaches(operand, limit)}
        most = self._set.max_tensor_bytes
        if most is not None and largest > most:
            breached.add(f"tensor over {most:,} bytes")
        if not breached:
            return None
        breaches = tuple((what, self._set.name) for what in sorted(breached))
        return Judgement(Verdict.LIMITED, Basis.STATEMENT, (), _in_words(breaches), (), breaches)

    def bind(self, step: Step, data: Operand, call: Call | None) -> tuple[str, tuple[Operand, ...]]:
        """Return the step with this call's dtypes and ranks. Without a call, no rank is known."""
        if not step.operands:
            return step.operator, (self._as_main(step.operator, data),)
        operands = []
        for name, dtype, rank in step.operands:
            ranks: list[int | None] = [None]
            if call is not None and isinstance(rank, str):
                ranks = [len(tensor.shape) for tensor in call.tensors(rank)]
            elif call is not None and isinstance(rank, int):
                ranks = [rank]
            operands += [Operand(name, dtype, known) for known in ranks]
        return step.operator, tuple(dict.fromkeys(operands))

    def _as_main(self, name: str, data: Operand) -> Operand:
        operator = self._set.operators[name]
        return Operand(operator.main_operand, "bool" if operator.logical else data.dtype, data.rank)

    def _check_operator(self, name: str, operands: tuple[Operand, ...]) -> _Checked:
        operator = self._set.operators[name]
        breached = {
            what
            for operand in operands
            for what in self._breaches(operand, operator.limit(operand.name))
        }
        if not breached and operator.combinations and not _combine(operator.combinations, operands):
            breached.add(f"mix of {' and '.join(sorted({operand.dtype for operand in operands}))}")
        itself = _Checked(frozenset({name}), frozenset((what, name) for what in breached))
        if operator.available and not (breached and operator.decomposition):
            return itself
        if not operator.decomposition:
            return _Checked(frozenset({name}), lacks=frozenset({name}))
        # Each part gets the operand that carries the data, at the highest rank that the step has.
        main = [operand for operand in operands if operand.name == operator.main_operand]
        rank = max((operand.rank for operand in operands if operand.rank is not None), default=None)
        data = [operand._replace(rank=rank) for operand in main or operands[:1]]
        parts = _merged(
            self._check(part, tuple(self._as_main(part, operand) for operand in data))
            for part in operator.decomposition
        )
        if operator.available and (parts.breaches or parts.lacks):
            return itself
        return parts._replace(expanded=parts.expanded | {name})

    def _breaches(self, operand: Operand, limit: Limit) -> Iterator[str]:
        dtype, rank = self._set.dtype_name(operand.dtype), operand.rank
        if limit.dtypes is not None and dtype not in limit.dtypes:
            yield dtype
        most = math.inf if limit.max_rank is None else limit.max_rank
        if rank is not None and not limit.min_rank <= rank <= most:
            yield f"rank {rank}"


def operands_of(call: Call) -> tuple[Operand, ...]:
    """Return the call's distinct operands."""
    found = (
        Operand(name, tensor.dtype.torch_name, len(tensor.shape))
        for name, tensors in call.operands().items()
        for tensor in tensors
    )
    return tuple(dict.fromkeys(found))


def largest_tensor(call: Call) -> int:
    """Return the size of the call's largest tensor, in bytes."""
    tensors = (tensor for found in call.operands().values() for tensor in found)
    return max((tensor_bytes(tensor.dtype, tensor.shape) for tensor in tensors), default=0)


def _combine(allowed: Combinations, operands: tuple[Operand, ...]) -> bool:
    """A list counts as its first tensor, as it does for the Edge verifier."""
    dtypes = {operand.name: operand.dtype for operand in reversed(operands)}
    for row in allowed.rows:
        chosen: dict[str, str] = {}
        columns = zip(allowed.operands, row, strict=True)
        pairs = [(group, dtypes[name]) for name, group in columns if name in dtypes]
        if all(
            dtype in allowed.groups[group] and chosen.setdefault(group, dtype) == dtype
            for group, dtype in pairs
        ):
            return True
    return False


def _in_words(breaches: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    places: dict[str, list[str]] = defaultdict(list)
    for what, where in sorted(breaches):
        places[what].append(where)
    return tuple(f"no {what} in {', '.join(where)}" for what, where in places.items())
