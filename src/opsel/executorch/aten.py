"""Every `aten::` name that PyTorch has, and the out variant of each."""

from __future__ import annotations

from opsel.common.resources import shipped_json
from opsel.executorch.names import ATEN, OperatorName


def overloads(base: str) -> dict[str, str | None]:
    """Each overload of `aten::base` ("" is the default one), with its out variant's, if any."""
    found: dict[str, str | None] = shipped_json("executorch", "aten")["operators"].get(base, {})
    return found


def all_names() -> list[str]:
    operators = shipped_json("executorch", "aten")["operators"]
    return [str(OperatorName(ATEN, base, one)) for base in operators for one in operators[base]]
