"""Operator sets, and whether a selection fits them."""

import os

from opsel.errors import Note, OpselError, did_you_mean, quoted
from opsel.executorch.catalog import load_catalog
from opsel.files.reading import InMemory, StrPath, as_path
from opsel.opsets.coverage.counterparts import (
    Counterpart,
    OperatorView,
    views_of,
    without_counterpart,
)
from opsel.opsets.coverage.results import Coverage
from opsel.opsets.coverage.selection import cover
from opsel.opsets.model import OperatorSet
from opsel.opsets.set_file import read_set
from opsel.opsets.shipped import SET_NAMES, check_names, shipped_set
from opsel.selection.loading import Loaded, as_loaded
from opsel.selection.selectors.arguments import Selector

SetLike = StrPath | OperatorSet


def operator_set(name: SetLike) -> OperatorSet:
    """Return a shipped set by its name, or the set in a JSON or YAML file."""
    if isinstance(name, OperatorSet):
        return name
    text = as_path(name)
    if (spelled := text.lower().replace("_", "-")) in SET_NAMES and isinstance(name, str):
        return shipped_set(spelled)
    is_file = isinstance(text, InMemory) or os.path.exists(text)
    if not is_file and not any(mark in text for mark in "./\\"):
        raise OpselError(
            f"unknown operator set {quoted(text)}",
            hint=did_you_mean(text, SET_NAMES) or f"Pass a file, or one of {', '.join(SET_NAMES)}.",
        )
    return _read_set_file(text)


def operator_sets() -> list[OperatorSet]:
    """Return every shipped set."""
    return [shipped_set(name) for name in SET_NAMES]


def find_operator(name: str, opset: SetLike | None = None) -> list[OperatorView]:
    """Return the operators that `name` can mean, in one set or in all, with their counterparts."""
    homes = [operator_set(opset)] if opset else operator_sets()
    return views_of(name, homes, operator_sets(), load_catalog())


def missing_from(opset: SetLike, other: SetLike) -> dict[str, Counterpart]:
    """Return the operators of `opset` for which `other` has no known counterpart, and why."""
    return without_counterpart(operator_set(opset), operator_set(other))


def coverage(
    loaded: Loaded | Selector, *opsets: SetLike, limits: StrPath | None = None
) -> Coverage:
    """Judge the selection against each set. `limits` is a WebNN `opSupportLimits()` dump.

    Load with `keep_programs=True`, or a model's operators are judged by name and dtype only.
    """
    if not opsets:
        raise OpselError("no operator set is given", hint=f"Pass one of {', '.join(SET_NAMES)}.")
    sets = [operator_set(name) for name in opsets]
    sets = [opset for place, opset in enumerate(sets) if opset not in sets[:place]]
    notes: list[Note] = []
    if limits is not None:
        sets = _with_limits(sets, as_path(limits), notes)
    loaded = as_loaded(loaded)
    selection = loaded.selection
    if not (selection.operators or selection.backends or selection.every_operator):
        notes.append(Note("the selection holds no operator, so it fits every set", warning=True))
    return cover(selection, loaded.programs, sets)._replace(notes=tuple(dict.fromkeys(notes)))


def _read_set_file(path: str) -> OperatorSet:
    from opsel.files.validation import validate
    from opsel.opsets.document import read_document

    document = read_document(path)
    if isinstance(document, dict) and "operators" not in document and "conv2d" in document:
        raise OpselError(
            "this is an opSupportLimits() result, not an operator set",
            where=path,
            hint="Pass it to `opsel coverage` as --opset webnn --limits FILE.",
        )
    validate(document, "opset", path)
    base = shipped_set(document["based_on"]) if "based_on" in document else None
    try:
        opset = read_set(document, base)
        check_names(opset, base, load_catalog().aten)
    except OpselError as error:
        raise error.at(path) from None
    return opset


def _with_limits(sets: list[OperatorSet], path: str, notes: list[Note]) -> list[OperatorSet]:
    from opsel.opsets.document import read_document
    from opsel.opsets.webnn_limits import apply_limits

    webnn = shipped_set("webnn")
    if webnn not in sets:
        raise OpselError(
            "limits are a WebNN backend's, and webnn is not among the sets",
            where=path,
            hint="Add --opset webnn. A set of your own states its limits in its file.",
        )
    limited, warnings = apply_limits(webnn, read_document(path), path)
    notes += warnings
    return [limited if opset == webnn else opset for opset in sets]
