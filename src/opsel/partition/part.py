"""Splits a `.part` file into lines, and keeps each line's text so that it can be written back.

ONE's reader trims nothing and takes a line's kind from its first byte. This one also understands
`default = cpu  # note`, and marks such a line with a `Quirk`, since ONE would misread it.
"""

import re
from collections.abc import Container, Mapping, Sequence
from enum import Enum
from typing import NamedTuple

from opsel.errors import OpselError, quoted
from opsel.files.reading import Data
from opsel.files.text import detect_encoding, exact_text, is_binary, without_invisibles

LINE_LIMIT = 200_000

SETTINGS, OPCODE, OPNAME = "partition", "OPCODE", "OPNAME"
SECTIONS = (SETTINGS, OPCODE, OPNAME)
SETTING_KEYS = ("backends", "default", "comply")
DEFAULT_KEY = "_"

# "aten::mul.out=npu". A fast path, since the editor reads the whole file at each change.
_USUAL_RULE = re.compile(r"([\w:./-]+)=([\w.-]+)", re.ASCII)
_SECTION_BY_LOWER = {name.lower(): name for name in SECTIONS}


class Quirk(Enum):
    """Why ONE would misread a line."""

    SPACES = "ONE trims nothing, so it takes spaces and invisible characters here as text"
    TRAILING_COMMENT = "ONE has no trailing comments, so it takes this one as part of the value"
    LETTER_CASE = "ONE minds letter case, so it does not recognise this spelling"


class Line(NamedTuple):
    """One line as it was typed, and what it means."""

    text: str
    end: str
    header: str | None = None
    """The section that the line opens."""
    key: str | None = None
    value: str = ""
    quirk: Quirk | None = None
    plain: tuple[str, ...] = ()
    """If the line has a quirk, these lines say the same in a form that ONE reads."""


class PartFile(NamedTuple):
    """All lines of a file."""

    lines: tuple[Line, ...]
    encoding: str

    @property
    def text(self) -> str:
        """The decoded file, without its byte-order mark."""
        return "".join(line.text + line.end for line in self.lines)

    @property
    def needs_repair(self) -> bool:
        """Whether ONE would refuse or misread the file as it is written."""
        return self.encoding != "utf-8" or any(line.quirk for line in self.lines)

    def repairs(self) -> dict[int, list[str]]:
        """Return the replacement of each line that ONE would misread, by the line's index."""
        return {at: list(line.plain) for at, line in enumerate(self.lines) if line.quirk}

    def rewritten(self, changes: Mapping[int, Sequence[str]]) -> bytes:
        """Return the file as UTF-8, with each line in `changes` (from 0) replaced by its lines."""
        usual_end = next((line.end for line in self.lines if line.end), "\n")
        pieces = []
        for at, line in enumerate(self.lines):
            if at in changes:
                # A last line without a line end gets one only if lines are added.
                end = line.end or ("" if len(changes[at]) == 1 else usual_end)
                pieces += [text + end for text in changes[at]]
            else:
                pieces.append(line.text + line.end)
        return "".join(pieces).encode("utf-8", "surrogateescape")


def read_part(data: Data, where: str, node_names: Container[str] = ()) -> PartFile:
    """Split a file into lines. A key that is one of `node_names` keeps the spaces at its ends."""
    if is_binary(data):
        raise OpselError(
            "this is not a .part file: it is binary data, or text in a mix of encodings",
            where=where,
            hint="Check that this is the file you meant. A .part file is UTF-8 text.",
        )
    text = exact_text(data, where)
    if max(text.count("\n"), text.count("\r")) > LINE_LIMIT:
        raise OpselError(
            f"the file is over the limit of {LINE_LIMIT:,} lines",
            where=where,
            hint="Check that this is the file you meant.",
        )
    lines: list[Line] = []
    section = None
    for raw, end in re.findall(r"([^\r\n]*)(\r\n|\r|\n|\Z)", text):
        if not raw and not end:
            break
        try:
            line = _line(raw, end, section, node_names)
        except OpselError as error:
            raise error.at(f"{where}:{len(lines) + 1}") from None
        section = section if line.header is None else line.header
        lines.append(line)
    return PartFile(tuple(lines), detect_encoding(data))


def why_unwritable(name: str) -> str | None:
    """Return the reason why ONE cannot read `name` back as a key, or `None` if it can."""
    if name == DEFAULT_KEY:
        return "the key _ stands for the default"
    if name.startswith(("[", "#")):
        return f"a key cannot start with {name[0]}"
    if found := re.search(r"[=\r\n\0]|\\;", name):
        return f"a key cannot hold {found[0]!r}"
    return None


def entry(key: str, value: str) -> str:
    """Return a rule's line."""
    # ONE accepts a bare semicolon too, but its own editor, PartEditor, cuts the key there.
    return key.replace(";", "\\;") + "=" + value


def _trimmed(text: str) -> str:
    # DOS tools end a file with Ctrl-Z.
    return without_invisibles(text).replace("\x1a", "").strip()


def _line(text: str, end: str, section: str | None, node_names: Container[str]) -> Line:
    if not text or text[0] in "#;":
        return Line(text, end)
    if section in (OPCODE, OPNAME) and (rule := _USUAL_RULE.fullmatch(text)):
        return Line(text, end, key=rule[1], value=rule[2])
    typed_key, equals, _ = text.partition("=")
    if section == OPNAME and equals and text[0] != "[" and _unescaped(typed_key) in node_names:
        return _entry(text, end, section, typed_key)
    bare = _trimmed(text)
    if not bare or bare[0] in "#;":
        return Line(text, end, quirk=Quirk.SPACES, plain=(bare,))
    if bare[0] == "[":
        return _header(text, end, bare)
    if section is None:
        raise OpselError(
            f"{quoted(bare)} stands before any section",
            hint="A .part file starts with [partition]. Start a comment with #.",
        )
    if not equals or not _trimmed(typed_key):
        raise OpselError(
            f"{quoted(bare)} is not of the form KEY=VALUE",
            hint="Write a rule as CONV_2D=npu. Start a comment with #.",
        )
    if section not in SECTIONS:
        return Line(text, end, key=_unescaped(typed_key), value=text[len(typed_key) + 1 :])
    return _entry(text, end, section, _trimmed(typed_key))


def _header(text: str, end: str, bare: str) -> Line:
    typed, bracket, rest = bare[1:].partition("]")
    if not bracket:
        raise OpselError(f"the section header {quoted(bare)} has no ]", hint="Add it.")
    name = _SECTION_BY_LOWER.get(typed.strip().lower(), typed)
    if text.startswith(f"[{name}]"):
        return Line(text, end, header=name)
    quirk = Quirk.SPACES if typed.strip() == name.strip() else Quirk.LETTER_CASE
    return Line(text, end, header=name, quirk=quirk, plain=(f"[{name}]{rest}",))


def _entry(text: str, end: str, section: str, key: str) -> Line:
    value = text.partition("=")[2]
    quirk, comments = Quirk.SPACES, []
    if section == SETTINGS and key.lower() not in SETTING_KEYS:
        return Line(text, end, key=key, value=value)
    value = without_invisibles(value).replace("\x1a", "")
    # "npu  # why"
    if comment := re.search(r"\s[#;]", value):
        quirk, comments = Quirk.TRAILING_COMMENT, [value[comment.start() + 1 :]]
        value = value[: comment.start()]
    value = value.strip()
    if section == SETTINGS:
        typed, key = (key, value), key.lower()
        value = value.lower() if key == "comply" else value
        quirk = quirk if typed == (key, value) else Quirk.LETTER_CASE
        if key == "backends":
            value = ",".join(label.strip() for label in value.split(","))
    plain = f"{key}={value}"
    if plain == text:
        return Line(text, end, key=_unescaped(key), value=value)
    return Line(text, end, key=_unescaped(key), value=value, quirk=quirk, plain=(*comments, plain))


def _unescaped(key: str) -> str:
    """Remove all backslashes before each `;`, as ONE does."""
    if "\\;" not in key:
        return key
    *before, last = key.split(";")
    return ";".join([*(piece.rstrip("\\") for piece in before), last])
