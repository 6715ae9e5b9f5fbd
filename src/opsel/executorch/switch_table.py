"""The dtype switches of the built-in kernels, as `tools/` read them from ExecuTorch's sources."""

from __future__ import annotations

from opsel.common.resources import shipped_json
from opsel.executorch.switches import Switches


def shipped_switches(operator: str) -> Switches | None:
    """Return the switches of the operator's built-in kernels, or `None` if none was read.

    `WHOLE_BUILD` in place of an operator gives the facts about ExecuTorch's other code.
    """
    entry = shipped_json("executorch", "switches")["operators"].get(operator)
    return None if entry is None else Switches.from_json(entry)
