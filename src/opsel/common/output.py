"""Writes files so that a reader, a crash or a second run only ever meets whole ones."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress

from opsel.errors import OpselError


def replace_files(contents: Mapping[str, bytes]) -> list[str]:
    """Replaces the files that differ and returns their paths. All are staged before any moves."""
    staged: dict[str, tuple[str, str]] = {}
    path = ""
    try:
        for path, content in contents.items():
            if _holds(path, content):
                continue
            target = os.path.realpath(path)
            folder, name = os.path.split(target)
            os.makedirs(folder, exist_ok=True)
            temporary = os.path.join(folder, f".{name}.{os.urandom(6).hex()}.tmp")
            staged[path] = (temporary, target)
            with open(temporary, "xb") as file:
                file.write(content)
            with suppress(OSError):
                os.chmod(temporary, stat.S_IMODE(os.stat(target).st_mode))
        for path in staged:
            os.replace(*staged[path])
    except (OSError, ValueError) as error:
        raise OpselError(
            f"cannot write the file: {getattr(error, 'strerror', None) or error}",
            where=path,
            hint="Check that the folder is writable and that the disk has room.",
        ) from None
    finally:
        for temporary, _ in staged.values():
            with suppress(OSError):
                os.unlink(temporary)
    return list(staged)


@contextmanager
def exclusive_use(folder: str) -> Iterator[None]:
    """Makes a second run wait, so that the folder's files all come from one run.

    Where the system has no lock on a folder, as on Windows, each file is still whole.
    """
    with ExitStack() as stack:
        with suppress(ImportError, OSError, ValueError):
            import fcntl

            os.makedirs(folder, exist_ok=True)
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def _holds(path: str, content: bytes) -> bool:
    try:
        with open(path, "rb") as file:
            return file.read(len(content) + 1) == content
    except FileNotFoundError:
        return False
