"""Reads hand-written switches whose cases come from an `ET_FORALL_*` list.

    #define ADD(ctype, dtype) case ScalarType::dtype: add<ctype>(a, out); break;
    switch (a.scalar_type()) { ET_FORALL_INT_TYPES(ADD) default: ... }

`ADD` is a *case macro*. The prelude makes its cases ask the dtype header, which is right only if
every definition and every use of that name has this shape. Lists also fill tables and instantiate
templates, and those must stay whole.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from opsel.cxx.definitions import Definition, DefinitionKind, after_group
from opsel.cxx.sources import Sources
from opsel.executorch.switches import MACRO_NAME

LIST_PREFIX = "ET_FORALL_"
_REPLACED_BY_THE_PRELUDE = re.compile(r"ET_FORALL_(INT|FLOAT|FLOATH|REAL)_TYPES(_WITH)?")
_TENSOR_DTYPE = r"(\w+) (?:\.|- >) (?:scalar_type|dtype) \( \)"
_LONGEST_SWITCH_HEAD = 16


class ListUse(NamedTuple):
    macro: str
    position: int
    """The index of the macro's name among the tokens."""
    tensor: str | None
    """The tensor whose dtype the switch is on. `None` means that it is no such switch."""


def list_uses(definition: Definition) -> list[ListUse]:
    """Return each place where the definition passes a macro to a list that the prelude replaces."""
    if not definition.mentions(LIST_PREFIX):
        return []
    tokens = definition.tokens
    uses = []
    for at, token in enumerate(tokens[:-1]):
        if _REPLACED_BY_THE_PRELUDE.fullmatch(token) and tokens[at + 1] == "(":
            last = after_group(tokens, at + 1) - 2
            if last > at and re.fullmatch(MACRO_NAME, tokens[last]):
                uses.append(ListUse(tokens[last], last, _switched_tensor(tokens, at)))
    return uses


def plain_macros(sources: Sources, also: Iterable[str]) -> frozenset[str]:
    """Return the macros, of those passed to lists and of `also`, that are not case macros."""
    names = {*also}
    for definition in _mentioning(sources, LIST_PREFIX):
        names.update(use.macro for use in list_uses(definition))
    defined = {
        name
        for file in sources.files.values()
        for definition in file.definitions
        if definition.form is DefinitionKind.MACRO
        for name in definition.names & names
    }
    # A macro whose definition was not found may expand to anything.
    unseen = names - defined - {*also}
    return frozenset(unseen | {name for name in names - unseen if _has_other_use(sources, name)})


def _mentioning(sources: Sources, text: str) -> Iterator[Definition]:
    for file in sources.files.values():
        if text in file.text:
            yield from (d for d in file.definitions if text in d.names or d.mentions(text))


def _has_other_use(sources: Sources, name: str) -> bool:
    for definition in _mentioning(sources, name):
        tokens = definition.tokens
        if (
            definition.form is DefinitionKind.MACRO
            and name in definition.names
            and not _is_case(tokens)
        ):
            return True
        in_switches = {use.position for use in list_uses(definition) if use.tensor}
        for at, token in enumerate(tokens):
            if token == name and at not in in_switches and tokens[at + 1 : at + 2] != ("(",):
                return True
    return False


def _is_case(macro: Sequence[str]) -> bool:
    """Return whether a macro is one `case` for its last parameter, which cannot fall through."""
    start = after_group(macro, 0) if macro and macro[0] == "(" else -1
    if start < 0 or ":" not in macro[start:]:
        return False
    colon = macro.index(":", start)
    label = rf"case (?:(?:\w+ )?:: ){{0,8}}ScalarType :: {re.escape(macro[start - 2])}"
    if not re.fullmatch(label, " ".join(macro[start:colon])):
        return False
    body = macro[colon + 1 :]
    if body and body[0] == "{" and after_group(body, 0) == len(body):
        body = body[1:-1]
    outer = " ".join(_outside_braces(body))
    leaves = re.search(r"(?:^|[;{] )(?:break|return\b[^;]*)(?: ;)?$", outer)
    return bool(leaves) and not re.search(r"\b(?:case|default)\b", outer)


def _outside_braces(tokens: Sequence[str]) -> Iterator[str]:
    """Yield the tokens, with each block cut down to its opening brace."""
    at = 0
    while 0 <= at < len(tokens):
        yield '"' if tokens[at][0] == '"' else tokens[at]
        at = after_group(tokens, at) if tokens[at] == "{" else at + 1


def _switched_tensor(tokens: Sequence[str], at: int) -> str | None:
    """Return the tensor that the switch directly around `tokens[at]` is on."""
    before = " ".join(tokens[max(0, at - 2) : at])
    # After a label or a statement, another dtype would fall into the list's first case.
    if not before.endswith(("{", "}", ")", ") ;", "break ;")):
        return None
    brace, depth = at, 0
    while depth >= 0 and brace > 0:
        brace -= 1
        depth += (tokens[brace] == "}") - (tokens[brace] == "{")
    head = " ".join(tokens[max(0, brace - _LONGEST_SWITCH_HEAD) : brace])
    if direct := re.search(rf"\bswitch \( {_TENSOR_DTYPE} \)$", head):
        return direct[1]
    if variable := re.search(r"\bswitch \( (\w+) \)$", head):
        # A variable counts if it is declared here, from a tensor, and is never assigned again.
        values = re.findall(rf"(\S+) {variable[1]} = ([^;]*) ;", " ".join(tokens))
        if len(values) == 1 and values[0][0] in ("auto", "ScalarType"):
            read = re.fullmatch(_TENSOR_DTYPE, values[0][1])
            return read[1] if read else None
    return None
