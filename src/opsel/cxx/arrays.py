"""The bytes that source code spells out as numbers, whatever declaration they stand in."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

_CHUNK = 1 << 20
# Casts and the braces of rows stand among the numbers, so a stretch takes in their characters.
_STRETCH = r"(?<![\w.\"])-?\d[\w\s,{}()<>:-]*"
_NUMBER = r"(-?)(0[xX][0-9a-fA-F]{1,16}|0[bB][01]{1,64}|\d{1,20})[uUlL]{0,3}"
# `static_cast<char>`, `(uint8_t)`, or the `std::byte` of `std::byte{1}`
_CAST = r"\w+_cast ?<[\w: ]+>|\( ?[A-Za-z_][\w: ]*\)|(?<!\w)[A-Za-z_][\w:]* ?(?=[({])"
_LONGEST_ITEM = 200


class Run(NamedTuple):
    """Numbers that follow one another, as bytes."""

    data: bytes
    start: int
    end: int
    stopped_by: str
    """The item that is not a number of the run's width, or "" where the list simply ends."""


def number_runs(code: str, width: int = 1) -> Iterator[Run]:
    """Yield each list of numbers that fit in `width` bytes, which are little-endian."""
    for stretch in re.finditer(_STRETCH, code):
        if code.find(",", *stretch.span()) >= 0:
            yield from _runs(code, *stretch.span(), width)


def _runs(code: str, start: int, end: int, width: int) -> Iterator[Run]:
    """Yield the runs in one stretch. It works in chunks, since an array has millions of items."""
    data, position = bytearray(), start
    while position < end:
        stop = code.find(",", position + _CHUNK, end) + 1 or end
        items = code[position:stop].split(",")
        values = {item: _value(item, width) for item in set(items)}
        if None not in values.values():
            data += b"".join(map(values.__getitem__, items))  # type: ignore[arg-type]
        else:
            for offset, piece, value in _pieces(items, position, values, width):
                if value is not None:
                    data += value
                    continue
                if data:
                    yield Run(bytes(data), start, offset, piece.strip("{} \t\n\v"))
                data, start = bytearray(), offset + len(piece)
        position = stop
    if data:
        is_open = code[start:end].rstrip()[-1:] != "}" and code[end : end + 1] not in ("", ";")
        following = code[end : end + 40].partition("\n")[0] if is_open else ""
        yield Run(bytes(data), start, end, following.partition(",")[0])


def _pieces(
    items: list[str], offset: int, values: dict[str, bytes | None], width: int
) -> Iterator[tuple[int, str, bytes | None]]:
    """Yield each item's offset, text and value. Other code may end a list or start the next."""
    for item in items:
        if (value := values[item]) is not None:
            yield offset, item, value
        else:
            first = item.lstrip().partition("\n")[0].partition("}")[0]
            last = item[max(item.rfind("{"), item.rfind("\n")) + 1 or len(item) :]
            yield offset, first, _value(first, width) or b""
            yield offset + len(item) - len(item.lstrip()), item.strip(), None
            yield offset, last, _value(last, width) or b""
        offset += len(item) + 1


def _value(item: str, width: int) -> bytes | None:
    """Return the bytes of a number, none for an empty item, and None for anything else."""
    text = " ".join(item.split()) if len(item) < 100 * _LONGEST_ITEM else item.strip()
    return _parsed(text, width) if len(text) <= _LONGEST_ITEM else None


@lru_cache(maxsize=4096)
def _parsed(item: str, width: int) -> bytes | None:
    if not item.strip("{} "):
        return b""
    match = re.fullmatch(_NUMBER, re.sub(_CAST, "", item).strip("{}() "))
    if not match:
        return None
    is_octal = re.fullmatch(r"0[0-7]+", match[2])
    base = 8 if is_octal else 10 if match[2].isdigit() else 0
    number = int(match[1] + match[2], base)
    size = 1 << 8 * width
    return (number % size).to_bytes(width, "little") if -size // 2 <= number < size else None
