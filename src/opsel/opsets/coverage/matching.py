"""How far a sample's lowering speaks for a call in other dtypes."""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from opsel.opsets.model import Lowering, Outcome


class Likeness(IntEnum):
    SAME_DTYPES = 0
    SAME_KINDS = 1
    """Such as float16 for float32. The steps are taken to be the same."""
    ANY_DTYPES = 2
    OTHER_KINDS = 3
    """Such as int32 for float32. It can show that a call is limited, never that it fits."""


class Match(NamedTuple):
    likeness: Likeness
    lowering: Lowering
    """In the call's dtypes."""


def kind_of(dtype: str) -> str:
    if dtype.startswith(("int", "uint")):
        return "integer"
    return "float" if dtype in ("bfloat16", "float16", "float32", "float64") else dtype


def matches(rows: Iterable[Lowering], dtypes: tuple[tuple[str, str], ...]) -> list[Match]:
    """The nearest first, and among equals one that has steps."""
    found = (match for row in rows if (match := _match(row, dtypes)))
    return sorted(found, key=lambda match: (match.likeness, not has_steps(match.lowering)))


def has_steps(row: Lowering) -> bool:
    return row.outcome not in (Outcome.FAILED, Outcome.MISSING)


def _match(row: Lowering, dtypes: tuple[tuple[str, str], ...]) -> Match | None:
    if row.dtypes is None:
        return Match(Likeness.ANY_DTYPES, row)
    sampled = dict(row.dtypes)
    replaced: dict[str, str] = {}
    # The call may lack an optional operand of the sample, but may not have one more.
    for name, dtype in dtypes:
        if name not in sampled or replaced.setdefault(sampled[name], dtype) != dtype:
            return None
    if all(old == new for old, new in replaced.items()):
        return Match(Likeness.SAME_DTYPES, row)
    alike = all(kind_of(old) == kind_of(new) for old, new in replaced.items())
    return Match(Likeness.SAME_KINDS if alike else Likeness.OTHER_KINDS, row.with_dtypes(replaced))
