"""Bytes to text, however an editor or a shell saved them."""

from __future__ import annotations

import codecs
import re

from opsel.errors import OpselError
from opsel.files import limits
from opsel.files.reading import Data

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_SAMPLE = 4096
_INVISIBLE = dict.fromkeys([0xFEFF, 0x200B, 0x200C, 0x200D, 0x200E, 0x200F, 0x2060])


def detect_encoding(data: Data) -> str | None:
    """`utf-8`, a UTF-16 or UTF-32 codec, or None for bytes that are not text."""
    head = bytes(data[:_SAMPLE])
    for bom, encoding in _BOMS:
        if head.startswith(bom):
            return encoding
    if b"\0" not in head:
        return "utf-8"
    # UTF-16 without a byte-order mark: one half of nearly every unit is zero, and never both.
    for encoding, low, high in (
        ("utf-16-le", head[::2], head[1::2]),
        ("utf-16-be", head[1::2], head[::2]),
    ):
        if len(head) >= 6 and b"\0" not in low and high.count(0) * 10 >= len(high) * 8:
            return encoding
    return None


def decode(data: Data, where: str, limit: int = limits.TEXT_BYTES) -> str:
    """Text with `\\n` line ends and no byte-order marks."""
    encoding = detect_encoding(data)
    if encoding is None:
        raise OpselError("this is binary data, not text", where=where)
    check_size(len(data), where, limit)
    try:
        text = str(data, encoding)
    except UnicodeDecodeError:
        if encoding != "utf-8":
            raise OpselError(
                f"the file is cut or is not valid {encoding.upper()}",
                where=where,
                hint="Save it again, as UTF-8.",
            ) from None
        text = str(data, "cp1252", errors="replace")
    if "\r" in text:
        text = re.sub(r"\r\r?\n|\r", "\n", text)
    # DOS tools end a file with Ctrl-Z.
    return without_invisibles(text).removesuffix("\x1a")


def head_text(data: Data, size: int) -> str:
    """The start of a file, well enough to recognise it."""
    return str(data[:size], detect_encoding(data) or "latin-1", "replace").lstrip("\ufeff")


def without_invisibles(text: str) -> str:
    """Drops the zero-width characters that come with text pasted from a web page."""
    return text if text.isascii() else text.translate(_INVISIBLE)


def check_size(size: int, where: str, limit: int = limits.TEXT_BYTES) -> None:
    if size > limit:
        raise OpselError(
            f"the file is over the limit of {limit // limits.MIB} MiB for text",
            where=where,
            hint="Check that this is the file you meant.",
        )
