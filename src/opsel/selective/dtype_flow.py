"""Follows a dtype from where a kernel gets it, through variables and calls, to a switch."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence

from opsel.common.cpp import Definition, Form, after_group
from opsel.selective.references import Node, References

_SWITCH_PREFIXES = ("ET_SWITCH_", "ET_INTERNAL_SWITCH")
_ASSIGNMENT = re.compile(r"(\w+) = ([^;]*)|\bScalarType (\w+) ([({][^;]*)")
_RETURNED = re.compile(r"\breturn ([^;]*)")
_DEEPEST_CALL = 8


def reaches_a_switch(
    references: References, node: Node, origins: Collection[str], depth: int = 0
) -> bool:
    """Return whether a switch may be on the value of one of these variables or functions.

    A dtype that is returned, or passed on too often to follow, counts as reaching one.
    """
    tokens = node.definition.tokens
    if set(origins).isdisjoint(tokens):
        return False
    code = " ".join(tokens)
    holders = _holders(code, origins)
    # A macro's value goes wherever the macro stands, unless its caller gave it that value.
    is_a_value = node.definition.form in (Form.MACRO, Form.VARIABLE) and not depth
    if depth > _DEEPEST_CALL or is_a_value or _returns_one_of(node.definition, code, holders):
        return True
    for name, arguments in _calls(tokens):
        if name.startswith(_SWITCH_PREFIXES):
            # The last argument is the switch's body.
            arguments = arguments[:-1]
        passed = [at for at, argument in enumerate(arguments) if not holders.isdisjoint(argument)]
        if not passed:
            continue
        if name.startswith(_SWITCH_PREFIXES) or f"{name} = [" in code:
            return True
        for callee in references.meanings(node.unit, name):
            if callee.definition is node.definition or callee.definition.form is Form.DECLARATION:
                continue
            listed = _parameters(callee.definition, name)
            received = {word for at in passed for word in _name_of(listed, at)}
            if reaches_a_switch(references, callee, received, depth + 1):
                return True
    return False


def dtype_parameters(function: Definition) -> set[str]:
    """Return the names of the parameters through which a model passes a dtype to its kernel."""
    lists = (_parameters(function, name) for name in function.names)
    return {words[-1] for listed in lists for words in listed if "ScalarType" in words[:-1]}


def _parameters(definition: Definition, name: str) -> list[Sequence[str]]:
    """Return the tokens of each parameter of a function or a macro, without default values."""
    tokens = (name, *definition.tokens) if definition.form is Form.MACRO else definition.outline
    listed = next((arguments for called, arguments in _calls(tokens) if called == name), [])
    return [words[: words.index("=")] if "=" in words else words for words in listed if words]


def _name_of(listed: list[Sequence[str]], position: int) -> set[str]:
    """Return what the callee may call an argument. A comma in `<...>` shifts the positions."""
    if position < len(listed) and all(words.count("<") == words.count(">") for words in listed):
        return {listed[position][-1], "__VA_ARGS__"}
    return {"__VA_ARGS__", *(words[-1] for words in listed)}


def _holders(code: str, origins: Collection[str]) -> set[str]:
    """Return the origins, and each variable whose value is made from one of them."""
    holders = set(origins)
    assignments = [
        (assigned or declared, set((value or initial).split()))
        for assigned, value, declared, initial in _ASSIGNMENT.findall(code)
    ]
    while found := {name for name, words in assignments if words & holders} - holders:
        holders |= found
    return holders


def _returns_one_of(definition: Definition, code: str, holders: set[str]) -> bool:
    head = definition.outline[: definition.outline.index("(")] if "(" in definition.outline else ()
    return not {"ScalarType", "auto"}.isdisjoint(head) and any(
        holders.intersection(value.split()) for value in _RETURNED.findall(code)
    )


def _calls(tokens: Sequence[str]) -> Iterator[tuple[str, list[Sequence[str]]]]:
    """Yield each name before a bracket, with the tokens of each argument in that bracket."""
    for at, token in enumerate(tokens):
        if token == "(" and at and (end := after_group(tokens, at)) > 0:
            yield _called_name(tokens, at), _split(tokens[at + 1 : end - 1])


def _called_name(tokens: Sequence[str], bracket: int) -> str:
    at, depth = bracket - 1, 0
    while at > 0 and (depth or tokens[at] == ">") and bracket - at < 64:
        depth += (tokens[at] == ">") - (tokens[at] == "<")
        at -= 1
    return tokens[at]


def _split(tokens: Sequence[str]) -> list[Sequence[str]]:
    pieces: list[Sequence[str]] = []
    start = depth = 0
    for at, token in enumerate(tokens):
        depth += (token in "([{") - (token in ")]}")
        if token == "," and not depth:
            pieces.append(tokens[start:at])
            start = at + 1
    return [*pieces, tokens[start:]]
