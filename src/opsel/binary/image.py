"""The bytes of compiled code that reach a device, whatever the format of their file."""

from __future__ import annotations

import mmap
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from opsel.errors import OpselError

WINDOW_BYTES = 4 << 20
"""A large file is searched this much at a time, so that its size does not decide the memory."""

_LONGEST_PATH = 1024


class BinaryRole(Enum):
    """What a file of compiled code is to the linker and the loader."""

    PROGRAM = "program"
    SHARED_LIBRARY = "shared library"
    OBJECT = "object file"


class Region(NamedTuple):
    """A run of bytes that is loaded at `address`."""

    address: int
    data: memoryview
    executable: bool = True
    """True also where the format does not say."""
    relocations: bool = False
    """True for an ELF `RELA` table, which holds the pointers that the loader will write."""


class Image(NamedTuple):
    """A program, a library or an object, without its debug information and symbol tables."""

    regions: tuple[Region, ...]
    file: memoryview
    """All of the file, with what is not loaded."""
    role: BinaryRole = BinaryRole.PROGRAM
    machine: str | None = None
    """`arm`, `arm64`, `x86`, `x86_64` or another name. `None` where the format does not say."""
    pointer_size: int = 4
    little_endian: bool = True
    placed: bool = True
    """False for raw bytes, whose load address is unknown and stands as 0."""
    needed: tuple[str, ...] = ()
    """The file names of the shared libraries that it loads."""
    debug_only: bool = False
    """True for a file that was split from a program, and lists its code without holding it."""


def raw_image(data: memoryview, role: BinaryRole = BinaryRole.PROGRAM) -> Image:
    """Return the image of a file that has no format, all of whose bytes count."""
    return Image((Region(0, data),), data, role, placed=False)


def windows(data: memoryview, overlap: int = 0) -> Iterator[tuple[int, bytes]]:
    """Yield each window of `data` with its offset. Each runs `overlap` bytes into the next.

    A match that starts at or after `WINDOW_BYTES` in one window is seen again in the next.
    """
    for start in range(0, len(data), WINDOW_BYTES):
        window = bytes(data[start : start + WINDOW_BYTES + overlap])
        if len(data) > WINDOW_BYTES:
            release_pages(data)
        yield start, window


def release_pages(data: memoryview) -> None:
    """Take the pages of a mapped file out of this process's memory. The bytes stay readable."""
    if isinstance(data.obj, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        data.obj.madvise(mmap.MADV_DONTNEED)


def holds(data: memoryview, needle: bytes) -> bool:
    """Return whether `needle` stands anywhere in `data`."""
    return any(needle in window for _, window in windows(data, len(needle)))


def part_of(data: memoryview, offset: int, size: int, what: str, where: str) -> memoryview:
    """Return the bytes that a header points to. `what` names the format, for the error."""
    if offset + size > len(data):
        raise OpselError(
            f"the {what} is cut short (truncated) or damaged: it has {len(data):,} bytes, "
            f"and needs at least {offset + size:,}",
            where=where,
            hint="Copy or build it again.",
        )
    return data[offset : offset + size]


def name_at(data: memoryview, offset: int) -> str:
    """Return the C string at `offset`, which is a library's name or path."""
    return bytes(data[offset : offset + _LONGEST_PATH]).split(b"\0")[0].decode("utf-8", "replace")


def damaged(what: str, detail: str, where: str) -> OpselError:
    """Return the error for a file whose format is known and whose content breaks it."""
    return OpselError(
        f"the {what} is damaged: {detail}", where=where, hint="Copy or build it again."
    )


def require_no_overlap(regions: list[Region], file: memoryview, what: str, where: str) -> None:
    """Refuse sections that share bytes: a small file could otherwise take hours to search."""
    if sum(len(region.data) for region in regions) > len(file):
        raise damaged(what, "its sections overlap", where)
