"""A model embedded in C or C++ source as an array of bytes."""

from __future__ import annotations

import re

from opsel.errors import OpselError, quoted

HEAD_BYTES = 64 * 1024
"""How much of a file is looked at to recognise it."""

_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_DECLARATION = r"\b(?:char|u?int8_t|byte)\b[^;{}=]{0,400}(?:=\s{0,200})?\{"
_BYTE_LIST = r"\s*0[xX][0-9a-fA-F]{1,2}\s*,"
_MODEL_ID = r"(?i)0x45,\s*0x54,\s*0x31,\s*0x32|0x42,\s*0x50,\s*0x30,\s*0x38"
_CHUNK = 1 << 20


def _code(text: str) -> str:
    return re.sub(r"(?m)^[ \t]*#[^\n]*", "", re.sub(_COMMENT, " ", text, flags=re.DOTALL))


def is_c_array(head: str) -> bool:
    code = _code(head)
    declared = any("[" in match[0] or "array" in code for match in re.finditer(_DECLARATION, code))
    return bool(re.match(_BYTE_LIST, code)) or (declared and not re.match(r"\s*[-{\[]", code))


def is_c_source(head: str) -> bool:
    """Its directives would otherwise pass for the comments of an empty list."""
    directive = r'#[ \t]*include[ \t]*[<"]|#(?:pragma once|ifndef \w+[ \t\r]*$)'
    commented = head.lstrip().startswith("/*") and not opens_with_bracket(head)
    return commented or bool(re.search(rf"(?m)^(?:{directive})", head))


def opens_with_bracket(text: str) -> bool:
    """After any C comments, which editors let people put in JSON."""
    code = re.sub(_COMMENT, " ", text.lstrip()[:HEAD_BYTES], flags=re.DOTALL)
    return code.lstrip().startswith(("{", "["))


def mentions_model(head: str) -> bool:
    return bool(re.search(_MODEL_ID, head))


def read_c_arrays(text: str, where: str) -> list[bytes]:
    """Every byte array in the file. `xxd -i < FILE` writes one without a declaration."""
    code = _code(text)
    if re.match(_BYTE_LIST, code):
        return [_bytes(code, where)]
    arrays = []
    pattern, end = re.compile(_DECLARATION), 0
    while declaration := pattern.search(code, end):
        end = code.find("}", declaration.end())
        if end < 0:
            raise OpselError(
                "the C array is cut short (truncated): it has no closing brace",
                where=where,
                hint="Generate it again.",
            )
        body = code[declaration.end() : end].lstrip("{ \t\n")
        if not body or body[0].isdigit():
            arrays.append(_bytes(body, where))
    return arrays


def _bytes(body: str, where: str) -> bytes:
    """In chunks, so that a large array never becomes one list of millions of strings."""
    result = bytearray()
    start = 0
    while start < len(body):
        end = body.find(",", start + _CHUNK) + 1 or len(body)
        tokens = body[start:end].replace(",", " ").split()
        values = {token: _byte(token, where) for token in set(tokens)}
        result += bytes(map(values.__getitem__, tokens))
        start = end
    return bytes(result)


def _byte(token: str, where: str) -> int:
    try:
        value = int(token.rstrip("uU")[:20], 0)
    except ValueError:
        value = 256
    if not -128 <= value < 256:
        raise OpselError(f"the C array holds {quoted(token)}, which is not a byte", where=where)
    return value & 0xFF
