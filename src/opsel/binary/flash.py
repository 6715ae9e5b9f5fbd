"""The bytes of a flash image that is stored as records: Intel HEX, S-records or UF2."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator
from itertools import pairwise

from opsel.binary.image import Image, Region, damaged
from opsel.errors import OpselError, quoted
from opsel.files import limits
from opsel.files.text import check_size, decode

FLASH_FILE_BYTES = 64 * limits.MIB
MOST_RUNS = 65_536
"""The stretches of flash, with gaps between them, that one file may fill."""

_Record = tuple[int, bytes]
"""An address, and the bytes that go there."""

_COMMENTS = ("#", ";", "//")
_HEX_DATA, _HEX_END = 0, 1
_HEX_ADDRESS_SHIFTS = {2: 4, 4: 16}
_HEX_ENTRY_POINTS = (3, 5)
_S_ADDRESS_BYTES = {"1": 2, "2": 3, "3": 4}
_S_COUNTS, _S_ENDS = "56", "789"
_UF2_MAGIC = b"UF2\nWQ]\x9e"
# The magic, flags, address, size of the payload, number, count of blocks, and payload.
_UF2_BLOCK = struct.Struct("<8sIIIII4x476s4x")
_UF2_NOT_FLASH = 0x1


def intel_hex_image(data: memoryview, where: str) -> Image:
    """Return the bytes of an Intel HEX file. Each checksum is checked, and so is the end."""
    return _assemble(_intel_hex_records(data, where), data, "Intel HEX file", where)


def s_record_image(data: memoryview, where: str) -> Image:
    """Return the bytes of an S-record file. Each checksum is checked, and so is the end."""
    return _assemble(_s_records(data, where), data, "S-record file", where)


def is_uf2(data: memoryview) -> bool:
    """Return whether `data` starts with a UF2 block, as a Raspberry Pi Pico's firmware does."""
    return bytes(data[: len(_UF2_MAGIC)]) == _UF2_MAGIC


def uf2_image(data: memoryview, where: str) -> Image:
    """Return the bytes of a UF2 file."""
    return _assemble(_uf2_records(data, where), data, "UF2 file", where)


def _intel_hex_records(data: memoryview, where: str) -> Iterator[_Record]:
    what, base, ended = "Intel HEX file", 0, False
    for place, line in _lines(data, where):
        if ended:
            hint = "A programmer stops there. Merge images with a tool such as srec_cat."
            raise OpselError("a record follows the end-of-file record", where=place, hint=hint)
        record = _record_bytes(line, line[1:] if line[0] == ":" else "", what, place)
        _require_whole(record, record[0] + 5, 0, what, place)
        kind, payload = record[3], record[4:-1]
        if kind == _HEX_DATA:
            yield base + int.from_bytes(record[1:3], "big"), payload
        elif kind in _HEX_ADDRESS_SHIFTS and len(payload) == 2:
            base = int.from_bytes(payload, "big") << _HEX_ADDRESS_SHIFTS[kind]
        elif kind == _HEX_END:
            ended = True
        elif kind not in _HEX_ENTRY_POINTS:
            raise damaged(what, f"this is no record of type {kind} that opsel knows", place)
    if not ended:
        raise _cut_short(what, "it has no end-of-file record", where)


def _s_records(data: memoryview, where: str) -> Iterator[_Record]:
    what, ended = "S-record file", False
    for place, line in _lines(data, where):
        kind = line[1:2]
        is_record = line[0] in "Ss" and kind in tuple("012356789")
        record = _record_bytes(line, line[2:] if is_record else "", what, place)
        _require_whole(record, record[0] + 1, 0xFF, what, place)
        if kind in _S_ADDRESS_BYTES:
            start = 1 + _S_ADDRESS_BYTES[kind]
            yield int.from_bytes(record[1:start], "big"), record[start:-1]
        ended = kind in _S_COUNTS + _S_ENDS
    if not ended:
        raise _cut_short(what, "it ends with neither a count nor a start address", where)


def _uf2_records(data: memoryview, where: str) -> Iterator[_Record]:
    what = "UF2 file"
    check_size(len(data), where, FLASH_FILE_BYTES)
    if len(data) % _UF2_BLOCK.size:
        raise _cut_short(what, "it ends within a block", where)
    is_last = False
    for magic, flags, address, size, number, count, payload in _UF2_BLOCK.iter_unpack(data):
        if magic != _UF2_MAGIC or size > len(payload):
            raise damaged(what, "a block has no valid header", where)
        if not flags & _UF2_NOT_FLASH:
            yield address, payload[:size]
        is_last = number + 1 >= count
    if not is_last:
        raise _cut_short(what, "its last block is missing", where)


def _lines(data: memoryview, where: str) -> Iterator[tuple[str, str]]:
    """Yield the place and the text of each line that is neither blank nor a comment."""
    text = decode(data, where, FLASH_FILE_BYTES)
    start = number = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        line, start, number = text[start:end].strip(), end, number + 1
        if line and not line.startswith(_COMMENTS):
            yield f"{where}:{number}", line


def _record_bytes(line: str, digits: str, what: str, place: str) -> bytes:
    try:
        if record := bytes.fromhex(digits):
            return record
    except ValueError:
        pass
    raise damaged(what, f"{quoted(line, 30)} is not a record, or is cut short", place)


def _require_whole(record: bytes, size: int, checksum: int, what: str, place: str) -> None:
    if len(record) != size:
        raise damaged(what, "the record is cut short, or longer than it says", place)
    if sum(record) & 0xFF != checksum:
        raise damaged(what, "the record's checksum is wrong", place)


def _cut_short(what: str, detail: str, where: str) -> OpselError:
    message = f"the {what} is cut short (truncated): {detail}"
    return OpselError(message, where=where, hint="Copy or convert it again.")


def _assemble(records: Iterable[_Record], file: memoryview, what: str, where: str) -> Image:
    """Join the records that touch, in whatever order they come. The gaps take no memory."""
    runs = _joined(sorted(_joined(records, where), key=lambda run: run[0]), where)
    for (address, contents), (following, _) in pairwise(runs):
        if address + len(contents) > following:
            raise damaged(what, f"two records give different bytes near 0x{following:X}", where)
    return Image(tuple(Region(address, memoryview(run)) for address, run in runs), file)


def _joined(
    records: Iterable[tuple[int, bytes | bytearray]], where: str
) -> list[tuple[int, bytearray]]:
    runs: list[tuple[int, bytearray]] = []
    for address, payload in records:
        start, run = runs[-1] if runs else (-1, bytearray())
        at = address - start
        shared = run[at : at + len(payload)]
        if 0 <= at <= len(run) and payload.startswith(shared):
            run += payload[len(shared) :]
        elif payload:
            runs.append((address, bytearray(payload)))
            if len(runs) > MOST_RUNS:
                raise OpselError(f"the image has over the limit of {MOST_RUNS:,} gaps", where=where)
    return runs
