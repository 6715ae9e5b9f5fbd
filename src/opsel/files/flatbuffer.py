"""Bounds-checked access to a FlatBuffer.

The `flatbuffers` package verifies nothing, so every length is checked here, and all work is paid
from a budget: a small file whose offsets all lead to one huge vector cannot take long.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from opsel.errors import OpselError
from opsel.files import limits
from opsel.files.reading import Data
from opsel.files.startup import import_flatbuffers

_flatbuffers = import_flatbuffers()
_numbers = _flatbuffers.number_types
_FLAGS = {
    "?": _numbers.BoolFlags,
    "b": _numbers.Int8Flags,
    "B": _numbers.Uint8Flags,
    "h": _numbers.Int16Flags,
    "H": _numbers.Uint16Flags,
    "i": _numbers.Int32Flags,
    "I": _numbers.Uint32Flags,
    "q": _numbers.Int64Flags,
    "Q": _numbers.Uint64Flags,
    "f": _numbers.Float32Flags,
    "d": _numbers.Float64Flags,
}
_WIDTHS = {code: struct.calcsize(f"<{code}") for code in _FLAGS}
_SLOTS = 20
_TABLE_COST = 8
read_u32 = struct.Struct("<I").unpack_from
read_i32 = struct.Struct("<i").unpack_from


class DamageError(Exception):
    """The bytes contradict the format. `open_root` turns it into the user's error."""


class Buffer:
    """Reads by position. A loop for which `Table` is too slow uses this directly."""

    def __init__(self, data: Data) -> None:
        self.data = memoryview(data)
        self._size = len(self.data)
        self._vtables: dict[int, tuple[int, ...]] = {}
        # A valid file spends at most its size, since an element takes a byte and a table eight.
        self._ceiling = limits.FLATBUFFER_TABLES * _TABLE_COST
        self._budget = min(4 * self._size + 65536, self._ceiling)

    def spend(self, units: int) -> None:
        """Pay for work from the budget, and refuse the file once the budget is used up."""
        self._budget -= units
        if self._budget >= 0:
            return
        if 4 * self._size < self._ceiling:
            raise DamageError("its offsets describe far more data than the file holds")
        raise OpselError(f"the model is over the limit of {limits.FLATBUFFER_TABLES:,} tables")

    def slots(self, table: int) -> tuple[int, ...]:
        """Return each field's offset from the table's position, or 0 for an absent field."""
        vtable = table - read_i32(self.data, table)[0]
        known = self._vtables.get(vtable)
        if known is not None:
            return known
        if vtable < 0:
            raise DamageError("a table's layout lies before the start of the file")
        size, table_size = struct.unpack_from("<HH", self.data, vtable)
        if size < 4 or size % 2 or table_size < 4:
            raise DamageError("a table's layout is invalid")
        count = min(size // 2 - 2, _SLOTS)
        offsets = struct.unpack_from(f"<{count}H", self.data, vtable + 4)
        if any(offset and not 4 <= offset < table_size for offset in offsets):
            raise DamageError("a field lies outside its table")
        known = self._vtables[vtable] = offsets + (0,) * (_SLOTS - count)
        return known

    def extent(self, field: int, width: int) -> tuple[int, int]:
        """Return where the elements of the vector at `field` start, and how many there are."""
        start = field + read_u32(self.data, field)[0] + 4
        count = read_u32(self.data, start - 4)[0]
        if start + count * width > self._size:
            raise DamageError("a vector runs past the end of the file")
        return start, count

    def vector(self, field: int, code: str) -> tuple[Any, ...]:
        start, count = self.extent(field, _WIDTHS[code])
        self.spend(count)
        return struct.unpack_from(f"<{count}{code}", self.data, start)

    def table_positions(self, field: int) -> list[int]:
        start, count = self.extent(field, 4)
        self.spend(count * _TABLE_COST)
        offsets = struct.unpack_from(f"<{count}I", self.data, start)
        return [start + 4 * index + offset for index, offset in enumerate(offsets)]

    def string(self, field: int) -> str:
        start, count = self.extent(field, 1)
        self.spend(count)
        if self.data[start + count]:
            raise DamageError("a string has no end")
        return str(self.data[start : start + count], "utf-8", "backslashreplace")


class Table:
    """One table. `code` is a `struct` format character; an absent field gives its default."""

    __slots__ = ("_offsets", "_table", "buffer", "position")

    def __init__(self, buffer: Buffer, position: int) -> None:
        self.buffer = buffer
        self.position = position
        self._offsets = buffer.slots(position)
        self._table = _flatbuffers.Table(buffer.data, position)

    def field(self, slot: int) -> int:
        """Return the field's position, or 0 if it is absent."""
        offset = self._offsets[slot]
        return self.position + offset if offset else 0

    def scalar(self, slot: int, code: str, default: int = 0) -> Any:
        field = self.field(slot)
        return self._table.Get(_FLAGS[code], field) if field else default

    def table(self, slot: int) -> Table | None:
        field = self.field(slot)
        return Table(self.buffer, self._table.Indirect(field)) if field else None

    def string(self, slot: int) -> str:
        field = self.field(slot)
        return self.buffer.string(field) if field else ""

    def vector(self, slot: int, code: str) -> tuple[Any, ...]:
        field = self.field(slot)
        return self.buffer.vector(field, code) if field else ()

    def table_positions(self, slot: int) -> list[int]:
        field = self.field(slot)
        return self.buffer.table_positions(field) if field else []

    def tables(self, slot: int) -> list[Table]:
        return [Table(self.buffer, position) for position in self.table_positions(slot)]

    def byte_view(self, slot: int) -> memoryview:
        """Return a view of a byte vector, without reading its bytes."""
        field = self.field(slot)
        start, count = self.buffer.extent(field, 1) if field else (0, 0)
        return self.buffer.data[start : start + count]


@contextmanager
def open_root(data: Data, where: str) -> Iterator[Table]:
    """Yield the root table. Within the block, any fault in the bytes becomes one `OpselError`."""
    try:
        buffer = Buffer(data)
        yield Table(buffer, read_u32(buffer.data, 0)[0])
    except DamageError as error:
        raise damaged(str(error), where) from None
    except (struct.error, IndexError, TypeError):
        # `flatbuffers` raises TypeError for a position that does not fit 32 bits.
        raise damaged("an offset leads past the end of the file", where) from None
    except OpselError as error:
        raise error.at(where) from None


def damaged(reason: str, where: str) -> OpselError:
    return OpselError(
        f"the model is cut short (truncated) or damaged: {reason}",
        where=where,
        hint="Copy or export it again.",
    )
