"""`Image`: the loaded bytes of a binary in any format, read by address."""

import struct
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from opsel.binary.damage import damaged
from opsel.binary.elf import Elf
from opsel.files.chunks import release

WINDOW_BYTES = 4 << 20
"""A large file is searched this much at a time, to keep memory use low."""


class BinaryRole(Enum):
    """What a binary is to the linker and the loader."""

    PROGRAM = "program"
    SHARED_LIBRARY = "shared library"
    OBJECT = "object file"


class Region(NamedTuple):
    """A run of bytes that is loaded at `address`."""

    address: int
    data: memoryview
    executable: bool = True
    """True also where the format does not say."""


@dataclass(frozen=True)
class Image:
    """An executable, a shared library, a flash image or an object, as it is in memory at start-up.

    Debug information and symbol tables are not in `regions`. Pointers are already relocated.
    """

    where: str
    regions: Sequence[Region]
    file: memoryview
    """The whole file, with the parts that are not loaded."""
    role: BinaryRole = BinaryRole.PROGRAM
    machine: str | None = None
    """`arm`, `arm64`, `x86`, `x86_64`, `riscv` or another name. `None` for a flash image."""
    pointer_size: int = 4
    byte_order: str = "<"
    """The prefix of a `struct` format."""
    address_mask: int = -1
    """The bits of a stored pointer that hold its address."""
    placed: bool = True
    """False for raw bytes, whose load address is unknown and is given as 0."""
    needed: tuple[str, ...] = ()
    """The file names of the shared libraries that it loads."""
    debug_only: bool = False
    """True for a separate debug file, which lists the code but does not hold it."""
    bytecode: bool = False
    """True for an object from `-flto`, whose strings cannot be read until it is linked."""
    initialisers: Sequence[tuple[int, int, int]] = ()
    """The address, the size and the word size of each list of functions that run before `main`."""
    elf: Elf | None = None

    @cached_property
    def _sorted(self) -> tuple[list[int], list[Region]]:
        regions = sorted((r for r in self.regions if r.data), key=lambda region: region.address)
        return [region.address for region in regions], regions

    def region_at(self, address: int) -> Region | None:
        """Return the region that holds `address`."""
        starts, regions = self._sorted
        index = bisect_right(starts, address) - 1
        inside = index >= 0 and address - starts[index] < len(regions[index].data)
        return regions[index] if inside else None

    def read(self, address: int, size: int) -> memoryview:
        """Return `size` bytes from `address`, or fewer if its region ends first."""
        region = self.region_at(address)
        return region.data[address - region.address :][:size] if region else memoryview(b"")

    def words(self, address: int, count: int) -> tuple[int, ...]:
        """Return up to `count` pointer-sized numbers from `address`."""
        data = self.read(address, count * self.pointer_size)
        letter = "I" if self.pointer_size == 4 else "Q"
        return struct.unpack_from(
            f"{self.byte_order}{len(data) // self.pointer_size}{letter}", data
        )

    def text(self, address: int, longest: int = 1024) -> str:
        """Return the printable C string at `address`, or `""` if there is none."""
        text, end, _ = bytes(self.read(address, longest + 1)).partition(b"\0")
        printable = text.isascii() and text.replace(b"\n", b" ").decode().isprintable()
        return text.decode() if end and printable else ""

    def holds(self, needle: bytes) -> bool:
        """Return whether the loaded bytes contain `needle`."""
        return any(holds(region.data, needle) for region in self.regions)


def windows(data: memoryview, overlap: int = 0) -> Iterator[tuple[int, bytes]]:
    """Yield each window of `data` with its offset. Each runs `overlap` bytes into the next."""
    for start in range(0, len(data), WINDOW_BYTES):
        window = bytes(data[start : start + WINDOW_BYTES + overlap])
        if len(data) > WINDOW_BYTES:
            release(data)
        yield start, window


def holds(data: memoryview, needle: bytes) -> bool:
    """Return whether `data` contains `needle`."""
    return any(needle in window for _, window in windows(data, len(needle)))


def require_no_overlap(regions: list[Region], file: memoryview, what: str, where: str) -> None:
    """Refuse sections that share bytes: a small file could otherwise take hours to search."""
    if sum(len(region.data) for region in regions) > len(file):
        raise damaged(what, "its sections overlap", where)
