"""Replaces WebNN's minimum limits with those that a backend's `opSupportLimits()` gives."""

from collections.abc import Mapping
from typing import Any

from opsel.errors import Note, OpselError
from opsel.files.validation import validate
from opsel.opsets.model import Limit, OperatorSet

_GRAPH_TENSORS = ("input", "constant", "output")
_CAPTURE = "copy(JSON.stringify((await navigator.ml.createContext()).opSupportLimits()))"


def apply_limits(webnn: OperatorSet, dump: Any, where: str) -> tuple[OperatorSet, list[Note]]:
    """Return the set with the dump's limits, and warnings about what the dump leaves unsaid.

    The backend lacks an operator that the dump leaves out or gives no dtype.
    """
    if not isinstance(dump, dict) or not any(name in webnn.operators for name in dump):
        raise OpselError(
            "this is not an opSupportLimits() result: it names no WebNN operator",
            where=where,
            hint=f"In the browser's console, run {_CAPTURE}",
        )
    known = {*webnn.operators, *_GRAPH_TENSORS, "maxTensorByteLength"}
    validate({name: entry for name, entry in dump.items() if name in known}, "webnn-limits", where)
    operators, unstated = {}, []
    for name, operator in webnn.operators.items():
        entry = dump.get(name) or {}
        operands = {key: _limit(entry.get(key), own) for key, own in operator.operands.items()}
        has_it = bool(entry) and bool(operands[operator.main_operand].dtypes)
        operators[name] = operator._replace(operands=operands, available=has_it)
        unstated += [
            f"{name}.{key}" for key in operands if has_it and not _is_whole(entry.get(key))
        ]
    notes = []
    if unstated:
        text = (
            f"{where} leaves out dtypes or ranks of {len(unstated)} operands, such as "
            f"{unstated[0]}; the specification's minimum stands in for them"
        )
        notes.append(Note(text, warning=True))
    return webnn._replace(
        operators=operators,
        limits=f"the limits in {where}",
        tensors=_graph_limit(dump, webnn.tensors),
        max_tensor_bytes=dump.get("maxTensorByteLength"),
    ), notes


def _is_whole(entry: Mapping[str, Any] | None) -> bool:
    return entry is not None and "rankRange" in entry


def _limit(entry: Mapping[str, Any] | None, minimum: Limit) -> Limit:
    if entry is None:
        return minimum
    ranks = entry.get("rankRange", {"min": minimum.min_rank, "max": minimum.max_rank})
    return Limit(frozenset(entry["dataTypes"]), ranks["min"], ranks["max"])


def _graph_limit(dump: Mapping[str, Any], minimum: Limit) -> Limit:
    """A tensor may be an input, a constant or an output, so it has to suit all three."""
    limits = [_limit(dump[name], minimum) for name in _GRAPH_TENSORS if name in dump]
    if not limits:
        return Limit()
    dtypes = frozenset.intersection(*(limit.dtypes or frozenset() for limit in limits))
    return Limit(dtypes, max_rank=min(limit.max_rank or 0 for limit in limits))
