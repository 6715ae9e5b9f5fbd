"""Reads and writes the shipped tables."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from update_tables import to_text

from opsel.files.resources import data_dir
from opsel.opsets.lowering_rows import in_dtype
from opsel.opsets.model import Lowering, Step


def read(name: str) -> dict[str, Any]:
    """Return a table as its file has it."""
    document: dict[str, Any] = json.loads(_path(name).read_text(encoding="utf-8"))
    return document


def update(name: str, fields: Mapping[str, Any], *, check: bool) -> bool:
    """Replace these top-level fields, or with `check` only compare. Return whether they differ."""
    current = read(name)
    changed = [key for key, value in fields.items() if current.get(key) != value]
    for key in changed:
        old, new = current.get(key), fields[key]
        entries = []
        if isinstance(old, dict) and isinstance(new, dict):
            entries = [entry for entry in {**old, **new} if old.get(entry) != new.get(entry)]
        print(f"{name}: {key} {'would change' if check else 'changed'}", *entries[:10])
    if changed and not check:
        text = to_text({**current, **fields}, 2) + "\n"
        _path(name).write_text(text, encoding="utf-8", newline="\n")
    return bool(changed)


def _path(name: str) -> Path:
    return Path(data_dir("executorch" if name == "signatures" else "opsets"), f"{name}.json")


def write_lowerings(lowerings: Iterable[Lowering]) -> list[dict[str, Any]]:
    """Return the rows. Lowerings that differ only in their first operand's dtype share one."""
    rows: dict[Lowering, dict[str, Any]] = {}
    for lowering in lowerings:
        dtype = lowering.dtypes[0][1] if lowering.dtypes else None
        twins = (
            seen for seen in rows if dtype and seen.dtypes and in_dtype(seen, dtype) == lowering
        )
        if twin := next(twins, None):
            rows[twin].setdefault("also", []).append(dtype)
        else:
            rows[lowering] = _row(lowering)
    return list(rows.values())


def _write_step(step: Step) -> str:
    words = (
        f"{name}:{dtype}" + ("" if rank is None else f"@{rank}")
        for name, dtype, rank in step.operands
    )
    return " ".join([step.operator, *words])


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
