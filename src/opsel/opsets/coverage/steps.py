"""Holds the steps of a lowering to a set's limits, and expands a composite that falls outside."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from opsel.opsets.call import Call
from opsel.opsets.coverage.results import Basis, Judgement, Verdict
from opsel.opsets.model import Combinations, Limit, OperatorSet, Step


class Operand(NamedTuple):
    name: str
    dtype: str
    rank: int | None


class _Checked(NamedTuple):
    into: frozenset[str] = frozenset()
    breaches: frozenset[tuple[str, str]] = frozenset()
    """What is not allowed, such as `int64`, and where."""
    lacks: frozenset[str] = frozenset()
    expanded: frozenset[str] = frozenset()


def _merged(parts: Iterable[_Checked]) -> _Checked:
    return _Checked(*(frozenset().union(*field) for field in zip(*parts, strict=True)))


class StepChecker:
    def __init__(self, opset: OperatorSet) -> None:
        self._set = opset
        self._check = cache(self._check_operator)

    def judge(self, steps: Iterable[tuple[str, tuple[Operand, ...]]], basis: Basis) -> Judgement:
        checked = _merged(self._check(*step) for step in steps)
        into, lacks = tuple(sorted(checked.into)), tuple(sorted(checked.lacks))
        reasons = _in_words(checked.breaches)
        if checked.expanded:
            reasons += (f"with {', '.join(sorted(checked.expanded))} expanded",)
        if lacks:
            reasons = (f"lacks {', '.join(lacks)}", *reasons)
            return Judgement(Verdict.MISSING, Basis.STATEMENT, into, reasons, lacks)
        if checked.breaches:
            return Judgement(Verdict.LIMITED, Basis.STATEMENT, into, reasons)
        if checked.expanded:
            return Judgement(Verdict.DECOMPOSED, Basis.STATEMENT, into, reasons)
        return Judgement.fitting(into, basis)

    def judge_tensors(self, operands: Iterable[Operand], largest: int = 0) -> Judgement | None:
        """The limits that hold whatever the operator. `largest` is in bytes."""
        breached = {what for one in operands for what in self._breaches(one, self._set.tensors)}
        most = self._set.max_tensor_bytes
        if most is not None and largest > most:
            breached.add(f"tensor over {most:,} bytes")
        reasons = _in_words((what, self._set.name) for what in breached)
        return Judgement(Verdict.LIMITED, Basis.STATEMENT, (), reasons) if reasons else None

    def bind(self, step: Step, data: Operand, call: Call | None) -> tuple[str, tuple[Operand, ...]]:
        """The step on this call's tensors. Without a call, no rank is known."""
        if not step.operands:
            return step.operator, (self._as_main(step.operator, data),)
        operands = []
        for name, dtype, rank in step.operands:
            ranks: list[int | None] = [None]
            if call is not None and isinstance(rank, str):
                ranks = [len(tensor.shape) for tensor in call.tensors(rank)]
            elif call is not None and isinstance(rank, int):
                ranks = [rank]
            operands += [Operand(name, dtype, one) for one in ranks]
        return step.operator, tuple(dict.fromkeys(operands))

    def _as_main(self, name: str, data: Operand) -> Operand:
        operator = self._set.operators[name]
        return Operand(operator.main_operand, "bool" if operator.logical else data.dtype, data.rank)

    def _check_operator(self, name: str, operands: tuple[Operand, ...]) -> _Checked:
        operator = self._set.operators[name]
        breached = {
            what for one in operands for what in self._breaches(one, operator.limit(one.name))
        }
        if not breached and operator.combinations and not _combine(operator.combinations, operands):
            breached.add(f"mix of {' and '.join(sorted({one.dtype for one in operands}))}")
        itself = _Checked(frozenset({name}), frozenset((what, name) for what in breached))
        if operator.available and not (breached and operator.decomposition):
            return itself
        if not operator.decomposition:
            return _Checked(frozenset({name}), lacks=frozenset({name}))
        # The operand that carries the data, at the highest rank that the step reaches.
        data = [one for one in operands if one.name == operator.main_operand] or operands[:1]
        rank = max((one.rank for one in operands if one.rank is not None), default=None)
        parts = _merged(
            self._check(part, tuple(self._as_main(part, one._replace(rank=rank)) for one in data))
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
    found = (
        Operand(name, tensor.dtype.torch_name, len(tensor.shape))
        for name, tensors in call.operands().items()
        for tensor in tensors
    )
    return tuple(dict.fromkeys(found))


def largest_tensor(call: Call) -> int:
    """In bytes. A dtype's name holds its width, but for bool."""
    sizes = [0]
    for tensor in (one for tensors in call.operands().values() for one in tensors):
        bits = re.search(r"\d+", tensor.dtype.torch_name)
        sizes.append(math.prod(tensor.shape) * int(bits[0] if bits else 8) // 8)
    return max(sizes)


def _combine(allowed: Combinations, operands: tuple[Operand, ...]) -> bool:
    """A list counts as its first tensor, as it does for the Edge verifier."""
    dtypes = {one.name: one.dtype for one in reversed(operands)}
    for row in allowed.rows:
        chosen: dict[str, str] = {}
        pairs = [(w, dtypes[n]) for n, w in zip(allowed.operands, row, strict=True) if n in dtypes]
        if all(d in allowed.groups[w] and chosen.setdefault(w, d) == d for w, d in pairs):
            return True
    return False


def _in_words(breaches: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    places: dict[str, list[str]] = defaultdict(list)
    for what, where in sorted(breaches):
        places[what].append(where)
    return tuple(f"no {what} in {', '.join(where)}" for what, where in places.items())
