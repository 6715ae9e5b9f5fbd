"""Packs the lines of a build's record into the bytes that a binary carries, and finds them again.

    MAGIC | version, 1 byte | the lines as a JSON list, deflated | CRC-32 of that list, 4 bytes

Deflate starts from the dictionary `data/record_words.json`, which has ExecuTorch's operators, so a
name takes about 3 bytes of flash. Devices in the field hold records of every version, so the
dictionary never changes: a new one needs a new version, beside the old.
"""

import json
import zlib
from collections.abc import Sequence

from opsel.errors import OpselError
from opsel.files.limits import MIB
from opsel.files.resources import shipped_json

MAGIC = b"\xf0ops\xe1\x9b"
VERSION = 1
RECORD_BYTES = 16 * MIB
"""What one record may unpack to."""

_RAW_DEFLATE = -15
_CHUNK_BYTES = 4096


def pack(lines: Sequence[str]) -> bytes:
    """Return the record that holds these lines."""
    text = json.dumps(list(lines), separators=(",", ":")).encode()
    deflate = zlib.compressobj(9, wbits=_RAW_DEFLATE, zdict=_dictionary())
    return MAGIC + bytes([VERSION]) + deflate.compress(text) + deflate.flush() + _checksum(text)


def unpack(data: memoryview, where: str) -> tuple[str, ...]:
    """Return the lines of the record at the start of `data`. Anything may follow it."""
    start = len(MAGIC) + 1
    if bytes(data[len(MAGIC) : start]) > bytes([VERSION]):
        raise from_newer_opsel(where)
    inflate = zlib.decompressobj(_RAW_DEFLATE, zdict=_dictionary())
    text, end = bytearray(), start
    try:
        while not inflate.eof and end < min(len(data), RECORD_BYTES) and len(text) < RECORD_BYTES:
            chunk = data[end : end + _CHUNK_BYTES]
            text += inflate.decompress(chunk)
            end += len(chunk) - len(inflate.unused_data)
        is_whole = inflate.eof and bytes(data[end : end + 4]) == _checksum(text)
        lines = json.loads(text) if is_whole else None
    except (zlib.error, ValueError, RecursionError):
        lines = None
    if not isinstance(lines, list) or not all(isinstance(line, str) for line in lines):
        hint = "Copy or build it again."
        raise OpselError("its record of the build is cut short or damaged", where=where, hint=hint)
    return tuple(lines)


def from_newer_opsel(where: str) -> OpselError:
    """Return the error for a record that states something which this version cannot read."""
    message = "a newer opsel wrote its record of the build, or the record is damaged"
    return OpselError(message, where=where, hint="Update opsel.")


def _dictionary() -> bytes:
    return " ".join(shipped_json("selection", "record_words")).encode()


def _checksum(text: bytes | bytearray) -> bytes:
    return zlib.crc32(text).to_bytes(4, "little")
