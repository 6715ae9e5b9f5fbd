"""What a kernel's dtype switches can ask of the dtype header."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from opsel.errors import OpselError, quoted
from opsel.executorch.dtypes import DType, dtype_names

LAMBDA_TAG = "operator()"
"""The value of `__func__` inside a switch macro. Every kernel that passes `__func__` shares it."""

WHOLE_BUILD = "*"
"""In a mapping from operators to `Switches`, the key for facts that belong to no operator."""

TAG = r"[A-Za-z0-9_:.()\-]{1,200}"
"""The tags that the header can list. This pattern admits no C++ code."""

MACRO_NAME = r"[A-Za-z_][A-Za-z0-9_]{0,199}"


class Switches(NamedTuple):
    """The dtype switches that one kernel can reach.

    An `ET_SWITCH_*` macro asks the header under the tag that the kernel passes. A hand-written
    switch whose cases come from an `ET_FORALL_*` list and a *case macro* asks under the name of
    its function, but only if the header names that macro.
    """

    tags: frozenset[str] = frozenset()
    """The names that the kernel may switch under."""
    constants: frozenset[DType] = frozenset()
    """The dtypes that its code names, and so may choose whatever the tensors are."""
    on_scalar: bool = False
    """Whether it switches on a scalar argument's own type."""
    any_tag: bool = False
    """Whether it may switch under tags that are not listed, another operator's among them."""
    any_dtype: bool = False
    """Whether it may choose any dtype, because opsel could not read or resolve part of it."""
    data_tags: frozenset[str] = frozenset()
    """Further tags, under which it switches only on a tensor named as its input or output."""
    case_macros: frozenset[str] = frozenset()
    """The case macros of its hand-written switches."""
    plain_macros: frozenset[str] = frozenset()
    """Macros that some code passes to a list for another purpose. The header never names them."""
    open_tags: frozenset[str] = frozenset()
    """Tags that code outside the selection may use too. They allow every dtype."""
    fixed: frozenset[DType] = frozenset()
    """The dtypes of the tensors that its signature calls an index or a mask."""

    def merge(self, other: Switches) -> Switches:
        """Return the switches of a kernel that can do whatever either of the two can."""
        mine: tuple[Any, ...] = self
        return Switches(*(left | right for left, right in zip(mine, other, strict=True)))

    def to_json(self) -> dict[str, bool | list[str]]:
        """Return the fields that are not empty, with each set as a sorted list of names."""
        fields = self._asdict()
        fields.update({name: dtype_names(fields[name]) for name in _DTYPE_FIELDS})
        return {
            name: value if isinstance(value, bool) else sorted(value)
            for name, value in fields.items()
            if value
        }

    @classmethod
    def from_json(cls, entry: object, where: str | None = None) -> Switches:
        """Read what `to_json` wrote. The names reach a C++ header, so each one is checked."""
        if not isinstance(entry, dict):
            raise _damaged(entry, where)
        fields: dict[str, Any] = {}
        for name, value in entry.items():
            if isinstance(cls._field_defaults.get(name), bool) and isinstance(value, bool):
                fields[name] = value
            elif name in _PATTERNS and _all_match(_PATTERNS[name], value):
                items = map(DType.__getitem__, value) if name in _DTYPE_FIELDS else value
                fields[name] = frozenset(items)
            else:
                raise _damaged(name, where)
        return cls(**fields)


class DtypeTable(NamedTuple):
    """What `selected_op_variants.h` answers to each switch."""

    by_tag: Mapping[str, frozenset[DType]]
    """The tags whose dtypes differ from `other`."""
    other: frozenset[DType]
    """The dtypes of any other tag: all that the selection needs, since anyone may use that tag."""
    case_macros: frozenset[str] = frozenset()
    """The macros whose hand-written cases ask the header. All others keep every case."""

    def allowed(self, tag: str) -> frozenset[DType]:
        """Return the dtypes that a switch with this tag may take."""
        return self.by_tag.get(tag, self.other)


_DTYPE_FIELDS = ("constants", "fixed")
_PATTERNS = {
    **dict.fromkeys(_DTYPE_FIELDS, "|".join(DType.__members__)),
    **dict.fromkeys(("tags", "data_tags", "open_tags"), TAG),
    **dict.fromkeys(("case_macros", "plain_macros"), MACRO_NAME),
}


def _all_match(pattern: str, names: object) -> bool:
    return isinstance(names, list) and all(
        isinstance(name, str) and re.fullmatch(pattern, name) for name in names
    )


def _damaged(part: object, where: str | None) -> OpselError:
    return OpselError(
        f"the stored dtype switches cannot be read at {quoted(str(part))}",
        where=where,
        hint="Generate the selection again. If a newer opsel wrote it, use that version.",
    )
