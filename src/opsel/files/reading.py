"""The one place that opens an input file, and the record of which files were read."""

import mmap
import os
import stat
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, BinaryIO, Protocol

from opsel.errors import OpselError, did_you_mean, quoted
from opsel.files import limits

Data = bytes | mmap.mmap | memoryview
StrPath = str | os.PathLike[str]

_MAP_FROM = 64 * 1024


class HasBuffer(Protocol):
    """An exported model, such as ExecuTorch's program manager."""

    @property
    def buffer(self) -> Any: ...


Readable = StrPath | Data | bytearray | BinaryIO | HasBuffer
"""A file, as the library takes it: by its path or by its content."""


class InMemory(str):
    """Stands for a path, such as `<bytes 1a2b3c4d>`. `read_file` returns its `data`."""

    data: Data


def as_path(value: object) -> str:
    """Return a `Readable` as a path for `read_file`, and refuse any other value."""
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    kind = type(value).__name__
    try:
        content: Any = getattr(value, "buffer", value)
        if hasattr(content, "read") and not isinstance(content, mmap.mmap):
            # A file that was just written stands at its end.
            if hasattr(content, "seekable") and content.seekable():
                content.seek(0)
            content = content.read()
    except (OSError, ValueError) as error:
        raise OpselError(f"cannot read the {kind}: {error}") from None
    if not isinstance(content, Data | bytearray):
        raise OpselError(
            f"cannot read a value of the type {kind}",
            hint="Pass a path, bytes, a binary file, or what to_executorch() returns.",
        )
    data = content if isinstance(content, mmap.mmap) else bytes(content)
    # The checksum tells two models apart, in reports and where repeated paths are dropped.
    path = InMemory(f"<{kind} {zlib.crc32(data):08x}>")
    path.data = data
    return path


class Record:
    """The absolute paths of the files and folders that a result depends on."""

    def __init__(self) -> None:
        self.files: set[str] = set()
        self.folders: set[str] = set()


_open_records: ContextVar[tuple[Record, ...]] = ContextVar("open_records", default=())


@contextmanager
def recording() -> Iterator[Record]:
    """Record what the block reads, so that a build can run again when any of it changes."""
    record = Record()
    token = _open_records.set((*_open_records.get(), record))
    try:
        yield record
    finally:
        _open_records.reset(token)


def record_folder(path: StrPath) -> None:
    """Record that a result depends on which files this folder holds."""
    for record in _open_records.get():
        record.folders.add(os.path.abspath(path))


def read_file(path: StrPath, where: str | None = None) -> Data:
    """Return a file's bytes, and record the file as an input. `where` is its name in errors."""
    data = peek_file(path, where)
    for record in () if isinstance(path, InMemory) else _open_records.get():
        record.files.add(os.path.abspath(path))
    return data


def peek_file(path: StrPath, where: str | None = None) -> Data:
    """Return a file's bytes without recording it, to see whether it is an input at all.

    A large file is mapped, so only the parts that are used get read.
    """
    if isinstance(path, InMemory):
        return path.data
    where = where or os.fspath(path)
    try:
        with open(path, "rb") as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                return read_stream(file, where)
            if status.st_size < _MAP_FROM:
                return file.read()
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except FileNotFoundError:
        raise no_such_file(os.fspath(path), where) from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or str(error)
        raise OpselError(f"cannot read the file: {reason}", where=where) from None


def read_stream(stream: BinaryIO, where: str) -> bytes:
    """Read stdin or a pipe to its end."""
    data = stream.read(limits.STREAM_BYTES + 1)
    if len(data) > limits.STREAM_BYTES:
        message = f"the stream is over the limit of {limits.STREAM_BYTES // limits.MIB} MiB"
        raise OpselError(message, where=where, hint="Pass a file's path instead.")
    return data


def no_such_file(path: str, where: str) -> OpselError:
    """Return the error for a missing file, with the nearest name in its folder as the hint."""
    if os.path.islink(path):
        return OpselError(
            f"this is a dangling link: no such file as {quoted(os.readlink(path), 200)}",
            where=where,
            hint="Restore what it points to, or remove the link.",
        )
    folder, name = os.path.split(path)
    try:
        hint = did_you_mean(name, os.listdir(folder or "."))
        hint = hint or f"It is not in {os.path.abspath(folder)}."
    except (OSError, ValueError):
        hint = f"There is no folder {folder}."
    return OpselError("no such file", where=where, hint=hint)


def path_list(paths: Iterable[Readable] | Readable) -> list[str]:
    """Return one file or several as paths. A string counts as one, and not as its letters."""
    is_one = isinstance(paths, str | Data | bytearray | Mapping) or hasattr(paths, "read")
    return list(map(as_path, paths if isinstance(paths, Iterable) and not is_one else [paths]))
