"""Cuts C++ source into its top-level definitions, without a preprocessor or a compiler.

Where the text allows two readings, a definition gets more names and never fewer. A file whose
braces do not add up becomes one definition of everything in it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

_STRING = r'"(?:[^"\\\n]+(?![^"\\\n])|\\.)*"?'
_TOKEN = re.compile(
    r"//(?:[^\n\\]+|\\.?)*|/\*.*?(?:\*/|\Z)"
    rf"|(?P<directive>^[ \t]*\#(?:/\*.*?(?:\*/|\Z)|{_STRING}|[^\n\\/\"]+|\\.?|/)*)"
    r'|(?P<code>R"(?P<fence>\w{0,16})\(.*?(?:\)(?P=fence)"|\Z)'
    rf"|{_STRING}|'(?:[^'\\\n]|\\.){{1,8}}'|\d[\w.']*|\w+|::|[=!<>]=|\#\#|\S)",
    re.DOTALL | re.MULTILINE,
)
_NOT_NAMES = frozenset(
    """alignas __attribute__ __declspec decltype noexcept requires sizeof static_assert void bool
    char short int long float double auto const struct class union enum final typename""".split()  # noqa: SIM905
)
_TYPE_KEYWORDS = frozenset({"struct", "class", "union", "enum"})
_CLOSER = {"(": ")", "{": "}", "[": "]"}


class Definition(NamedTuple):
    names: frozenset[str]
    tokens: tuple[str, ...]
    form: str
    """`function`, `type`, `variable`, `declaration`, `macro`, `expansion` or `unparsed`."""
    internal: bool
    """Other translation units cannot refer to it."""


class SourceFile(NamedTuple):
    includes: tuple[str, ...]
    definitions: tuple[Definition, ...]


class _UnbalancedError(Exception):
    pass


def parse_source(text: str) -> SourceFile:
    includes, definitions, code = [], [], []
    for match in _TOKEN.finditer(text):
        if match["code"]:
            code.append(match["code"])
        elif directive := match["directive"]:
            if include := re.match(r'\s*#\s*include\s*["<]([^">\n]+)', directive):
                includes.append(include[1])
            elif define := re.match(r"\s*#\s*define\s+(\w+)(.*)", directive, re.DOTALL):
                body = "; " + define[2].replace("\\\n", " ").replace("\n", " ")
                tokens = tuple(found["code"] for found in _TOKEN.finditer(body) if found["code"])
                definitions.append(Definition(frozenset({define[1]}), tokens, "macro", True))
    try:
        definitions += list(_definitions(code))
    except _UnbalancedError:
        called = frozenset(a for a, b in pairwise(code) if b == "(" and a.isidentifier())
        definitions.append(Definition(called - _NOT_NAMES, tuple(code), "unparsed", False))
    return SourceFile(tuple(includes), tuple(definitions))


def _definitions(code: list[str]) -> Iterator[Definition]:
    anonymous: list[bool] = []
    at = 0
    while at < len(code):
        if code[at] == ";":
            at += 1
        elif code[at] == "}":
            if not anonymous:
                raise _UnbalancedError
            anonymous.pop()
            at += 1
        elif body := _scope_body(code, at):
            anonymous.append(code[body - 2] == "namespace" or any(anonymous[-1:]))
            at = body
        else:
            end, head = _statement(code, at)
            yield _classify(tuple(code[at:end]), head, any(anonymous[-1:]))
            at = end
    if anonymous:
        raise _UnbalancedError


def _scope_body(code: list[str], at: int) -> int:
    """Where the body of the namespace or `extern "C"` block at `at` starts, or 0."""
    at += code[at] == "inline"
    if code[at : at + 3] == ["extern", '"C"', "{"]:
        return at + 3
    if code[at : at + 1] != ["namespace"]:
        return 0
    while at < len(code) and (code[at] == "::" or code[at].isidentifier()):
        at += 1
    return at + 1 if code[at : at + 1] == ["{"] else 0


def _after_group(code: list[str], at: int) -> int:
    opener, closer, depth = code[at], _CLOSER[code[at]], 0
    for index in range(at, len(code)):
        depth += (code[index] == opener) - (code[index] == closer)
        if not depth:
            return index + 1
    raise _UnbalancedError


def _after_template_header(code: list[str], at: int) -> int:
    while code[at : at + 2] == ["template", "<"]:
        at, depth = at + 2, 1
        while depth:
            if at >= len(code):
                raise _UnbalancedError
            depth += (code[at] == "<") - (code[at] == ">")
            at = _after_group(code, at) if code[at] == "(" else at + 1
    return at


def _statement(code: list[str], at: int) -> tuple[int, list[str]]:
    """Where the statement ends, and its tokens with each bracketed group cut to its opener."""
    at = _after_template_header(code, at)
    head: list[str] = []
    has_parameters = has_value = False
    while at < len(code) and code[at] != "}":
        token = code[at]
        head.append(token)
        at = _after_group(code, at) if token in _CLOSER else at + 1
        has_parameters |= token == "("
        has_value |= token == "=" and head[-2:-1] != ["operator"]
        following = code[at : at + 1]
        if token == ";":
            break
        if token == "{" and has_parameters and not has_value and following not in (["{"], [","]):
            break
        if len(head) == 2 and _is_expansion(head) and following not in (["{"], [";"]):
            break
    return at, head


def _is_expansion(head: list[str]) -> bool:
    return head[1:2] == ["("] and head[0].isupper()


def _classify(tokens: tuple[str, ...], head: list[str], anonymous: bool) -> Definition:
    internal = anonymous or "static" in head
    if _is_expansion(head):
        arguments = frozenset(filter(str.isidentifier, tokens[1 : tokens.index(")")]))
        return Definition(arguments - _NOT_NAMES, tokens, "expansion", anonymous)
    if head[:1] in (["using"], ["typedef"], ["static_assert"], ["namespace"]):
        return Definition(_declared(head), tokens, "type", True)
    assigned = "=" in head and "operator" not in head
    if "(" in head and not assigned:
        instantiates = head[0] == "template"
        form = "function" if "{" in head or instantiates else "declaration"
        return Definition(_function_names(head), tokens, form, internal)
    if _TYPE_KEYWORDS.intersection(head) and not assigned:
        before_bases = head[: head.index(":")] if ":" in head else head
        names = frozenset(filter(str.isidentifier, before_bases)) - _NOT_NAMES
        return Definition(names, tokens, "type", True)
    if "extern" in head and not assigned:
        return Definition(_declared(head), tokens, "declaration", True)
    is_local_constant = "constexpr" in head and {"extern", "inline", "::"}.isdisjoint(head)
    return Definition(_declared(head), tokens, "variable", internal or is_local_constant)


def _declared(head: list[str]) -> frozenset[str]:
    """The names that stand before a value, a size or the end."""
    pairs = pairwise(head[: head.index("=") + 1] if "=" in head else head)
    return frozenset(a for a, b in pairs if b in ("=", "[", "{", ";", ",") and a.isidentifier())


def _function_names(head: list[str]) -> frozenset[str]:
    """The word before each parameter list, and the class that qualifies it."""
    names = {"operator"} & set(head)
    for index, token in enumerate(head):
        if token != "(":
            continue
        at, depth = index - 1, 0
        while at > 0 and (depth or head[at] == ">") and index - at < 64:
            depth += (head[at] == ">") - (head[at] == "<")
            at -= 1
        if at >= 0:
            names.add(head[at])
        if at >= 2 and head[at - 1] == "::":
            names.add(head[at - 2])
    return frozenset(filter(str.isidentifier, names)) - _NOT_NAMES
