"""What changed between two selections."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from types import MappingProxyType
from typing import NamedTuple

from opsel.executorch.dtypes import DType
from opsel.selection.delegated import DelegateUse
from opsel.selection.loading import Loaded, as_loaded
from opsel.selection.selection import Selection
from opsel.selection.selectors.arguments import Selector
from opsel.selection.stored import spelling
from opsel.selection.stored.nodes import EVERY_NODE


class Names(NamedTuple):
    added: tuple[str, ...]
    removed: tuple[str, ...]


class DtypeChange(NamedTuple):
    """An operator's dtypes before and after. `None` means every dtype."""

    old: frozenset[DType] | None
    new: frozenset[DType] | None


class NodeChange(NamedTuple):
    """A node type's datatypes before and after. There are none where it is absent."""

    old: tuple[str, ...]
    new: tuple[str, ...]


class Diff(NamedTuple):
    include_all_operators: tuple[bool, bool]
    operators: Names
    dtypes: Mapping[str, DtypeChange]
    """The changes for operators that both have. The key `*` holds the change in what `Y` allows."""
    backends: Names
    nodes: Mapping[str, Mapping[str, NodeChange]] = MappingProxyType({})
    """The changes inside each delegate that both have. The node `*`, in `*`, is the whole of it."""
    not_compared: tuple[str, ...] = ()
    """The delegates whose nodes one side does not record, since opsel 0.1 stored it."""

    @property
    def same(self) -> bool:
        old, new = self.include_all_operators
        return old == new and not any((self.dtypes, self.nodes, *self.operators, *self.backends))


def diff(old: Loaded | Selector, new: Loaded | Selector) -> Diff:
    """Return the operators, dtypes, backends and nodes that were added and removed."""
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
    was, now = old.delegated, new.delegated
    both = sorted(was.keys() & now.keys())
    compared = [name for name in both if was[name].recorded and now[name].recorded]
    return Diff(
        (old.include_all_operators, new.include_all_operators),
        # `Y` holds every operator, so none is added to it or removed by it.
        Names(
            () if old.include_all_operators else operators.added,
            () if new.include_all_operators else operators.removed,
        ),
        {name: change for name, change in changes.items() if change.old != change.new},
        _names(old.backends, new.backends),
        {name: found for name in compared if (found := _nodes(was[name], now[name]))},
        tuple(name for name in both if name not in compared),
    )


def _nodes(old: DelegateUse, new: DelegateUse) -> dict[str, NodeChange]:
    """The whole delegate holds every node, so none is added to it or removed by it."""
    was, now = old.nodes, new.nodes
    if was is None or now is None:
        was, now = ({EVERY_NODE: [EVERY_NODE]} if nodes is None else {} for nodes in (was, now))
    return {
        node: NodeChange(tuple(was.get(node, ())), tuple(now.get(node, ())))
        for node in sorted({*was, *now})
        if was.get(node) != now.get(node)
    }


def _names(old: Collection[str], new: Collection[str]) -> Names:
    return Names(tuple(sorted(set(new) - set(old))), tuple(sorted(set(old) - set(new))))
