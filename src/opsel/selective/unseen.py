"""Finds the parts of a kernel that a scan could not read. Each makes the kernel unknown."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from opsel.common.cpp import INCLUDE_TOKEN, Form, after_group
from opsel.selective.references import Node, References

# A function whose signature has none of these cannot switch on a dtype, or return one.
_CARRIES_A_DTYPE = frozenset(
    {"Tensor", "TensorList", "TensorPtr", "TensorImpl", "EValue", "Scalar", "ScalarType"}
    | {"KernelRuntimeContext", "RuntimeContext"}
)


def missed_includes(references: References, unit: str) -> Iterator[str]:
    """Yield a sentence for each header of a source file that was not found."""
    sources = references.sources
    for path in sources.units[unit]:
        for written in sources.missing.get(path, ()):
            yield f"{os.path.basename(path)} includes {written}, which was not found"


def missed_code(references: References, node: Node) -> Iterator[str]:
    """Yield a sentence for each thing that the definition declares and the sources lack."""
    definition, file = node.definition, os.path.basename(node.file)
    if INCLUDE_TOKEN in definition.outline and definition.form is not Form.VARIABLE:
        yield f"{file} has an #include inside a definition"
    names: list[str] = []
    if definition.form is Form.DECLARATION and _carries_a_dtype(
        references, node.unit, definition.tokens
    ):
        names += definition.names
    elif definition.form is Form.TYPE:
        names += _declared_methods(definition.tokens)
    for name in sorted(names):
        if not _is_defined(references, node.unit, name):
            yield f"{file} declares {name}, which is in none of the sources"


def _carries_a_dtype(references: References, unit: str, tokens: Sequence[str]) -> bool:
    """Return whether a signature names such a type, directly or through an alias or a struct."""
    return not _CARRIES_A_DTYPE.isdisjoint(tokens) or any(
        not _CARRIES_A_DTYPE.isdisjoint(node.definition.tokens)
        for token in set(tokens)
        for node in references.visible(unit, token)
        if node.definition.form is Form.TYPE
    )


def _is_defined(references: References, unit: str, name: str) -> bool:
    visible = references.visible(unit, name)
    return bool(references.exporting(name)) or any(
        node.definition.form in (Form.FUNCTION, Form.VARIABLE, Form.UNPARSED) for node in visible
    )


def _declared_methods(tokens: Sequence[str]) -> Iterator[str]:
    """Yield the methods of a class that carry a dtype and have no body there."""
    if "{" not in tokens or _CARRIES_A_DTYPE.isdisjoint(tokens):
        return
    start = at = tokens.index("{") + 1
    while 0 < at < len(tokens):
        token = tokens[at]
        if token == ";":
            member = tokens[start:at]
            if "(" in member and "=" not in member[-2:] and _CARRIES_A_DTYPE.intersection(member):
                before = member[: member.index("(")]
                if before and before[-1].isidentifier() and "=" not in before:
                    yield before[-1]
        at = after_group(tokens, at) if token == "{" else at + 1
        if token in (";", "{"):
            start = at
