"""Follows a dtype from where a kernel gets it, through variables and calls, to a switch."""

import re
from collections.abc import Iterator, Sequence

from opsel.cxx.definitions import Definition, DefinitionKind, after_group
from opsel.cxx.references import PlacedDefinition, References

_SWITCH_PREFIXES = ("ET_SWITCH_", "ET_INTERNAL_SWITCH")
_ASSIGNMENT = re.compile(r"(\w+) = ([^;]*)|\bScalarType (\w+) ([({][^;]*)")
_RETURNED = re.compile(r"\breturn ([^;]*)")


def reaches_a_switch(references: References, start: PlacedDefinition, origin: str) -> bool:
    """Return whether a switch may be on the value of this variable or function.

    A dtype that is returned counts as reaching one, and so does one that a macro stands for.
    """
    if origin not in start.definition.tokens:
        return False
    if start.definition.form in (DefinitionKind.MACRO, DefinitionKind.VARIABLE):
        return True
    pending = [(start, origin)]
    seen = set(pending)
    while pending:
        node, name = pending.pop()
        code = " ".join(node.definition.tokens)
        holders = _holders(code, name)
        if _returns_one_of(node.definition, code, holders):
            return True
        for called, positions in _calls_that_pass(node.definition.tokens, holders):
            if called.startswith(_SWITCH_PREFIXES) or f" {called} = [" in code:
                return True
            received = set(_receivers(references, node.unit, called, positions)) - seen
            seen |= received
            pending += received
    return False


def dtype_parameters(function: Definition) -> set[str]:
    """Return the names of the parameters through which a model passes a dtype to its kernel."""
    lists = (_parameters(function, name) for name in function.names)
    return {words[-1] for listed in lists for words in listed if "ScalarType" in words[:-1]}


def _parameters(definition: Definition, name: str) -> list[Sequence[str]]:
    """Return the tokens of each parameter of a function or a macro, without default values."""
    tokens = (
        (name, *definition.tokens) if definition.form is DefinitionKind.MACRO else definition.tokens
    )
    listed = next((arguments for called, arguments in _calls(tokens) if called == name), [])
    named = (words[: words.index("=")] if "=" in words else words for words in listed)
    return list(filter(None, named))


def _calls_that_pass(tokens: Sequence[str], holders: set[str]) -> Iterator[tuple[str, list[int]]]:
    """Yield each call that is given one of the holders, with those arguments' positions."""
    for name, arguments in _calls(tokens):
        # The last argument of a switch is its body.
        given = arguments[:-1] if name.startswith(_SWITCH_PREFIXES) else arguments
        if positions := [at for at, words in enumerate(given) if holders.intersection(words)]:
            yield name, positions


def _receivers(
    references: References, unit: str, called: str, positions: list[int]
) -> Iterator[tuple[PlacedDefinition, str]]:
    """Yield each definition of a called name, with each name that the arguments may have there."""
    for callee in references.meanings(unit, called):
        if callee.definition.form is DefinitionKind.DECLARATION:
            continue
        listed = _parameters(callee.definition, called)
        # A comma in `<...>` shifts the positions.
        if max(positions) < len(listed) and all(_is_whole(words) for words in listed):
            listed = [listed[at] for at in positions]
        yield from ((callee, words[-1]) for words in listed)
        yield callee, "__VA_ARGS__"


def _is_whole(parameter: Sequence[str]) -> bool:
    return parameter.count("<") == parameter.count(">")


def _holders(code: str, origin: str) -> set[str]:
    """Return the origin, and each variable whose value is made from it."""
    holders = {origin}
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
