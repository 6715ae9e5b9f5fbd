"""`opsel.write`: puts the files of a build on disk."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress

from opsel.common.files import StrPath, peek_file
from opsel.common.output import exclusive_use, replace_files
from opsel.errors import OpselError
from opsel.selection import stored
from opsel.selective.building import Build


def write(build: Build, directory: StrPath) -> list[str]:
    """Replaces, atomically, the files under `directory` that differ. Returns their paths."""
    folder = os.fspath(directory)
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise OpselError("this is a file, not a folder", where=folder, hint="Name a folder.")
    texts = {os.path.join(folder, *name.split("/")): text for name, text in build.files.items()}
    with exclusive_use(folder):
        changed = write_texts(texts)
        _remove_stale_shares(folder, build)
    return changed


def write_texts(texts: Mapping[str, str]) -> list[str]:
    # A path that is not valid UTF-8 goes back out as the bytes that it came in as.
    return replace_files(
        {path: text.encode("utf-8", "surrogateescape") for path, text in texts.items()}
    )


def _remove_stale_shares(folder: str, build: Build) -> None:
    """A library that is no longer drawn on would go on registering its old share."""
    for name in os.listdir(folder):
        path = os.path.join(folder, name, stored.FILE_NAME)
        if f"{name}/{stored.FILE_NAME}" not in build.files:
            with suppress(OSError, OpselError):
                head = str(peek_file(path)[:256], "latin-1")
                if stored.LIBRARY_MARK + name in head.replace('"', "").split():
                    os.unlink(path)
                    os.rmdir(os.path.dirname(path))
