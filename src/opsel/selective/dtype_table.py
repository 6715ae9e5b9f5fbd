"""From what each operator needs to what each switch tag allows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from opsel.executorch.catalog import Catalog
from opsel.executorch.dtypes import ALL_DTYPES, DType
from opsel.executorch.switches import LAMBDA_TAG, Switches
from opsel.selection.assignment import with_every_operator
from opsel.selection.model import Selection
from opsel.selective.widening import needed_dtypes


class DtypeTable(NamedTuple):
    by_tag: Mapping[str, frozenset[DType]]
    """Only the tags that allow less than `other`."""
    other: frozenset[DType]
    """For any other tag: all that the selection needs, since we cannot know who uses it."""

    def allowed(self, tag: str) -> frozenset[DType]:
        return self.by_tag.get(tag, self.other)


def switches_of(
    operator: str, catalog: Catalog, scanned: Switches | None = None
) -> Switches | None:
    """What the shipped table and the user's sources say together. None if neither knows."""
    shipped = catalog.switches(operator)
    return shipped.merge(scanned) if shipped and scanned else shipped or scanned


def tags_of(operator: str, switches: Switches | None) -> frozenset[str]:
    """An operator's own name always counts: another version of its kernel is likely to use it."""
    short = operator.rpartition("::")[2]
    if switches is None:
        return frozenset({operator, short, short.replace(".", "_"), LAMBDA_TAG})
    return switches.tags | {short}


def dtype_table(
    selection: Selection, catalog: Catalog, scanned: Mapping[str, Switches] | None = None
) -> DtypeTable:
    if selection.every_operator is not None and selection.every_operator.any_dtype:
        return DtypeTable({}, ALL_DTYPES)
    by_tag: dict[str, frozenset[DType]] = defaultdict(frozenset)
    anywhere = under_every_tag = frozenset[DType]()
    for operator, use in with_every_operator(selection, catalog).items():
        switches = switches_of(operator, catalog, (scanned or {}).get(operator))
        needed = needed_dtypes(operator, use, switches)
        dtypes = ALL_DTYPES if needed is None else frozenset(needed)
        anywhere |= dtypes
        if switches and switches.any_tag:
            under_every_tag |= dtypes
        for tag in tags_of(operator, switches):
            by_tag[tag] |= dtypes
    allowed = {tag: by_tag[tag] | under_every_tag for tag in sorted(by_tag)}
    return DtypeTable({tag: some for tag, some in allowed.items() if some != anywhere}, anywhere)
