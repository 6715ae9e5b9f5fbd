"""The dtype switches of the built-in kernels, as `tools/` read them from ExecuTorch's sources."""

from __future__ import annotations

from opsel.catalog.tables import table
from opsel.model.dtypes import DType
from opsel.model.switches import Switches


def shipped_switches(operator: str) -> Switches | None:
    entry = table("switches")["operators"].get(operator)
    if entry is None:
        return None
    return Switches(
        frozenset(entry.get("tags", ())),
        frozenset(DType[name] for name in entry.get("constants", ())),
        entry.get("on_scalar", False),
        entry.get("any_tag", False),
    )
