"""Outputs that are not files: pipes, the standard streams and the null device."""

from __future__ import annotations

import errno
import os
import re
import stat
import time

from opsel.errors import OpselError

PIPE_WAIT_SECONDS = 5
"""How long a named pipe may be without a reader."""

_STANDARD = {"/dev/stdout": 1, "/dev/stderr": 2}


def descriptor_of(path: str) -> int | None:
    """Return the open descriptor that a path such as `/dev/stdout` stands for."""
    for _ in range(8):
        path = os.path.abspath(path)
        if match := re.fullmatch(rf"/(?:dev|proc/(?:self|{os.getpid()}))/fd/(\d{{1,6}})", path):
            return int(match[1])
        if path in _STANDARD or not os.path.islink(path):
            break
        path = os.path.join(os.path.dirname(path), os.readlink(path))
    return _STANDARD.get(path)


def is_stream(path: str) -> bool:
    """Tell whether writing to `path` passes the bytes on, and so can replace nothing."""
    if descriptor_of(path) is not None or os.path.normcase(path) == os.devnull:
        return True
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return False
    return stat.S_ISFIFO(status.st_mode) or (
        stat.S_ISCHR(status.st_mode) and status.st_rdev == os.stat(os.devnull).st_rdev
    )


def is_stdout(path: str) -> bool:
    """Tell whether what is written to `path` comes out where this process prints."""
    try:
        return is_stream(path) and os.path.samestat(os.stat(path), os.fstat(1))
    except OSError:
        return False


def write_stream(path: str, content: bytes) -> None:
    """Write to a path for which `is_stream` holds."""
    descriptor = descriptor_of(path)
    with open(_open(path) if descriptor is None else os.dup(descriptor), "wb") as stream:
        stream.write(content)


def _open(path: str) -> int:
    """A plain `open` of a pipe waits for a reader, for ever if none comes."""
    if not hasattr(os, "O_NONBLOCK"):
        return os.open(path, os.O_WRONLY)
    deadline = time.monotonic() + PIPE_WAIT_SECONDS
    while time.monotonic() < deadline:
        try:
            descriptor = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            if error.errno != errno.ENXIO:
                raise
            time.sleep(0.02)
        else:
            os.set_blocking(descriptor, True)
            return descriptor
    raise OpselError(
        f"this is a pipe, and nothing has opened it to read in {PIPE_WAIT_SECONDS} seconds",
        where=path,
        hint="Start its reader first, or name a file.",
    )
