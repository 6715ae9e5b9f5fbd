"""What changed between two selections."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from opsel.executorch.dtypes import DType
from opsel.selection.loading import Loaded, as_loaded
from opsel.selection.selection import Selection
from opsel.selection.selectors.arguments import Selector
from opsel.selection.stored import spelling


class Names(NamedTuple):
    added: tuple[str, ...]
    removed: tuple[str, ...]


class DtypeChange(NamedTuple):
    """An operator's dtypes before and after. `None` means every dtype."""

    old: frozenset[DType] | None
    new: frozenset[DType] | None


class Diff(NamedTuple):
    include_all_operators: tuple[bool, bool]
    operators: Names
    dtypes: Mapping[str, DtypeChange]
    """The changes for operators that both have. The key `*` holds the change in what `Y` allows."""
    backends: Names

    @property
    def same(self) -> bool:
        old, new = self.include_all_operators
        return old == new and not (self.dtypes or any(self.operators) or any(self.backends))


def diff(old: Loaded | Selector, new: Loaded | Selector) -> Diff:
    """Return the operators, dtypes and backends that were added and removed."""
    return _compare(as_loaded(old).selection, as_loaded(new).selection)


def _compare(old: Selection, new: Selection) -> Diff:
    pairs = {
        name: (use, new.operators[name])
        for name, use in old.operators.items()
        if name in new.operators
    }
    if old.every_operator and new.every_operator:
        pairs[spelling.EVERY_OPERATOR] = (old.every_operator, new.every_operator)
    changes = {name: DtypeChange(was.dtypes, now.dtypes) for name, (was, now) in pairs.items()}
    operators = _names(old.operators, new.operators)
    return Diff(
        (old.include_all_operators, new.include_all_operators),
        # `Y` holds every operator, so none is added to it or removed by it.
        Names(
            () if old.include_all_operators else operators.added,
            () if new.include_all_operators else operators.removed,
        ),
        {name: change for name, change in changes.items() if change.old != change.new},
        _names(old.backends, new.backends),
    )


def _names(old: Collection[str], new: Collection[str]) -> Names:
    return Names(tuple(sorted(set(new) - set(old))), tuple(sorted(set(old) - set(new))))
