"""Splits C, C++ or assembly source into its code, its strings and the files that it pulls in.

No condition is evaluated, so every branch of an `#if` counts. In `LexedSource.code` each line stays
where it was, and the data directives of assembly have become lists of numbers, as in C.
"""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

# A continued line ends in this, which is white space in code and nothing in a string.
_CONTINUED = "\v"
# Each branch starts with a plain character, which lets the search skip a long array quickly.
_TOKEN = (
    r"//[^\n]*|/\*.*?(?:\*/|\Z)"
    r"|'(?P<char>\\x[0-9a-fA-F]{1,2}|\\[0-7]{1,3}|\\.|[^'\\\n])'"
    r'|"[^"\n]*"'
)
_ESCAPE = rb"\\(?:x([0-9a-fA-F]{1,2})|([0-7]{1,3})|(.))"
_NAMED_ESCAPES = dict(zip(b"abefnrtv", b"\a\b\x1b\f\n\r\t\v", strict=True))
_LABEL = r"^[ \t]*(?:[\w.$]{1,200}:[ \t]*|\w{1,200}[ \t]+)?"
_TARGET = r'[ \t]*(?P<target>"\d+"|<[^>\n]*>|[^\s,;]*)'
# A pattern is tried only if the source has one of the words in its key.
_REFERENCES = {
    ("include", "embed"): rf"(?m)^[ \t]*#[ \t]*(?P<word>include|embed)\b{_TARGET}",
    (".include", "ncbin", "NCBIN"): (
        rf"(?m){_LABEL}(?P<word>\.include|\.?(?i:incbin))(?=[ \t\"]){_TARGET}"
    ),
    ("INCBIN",): (
        rf"(?m)^(?![ \t]*#)[^\n(]{{0,80}}?\b(?P<word>INCBIN)"
        rf"\s*\((?:[^,()]{{1,80}},){{1,2}}{_TARGET}"
    ),
}
_SIGNS_OF_DATA = (
    r"\.(?:[248]?byte|asci|string|long|[hx]?word|quad|short|int)",
    "DC[BD]",
    r"d[bd][ \t]",
)
_WIDTHS = {
    **dict.fromkeys((".short", ".hword", ".2byte", ".value", "DCW", "dw"), 2),
    **dict.fromkeys((".long", ".int", ".word", ".4byte", "DCD", "dd"), 4),
    **dict.fromkeys((".quad", ".xword", ".8byte", "DCQ", "dq"), 8),
}
_DATA_WORDS = (*_WIDTHS, ".byte", "DCB", "db", ".ascii", ".asciz", ".string", ".zero", ".space")
_DATA_LINE = rf"(?m){_LABEL}({'|'.join(map(re.escape, _DATA_WORDS))})[ \t]+([^\n;@#]*)[^\n]*"
_ZEROS = 16 << 20
"""How many bytes of `.zero` are written out in one file. A model that has more is refused."""


class FileReference(NamedTuple):
    """A directive that pulls in another file."""

    directive: str
    line: int
    names: list[str]
    """The files that it may name. Empty where a macro gives the name and is defined elsewhere."""
    is_binary: bool
    in_array: bool = False
    is_system: bool = False


class LexedSource:
    """One source file, without its comments. In `code`, `"3"` stands for `strings[3]`."""

    def __init__(self, text: str, where: str) -> None:
        self.where = where
        self.strings: list[str] = []
        self.ends_in_comment = False
        self._zeros_left = _ZEROS
        self._last_place = (0, 1)
        # With these escapes spelt in octal, a quote always ends a string.
        text = text.replace(_CONTINUED, " ").replace("\\\n", _CONTINUED)
        text = text.replace("\\\\", "\\134").replace('\\"', "\\042")
        self.code = re.sub(_TOKEN, self._without_token, text, flags=re.DOTALL)
        if any(re.search(sign, self.code) for sign in _SIGNS_OF_DATA):
            self.code = re.sub(_DATA_LINE, self._as_numbers, self.code)

    def line_at(self, offset: int) -> int:
        """Return the line of an offset in `code`. Asking in order takes one pass over it."""
        start, line = self._last_place if self._last_place[0] <= offset else (0, 1)
        line += self.code.count("\n", start, offset) + self.code.count(_CONTINUED, start, offset)
        self._last_place = (offset, line)
        return line

    def string_runs(self) -> Iterator[tuple[int, bytes]]:
        """Yield the offset and the bytes of each string, joined to the strings next to it."""
        parts: list[bytes] = []
        start = end = 0
        for match in re.finditer(r'"(\d+)"', self.code):
            if parts and self.code[end : match.start()].strip():
                yield start, b"".join(parts) + b"\0"
                parts = []
            start, end = start if parts else match.start(), match.end()
            parts.append(self._bytes_of(match[1]))
        if parts:
            yield start, b"".join(parts) + b"\0"

    def references(self) -> list[FileReference]:
        """Return the `#include`, `#embed` and `.incbin` directives, in inline assembly too."""
        found = [
            self._reference(match)
            for words, pattern in _REFERENCES.items()
            if any(word in self.code for word in words)
            for match in re.finditer(pattern, self.code)
        ]
        if any(".incbin" in string for string in self.strings):
            found += self._in_inline_assembly()
        return found

    def _reference(self, match: re.Match[str]) -> FileReference:
        word, target = match["word"], match["target"].rstrip(")")
        if target.startswith("<"):
            names = [target[1:-1]]
        elif re.fullmatch(r"[A-Za-z_]\w*", target):
            defined = rf'(?m)^[ \t]*#[ \t]*define[ \t]+{target}\s+"(\d+)"[ \t]*$'
            names = [self._path_of(index) for index in re.findall(defined, self.code)]
        elif re.fullmatch(r'"\d+"', target):
            names = [self._path_of(target[1:-1])]
        else:
            names = [target] if re.fullmatch(r"[\w./-]+", target) else []
        before = self.code[max(0, match.start() - 1000) : match.start()]
        before = re.sub(r"(?m)^[ \t]*#.*", "", before).rstrip()
        in_array = before.endswith((",", "=")) or bool(re.search(r"[=\]>{]\s*\w*\s*\{$", before))
        is_include = word.endswith("include")
        directive = f"#{word}" if word in ("include", "embed") else word
        line = self.line_at(match.start("word"))
        return FileReference(
            directive, line, names, not is_include, in_array, target.startswith("<")
        )

    def _in_inline_assembly(self) -> Iterator[FileReference]:
        for offset, string in self.string_runs():
            for match in re.finditer(rb'\.incbin\b[ \t]*(?:"([^"\n]+)")?', string):
                # A macro that builds the directive gets the file's name as a string elsewhere.
                models = [name for name in self.strings if name.endswith((".pte", ".bpte"))]
                names = [os.fsdecode(match[1])] if match[1] else models
                yield FileReference(".incbin", self.line_at(offset), names, is_binary=True)

    def _without_token(self, match: re.Match[str]) -> str:
        breaks = "\n" * match[0].count("\n") + _CONTINUED * match[0].count(_CONTINUED)
        if match["char"]:
            return str(_unescaped(match["char"])[0]) if match["char"].strip(_CONTINUED) else breaks
        if match[0].startswith('"'):
            self.strings.append(match[0][1:-1].replace(_CONTINUED, ""))
            return f'"{len(self.strings) - 1}"{breaks}'
        self.ends_in_comment = match[0].startswith("/*") and not match[0][2:].endswith("*/")
        return f" {breaks}"

    def _as_numbers(self, match: re.Match[str]) -> str:
        word, operands = match[1], match[2].strip()
        if word in (".byte", "DCB", "db") and '"' not in operands:
            return f"{operands},"
        try:
            parts = [self._operand(word, operand.strip()) for operand in operands.split(",")]
        except (ValueError, OverflowError):
            return match[0]
        return ",".join(map(str, b"".join(parts))) + ","

    def _operand(self, word: str, operand: str) -> bytes:
        if operand.startswith('"'):
            ending = b"\0" if word in (".asciz", ".string") else b""
            return self._bytes_of(operand.strip('"')) + ending
        number = int(operand[:40], 0)
        if word not in (".zero", ".space"):
            return number.to_bytes(_WIDTHS.get(word, 1), "little", signed=number < 0)
        if not 0 <= number <= self._zeros_left:
            raise ValueError(operand)
        self._zeros_left -= number
        return bytes(number)

    def _bytes_of(self, index: str) -> bytes:
        return _unescaped(self._string(index))

    def _path_of(self, index: str) -> str:
        return self._string(index).replace("\\134", "\\")

    def _string(self, index: str) -> str:
        # An unpaired quote in the code can make other digits look like a string's number.
        number = int(index[:12])
        return self.strings[number] if number < len(self.strings) else ""


def _unescaped(text: str) -> bytes:
    def value(match: re.Match[bytes]) -> bytes:
        if match[3]:
            return bytes([_NAMED_ESCAPES.get(match[3][0], match[3][0])])
        return bytes([int(match[1], 16) if match[1] else int(match[2], 8) & 0xFF])

    return re.sub(_ESCAPE, value, text.encode("utf-8", "surrogateescape"))
