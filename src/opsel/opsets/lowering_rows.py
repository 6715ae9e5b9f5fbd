"""Reads and writes lowerings as they stand in a set's file.

The step `add a:float32@self b:float32@0` is an `add` whose operand `a` has the rank of the call's
`self`, and whose operand `b` has rank 0.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from opsel.opsets.model import Lowering, Outcome, Step, StepOperand


def read_lowerings(rows: Iterable[Mapping[str, Any]]) -> Iterator[Lowering]:
    """Yield the lowering of each row, and one more for each dtype in its `also`."""
    for row in rows:
        steps = tuple(map(read_step, row.get("steps", ())))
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
                yield _in_dtype(lowering, dtype)


def write_lowerings(lowerings: Iterable[Lowering]) -> list[dict[str, Any]]:
    """Return the rows. Lowerings that differ only in their first operand's dtype share one."""
    rows: dict[Lowering, dict[str, Any]] = {}
    for lowering in lowerings:
        dtype = lowering.dtypes[0][1] if lowering.dtypes else None
        twins = (
            seen for seen in rows if dtype and seen.dtypes and _in_dtype(seen, dtype) == lowering
        )
        if twin := next(twins, None):
            rows[twin].setdefault("also", []).append(dtype)
        else:
            rows[lowering] = _row(lowering)
    return list(rows.values())


def read_step(text: str) -> Step:
    """Parse one step, such as `add a:float32@self`."""
    operator, *words = text.split()
    operands = []
    for word in words:
        name, _, rest = word.partition(":")
        dtype, _, rank = rest.partition("@")
        operands.append(StepOperand(name, dtype, int(rank) if rank.isdigit() else rank or None))
    return Step(operator, tuple(operands))


def _write_step(step: Step) -> str:
    words = (
        f"{name}:{dtype}" + ("" if rank is None else f"@{rank}")
        for name, dtype, rank in step.operands
    )
    return " ".join([step.operator, *words])


def _in_dtype(lowering: Lowering, dtype: str) -> Lowering:
    return lowering.with_dtypes({old: dtype for _, old in (lowering.dtypes or ())[:1]})


def _row(lowering: Lowering) -> dict[str, Any]:
    row: dict[str, Any] = {"outcome": lowering.outcome.value}
    if lowering.form is not None:
        row["form"] = list(lowering.form)
    if lowering.dtypes:
        row["dtypes"] = " ".join(map(":".join, lowering.dtypes))
    if lowering.steps or lowering.works:
        row["steps"] = [_write_step(step) for step in lowering.steps]
    if lowering.note:
        row["note"] = lowering.note
    return row
