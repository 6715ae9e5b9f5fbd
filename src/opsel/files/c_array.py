"""Recognises C, C++ and assembly source by its start."""

import re

HEAD_BYTES = 64 * 1024
"""How much of a file is looked at to recognise it."""

_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
# `#include <a.h>`, `#pragma once` or `#define SIZE 4`
_DIRECTIVE = (
    r'#[ \t]*(?:include|embed)[ \t]*[<"]|#(?:pragma once|ifndef \w+[ \t\r]*$)'
    r"|#define [A-Z_]\w*(?:\(|[ \t]+[\\{\d\"])"
)
# `model: .incbin "a.pte"`, `.byte 28` or `.section .rodata`
_ASSEMBLY = (
    r"[ \t]*(?:[\w.$]{1,200}:?[ \t]+|[\w.$]{1,200}:)?"
    r"(?:\.?(?i:incbin)[ \t(]|\.include[ \t]+\""
    r"|(?:\.[248]?byte|\.word|\.long|DC[BD]|d[bd])[ \t]+\d|\.section[ \t]+[.\"_])"
)
# `uint8_t model[] = {`, or `u8 model[4] = "`
_ARRAY = (
    r"\b(?:char|u?int\d*_t|byte)\b[^;{}=]{0,400}(?:=\s{0,200})?\{"
    r"|\w ?\[[\w *+]{0,80}\][^;{}=\[\]]{0,200}=\s{0,200}[{\"]"
)
# `0x1c, 0x00,` as `xxd -i` writes it for stdin
_BYTE_LIST = r"\s*(?:\{\s*)?(?:0[xX][0-9a-fA-F]{1,16}\s*,|(?:-?\d{1,3}\s*,\s*){8})"


def is_source(head: str) -> bool:
    """Tell whether a file that starts with `head` is source code, or a bare list of bytes."""
    if head.lstrip().startswith(("/*", "//")) and not opens_with_bracket(head):
        return True
    # Directives start with `#`, so such a file would otherwise read as an empty list.
    if re.search(rf"(?m)^(?:{_DIRECTIVE}|{_ASSEMBLY})", head):
        return True
    code = re.sub(r"(?m)^[ \t]*#[^\n]*", "", re.sub(_COMMENT, " ", head, flags=re.DOTALL))
    if re.match(_BYTE_LIST, code):
        return True
    if re.match(r"\s*[-{\[]", code) and not re.match(r"\s*\[\[\w", code):
        return False
    is_container = "array" in code or "vector" in code
    declared = any("]" in match[0] or is_container for match in re.finditer(_ARRAY, code))
    return declared or re.search(r"\.incbin\b", code) is not None


def opens_with_bracket(text: str) -> bool:
    """Tell whether `text` starts as JSON does, after the C comments that editors allow in it."""
    code = re.sub(_COMMENT, " ", text.lstrip()[:HEAD_BYTES], flags=re.DOTALL)
    return code.lstrip().startswith(("{", "["))
