"""Every `aten::` name that PyTorch has, and the out variant of each."""

from __future__ import annotations

from opsel.catalog.tables import table
from opsel.model.names import ATEN, OperatorName


def overloads(base: str) -> dict[str, str | None]:
    """Each overload of `aten::base` ("" is the default one), with its out variant's, if any."""
    found: dict[str, str | None] = table("aten")["operators"].get(base, {})
    return found


def all_names() -> list[str]:
    operators = table("aten")["operators"]
    return [str(OperatorName(ATEN, base, one)) for base in operators for one in operators[base]]
