"""Lowerings as they stand in a set's file. A step is `add a:float32@self b:float32@0`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from opsel.opsets.model import Lowering, Outcome, Step, StepOperand


def read_lowerings(rows: Iterable[Mapping[str, Any]]) -> Iterator[Lowering]:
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
    """Those that differ only in their first operand's dtype share a row."""
    rows: dict[Lowering, dict[str, Any]] = {}
    for lowering in lowerings:
        dtype = lowering.dtypes[0][1] if lowering.dtypes else None
        twins = (one for one in rows if dtype and one.dtypes and _in_dtype(one, dtype) == lowering)
        if twin := next(twins, None):
            rows[twin].setdefault("also", []).append(dtype)
        else:
            rows[lowering] = _row(lowering)
    return list(rows.values())


def read_step(text: str) -> Step:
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
