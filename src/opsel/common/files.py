"""The one place that opens an input file."""

from __future__ import annotations

import mmap
import os
import stat
from typing import BinaryIO

from opsel.common import limits
from opsel.errors import OpselError

Data = bytes | mmap.mmap | memoryview

_MAP_FROM = 64 * 1024


def read_file(path: str | os.PathLike[str], where: str | None = None) -> Data:
    """A file's bytes. A large one is mapped, so only the parts that are used get read."""
    where = where or os.fspath(path)
    try:
        with open(path, "rb") as file:
            status = os.fstat(file.fileno())
            if stat.S_ISREG(status.st_mode) and status.st_size >= _MAP_FROM:
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            return read_stream(file, where)
    except FileNotFoundError:
        raise no_such_file(os.fspath(path), where) from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or str(error)
        raise OpselError(f"cannot read the file: {reason}", where=where) from None


def read_stream(stream: BinaryIO, where: str) -> bytes:
    chunks: list[bytes] = []
    size = 0
    while chunk := stream.read(limits.MIB):
        size += len(chunk)
        if size > limits.STREAM_BYTES:
            raise OpselError(
                f"the stream is over the limit of {limits.STREAM_BYTES // limits.MIB} MiB",
                where=where,
                hint="Pass a file's path instead.",
            )
        chunks.append(chunk)
    return b"".join(chunks)


def no_such_file(path: str, where: str) -> OpselError:
    from opsel.errors import did_you_mean

    folder, name = os.path.split(path)
    try:
        hint = did_you_mean(name, os.listdir(folder or "."))
        hint = hint or f"It is not in {os.path.abspath(folder)}."
    except (OSError, ValueError):
        hint = f"There is no folder {folder}."
    return OpselError("no such file", where=where, hint=hint)
