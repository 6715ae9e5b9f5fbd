"""Operators as Python and Buck write them: a pasted set, `ops = [...]`, an operator library."""

import ast
import re
import warnings
from collections.abc import Iterator
from typing import Any

from opsel.errors import OpselError, quoted
from opsel.files import limits
from opsel.files.structured import Document
from opsel.files.text import check_size, require_text

_LISTS = ("ops", "ops_dict")
_OTHER_SOURCES = ("model", "ops_schema_yaml_target", "server_generated_yaml_target")
_NOT_OPERATORS = ("name", "visibility", "define_static_targets")
_CONSTRUCTORS = ("set", "frozenset", "list", "tuple", "dict_keys")
EVERY_OPERATOR = object()
"""What `include_all_operators = True` gives in place of a document."""


def read_literals(text: str, where: str) -> list[tuple[int, Any]]:
    """Return each list or dict of operators with its line. Nothing is evaluated."""
    check_size(len(text), where, limits.PYTHON_BYTES)
    require_text(text, where)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            module = ast.parse(re.sub(r"(?m)^[ \t]+", "", text) if _is_fragment(text) else text)
        return list(_LiteralReader(module, where).documents())
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise OpselError(
            f"this starts as Python or Buck code, and is not valid: {getattr(error, 'msg', error)}",
            where=f"{where}:{getattr(error, 'lineno', None) or 1}",
            hint="Keep only the list of operators.",
        ) from None


def _is_fragment(text: str) -> bool:
    """Tell whether `text` has no blocks, so that its indentation is left over from a copy."""
    return re.search(r"(?m)^[ \t]*(?:def|if|for) ", text) is None


class _LiteralReader:
    def __init__(self, module: ast.Module, where: str) -> None:
        self._module, self._where = module, where
        self._assigned = {
            name for node in ast.walk(module) for name, _ in _assignments(node) if name
        }

    def documents(self) -> Iterator[tuple[int, Any]]:
        for node in ast.walk(self._module):
            if isinstance(node, ast.Expr) and _is_collection(node.value):
                yield node.lineno, self._value(node.value)
            elif isinstance(node, ast.Expr) and _is_method_call(node.value):
                raise self._not_a_literal(node.value)
            for name, value in _assignments(node):
                yield from self._assignment(name, value, is_keyword=isinstance(node, ast.keyword))

    def _assignment(
        self, name: str, value: ast.expr, *, is_keyword: bool
    ) -> Iterator[tuple[int, Any]]:
        if name in _OTHER_SOURCES:
            raise OpselError(
                f"{name} names a target, whose operators opsel cannot see",
                where=f"{self._where}:{value.lineno}",
                hint="Pass that model or YAML file itself.",
            )
        if name == "include_all_operators":
            if ast.unparse(value).rstrip(",)").lstrip("(") != "False":
                yield value.lineno, EVERY_OPERATOR
        elif name in _LISTS or not (is_keyword or name in _NOT_OPERATORS):
            yield value.lineno, self._value(value)

    def _value(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Constant) and isinstance(node.value, str | None):
            return node.value
        if isinstance(node, ast.List | ast.Set | ast.Tuple):
            return self._items(node.elts)
        if isinstance(node, ast.Dict) and all(isinstance(key, ast.Constant) for key in node.keys):
            keys = (str(self._value(key)) for key in node.keys if key)
            return Document(zip(keys, map(self._value, node.values), strict=True))
        if isinstance(node, ast.Call) and _is_collection(node):
            return self._items(node.args)
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.BitOr):
            if not isinstance(node.left, ast.Constant):
                return self._items([node.left, node.right])
        elif isinstance(node, ast.Attribute):
            return ast.unparse(node).removeprefix("ScalarType.")
        elif isinstance(node, ast.Name) and node.id in self._assigned:
            # What the variable holds is selected where it is assigned.
            return []
        raise self._not_a_literal(node)

    def _items(self, nodes: list[ast.expr]) -> list[Any]:
        values = map(self._value, nodes)
        return [item for value in values for item in (value if type(value) is list else [value])]

    def _not_a_literal(self, node: ast.expr) -> OpselError:
        return OpselError(
            f"{quoted(ast.unparse(node))} is computed, and opsel does not run code",
            where=f"{self._where}:{node.lineno}",
            hint="Write the operators out as a list of strings.",
        )


def _assignments(node: ast.AST) -> list[tuple[str, ast.expr]]:
    if isinstance(node, ast.keyword):
        return [(node.arg or "", node.value)]
    if isinstance(node, ast.Assign):
        return [(ast.unparse(node.targets[0]), node.value)]
    if isinstance(node, ast.AugAssign | ast.AnnAssign) and node.value:
        return [(ast.unparse(node.target), node.value)]
    return []


def _is_collection(node: ast.expr) -> bool:
    if isinstance(node, ast.Call):
        return ast.unparse(node.func) in _CONSTRUCTORS
    return isinstance(node, ast.List | ast.Set | ast.Tuple | ast.Dict | ast.BinOp)


def _is_method_call(node: ast.expr) -> bool:
    """Tell whether this is a call such as `ops.append(...)`, which adds to a list."""
    adding = ("append", "add", "extend", "update", "insert")
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") in adding
