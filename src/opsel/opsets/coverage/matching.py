"""How far a sample's lowering speaks for a call in other dtypes."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from opsel.opsets.model import Lowering, Outcome


class Likeness(IntEnum):
    """How near a sample's dtypes are to a call's. A lower number is nearer."""

    SAME_DTYPES = 0
    SAME_KINDS = 1
    """The call has, say, float16 for float32. The steps are taken to be the same."""
    ANY_DTYPES = 2
    OTHER_KINDS = 3
    """The call has, say, int32 for float32. This can show a limit, but never a fit."""


class Match(NamedTuple):
    """A sample that may speak for a call."""

    likeness: Likeness
    lowering: Lowering
    """The sample's lowering, rewritten in the call's dtypes."""


def kind_of(dtype: str) -> str:
    """Return `integer` or `float`. Any other dtype is a kind of its own."""
    if dtype.startswith(("int", "uint")):
        return "integer"
    return "float" if dtype in ("bfloat16", "float16", "float32", "float64") else dtype


def matches(rows: Iterable[Lowering], dtypes: tuple[tuple[str, str], ...]) -> list[Match]:
    """Return the rows that can speak for these dtypes: the nearest first, then those with steps."""
    found = (match for row in rows if (match := _match(row, dtypes)))
    return sorted(found, key=lambda match: (match.likeness, not has_steps(match.lowering)))


def has_steps(row: Lowering) -> bool:
    """Return whether the row says what the call becomes."""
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
