"""JSON and YAML to plain values, within limits, and without losing a repeated key."""

import json
import re
from collections.abc import Iterable
from typing import Any

from opsel.errors import OpselError
from opsel.files import limits
from opsel.files.text import require_text


class YamlSyntaxError(OpselError):
    """The text is not YAML at all."""


class Document(dict[str, Any]):
    """A mapping. Where a key comes again, `pairs` has every value and the dict the last."""

    def __init__(self, pairs: Iterable[tuple[str, Any]]) -> None:
        self.pairs = list(pairs)
        super().__init__(self.pairs)


def parse_json(text: str, where: str) -> Any:
    """Return the value of JSON text, with a `Document` for each object."""
    text = _as_typed(text, where)
    _check_json_size(text, where)
    try:
        return json.loads(text, object_pairs_hook=Document)
    except json.JSONDecodeError as error:
        raise OpselError(
            f"invalid JSON at line {error.lineno}, column {error.colno}: {error.msg}",
            where=where,
            hint=_json_hint(text),
        ) from None
    except ValueError:
        raise OpselError("invalid JSON: a number is too long", where=where) from None


def _as_typed(text: str, where: str) -> str:
    """Drop the no-break spaces and the code fence that come with text copied from a page."""
    require_text(text, where)
    return re.sub(r"(?m)^```\w*[ \t]*$", "", text.replace("\u00a0", " "))


def _json_hint(text: str) -> str:
    if re.search("[\u2018\u2019\u201c\u201d]", text):
        return 'It has typographic quotes; JSON needs the plain ".'
    if '"' in text:
        if re.search(r",\s*[]}]", text):
            return "JSON allows no comma before a closing bracket."
        return "Correct it there. JSON allows no comments."
    if "'" in text:
        return "JSON needs double quotes round every name."
    return (
        "It has no quotes, so the shell or CMake probably removed them. "
        """Write '{"aten::add.out": ["Float"]}' in single quotes, or pass a file."""
    )


def _check_json_size(text: str, where: str) -> None:
    depth = nodes = 0
    for token in re.finditer(r'"(?:[^"\\]+|\\.)*"?|[][{},]', text, re.DOTALL):
        first = text[token.start()]
        depth += (first in "[{") - (first in "]}")
        nodes += first in "[{,"
        _check_limits(depth, nodes, where)


def _check_limits(depth: int, nodes: int, where: str) -> None:
    if depth > limits.NESTING_DEPTH:
        raise OpselError(f"nesting is over the limit of {limits.NESTING_DEPTH} levels", where=where)
    if nodes > limits.DOCUMENT_NODES:
        raise OpselError(
            f"the document is over the limit of {limits.DOCUMENT_NODES:,} values, "
            "counting each YAML alias in full",
            where=where,
        )


def parse_yaml(text: str, where: str) -> list[Any]:
    """Return every document of the stream. No tag is acted on, and every key is a string."""
    import yaml

    text = _as_typed(text, where)
    builder = _YamlBuilder(where)
    try:
        for event in yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            builder.take(type(event).__name__, event)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        tabs = re.search(r"(?m)^ *\t", text)
        raise YamlSyntaxError(
            f"invalid YAML{place}: {error.problem}",
            where=where,
            hint="YAML is indented with spaces, never tabs."
            if tabs
            else "Check the indentation and the brackets there.",
        ) from None
    except yaml.YAMLError as error:
        reason = getattr(error, "reason", "it holds an invalid character")
        raise YamlSyntaxError(f"invalid YAML: {reason}", where=where) from None
    return builder.documents


_YAML_WORDS = {
    **dict.fromkeys(("", "~", "null")),
    **dict.fromkeys(("true", "yes", "on"), True),
    **dict.fromkeys(("false", "no", "off"), False),
}


class _YamlBuilder:
    """Builds values from parser events, so that limits apply before anything large exists."""

    def __init__(self, where: str) -> None:
        self.documents: list[Any] = []
        self._where = where
        self._open: list[tuple[list[Any], str | None, int]] = []
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._nodes = 0

    def take(self, kind: str, event: Any) -> None:
        if kind == "ScalarEvent":
            self._nodes += 1
            self._add(_scalar(event), event.anchor, self._nodes - 1)
        elif kind in ("SequenceStartEvent", "MappingStartEvent"):
            self._open.append(([], event.anchor, self._nodes))
            self._nodes += 1
        elif kind in ("SequenceEndEvent", "MappingEndEvent"):
            items, anchor, first_node = self._open.pop()
            value = items if kind == "SequenceEndEvent" else self._mapping(items, event)
            self._add(value, anchor, first_node)
        elif kind == "AliasEvent":
            if event.anchor not in self._anchors:
                raise self._error("an alias names no finished anchor", event)
            value, size, depth = self._anchors[event.anchor]
            self._nodes += size
            _check_limits(len(self._open) + depth, self._nodes, self._where)
            self._add(value, None, 0)
        _check_limits(len(self._open), self._nodes, self._where)

    def _add(self, value: Any, anchor: str | None, first_node: int) -> None:
        if anchor:
            self._anchors[anchor] = (value, self._nodes - first_node, _depth(value))
        (self._open[-1][0] if self._open else self.documents).append(value)

    def _mapping(self, items: list[Any], event: Any) -> Document:
        pairs: list[tuple[str, Any]] = []
        for key, value in zip(items[::2], items[1::2], strict=True):
            if isinstance(key, (list, dict)):
                raise self._error("a key is a list or a mapping", event)
            merged = value if isinstance(value, list) else [value]
            if key == "<<" and all(isinstance(one, Document) for one in merged):
                pairs[:0] = [pair for one in reversed(merged) for pair in one.pairs]
            else:
                pairs.append((str(key), value))
        return Document(pairs)

    def _error(self, problem: str, event: Any) -> OpselError:
        line = event.start_mark.line + 1
        return OpselError(f"invalid YAML at line {line}: {problem}", where=self._where)


def _scalar(event: Any) -> Any:
    text = event.value
    if event.style:
        return text
    if len(text) < 10 and text.isascii() and text.isdigit():
        return int(text)
    return _YAML_WORDS.get(text.lower(), text)


def _depth(value: Any) -> int:
    if isinstance(value, Document):
        value = [item for _, item in value.pairs]
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0
