"""Operator names: `namespace::base.overload`."""

from __future__ import annotations

import re
from typing import NamedTuple

from opsel.errors import OpselError, quoted
from opsel.files import limits

ATEN = "aten"
COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_REGISTRABLE = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_:.\-]*")


class OperatorName(NamedTuple):
    namespace: str
    base: str
    overload: str

    @classmethod
    def split(cls, name: str) -> OperatorName:
        """Take a name apart. A name without a namespace is in `aten::`."""
        namespace, _, rest = name.rpartition("::")
        base, _, overload = rest.partition(".")
        return cls(namespace or ATEN, base, overload)

    @property
    def bare(self) -> str:
        return f"{self.namespace}::{self.base}"

    def __str__(self) -> str:
        return f"{self.bare}.{self.overload}" if self.overload else self.bare


def checked_name(name: str) -> str:
    """Return the name, or refuse it if it could become code in the files that opsel writes."""
    if len(name) > limits.NAME_LENGTH:
        raise OpselError(
            f"the operator name {quoted(name)} is over the limit of {limits.NAME_LENGTH} characters"
        )
    if not _REGISTRABLE.fullmatch(name):
        raise OpselError(
            f"{quoted(name)} is not an operator name",
            hint="A name has the form namespace::name.overload, such as aten::add.out.",
        )
    return name
