"""The dtype switches of the built-in kernels, as `tools/` read them from ExecuTorch's sources."""

from __future__ import annotations

from opsel.common.resources import shipped_json
from opsel.executorch.dtypes import DType
from opsel.executorch.switches import Switches


def shipped_switches(operator: str) -> Switches | None:
    entry = shipped_json("executorch", "switches")["operators"].get(operator)
    if entry is None:
        return None
    return Switches(
        frozenset(entry.get("tags", ())),
        frozenset(DType[name] for name in entry.get("constants", ())),
        entry.get("on_scalar", False),
        entry.get("any_tag", False),
    )
