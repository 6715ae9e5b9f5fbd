"""The `Image` of a flash file that is stored as records: Intel HEX, S-records or UF2."""

import io
import struct
from collections import defaultdict
from collections.abc import Iterator

from opsel.binary.damage import damaged
from opsel.binary.image import Image, Region
from opsel.errors import OpselError
from opsel.files import limits
from opsel.files.text import check_size, decode

FLASH_FILE_BYTES = 64 * limits.MIB
MOST_RUNS = 65_536
"""The most stretches of flash, with gaps between them, that one file may fill."""

_CUT_SHORT = "cut short (truncated)"
_UF2_MAGIC = b"UF2\nWQ]\x9e"
# The magic, flags, address, size of the payload, number, count of blocks, family, and payload.
_UF2_BLOCK = struct.Struct("<8sIIIIII476s4x")
_UF2_NOT_FLASH, _UF2_HAS_FAMILY = 0x1, 0x2000
_UF2_ANY_PICO = 0xE48BFF57


def text_image(data: memoryview, where: str, *, is_hex: bool) -> Image:
    """Return the bytes of an Intel HEX or S-record file, whose checksums and end are checked."""
    import bincopy

    what = "Intel HEX file" if is_hex else "S-record file"
    unpack = bincopy.unpack_ihex if is_hex else bincopy.unpack_srec
    # bincopy's own loop neither names a bad line nor takes the repeats that merged files have.
    records, base, ended = [], 0, False
    for number, line in enumerate(io.StringIO(decode(data, where, FLASH_FILE_BYTES), None), 1):
        record, place = line.strip().upper(), f"{where}:{number}"
        if not record or record.startswith(("#", ";", "//")):
            continue
        if ended and is_hex:
            hint = "A programmer stops there. Merge images with a tool such as srec_cat."
            raise OpselError("a record follows the end-of-file record", where=place, hint=hint)
        try:
            kind, address, _, payload = unpack(record)
        except (bincopy.Error, ValueError):
            detail = "the record is cut short, or has a wrong character or checksum"
            raise damaged(what, detail, place) from None
        if kind in (bincopy.IHEX_DATA, *"123"):
            records.append((base + address, payload))
        elif kind in (bincopy.IHEX_EXTENDED_SEGMENT_ADDRESS, bincopy.IHEX_EXTENDED_LINEAR_ADDRESS):
            shift = 4 if kind == bincopy.IHEX_EXTENDED_SEGMENT_ADDRESS else 16
            base = int.from_bytes(payload, "big") << shift
        ended = kind in (bincopy.IHEX_END_OF_FILE, *"56789")
    if not ended:
        raise damaged(what, "its end-of-file record is missing", where, _CUT_SHORT)
    return Image(where, _joined(records, what, where), data)


def is_uf2(data: memoryview) -> bool:
    """Return whether `data` starts with a UF2 block, as a Raspberry Pi Pico's firmware does."""
    return bytes(data[: len(_UF2_MAGIC)]) == _UF2_MAGIC


def uf2_images(data: memoryview, where: str) -> Iterator[Image]:
    """Yield an image for each family of chips in a UF2 file. A chip takes only its own blocks."""
    what = "UF2 file"
    check_size(len(data), where, FLASH_FILE_BYTES)
    if len(data) % _UF2_BLOCK.size:
        raise damaged(what, "it ends within a block", where, _CUT_SHORT)
    families: dict[int, list[tuple[int, bytes]]] = defaultdict(list)
    for magic, flags, address, size, number, count, family, payload in _UF2_BLOCK.iter_unpack(data):
        if magic != _UF2_MAGIC or size > len(payload):
            raise damaged(what, "a block has no valid header", where)
        if not flags & _UF2_NOT_FLASH:
            families[family if flags & _UF2_HAS_FAMILY else 0].append((address, payload[:size]))
        is_last = number + 1 >= count
    if not is_last:
        raise damaged(what, "its last block is missing", where, _CUT_SHORT)
    # A Pico's tools put one block for every chip before the firmware, to work around an erratum.
    shared = families.pop(_UF2_ANY_PICO, []) if len(families) > 1 else []
    for family, records in families.items():
        place = f"{where}(family {family:#x})" if len(families) > 1 else where
        yield Image(place, _joined(records + shared, what, where), data)


def _joined(records: list[tuple[int, bytes]], what: str, where: str) -> list[Region]:
    """Join the records that touch, in whatever order they come. The gaps take no memory."""
    runs: list[tuple[int, bytearray]] = []
    for address, payload in sorted(records):
        if not runs or address > runs[-1][0] + len(runs[-1][1]):
            runs.append((address, bytearray()))
        start, run = runs[-1]
        repeated = run[address - start : address - start + len(payload)]
        if not payload.startswith(repeated):
            raise damaged(what, f"two records give different bytes near 0x{address:X}", where)
        run += payload[len(repeated) :]
    if len(runs) > MOST_RUNS:
        raise OpselError(f"the image has over the limit of {MOST_RUNS:,} gaps", where=where)
    return [Region(address, memoryview(run)) for address, run in runs]
