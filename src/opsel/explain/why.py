"""`opsel.why`: who selected an operator, where it is called, and where its dtypes come from."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from opsel.executorch import xnnpack
from opsel.executorch.dtypes import ALL_DTYPES, DType
from opsel.executorch.resolve import Resolver
from opsel.executorch.switches import Switches
from opsel.files.terminal import some_of
from opsel.pruning.dtype_table import Scanned, dtype_table, switches_of
from opsel.pruning.widening import SELECTED, needed_dtypes
from opsel.pte.call_sites import CallSite, call_sites_in
from opsel.selection.assignment import assign
from opsel.selection.delegated import DelegateUse
from opsel.selection.loading import Loaded, as_loaded
from opsel.selection.selection import OperatorUse, Origin, Selection
from opsel.selection.selectors.arguments import Selector
from opsel.selection.stored.nodes import EVERY_NODE


class Reason(NamedTuple):
    """Why one operator is in the selection."""

    library: str | None
    origins: tuple[Origin, ...]
    """Empty for an operator that is not selected."""
    dtypes: frozenset[DType] | None
    widened: Mapping[DType, str]
    """What the dtype header adds, each with its rule."""
    calls: tuple[CallSite, ...] = ()
    """Each call in the models, if they were loaded with `keep_programs`."""


class Why(NamedTuple):
    """The result of `why`, with a reason for each operator that the query stands for."""

    query: str
    operators: Mapping[str, Reason]
    nodes: Mapping[str, Mapping[str, list[str] | None]] = MappingProxyType({})
    """For a query about XNNPACK: each node type's selectors, with their datatypes or `None`."""

    @property
    def selected(self) -> bool:
        origins = (reason.origins for reason in self.operators.values())
        return any(origins) or any(self.nodes.values())


def why(operator: str, loaded: Loaded | Selector) -> Why:
    """Explain `operator`, which may be any operator's name, `XnnpackBackend`, or a node in it."""
    loaded = as_loaded(loaded)
    selection, catalog = loaded.selection, loaded.catalog
    if nodes := _nodes(operator.strip(), selection):
        return Why(operator, {}, nodes)
    if operator in selection.operators:
        names = [operator]
    else:
        resolver = Resolver(catalog, [], also_known=selection.operators)
        names = resolver.resolve(operator.strip(), allow_unknown=False)
    assignment, scanned = assign(selection, catalog), _scanned(loaded)
    return Why(
        operator,
        {name: _reason(name, assignment.library_of(name), loaded, scanned) for name in names},
    )


def _nodes(query: str, selection: Selection) -> dict[str, dict[str, list[str] | None]]:
    """Answer for a node type such as `Conv2d`, or for every node of the delegate."""
    use = selection.delegated.get(xnnpack.BACKEND, DelegateUse({}))
    if query != xnnpack.BACKEND:
        return {query: use.selectors_of(query)} if query in xnnpack.VALUE_SLOTS else {}
    names = [*use.known_nodes, *([EVERY_NODE] if use.whole_for or not use.selected_by else [])]
    return {node: use.selectors_of(node) for node in names}


def _scanned(loaded: Loaded) -> Scanned:
    """Return what stored selections recorded of kernel sources, and what the user's tree says."""
    scans = [build.scanned for build in loaded.builds]
    if loaded.catalog.root:
        from opsel.pruning.kernel_sources import scan_kernels

        scans.append(scan_kernels(loaded, []).scanned)
    merged: dict[str, Switches] = {}
    for scan in scans:
        for operator, switches in scan.items():
            merged[operator] = merged.get(operator, switches).merge(switches)
    return merged


def _reason(operator: str, library: str | None, loaded: Loaded, scanned: Scanned) -> Reason:
    use = loaded.selection.operators.get(operator)
    if use is None:
        providers = loaded.catalog.providers(operator)
        library = library or next(iter(providers), None)
        use = loaded.selection.every_operator if providers else None
    if use is None:
        return Reason(library, (), frozenset(), {})
    origins = sorted(
        use.origins,
        key=lambda origin: (origin.selector, origin.method or "", sorted(origin.dtypes or ())),
    )
    return Reason(
        library,
        tuple(origins),
        use.dtypes,
        _widened(operator, use, loaded, scanned),
        tuple(call_sites_in(loaded.programs, operator)),
    )


def _widened(operator: str, use: OperatorUse, loaded: Loaded, scanned: Scanned) -> dict[DType, str]:
    switches = switches_of(operator, loaded.catalog, scanned.get(operator))
    needed = needed_dtypes(operator, use, switches)
    if needed is None:
        return {}
    rules = dict(needed)
    table = dtype_table(loaded.selection, loaded.catalog, scanned)
    for tag in sorted(switches.tags) if switches else ():
        if extra := table.allowed(tag) - rules.keys():
            rules.update(_shared_rules(tag, extra, loaded, scanned))
    return {dtype: rule for dtype, rule in sorted(rules.items()) if rule != SELECTED}


def _shared_rules(
    tag: str, dtypes: frozenset[DType], loaded: Loaded, scanned: Scanned
) -> dict[DType, str]:
    """Name, for each dtype, the other operators that need it in the shared switch `tag`."""
    catalog = loaded.catalog
    sharers = {
        name: dtype_table(Selection.of([(name, use)]), catalog, scanned).allowed(tag)
        for name, use in loaded.selection.operators.items()
        if _may_switch_under(tag, switches_of(name, catalog, scanned.get(name)))
    }
    is_open = dtype_table(Selection(), catalog, scanned).allowed(tag) == ALL_DTYPES
    rules = {}
    for dtype in dtypes:
        names = [name for name, allowed in sharers.items() if dtype in allowed and not is_open]
        rules[dtype] = f"{some_of(names) or 'other code'} may use its switch {tag!r} too"
    return rules


def _may_switch_under(tag: str, switches: Switches | None) -> bool:
    return switches is None or switches.any_tag or tag in switches.tags | switches.data_tags
