"""Cuts C++ source into its top-level definitions, without a preprocessor or a compiler.

If it is unclear which name a definition defines, it gets them all. A file whose
braces do not add up becomes one definition of everything in it.

Most of a file is the bodies of functions that nobody will ask about, so the first pass only finds
where each body ends. A body is split into tokens when `Definition.tokens` is first read.
"""

import re
from collections.abc import Iterator, Sequence
from enum import Enum
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

INCLUDE_TOKEN = "#include"
"""The token that stands in a body which has an `#include` inside it."""

_COMMENT = r"/(?:/(?:[^\n\\]+|\\.?)*|\*.*?(?:\*/|\Z))"
_IN_STRING = r'(?:[^"\\\n]+(?![^"\\\n])|\\.)*"?'
_IN_CHARACTER = r"(?:[^'\\\n]|\\.){1,8}'"
_DIRECTIVE = rf'\#(?:[^\n\\/"]+|/\*.*?(?:\*/|\Z)|"{_IN_STRING}|\\\r?.?|/)*'
_CODE = (
    r'(R"(\w{0,16})\(.*?(?:\)\2"|\Z)'
    rf"""|[^\W\d]\w*|"{_IN_STRING}|'{_IN_CHARACTER}|\d[\w.']*|::|[=!<>]=|\#\#|\S)"""
)
_TOKEN = re.compile(rf"\s*(?:{_COMMENT}|{_DIRECTIVE}|{_CODE}|\Z)", re.DOTALL)
_MACRO_TOKEN = re.compile(rf"\s*(?:{_COMMENT}|{_CODE}|\Z)", re.DOTALL)
# Each alternative starts with a fixed character, which lets the regex engine skip to the next one.
_STRUCTURE = re.compile(
    rf"\{{|\}}|{_COMMENT}|{_DIRECTIVE}"
    rf'|"(?:(?<=R")(\w{{0,16}})\(.*?(?:\)\1"|\Z)|{_IN_STRING})'
    rf"|'(?:(?<![0-9a-fA-F]')|(?<=u8')){_IN_CHARACTER}",
    re.DOTALL,
)
_INCLUDE = re.compile(r'#\s*(?:include|include_next|import)\b\s*("[^"\n]+"|<[^>\n]+>|\w+)')
_DEFINE = re.compile(r"#\s*define\s+(\w+)(.*)", re.DOTALL)
# The tokens of `(*const handler)`
_FUNCTION_POINTER = re.compile(r"\( [*&] (?:const |volatile )?(\w+) [)\[]")
_BODY = "\0 "
_NOT_NAMES = frozenset(
    """alignas __attribute__ __declspec decltype noexcept requires sizeof static_assert void bool
    char short int long float double auto const struct class union enum final typename""".split()  # noqa: SIM905
)
_TYPE_KEYWORDS = frozenset({"struct", "class", "union", "enum"})
_CLOSER = {"(": ")", "{": "}", "[": "]"}


class DefinitionKind(Enum):
    FUNCTION = "function"
    TYPE = "type"
    VARIABLE = "variable"
    DECLARATION = "declaration"
    MACRO = "macro"
    EXPANSION = "expansion"
    """A call of a macro, outside any function."""
    UNPARSED = "unparsed"


class Definition:
    """One top-level statement of a file, or one `#define`."""

    def __init__(
        self, names: frozenset[str], outline: Sequence[str], form: DefinitionKind, *, internal: bool
    ) -> None:
        self.names = names
        self.outline = outline
        """Its tokens, with each body in braces still one piece of text."""
        self.form = form
        self.internal = internal
        """Whether it is hidden from other translation units."""
        self.c_linkage = False

    @cached_property
    def tokens(self) -> tuple[str, ...]:
        """All its tokens. Those of a macro start with its parameter list."""
        pattern = _MACRO_TOKEN if self.form is DefinitionKind.MACRO else _TOKEN
        tokens: list[str] = []
        for piece in self.outline:
            tokens += _tokens(piece[len(_BODY) :], pattern) if piece.startswith(_BODY) else [piece]
        return tuple(tokens)

    def mentions(self, text: str) -> bool:
        """Return whether the text may stand in it. This is cheap, and also finds comments."""
        return text in " ".join(self.outline)


class SourceFile(NamedTuple):
    includes: tuple[str, ...]
    """Each as it was written: `"name"`, `<name>`, or the name of a macro."""
    definitions: tuple[Definition, ...]
    text: str


class _UnbalancedError(Exception):
    pass


def parse_source(text: str) -> SourceFile:
    """Return the includes and the top-level definitions of one file."""
    outline, directives = _outline(text)
    includes, definitions = [], []
    for directive in directives:
        if include := _INCLUDE.match(directive):
            includes.append(include[1])
        elif define := _DEFINE.match(directive):
            body = [_BODY + re.sub(r"\\\r?\n", " ", define[2])]
            definitions.append(
                Definition(frozenset({define[1]}), body, DefinitionKind.MACRO, internal=True)
            )
    try:
        definitions += list(_definitions(outline))
    except _UnbalancedError:
        code = _tokens(text, _TOKEN)
        called = {name for name, mark in pairwise(code) if mark == "(" and name.isidentifier()}
        names = frozenset(called - _NOT_NAMES)
        definitions.append(Definition(names, code, DefinitionKind.UNPARSED, internal=False))
    return SourceFile(tuple(includes), tuple(definitions), text)


def after_group(code: Sequence[str], at: int) -> int:
    """Return the index after the bracket that closes `code[at]`, or -1 if none does."""
    opener, closer, depth = code[at], _CLOSER[code[at]], 0
    for index in range(at, len(code)):
        if code[index] == opener:
            depth += 1
        elif code[index] == closer:
            depth -= 1
            if not depth:
                return index + 1
    return -1


def _tokens(text: str, pattern: re.Pattern[str]) -> list[str]:
    return [token for token, _fence in pattern.findall(text) if token]


def _outline(text: str) -> tuple[list[str], list[str]]:
    """Return the tokens outside bodies, with one piece for each body, and the directives."""
    outline: list[str] = []
    directives: list[str] = []
    depth = start = 0
    for match in _STRUCTURE.finditer(text):
        piece = match[0]
        if piece == "{" and depth:
            depth += 1
        elif piece == "{":
            outline += _tokens(text[start : match.start()], _TOKEN)
            depth, start = 0 if _opens_scope(outline) else 1, match.end()
            outline.append("{")
        elif piece == "}" and depth:
            depth -= 1
            if not depth:
                outline.append(_BODY + text[start : match.start()])
                start = match.start()
        elif piece[0] == "#":
            directives.append(piece)
            if depth and _INCLUDE.match(piece):
                outline.append(INCLUDE_TOKEN)
    # A body that never ends stays open here too, so that the file counts as unbalanced.
    return outline + ([] if depth else _tokens(text[start:], _TOKEN)), directives


def _opens_scope(before: list[str]) -> bool:
    """Return whether a brace after these tokens opens a namespace or an `extern "C"` block."""
    for token in reversed(before):
        if token == "namespace" or not (token == "::" or token.isidentifier()):
            return token == "namespace" or before[-2:] == ["extern", '"C"']
    return False


class _Scope(NamedTuple):
    anonymous: bool = False
    c_linkage: bool = False


def _definitions(code: list[str]) -> Iterator[Definition]:
    scopes = [_Scope()]
    at = 0
    while at < len(code):
        scope = scopes[-1]
        if code[at] == ";":
            at += 1
        elif code[at] == "}":
            scopes.pop()
            if not scopes:
                raise _UnbalancedError
            at += 1
        elif body := _scope_body(code, at):
            last = code[body - 2]
            scopes.append(
                _Scope(scope.anonymous or last == "namespace", scope.c_linkage or last == '"C"')
            )
            at = body
        else:
            end, head = _statement(code, at)
            definition = _classify(code[at:end], head, anonymous=scope.anonymous)
            definition.c_linkage = scope.c_linkage or '"C"' in head
            yield definition
            at = end
    if len(scopes) > 1:
        raise _UnbalancedError


def _scope_body(code: list[str], at: int) -> int:
    """Return where the body of the namespace or `extern "C"` block at `at` starts, or 0."""
    if code[at] == "inline":
        at += 1
    if code[at : at + 3] == ["extern", '"C"', "{"]:
        return at + 3
    if code[at : at + 1] != ["namespace"]:
        return 0
    while at < len(code) and (code[at] == "::" or code[at].isidentifier()):
        at += 1
    return at + 1 if code[at : at + 1] == ["{"] else 0


def _after_group(code: list[str], at: int) -> int:
    if (end := after_group(code, at)) < 0:
        raise _UnbalancedError
    return end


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
    """Return where the statement ends, and its tokens with each bracket's contents left out."""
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


def _classify(outline: list[str], head: list[str], *, anonymous: bool) -> Definition:
    internal = anonymous or "static" in head
    assigned = "=" in head and "operator" not in head
    if _is_expansion(head):
        names = frozenset(filter(str.isidentifier, outline[1 : outline.index(")")])) - _NOT_NAMES
        form, internal = DefinitionKind.EXPANSION, anonymous
    elif head[:1] in (["using"], ["typedef"], ["static_assert"], ["namespace"]):
        names, form, internal = _declared(head), DefinitionKind.TYPE, True
    elif "(" in head and not assigned:
        instantiates = head[0] == "template"
        names = _function_names(head)
        form = (
            DefinitionKind.FUNCTION if "{" in head or instantiates else DefinitionKind.DECLARATION
        )
    elif _TYPE_KEYWORDS.intersection(head) and not assigned:
        before_bases = head[: head.index(":")] if ":" in head else head
        names = frozenset(filter(str.isidentifier, before_bases)) - _NOT_NAMES
        form, internal = DefinitionKind.TYPE, True
    elif "extern" in head and not assigned:
        names, form, internal = _declared(head), DefinitionKind.DECLARATION, True
    else:
        names, form = _declared(head), DefinitionKind.VARIABLE
        internal |= "constexpr" in head and {"extern", "inline", "::"}.isdisjoint(head)
    if form is DefinitionKind.FUNCTION and "operator" in head:
        # A use of an overloaded operator does not name it, so its operands' types stand for it.
        names |= {word for word in outline if word[0].isupper() and word.isidentifier()}
    elif pointer := _function_pointer(outline, head):
        names |= {pointer}
        form = (
            DefinitionKind.VARIABLE
            if form is DefinitionKind.DECLARATION and "extern" not in head
            else form
        )
    return Definition(names, outline, form, internal=internal)


def _function_pointer(outline: list[str], head: list[str]) -> str | None:
    """Return the name that `void (*name)(...)` declares."""
    if "(" not in head or "=" in head[: head.index("(")]:
        return None
    at = outline.index("(")
    match = _FUNCTION_POINTER.match(" ".join(outline[at : at + 5]))
    return match[1] if match else None


def _declared(head: list[str]) -> frozenset[str]:
    """Return the names that stand before a value, a size or the end."""
    pairs = pairwise(head[: head.index("=") + 1] if "=" in head else head)
    return frozenset(
        name for name, mark in pairs if mark in ("=", "[", "{", ";", ",") and name.isidentifier()
    )


def _function_names(head: list[str]) -> frozenset[str]:
    """Return the word before each parameter list, and the class that qualifies it."""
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
