"""An operator set: its operators, their limits, and how ATen calls are lowered to them.

Dtypes here are names such as `float32`, because a set may have some that PyTorch lacks.
"""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from types import MappingProxyType
from typing import NamedTuple


class Limit(NamedTuple):
    """What one operand may be. `None` means that there is no bound."""

    dtypes: frozenset[str] | None = None
    min_rank: int = 0
    max_rank: int | None = None


class Combinations(NamedTuple):
    """The dtypes that go together. Within a row, operands of one group have one dtype."""

    operands: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    groups: Mapping[str, frozenset[str]]


class SetOperator(NamedTuple):
    """One operator of a set, with the limits on its operands."""

    decomposition: tuple[str, ...] = ()
    operands: Mapping[str, Limit] = MappingProxyType({})
    """The operand that carries the data comes first."""
    other_operands: Limit = Limit()
    combinations: Combinations | None = None
    logical: bool = False
    """It works on masks, whatever the dtype of the operator that decomposes into it."""
    available: bool = True
    """This is false if a backend or a derived set leaves the operator out."""

    @property
    def kind(self) -> str:
        """An operator is `composite` if it has a decomposition, and else `core`."""
        return "composite" if self.decomposition else "core"

    @property
    def main_operand(self) -> str:
        """The name of the operand that carries the data."""
        return next(iter(self.operands), "input")

    def limit(self, operand: str) -> Limit:
        """Return the limit on the operand of this name."""
        return self.operands.get(operand, self.other_operands)


class StepOperand(NamedTuple):
    """A tensor that a step of a lowering reads or writes."""

    name: str
    dtype: str
    rank: int | str | None = None
    """A fixed rank, or the name of the ATen operand whose rank it has."""


class Step(NamedTuple):
    """One operator of a lowering. Without operands, it works on the call's data."""

    operator: str
    operands: tuple[StepOperand, ...] = ()


class Outcome(str, Enum):
    """How a lowering is known to work, or why it is not."""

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
    """The traits of the call, such as `transposed`. `None` means every form."""
    dtypes: tuple[tuple[str, str], ...] | None = None
    """Each tensor operand of the call, with its dtype. `None` means all dtypes."""
    note: str = ""

    @property
    def operators(self) -> tuple[str, ...]:
        """The distinct operators of the steps, sorted."""
        return tuple(sorted({step.operator for step in self.steps}))

    @property
    def works(self) -> bool:
        """Whether a run or a statement says that the steps compute the call."""
        return self.outcome in (Outcome.VERIFIED, Outcome.STATED)

    @property
    def why_unverified(self) -> str:
        """The reason to give for a lowering that does not work."""
        return self.note or "no lowering was verified"

    def with_dtypes(self, replaced: Mapping[str, str]) -> Lowering:
        """Return the lowering with each dtype in `replaced` swapped for the one it maps to."""

        def replace(operand: StepOperand) -> StepOperand:
            return operand._replace(dtype=replaced.get(operand.dtype, operand.dtype))

        steps = (Step(name, tuple(map(replace, operands))) for name, operands in self.steps)
        dtypes = self.dtypes and tuple((name, replaced.get(old, old)) for name, old in self.dtypes)
        return self._replace(steps=tuple(dict.fromkeys(steps)), dtypes=dtypes)


class Source(NamedTuple):
    """Where a set's facts come from."""

    name: str
    licence: str


class OperatorSet(NamedTuple):
    """A set of operators, and what ATen calls become in it."""

    name: str
    version: str
    description: str
    sources: tuple[Source, ...]
    operators: Mapping[str, SetOperator]
    lowerings: Mapping[str, tuple[Lowering, ...]]
    """The keys are functional ATen names. An ATen operator that is in `operators` needs none."""
    based_on: str = ""
    measured_with: str = ""
    limits: str = ""
    """This says in words whose limits the operators have."""
    tensors: Limit = Limit()
    """This limit holds for every tensor, whatever the operator."""
    max_tensor_bytes: int | None = None
    bool_as: str = "bool"
    glue: frozenset[str] = frozenset()
    """A converter adds these operators only to line operands up."""
    complete: bool = True
    """An ATen operator that the set does not mention is missing, rather than unknown."""
    integer_lowerings: Mapping[str, tuple[Lowering, ...]] = MappingProxyType({})
    """These say what a call between dequantize and quantize becomes in integers."""
    dynamic_shapes: bool | None = None
    """Whether shapes may vary at run time. `None` means that the set does not say."""
    dynamic_steps: Mapping[str, str] = MappingProxyType({})
    """Each operator that needs static shapes maps to the one that takes its place otherwise."""
    static_only: frozenset[str] = frozenset()
    """The lowerings of these ATen operators hold only for static shapes."""

    @property
    def integer_only(self) -> bool:
        """Whether the set runs quantized models, and has no floating-point dtype."""
        dtypes = self.tensors.dtypes
        has_floats = dtypes is None or any("float" in dtype for dtype in dtypes)
        return bool(self.integer_lowerings) and not has_floats

    def all_lowerings(self, operator: str) -> tuple[Lowering, ...]:
        """Return an operator's plain and integer lowerings, with the set's usual kind first."""
        plain, integer = self.lowerings.get(operator, ()), self.integer_lowerings.get(operator, ())
        return (*integer, *plain) if self.integer_only else (*plain, *integer)

    def dtype_name(self, torch_name: str) -> str:
        """Return the dtype in which the set holds one of PyTorch's."""
        return self.bool_as if torch_name == "bool" else torch_name

    def available(self) -> list[str]:
        """Return the names of the operators that the set has."""
        return [name for name, operator in self.operators.items() if operator.available]

    def primitives(self, name: str) -> list[str]:
        """Return the core operators that are left when `name` is decomposed all the way."""
        seen: set[str] = set()
        pending = [name]
        while pending:
            if (part := pending.pop()) not in seen:
                seen.add(part)
                pending += self.operators[part].decomposition
        return sorted(part for part in seen if not self.operators[part].decomposition)
