"""What changed between two selections."""

from collections.abc import Collection, Mapping
from types import MappingProxyType
from typing import NamedTuple

from opsel.executorch.dtypes import DType
from opsel.explain.subjects import Described, as_described
from opsel.selection.delegated import DelegateUse
from opsel.selection.loading import Loaded
from opsel.selection.selection import OperatorUse, Selection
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
    """The operators whose dtypes, and the delegates whose nodes, one side does not record."""

    @property
    def same(self) -> bool:
        old, new = self.include_all_operators
        return old == new and not any((self.dtypes, self.nodes, *self.operators, *self.backends))


def diff(old: Described | Loaded | Selector, new: Described | Loaded | Selector) -> Diff:
    """Return the operators, dtypes, backends and nodes that were added and removed.

    Either may be the path of a binary, an image or an app.
    """
    sides = as_described(old), as_described(new)
    if not any(side.holdings for side in sides):
        return _compare(*(side.loaded.selection for side in sides))
    was, now = map(_compiled, sides)
    found = _compare(was, now)
    unrecorded = {name for side in sides if side.holdings for name in side.holdings.unrecorded}
    unrecorded &= was.operators.keys() & now.operators.keys()
    return found._replace(
        dtypes={name: change for name, change in found.dtypes.items() if name not in unrecorded},
        not_compared=(*sorted(unrecorded), *found.not_compared),
    )


def _compiled(side: Described) -> Selection:
    """Beside a binary, give selectors the dtypes that their own build would be compiled for."""
    from opsel.builds.holdings import as_compiled
    from opsel.pruning.dtype_table import dtype_table

    selection, catalog = side.loaded.selection, side.loaded.catalog
    if side.holdings:
        return selection
    table = dtype_table(selection, catalog)
    uses = {
        name: OperatorUse.requested(None, "")
        if name in catalog.prims.kernels
        else as_compiled(name, "", table, catalog, {})
        for name in selection.operators
    }
    return selection._replace(operators=uses)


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
