"""What a kernel's `ET_SWITCH_*` macros can ask of the dtype header."""

from __future__ import annotations

from typing import NamedTuple

from opsel.executorch.dtypes import DType

LAMBDA_TAG = "operator()"
"""What `__func__` is inside a switch macro. Every kernel that passes `__func__` shares it."""


class Switches(NamedTuple):
    tags: frozenset[str] = frozenset()
    """The names that the kernel may switch under. Empty for a kernel with no switch."""
    constants: frozenset[DType] = frozenset()
    """Dtypes that its code names, and may choose whatever the tensors are."""
    on_scalar: bool = False
    """It switches on a scalar argument's own type."""
    any_tag: bool = False
    """It builds a tag with the preprocessor, so it may use any other operator's."""

    def merge(self, other: Switches) -> Switches:
        return Switches(
            self.tags | other.tags,
            self.constants | other.constants,
            self.on_scalar or other.on_scalar,
            self.any_tag or other.any_tag,
        )
