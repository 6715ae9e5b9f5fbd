"""Who selected an operator, and where each of its dtypes comes from."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from opsel.executorch.catalog import Catalog
from opsel.executorch.dtypes import DType
from opsel.executorch.resolve import Resolver
from opsel.selection.assignment import Assignment, assign
from opsel.selection.loading import Loaded
from opsel.selection.model import Origin, Selection
from opsel.selective.dtype_table import switches_of
from opsel.selective.widening import SELECTED, needed_dtypes


class Reason(NamedTuple):
    library: str | None
    origins: tuple[Origin, ...]
    """Empty for an operator that is not selected."""
    dtypes: frozenset[DType] | None
    widened: Mapping[DType, str]
    """What the dtype header adds, each with its rule."""


class Why(NamedTuple):
    query: str
    operators: Mapping[str, Reason]

    @property
    def selected(self) -> bool:
        return any(reason.origins for reason in self.operators.values())


def why(operator: str, loaded: Loaded) -> Why:
    """Who selected `operator`, a name as one would type it, and each of its dtypes."""
    selection, catalog = loaded.selection, loaded.catalog
    if operator in selection.operators:
        names = [operator]
    else:
        resolver = Resolver(catalog, [], also_known=selection.operators)
        names = resolver.resolve(operator.strip(), allow_unknown=False)
    assignment = assign(selection, catalog)
    return Why(operator, {name: explain(name, selection, assignment, catalog) for name in names})


def explain(
    operator: str, selection: Selection, assignment: Assignment, catalog: Catalog
) -> Reason:
    library = assignment.library_of(operator)
    use = selection.operators.get(operator)
    if use is None:
        providers = catalog.providers(operator)
        library = library or next(iter(providers), None)
        use = selection.every_operator if providers else None
    if use is None:
        return Reason(library, (), frozenset(), {})
    needed = needed_dtypes(operator, use, switches_of(operator, catalog)) or {}
    origins = sorted(
        use.origins, key=lambda one: (one.selector, one.method or "", sorted(one.dtypes or ()))
    )
    widened = {dtype: rule for dtype, rule in sorted(needed.items()) if rule != SELECTED}
    return Reason(library, tuple(origins), use.dtypes, widened)
