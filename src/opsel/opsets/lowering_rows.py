"""Reads lowerings as they stand in a set's file.

The step `add a:float32@self b:float32@0` is an `add` whose operand `a` has the rank of the call's
`self`, and whose operand `b` has rank 0.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from opsel.opsets.model import Lowering, Outcome, Step, StepOperand


def read_lowerings(rows: Iterable[Mapping[str, Any]]) -> Iterator[Lowering]:
    """Yield the lowering of each row, and one more for each dtype in its `also`."""
    for row in rows:
        steps = tuple(map(_read_step, row.get("steps", ())))
        pairs = (word.partition(":")[::2] for word in row.get("dtypes", "").split())
        lowering = Lowering(
            Outcome(row.get("outcome", Outcome.STATED)),
            steps,
            tuple(sorted(row["form"])) if "form" in row else None,
            tuple(pairs) or None,
            row.get("note", ""),
        )
        yield lowering
        if lowering.dtypes:
            for dtype in row.get("also", ()):
                yield in_dtype(lowering, dtype)


def _read_step(text: str) -> Step:
    """Parse one step, such as `add a:float32@self`."""
    operator, *words = text.split()
    operands = []
    for word in words:
        name, _, rest = word.partition(":")
        dtype, _, rank = rest.partition("@")
        operands.append(StepOperand(name, dtype, int(rank) if rank.isdigit() else rank or None))
    return Step(operator, tuple(operands))


def in_dtype(lowering: Lowering, dtype: str) -> Lowering:
    """Return the lowering with another dtype in place of its first operand's."""
    return lowering.with_dtypes({old: dtype for _, old in (lowering.dtypes or ())[:1]})
