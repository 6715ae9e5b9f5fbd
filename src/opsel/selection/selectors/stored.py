"""A `selected_operators.yaml` as a selector."""

from opsel.errors import OpselError
from opsel.executorch.backends import WITH_NODES
from opsel.executorch.names import OperatorName
from opsel.selection.delegated import DelegateUse
from opsel.selection.selection import OperatorUse, Origin, Selection
from opsel.selection.selectors.context import Context
from opsel.selection.stored.reader import StoredSelection
from opsel.selection.stored.spelling import with_doubts


def load_stored(stored: StoredSelection, selector: str, context: Context) -> Selection:
    def credited(use: OperatorUse) -> OperatorUse:
        # Older files may misstate a scalar's kind. A build that was made from one still has that.
        if not stored.current_facts and not context.as_built:
            use = with_doubts(use)
        return use._replace(origins=frozenset({Origin(selector, use.dtypes)}))

    context.stored.append(stored)
    context.pruned_prims |= stored.pruned_prims
    context.knows_backends |= stored.by_opsel
    uses = [
        (name, credited(use))
        for written, use in stored.operators.items()
        for name in _names(written, stored, context)
    ]
    every = stored.every_operator
    backends = dict.fromkeys(stored.backends, frozenset({selector}))
    inside = {backend: _inside(backend, stored, selector) for backend in WITH_NODES}
    rest = Selection({}, backends, every and credited(every), inside)
    return Selection.union([Selection.of(uses), rest])


def _inside(backend: str, stored: StoredSelection, selector: str) -> DelegateUse:
    """Files that were joined name the delegate once each. One of opsel 0.1 lists no nodes."""
    uses = [DelegateUse.of(nodes, selector) for name, nodes in stored.nodes if name == backend]
    if len(uses) < stored.backends.count(backend):
        uses.append(DelegateUse.of(None, selector)._replace(recorded=False))
    return DelegateUse.union(uses)


def _names(written: str, stored: StoredSelection, context: Context) -> list[str]:
    if context.as_built:
        return [] if written in stored.unregistered else [written]
    if stored.by_opsel:
        return [written]
    # gen_oplist.py stores a name as it was typed, so `aten::add` must still be resolved.
    try:
        names = context.resolver.resolve(written, allow_unknown=True)
        if written in stored.all_overloads:
            bare = OperatorName.split(written).bare
            overloads = context.resolver.resolve(bare, allow_unknown=True)
            names = names + [name for name in overloads if name != bare]
    except OpselError:
        return [written]
    return names
