"""Tells whether what a CMake job read has changed. Every build asks.

A build tool only notices a file that is newer than its output. It misses a model that an older file
or a link replaced, and a reinstalled opsel. So each job leaves a record of its dependencies.
"""

import json
import os
from collections.abc import Iterable
from typing import Any

from opsel.errors import OpselError
from opsel.files.reading import peek_file
from opsel.files.writing import replace_files


def remember(
    request_path: str,
    files: Iterable[str],
    folders: Iterable[str] = (),
    listing: Iterable[str] = (),
    outputs: Iterable[str] = (),
) -> None:
    """Record the `files` that a job read, and the `listing` that it found by walking `folders`."""
    record = {
        "files": _stamps([*files, *_own_files()]),
        "folders": _stamps(folders),
        "listing": sorted(set(listing)),
        "outputs": sorted(outputs),
    }
    _store(request_path, record)


def is_current(request_path: str) -> bool:
    """Return whether the job would do what it did last time."""
    record = _stored(request_path)
    if not record or _stamps(record["files"]) != record["files"]:
        return False
    if not all(map(os.path.exists, record["outputs"])):
        return False
    folders = _stamps(record["folders"])
    if folders == record["folders"]:
        return True
    # A folder also changes when the compiler or an editor writes there.
    try:
        listing, walked = _list_again(request_path)
    except OpselError:
        return False
    if listing != record["listing"]:
        return False
    _store(request_path, record | {"folders": _stamps(walked) | folders})
    return True


def last_outputs(request_path: str) -> list[str]:
    """Return the files that the job wrote when it last ran."""
    return list(_stored(request_path).get("outputs", ()))


def _list_again(request_path: str) -> tuple[list[str], set[str]]:
    from opsel.cmake_bridge import options as cmake_options
    from opsel.cmake_bridge.request import Request
    from opsel.files.reading import recording

    request = Request(request_path)
    options = cmake_options.request_options(request, cmake_options.request_selectors(request))
    with recording() as record:
        files = cmake_options.load_for(request, options).files
        sources = cmake_options.kernel_source_files(request)
    return sorted({*files, *sources}), record.folders


def _own_files() -> list[str]:
    return [
        os.path.join(folder, name)
        for folder, _, names in os.walk(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
        for name in names
        if name.endswith((".py", ".json"))
    ]


def _stamps(paths: Iterable[str]) -> dict[str, str]:
    return {path: _stamp(path) for path in sorted(paths)}


def _stamp(path: str) -> str:
    """A copy can keep its size and its time of modification, but not its time of change."""
    try:
        found = os.stat(path)
    except OSError:
        return ""
    return f"{os.path.realpath(path)} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"


def _store(request_path: str, record: dict[str, Any]) -> None:
    replace_files({f"{request_path}.d": json.dumps(record, indent=0).encode()})


def _stored(request_path: str) -> dict[str, Any]:
    """Return the record, which is empty if there is none or an earlier opsel wrote the file."""
    try:
        return dict(json.loads(bytes(peek_file(f"{request_path}.d"))))
    except (OpselError, ValueError):
        return {}
