"""The dtype table of a build whose stored selection has no record of that build.

Such a file comes from opsel's first release, or from another tool. That release allowed less than
today's rules do, and its builds keep the header that they were made with.
"""

from __future__ import annotations

from opsel.executorch.catalog import Catalog
from opsel.executorch.dtypes import ALL_DTYPES, DType
from opsel.executorch.keys import KernelKey, KeyTensor
from opsel.executorch.names import COMPARISONS, OperatorName
from opsel.executorch.switches import Switches
from opsel.pruning.dtype_table import DtypeTable, switches_of, tags_of
from opsel.pruning.widening import needed_dtypes
from opsel.selection.assignment import with_every_operator
from opsel.selection.selection import UNKNOWN_CALLS, OperatorUse, Selection

_INDICES = (DType.Long, DType.Int)
_BOOLEAN = "any all isnan isinf where masked_fill masked_scatter masked_select"
# The only dtypes that the first release added to one that was selected by name.
_FIXED_THEN: dict[str, tuple[DType, ...]] = {
    **dict.fromkeys((*COMPARISONS, *_BOOLEAN.split()), (DType.Bool,)),
    **{f"logical_{name}": (DType.Bool,) for name in ("and", "or", "xor", "not")},
    **dict.fromkeys(("embedding", "index_select", "gather", "scatter", "scatter_add"), _INDICES),
    **dict.fromkeys(("index", "index_put", "index_put_"), (*_INDICES, DType.Bool, DType.Byte)),
    **dict.fromkeys(("argmax", "argmin", "nonzero", "topk"), (DType.Long,)),
    "repeat_interleave": _INDICES,
}


def unrecorded_table(selection: Selection, catalog: Catalog) -> DtypeTable:
    """Return the table as the first release made it: each kernel widened only its own tags."""
    if selection.every_operator is not None and selection.every_operator.any_dtype:
        return DtypeTable({}, ALL_DTYPES)
    by_tag: dict[str, frozenset[DType]] = {}
    for operator, use in with_every_operator(selection, catalog).items():
        switches = switches_of(operator, catalog)
        dtypes = _allowed_then(operator, use, switches)
        for tag in tags_of(operator, switches):
            by_tag[tag] = by_tag.get(tag, frozenset()) | dtypes
    return DtypeTable(by_tag, frozenset[DType]().union(*by_tag.values()))


def _allowed_then(operator: str, use: OperatorUse, switches: Switches | None) -> frozenset[DType]:
    keys = {key: facts for key, facts in use.keys.items() if not key.names_a_dtype}
    named = sorted(key.tensors[0].dtype for key in use.keys if key.names_a_dtype)
    fixed: tuple[DType, ...] = ()
    if named:
        # As a call's key, the named dtypes are widened without today's fixed dtypes.
        tensors = tuple(KeyTensor(dtype, ()) for dtype in named * 2)
        keys[KernelKey(tensors)] = UNKNOWN_CALLS._replace(observed=True)
        fixed = _FIXED_THEN.get(OperatorName.split(operator).base, ())
    read = switches and switches._replace(any_dtype=False)
    needed = needed_dtypes(operator, use._replace(keys=keys), read)
    return ALL_DTYPES if needed is None else frozenset((*needed, *fixed))
