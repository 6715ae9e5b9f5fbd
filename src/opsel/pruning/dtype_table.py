"""The dtype table: which dtypes the header allows under each switch tag.

`generate`, `prune`, `check` and `why` all ask this module, so they cannot disagree.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from opsel.errors import Note
from opsel.executorch.catalog import Catalog
from opsel.executorch.dtypes import ALL_DTYPES, DType
from opsel.executorch.switches import LAMBDA_TAG, WHOLE_BUILD, DtypeTable, Switches
from opsel.files.terminal import some_of
from opsel.pruning.widening import data_dtypes, needed_dtypes
from opsel.selection.assignment import with_every_operator
from opsel.selection.selection import OperatorUse, Selection

Scanned = Mapping[str, Switches]
"""What a scan of sources found, by operator, and under `WHOLE_BUILD`."""


class _Needs(NamedTuple):
    """What one operator asks of the table."""

    by_tag: Mapping[str, frozenset[DType]]
    unlisted: frozenset[DType]
    """For a tag that nobody has seen, as in another version of its kernel."""
    everywhere: frozenset[DType]
    """For every tag, because its kernel may use another operator's."""


def dtype_table(
    selection: Selection, catalog: Catalog, scanned: Scanned | None = None
) -> DtypeTable:
    """Return the table that lets every selected call run."""
    if selection.every_operator is not None and selection.every_operator.any_dtype:
        return DtypeTable({}, ALL_DTYPES)
    scanned = scanned or {}
    by_tag: dict[str, frozenset[DType]] = defaultdict(frozenset)
    other = everywhere = frozenset[DType]()
    case_macros = frozenset[str]()
    for operator, use in with_every_operator(selection, catalog).items():
        switches = switches_of(operator, catalog, scanned.get(operator))
        needs = _needs(operator, use, switches)
        other |= needs.unlisted
        everywhere |= needs.everywhere
        for tag, dtypes in needs.by_tag.items():
            by_tag[tag] |= dtypes
        if switches:
            case_macros |= switches.case_macros
    whole = switches_of(WHOLE_BUILD, catalog, scanned.get(WHOLE_BUILD)) or Switches()
    by_tag.update(dict.fromkeys(whole.open_tags, ALL_DTYPES))
    allowed = {tag: by_tag[tag] | everywhere for tag in sorted(by_tag)}
    listed = {tag: dtypes for tag, dtypes in allowed.items() if dtypes != other}
    return DtypeTable(listed, other, case_macros - whole.plain_macros)


def refused_dtypes(
    table: DtypeTable,
    operator: str,
    use: OperatorUse,
    catalog: Catalog,
    scanned: Scanned | None = None,
) -> frozenset[DType]:
    """Return the dtypes that these calls may switch on, and that the table does not allow."""
    switches = switches_of(operator, catalog, (scanned or {}).get(operator))
    needs = _needs(operator, use, switches)
    asked = set(needs.by_tag)
    if switches is not None:
        asks_by_hand = not switches.case_macros.isdisjoint(table.case_macros)
        asked = {*switches.tags, *(switches.data_tags if asks_by_hand else ())}
    refused = frozenset[DType]().union(*(needs.by_tag[tag] - table.allowed(tag) for tag in asked))
    return refused | (needs.everywhere - table.other.intersection(*table.by_tag.values()))


def switches_of(
    operator: str, catalog: Catalog, scanned: Switches | None = None
) -> Switches | None:
    """Return what the shipped table and a scan say together, or `None` if neither knows."""
    shipped = catalog.switches(operator)
    if shipped and scanned:
        return shipped.merge(scanned)
    if shipped and _has_foreign_kernel(operator, catalog):
        return shipped.merge(Switches(frozenset({LAMBDA_TAG}), on_scalar=True, any_tag=True))
    return shipped or scanned


def tags_of(operator: str, switches: Switches | None) -> frozenset[str]:
    """Return the tags that get all of the operator's dtypes.

    Its own name always counts, because another version of its kernel is likely to use it.
    """
    short = operator.rpartition("::")[2]
    if switches is None or switches.any_tag:
        usual = {operator, short, short.replace(".", "_"), LAMBDA_TAG}
        return frozenset(usual.union(switches.tags if switches else ()))
    # The quantized kernels spell their tags in full, and their `add.out` is not ATen's.
    return switches.tags | {operator if operator.startswith("quantized_decomposed::") else short}


def table_notes(selection: Selection, catalog: Catalog, scanned: Scanned) -> list[Note]:
    """Return a note if an operator that opsel knows nothing about switches all pruning off."""
    if all(use.any_dtype for use in selection.operators.values()):
        return []
    unknown = [
        operator
        for operator, use in selection.operators.items()
        if use.any_dtype and switches_of(operator, catalog, scanned.get(operator)) is None
    ]
    if not unknown:
        return []
    return [
        Note(
            f"the dtype header allows everything, since the kernel of {some_of(unknown)} may call "
            "any other with any dtype. Name its dtypes, or pass its source to --kernel-sources"
        )
    ]


def _has_foreign_kernel(operator: str, catalog: Catalog) -> bool:
    """Return whether the user's own code implements an operator that ExecuTorch has too."""
    return operator in catalog.provided or any(
        kernel.function and not catalog.origin(library, operator)
        for library in catalog.chosen
        for kernel in library.kernels.get(operator, ())
    )


def _needs(operator: str, use: OperatorUse, switches: Switches | None) -> _Needs:
    dtypes = _as_set(needed_dtypes(operator, use, switches))
    by_tag = dict.fromkeys(tags_of(operator, switches), dtypes)
    known = switches or Switches(any_tag=True)
    for tag in known.data_tags:
        by_tag.setdefault(tag, (not known.any_dtype and data_dtypes(operator, use)) or dtypes)
    everywhere = frozenset[DType]()
    if known.any_tag:
        everywhere = _as_set(needed_dtypes(operator, use, known._replace(any_dtype=False)))
    return _Needs(by_tag, dtypes, everywhere)


def _as_set(needed: Mapping[DType, str] | None) -> frozenset[DType]:
    return ALL_DTYPES if needed is None else frozenset(needed)
