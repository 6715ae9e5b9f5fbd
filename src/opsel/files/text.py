"""Bytes to text: UTF-8, UTF-16 or UTF-32, as `json.detect_encoding` names them."""

import json
import re

from opsel.errors import OpselError
from opsel.files import limits
from opsel.files.reading import Data

# The zero-width characters that come with text pasted from a web page.
_INVISIBLE = dict.fromkeys([0xFEFF, 0x200B, 0x200C, 0x200D, 0x200E, 0x200F, 0x2060])


def detect_encoding(data: Data) -> str:
    """Return the codec for text that starts with these bytes, such as `utf-8-sig`."""
    return json.detect_encoding(bytes(data[:4]))


def is_binary(data: Data) -> bool:
    """Tell whether `data` is something other than text in one encoding."""
    start = memoryview(data)[: limits.TEXT_BYTES]
    if "8" in detect_encoding(data):
        return re.search(b"\0", start) is not None
    # Any bytes can start as UTF-16 does. Real UTF-16 has words in ASCII, and no run of 8-bit text.
    text = head_text(data, len(start))
    has_words = text.isascii() or re.search("[\t-~]{4}", text)
    return "\0" in text or not has_words or re.search(rb"[\t-~]{64}", start) is not None


def exact_text(data: Data, where: str, limit: int = limits.TEXT_BYTES) -> str:
    """Return a file's text. A byte that is not UTF-8 is kept as a surrogate, as in a path.

    Such a byte is harmless in a comment. Call `require_text` on the parts that have a meaning.
    """
    check_size(len(data), where, limit)
    if is_binary(data):
        raise not_text(data, where)
    encoding = detect_encoding(data)
    try:
        return str(data, encoding, "surrogateescape" if "8" in encoding else "strict")
    except UnicodeDecodeError:
        message = f"the file is cut or is not valid {encoding[:6].upper()}"
        raise OpselError(message, where=where, hint="Save it again, as UTF-8.") from None


def not_text(data: Data, where: str) -> OpselError:
    """Return the error for a file that should be text, at the line of its first NUL."""
    line = head_text(data, limits.TEXT_BYTES).partition("\0")[0].count("\n") + 1
    return OpselError(
        "the text holds a NUL byte: it is binary data, or text in a mix of encodings",
        where=f"{where}:{line}",
        hint="Save the whole file as UTF-8. PowerShell's >> appends UTF-16.",
    )


def decode(data: Data, where: str, limit: int = limits.TEXT_BYTES) -> str:
    """Return `exact_text` with `\\n` line ends, and without zero-width characters or Ctrl-Z."""
    text = re.sub(r"\r\r?\n|\r", "\n", exact_text(data, where, limit))
    return without_invisibles(text).removesuffix("\x1a")


def require_text(text: str, where: str | None = None) -> None:
    """Refuse a byte that was not UTF-8. The error adds the line to `where`."""
    if found := re.search("[\udc80-\udcff]", text):
        line = text.count("\n", 0, found.start()) + 1
        raise OpselError(
            f"the byte {ord(found[0]) & 0xFF:#x} is not valid UTF-8",
            where=where and f"{where}:{line}",
            hint="Save the file as UTF-8.",
        )


def head_text(data: Data, size: int) -> str:
    """Return the start of a file, to recognise it by."""
    return str(data[:size], detect_encoding(data), "replace")


def without_invisibles(text: str) -> str:
    return text if text.isascii() else text.translate(_INVISIBLE)


def check_size(size: int, where: str, limit: int = limits.TEXT_BYTES) -> None:
    if size > limit:
        raise OpselError(
            f"the file is over the limit of {limit // limits.MIB} MiB for text",
            where=where,
            hint="Check that this is the file you meant.",
        )
