"""Spells text and bytes for a C compiler."""

import os
import string

from opsel.files.reading import Data

_PLAIN = f"{string.ascii_letters}{string.digits} _.,:/-'".encode()
_NUMBERS = [f"{byte}," for byte in range(256)]
_BYTES_IN_A_ROW = 32


def c_string(text: str) -> str:
    r"""Return a literal that is also safe in a comment or the assembler: `a*b` is `"a\052b"`."""
    spelled = (chr(byte) if byte in _PLAIN else f"\\{byte:03o}" for byte in os.fsencode(text))
    return f'"{"".join(spelled)}"'


def c_bytes(data: Data) -> str:
    """Return the initializer of an array of these bytes."""
    starts = range(0, len(data), _BYTES_IN_A_ROW)
    rows = ("".join(map(_NUMBERS.__getitem__, data[at : at + _BYTES_IN_A_ROW])) for at in starts)
    return "{\n" + ("\n".join(rows) or "0") + "\n}"


def braces(*fields: object) -> str:
    return "{" + ", ".join(map(str, fields)) + "}"
