"""A JSON or YAML dict of operator -> dtypes and kernel keys, or a list of names."""

from typing import Any

from opsel.errors import OpselError, quoted
from opsel.executorch.dtypes import parse_dtype
from opsel.executorch.keys import ANY_KEY, KernelKey
from opsel.files.structured import Document
from opsel.selection.selection import OperatorUse, Selection
from opsel.selection.selectors.context import Context
from opsel.selection.selectors.names import split_names, typed_uses


def load_dictionary(document: Any, selector: str, context: Context) -> Selection:
    """Select the operators of a parsed dict or list."""
    lists = [value for _, value in document.pairs] if isinstance(document, Document) else [document]
    # Importing jsonschema doubles the time of a run, so it judges only an unusual shape.
    if not all(type(items) is list and set(map(type, items)) <= {str} for items in lists):
        from opsel.files.validation import validate

        validate(document, "selector", selector)
    uses: list[tuple[str, OperatorUse]] = []
    for typed, value in _pairs(document):
        try:
            keys = _keys(value)
        except OpselError as error:
            raise error.at(f"{selector}, at {quoted(typed)}") from None
        try:
            uses += typed_uses(typed.strip(), keys, selector, context)
        except OpselError as error:
            raise error.at(selector) from None
    return Selection.of(uses)


def _pairs(document: Any) -> list[tuple[str, Any]]:
    if isinstance(document, str):
        return [(name, None) for name in split_names(document)]
    if isinstance(document, list):
        return [pair for item in document if item is not None for pair in _pairs(item)]
    pairs: list[tuple[str, Any]] = document.pairs
    return pairs


def _keys(value: str | list[str] | None) -> list[KernelKey]:
    """Return the kernel keys that a value names. None at all means any dtype."""
    items = [item.strip() for item in ([value] if isinstance(value, str) else value or ())]
    keys = []
    for item in items:
        if item.startswith("v") and item[1:2].isdigit():
            keys.append(KernelKey.parse(item))
        elif item != ANY_KEY:
            keys += [KernelKey.for_dtype(parse_dtype(word)) for word in item.split(",")]
    return [] if ANY_KEY in items else keys
