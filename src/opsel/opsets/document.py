"""Reads a user's set or limits file, however it was saved."""

import json
from typing import Any

from opsel.errors import OpselError, quoted
from opsel.files.reading import read_file
from opsel.files.structured import Document, parse_json, parse_yaml
from opsel.files.text import decode


def read_document(path: str) -> Any:
    """Return the value in a JSON or YAML file. The content tells which of the two it is."""
    text = decode(read_file(path), path).strip()
    if not text:
        raise OpselError("the file is empty", where=path, hint="Check that it was saved.")
    value = _parse(_unquoted(text, path), path)
    return _without_repeats(value, path)


def _unquoted(text: str, where: str) -> str:
    """A browser's console shows the result of JSON.stringify in quotes, and they get copied."""
    if text.startswith('"{') and text.endswith('}"'):
        return str(parse_json(text, where)) if '\\"' in text else text[1:-1]
    return text[1:-1] if text.startswith(("'{", "`{")) and text.endswith(text[0]) else text


def _parse(text: str, where: str) -> Any:
    if text.startswith(("{", "[", "//", "/*")):
        return parse_json(text, where)
    documents = [document for document in parse_yaml(text, where) if document is not None]
    if len(documents) != 1:
        raise OpselError(
            f"the file holds {len(documents)} YAML documents",
            where=where,
            hint="It must hold exactly one.",
        )
    return documents[0]


def _without_repeats(value: Any, where: str) -> Any:
    """The values of a repeated key add up. Two values that cannot be added up are an error."""
    if isinstance(value, list):
        return [_without_repeats(item, where) for item in value]
    if not isinstance(value, Document):
        return value
    grouped: dict[str, list[Any]] = {}
    for key, item in value.pairs:
        grouped.setdefault(key, []).append(item)
    return {
        key: _without_repeats(_union(key, items, where), where) for key, items in grouped.items()
    }


def _union(key: str, items: list[Any], where: str) -> Any:
    if all(isinstance(item, Document) for item in items):
        return Document(pair for item in items for pair in item.pairs)
    if len(items) == 1 or len({json.dumps(item) for item in items}) == 1:
        return items[0]
    if all(isinstance(item, list) for item in items):
        return [element for item in items for element in item]
    raise OpselError(
        f"the key {quoted(key)} comes twice, with different values",
        where=where,
        hint="Keep one of them.",
    )
