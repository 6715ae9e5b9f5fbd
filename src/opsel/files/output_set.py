"""Switches several files from their old contents to their new ones at one instant.

No system call renames two files at once, and a new YAML beside an old header builds a runtime
that aborts. So for the moment of the switch each file is a symbolic link:

    selected_operators.yaml -> .opsel-update.tmp/current/0
    .opsel-update.tmp/current -> old, and then -> new

One rename turns `current`, and then each link is replaced by the file that it shows. A run that is
killed at any point leaves every file old or every file new, and the next run removes the links.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress

STAGING_FOLDER = ".opsel-update.tmp"


def switch_together(folder: str, staged: Mapping[str, str | None]) -> None:
    """Move each staged file to its target, which is the key. `None` removes the target.

    The caller holds `folder` for itself, and has called `settle` on it.
    """
    staging = os.path.join(os.path.realpath(folder), STAGING_FOLDER)
    try:
        _prepare(staging, staged)
    except (OSError, NotImplementedError, ValueError):
        settle(folder)
        _switch_without_links(staged)
        return
    try:
        for index, target in enumerate(staged):
            shown = os.path.join(staging, "current", str(index))
            _point(target, os.path.relpath(shown, os.path.dirname(target)), staging)
        _point(os.path.join(staging, "current"), "new", staging)
    finally:
        settle(folder)


def settle(folder: str) -> None:
    """Replace the links of a switch with the files that they show, and remove its staging."""
    staging = os.path.join(os.path.realpath(folder), STAGING_FOLDER)
    if not os.path.isdir(staging) or os.path.islink(staging):
        return
    for index, target in enumerate(_read_targets(staging)):
        if os.path.islink(target) and STAGING_FOLDER in os.readlink(target):
            shown = os.path.join(staging, "current", str(index))
            if os.path.exists(shown):
                os.replace(shown, target)
            else:
                os.unlink(target)
    _remove_tree(staging)


def _remove_tree(folder: str) -> None:
    """`shutil.rmtree` would do, but its import brings three compressors into every run."""
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            _remove_tree(entry.path)
        else:
            os.unlink(entry.path)
    os.rmdir(folder)


def _prepare(staging: str, staged: Mapping[str, str | None]) -> None:
    for name in ("old", "new"):
        os.makedirs(os.path.join(staging, name))
    for index, (target, source) in enumerate(staged.items()):
        if os.path.exists(target):
            os.link(target, os.path.join(staging, "old", str(index)))
        if source:
            os.link(source, os.path.join(staging, "new", str(index)))
    with open(os.path.join(staging, "targets"), "wb") as file:
        file.write(b"\0".join(os.fsencode(os.path.relpath(path, staging)) for path in staged))
    if os.name == "nt":
        raise NotImplementedError("Windows cannot rename one link to a folder over another")
    os.symlink("old", os.path.join(staging, "current"))


def _read_targets(staging: str) -> list[str]:
    try:
        with open(os.path.join(staging, "targets"), "rb") as file:
            names = file.read().split(b"\0")
    except FileNotFoundError:
        return []
    return [os.path.normpath(os.path.join(staging, os.fsdecode(name))) for name in names]


def _point(path: str, destination: str, staging: str) -> None:
    link = os.path.join(staging, "link")
    os.symlink(destination, link)
    os.replace(link, path)


def _switch_without_links(staged: Mapping[str, str | None]) -> None:
    """Remove every old file before a new one comes, so that old and new never stand together.

    The first file goes first and comes last. A build cannot start without it.
    """
    for target in staged:
        with suppress(FileNotFoundError):
            os.unlink(target)
    for target, source in reversed(list(staged.items())):
        if source:
            os.replace(source, target)
