"""What can be known of the dtypes of a build that opsel 0.1 made, which stored no dtype table.

Its header allowed at least what its own calls needed, and at most what the rules give today, since
rules are only ever added. Between the two, nothing is known.
"""

from opsel.builds.recorded import RecordedBuild
from opsel.executorch.dtypes import ALL_DTYPES, REDUCED_FLOATS, DType
from opsel.executorch.keys import KernelKey, KeyTensor
from opsel.executorch.names import COMPARISONS, OperatorName
from opsel.executorch.switches import DtypeTable, Switches
from opsel.pruning.dtype_table import dtype_table, refused_dtypes, switches_of, tags_of
from opsel.pruning.widening import needed_dtypes
from opsel.selection.assignment import with_every_operator
from opsel.selection.selection import UNKNOWN_CALLS, CallFacts, OperatorUse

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


def widest_table(built: RecordedBuild) -> DtypeTable:
    """Return a table that allows all that the build's header can have allowed."""
    selection, catalog = built.selection, built.catalog
    allows_all = selection.every_operator is not None and selection.every_operator.any_dtype
    if allows_all or (built.stored and built.stored.build):
        return dtype_table(selection, catalog, built.record.scanned)
    # The earliest files name no release. Each kernel then widened only its own tags.
    by_tag: dict[str, frozenset[DType]] = {}
    for operator, use in with_every_operator(selection, catalog).items():
        switches = switches_of(operator, catalog)
        dtypes = _allowed_at_first(operator, use, switches)
        for tag in tags_of(operator, switches):
            by_tag[tag] = by_tag.get(tag, frozenset()) | dtypes
    return DtypeTable(by_tag, frozenset[DType]().union(*by_tag.values()))


def surely_allows(built: RecordedBuild, operator: str, use: OperatorUse) -> bool:
    """Return whether each call is like one that was selected, or needs only selected dtypes."""
    selected = built.selection.operators.get(operator, built.selection.every_operator)
    if selected is None or (dtypes := selected.dtypes) is None:
        return selected is not None
    other_calls = {
        key: facts
        for key, facts in use.keys.items()
        if not any(_is_like(key, facts, *call) for call in selected.keys.items())
    }
    least = DtypeTable({}, dtypes | {DType.Float} if dtypes & REDUCED_FLOATS else dtypes)
    rest = use._replace(keys=other_calls)
    return not refused_dtypes(least, operator, rest, built.catalog, built.record.scanned)


def _is_like(key: KernelKey, facts: CallFacts, other: KernelKey, other_facts: CallFacts) -> bool:
    """A switch sees a tensor's dtype and whether it has rank 0, and the kinds of the scalars."""
    ours, theirs = ([(t.dtype, not t.dim_order) for t in one.tensors] for one in (key, other))
    covered = facts.scalars <= other_facts.scalars and facts.list_dtypes <= other_facts.list_dtypes
    return ours == theirs and covered and facts.observed >= other_facts.observed


def _allowed_at_first(
    operator: str, use: OperatorUse, switches: Switches | None
) -> frozenset[DType]:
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
