"""The files in a folder or a zip archive, behind one interface."""

import io
import mmap
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, NamedTuple

from opsel.binary.ar import require_few_members
from opsel.binary.damage import damaged
from opsel.errors import OpselError
from opsel.files import limits
from opsel.files.chunks import release
from opsel.files.folders import files_under, is_litter
from opsel.files.reading import peek_file, read_file

UNPACKED_BYTES = 4096 * limits.MIB
"""What one archive may unpack to, with the archives in it. Only the members that are read count."""
UNPACKED_RATIO = 100
"""Compiled code shrinks by about 3 times, so an archive that grows by this much is not an app."""
ANY_RATIO_BYTES = 64 * limits.MIB
"""An archive may unpack to this much whatever its own size."""
ZIP_INDEX_BYTES = 20 * limits.MIB
"""The archive's list of its members, which `zipfile` reads whole before they can be counted."""

_HEAD_BYTES = 4096
_IN_MEMORY_BYTES = 16 * limits.MIB
_ENCRYPTED = 0x1
_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    ValueError,
    NotImplementedError,
    OverflowError,
)


class ContainedFile(NamedTuple):
    """A file in a folder or an archive."""

    parts: tuple[str, ...]
    """Its path from the top, one name to an item."""
    where: str
    size: int
    head: Callable[[], bytes]
    read: Callable[[], memoryview]
    folder: str | None = None
    """The folder on disk that holds it. `None` in an archive."""


class UnpackBudget:
    """Counts what an archive unpacks to, from the sizes that it states and before any unpacking.

    `zipfile` never gives more of a member than its stated size, so a false size gains nothing.
    """

    def __init__(self, archive_size: int, where: str) -> None:
        self._limit = min(UNPACKED_BYTES, max(ANY_RATIO_BYTES, UNPACKED_RATIO * archive_size))
        self._where = where
        self._spent = 0

    def spend(self, size: int) -> None:
        """Count `size` more bytes, and refuse the archive once it is over its limit."""
        self._spent += size
        if self._spent > self._limit:
            raise OpselError(
                f"the archive unpacks to {self._spent // limits.MIB:,} MiB, over the limit of "
                f"{self._limit // limits.MIB:,} MiB for an archive of its size",
                where=self._where,
                hint="If you trust it, unpack it and pass the folder.",
            )


def folder_entries(top: str, where: str) -> list[ContainedFile]:
    """Return the regular files under `top`. A folder that has several names is read once."""
    paths = files_under(top, lambda folder: not _is_searched(os.path.basename(folder)))
    return [_file_entry(path, top, where) for path in paths if os.path.isfile(path)]


def _is_searched(name: str) -> bool:
    return not (is_litter(name) or name == "CMakeFiles" or name.endswith(".dSYM"))


def _file_entry(path: str, top: str, shown_top: str) -> ContainedFile:
    relative = os.path.relpath(path, top)
    where = os.path.join(shown_top, relative)
    return ContainedFile(
        tuple(relative.split(os.sep)),
        where,
        os.path.getsize(path),
        lambda: bytes(peek_file(path, where)[:_HEAD_BYTES]),
        lambda: memoryview(read_file(path, where)),
        os.path.dirname(path),
    )


def zip_entries(data: memoryview, where: str) -> list[ContainedFile]:
    """Return the files of a zip archive. Nothing is unpacked until an entry is read."""
    try:
        archive = zipfile.ZipFile(_MemberReader(data, where))
    except _ZIP_ERRORS:
        raise OpselError(
            "cannot unpack the archive: it is cut short (truncated) or damaged",
            where=where,
            hint="Copy or build it again.",
        ) from None
    require_few_members(len(archive.infolist()), where)
    entries = []
    for member in archive.infolist():
        parts = tuple(member.filename.replace("\\", "/").split("/"))
        if parts[-1] and all(map(_is_searched, parts)):
            place = f"{where}!{member.filename}"
            head = partial(_head, archive, member, place)
            read = partial(_unpack, archive, member, place)
            entries.append(ContainedFile(parts, place, member.file_size, head, read))
    return entries


@contextmanager
def _opened(archive: zipfile.ZipFile, member: zipfile.ZipInfo, where: str) -> Iterator[IO[bytes]]:
    # `zipfile` cannot bound what bzip2 or LZMA gives in one step, and no app store allows them.
    plain = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if member.flag_bits & _ENCRYPTED or not plain:
        raise OpselError(
            "the member is encrypted, or is compressed by another method than deflate",
            where=where,
            hint="Unpack the archive, and pass the folder.",
        )
    try:
        with archive.open(member) as stream:
            yield stream
    except _ZIP_ERRORS:
        raise damaged("archive", "this member cannot be unpacked", where) from None
    except OSError as error:
        raise OpselError(f"cannot unpack the member: {error.strerror}", where=where) from None


def _head(archive: zipfile.ZipFile, member: zipfile.ZipInfo, where: str) -> bytes:
    with _opened(archive, member, where) as stream:
        return stream.read(_HEAD_BYTES)


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo, where: str) -> memoryview:
    """Return a member's bytes. A large one goes to a temporary file that has no name."""
    with _opened(archive, member, where) as stream:
        if member.file_size <= _IN_MEMORY_BYTES:
            return memoryview(stream.read(member.file_size + 1))
        with tempfile.TemporaryFile() as file:
            shutil.copyfileobj(stream, file, limits.MIB)
            file.flush()
            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


class _MemberReader(io.RawIOBase):
    """Gives `zipfile` a file's bytes without a copy of them all."""

    def __init__(self, data: memoryview, where: str) -> None:
        self._data = data
        self._where = where
        self._at = 0

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._at

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        target = offset + (0, self._at, len(self._data))[whence]
        if target < 0:
            raise ValueError("the offset lies before the start of the archive")
        self._at = target
        return target

    def read(self, size: int | None = -1) -> Any:
        end = len(self._data) if size is None or size < 0 else self._at + size
        if min(end, len(self._data)) - self._at > ZIP_INDEX_BYTES:
            limit = f"over the limit of {ZIP_INDEX_BYTES // limits.MIB} MiB"
            raise OpselError(f"the archive's list of members is {limit}", where=self._where)
        part = bytes(self._data[self._at : end])
        self._at += len(part)
        release(self._data)
        return part
