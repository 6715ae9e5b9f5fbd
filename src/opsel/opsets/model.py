"""An operator set: its operators, their limits, and how ATen calls are lowered to them.

Dtypes here are names such as `float32`, since a set may have some that PyTorch lacks.
"""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from types import MappingProxyType
from typing import NamedTuple


class Limit(NamedTuple):
    """What one operand may be. None is no bound."""

    dtypes: frozenset[str] | None = None
    min_rank: int = 0
    max_rank: int | None = None


class Combinations(NamedTuple):
    """The dtypes that go together. Within a row, operands of one group have one dtype."""

    operands: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    groups: Mapping[str, frozenset[str]]


class SetOperator(NamedTuple):
    decomposition: tuple[str, ...] = ()
    operands: Mapping[str, Limit] = MappingProxyType({})
    """The one that carries the data comes first."""
    other_operands: Limit = Limit()
    combinations: Combinations | None = None
    logical: bool = False
    """Works on masks, whatever the dtype of the operator that decomposes into it."""
    available: bool = True
    """False where a backend, or a set that is based on another, leaves it out."""

    @property
    def kind(self) -> str:
        return "composite" if self.decomposition else "core"

    @property
    def main_operand(self) -> str:
        return next(iter(self.operands), "input")

    def limit(self, operand: str) -> Limit:
        return self.operands.get(operand, self.other_operands)


class StepOperand(NamedTuple):
    name: str
    dtype: str
    rank: int | str | None = None
    """A fixed rank, or the name of the ATen operand whose rank it has."""


class Step(NamedTuple):
    """One operator of a lowering. Without operands, it works on the call's data."""

    operator: str
    operands: tuple[StepOperand, ...] = ()


class Outcome(str, Enum):
    VERIFIED = "verified"
    """The steps ran, and matched PyTorch."""
    STATED = "stated"
    REFUSED = "refused"
    """The steps are within the backend's limits, and it refused them all the same."""
    FAILED = "failed"
    """The converter failed or was wrong, which says nothing about the set."""
    MISSING = "missing"


class Lowering(NamedTuple):
    """What one kind of ATen call becomes."""

    outcome: Outcome
    steps: tuple[Step, ...] = ()
    form: tuple[str, ...] | None = None
    """The traits of the call, such as `transposed`. None is any form."""
    dtypes: tuple[tuple[str, str], ...] | None = None
    """Each tensor operand of the call, with its dtype. None is any dtypes."""
    note: str = ""

    @property
    def operators(self) -> tuple[str, ...]:
        return tuple(sorted({step.operator for step in self.steps}))

    @property
    def works(self) -> bool:
        return self.outcome in (Outcome.VERIFIED, Outcome.STATED)

    @property
    def why_unverified(self) -> str:
        return self.note or "no lowering was verified"

    def with_dtypes(self, replaced: Mapping[str, str]) -> Lowering:
        def replace(operand: StepOperand) -> StepOperand:
            return operand._replace(dtype=replaced.get(operand.dtype, operand.dtype))

        steps = (Step(name, tuple(map(replace, operands))) for name, operands in self.steps)
        dtypes = self.dtypes and tuple((name, replaced.get(old, old)) for name, old in self.dtypes)
        return self._replace(steps=tuple(dict.fromkeys(steps)), dtypes=dtypes)


class Source(NamedTuple):
    name: str
    licence: str


class OperatorSet(NamedTuple):
    name: str
    version: str
    description: str
    sources: tuple[Source, ...]
    operators: Mapping[str, SetOperator]
    lowerings: Mapping[str, tuple[Lowering, ...]]
    """By functional ATen name. An ATen operator that is itself in `operators` needs none."""
    based_on: str = ""
    measured_with: str = ""
    limits: str = ""
    """Whose limits the operators have."""
    tensors: Limit = Limit()
    """Holds for every tensor, whatever the operator."""
    max_tensor_bytes: int | None = None
    bool_as: str = "bool"
    glue: frozenset[str] = frozenset()
    """Operators that a converter adds only to line operands up."""
    complete: bool = True
    """An ATen operator that it does not mention is missing, rather than unknown."""

    def dtype_name(self, torch_name: str) -> str:
        return self.bool_as if torch_name == "bool" else torch_name

    def available(self) -> list[str]:
        return [name for name, operator in self.operators.items() if operator.available]

    def primitives(self, name: str) -> list[str]:
        """The core operators that `name` ends in."""
        seen: set[str] = set()
        pending = [name]
        while pending:
            if (one := pending.pop()) not in seen:
                seen.add(one)
                pending += self.operators[one].decomposition
        return sorted(one for one in seen if not self.operators[one].decomposition)
