"""Reads, from a kernel's source and all that it can reach, what its dtype switches can ask."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import reduce

from opsel.common.cpp import Definition
from opsel.executorch.dtypes import DType
from opsel.executorch.switches import LAMBDA_TAG, Switches
from opsel.selective.references import References

# These name many dtypes and have no switch. The widening rules cover what they return.
_DTYPE_HELPERS = frozenset(
    {
        "check_tensor_dtype",
        "get_compute_type",
        "get_scalar_dtype",
        "promote_type_with_scalar",
        "promote_type_with_scalar_type",
        "specialized_output_scalar_type",
    }
)
# A tag that does not match is never listed in the header, and so gets every needed dtype.
_TAG = re.compile(r"[A-Za-z0-9_:.()\-]{1,200}")
_SWITCH_PREFIXES = ("ET_SWITCH_", "ET_INTERNAL_SWITCH")
_CHECK_PREFIXES = ("ET_CHECK", "ET_DCHECK", "ET_KERNEL_CHECK", "ET_LOG")


class SwitchScanner:
    def __init__(self, references: References) -> None:
        self._references = references
        self._known: dict[tuple[str, int], tuple[bool, Switches]] = {}

    def scan(self, functions: Iterable[str]) -> Switches | None:
        """None if the sources define none of these functions."""
        references = self._references
        roots = [node for function in functions for node in references.exporting(function)]
        if not roots:
            return None
        parts = []
        for node in references.reachable(roots, stop_at=_DTYPE_HELPERS):
            place = (node.file, node.position)
            if place not in self._known:
                self._known[place] = _read(references.definition(node))
            parts.append(self._known[place])
        if not any(has_switch for has_switch, _ in parts):
            return Switches()
        found = reduce(Switches.merge, (switches for _, switches in parts))
        # A switch whose tag is nowhere in sight gets it from a header that we did not find.
        return found if found.tags else found._replace(tags=frozenset({LAMBDA_TAG}), any_tag=True)


def _read(definition: Definition) -> tuple[bool, Switches]:
    tokens = definition.tokens
    has_switch = any(token.startswith(_SWITCH_PREFIXES) for token in tokens)
    literals = [text for text in _literals(tokens) if _TAG.fullmatch(text)]
    tags = {text for text in literals if text[0] not in "().:-"}
    if not {"__func__", "__FUNCTION__"}.isdisjoint(tokens):
        tags |= {LAMBDA_TAG, *definition.names}
    only_reports = not has_switch and any(token.startswith(_CHECK_PREFIXES) for token in tokens)
    stringifies = definition.form == "macro" and "#" in tokens and not only_reports
    in_pieces = any(re.fullmatch(r"\.\w+|\w+(::|\.)", text) for text in literals)
    return has_switch, Switches(
        frozenset(tags), _constants(tokens), _switches_on_scalar(tokens), stringifies or in_pieces
    )


def _literals(tokens: Sequence[str]) -> list[str]:
    """With neighbours joined, as the compiler does."""
    literals: list[str] = []
    previous = ""
    for token in tokens:
        if token[0] == '"' and previous[:1] == '"':
            literals[-1] += token[1:-1]
        elif token[0] == '"':
            literals.append(token[1:-1])
        previous = token
    return literals


def _constants(tokens: Sequence[str]) -> frozenset[DType]:
    """Each `ScalarType::X` that is used as a value, and not merely compared with."""
    found = set()
    for at, token in enumerate(tokens):
        if token not in DType.__members__ or tuple(tokens[at - 2 : at]) != ("ScalarType", "::"):
            continue
        start = at - 2
        while start >= 2 and tokens[start - 1] == "::":
            start -= 2 if tokens[start - 2] not in ("case", "return", "==", "!=") else 1
        before, after = tokens[start - 1], tokens[at + 1 : at + 2]
        if before not in ("==", "!=", "case", "<") and not {"==", "!="}.intersection(after):
            found.add(DType[token])
    return frozenset(found)


def _switches_on_scalar(tokens: Sequence[str]) -> bool:
    code = " ".join(tokens)
    if "ET_SWITCH_SCALAR_OBJ" in code:
        return True
    holders = re.findall(r"(\w+) = (?:\w+ :: ){0,8}get_scalar_dtype", code)
    return any(
        not {"get_scalar_dtype", *holders}.isdisjoint(arguments.split())
        for arguments in re.findall(r"ET_SWITCH_\w+ \(([^\[;]{0,2000})", code)
    )
