"""Every `aten::` name that PyTorch has, and the out variant of each."""

from collections.abc import Mapping
from typing import NamedTuple

from opsel.executorch.names import ATEN, OperatorName


class AtenNames(NamedTuple):
    operators: Mapping[str, Mapping[str, str | None]]

    def overloads(self, base: str) -> Mapping[str, str | None]:
        """Map each overload of `aten::base` ("" is the default one) to its out variant's."""
        return self.operators.get(base, {})

    def all_names(self) -> list[str]:
        return [
            str(OperatorName(ATEN, base, overload))
            for base, overloads in self.operators.items()
            for overload in overloads
        ]
