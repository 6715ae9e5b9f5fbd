"""Reads the binaries and the stored selections in a folder, an app or a zip archive."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from opsel.binary.containers import ContainedFile, UnpackBudget, zip_entries
from opsel.binary.flash import is_uf2
from opsel.binary.formats import STRUCTURED_KINDS
from opsel.binary.image import BinaryRole
from opsel.builds.binaries import Binary, Sought, read_binaries
from opsel.builds.grouping import LIBRARY_SUFFIX, Together, candidates
from opsel.builds.recorded import read_stored
from opsel.errors import OpselError
from opsel.files.identify import FileKind, is_stored_selection, kind_of
from opsel.files.text import head_text
from opsel.selection.stored import spelling
from opsel.selection.stored.reader import StoredSelection

MOST_FILES = 4096
"""The binaries, archives and stored selections in one folder or archive."""
ARCHIVE_DEPTH = 3
"""How deeply archives may nest, as an `.apk` does in an `.apks` in a `.zip`."""

_ANDROID_MACHINES = {
    "arm64-v8a": "arm64",
    "armeabi-v7a": "arm",
    "armeabi": "armeabi",
    "x86": "x86",
    "x86_64": "x86_64",
    "riscv64": "riscv",
}
_ANDROID_FOLDERS = ("lib", "libs", "jni", "jniLibs")
_SPLIT_APPS = (".apks", ".xapk")
_ARCHIVES = (*_SPLIT_APPS, ".apk", ".aab", ".aar", ".ipa", ".zip")
_RAW_IMAGES = (".bin", ".img")
_NOT_LINKED = (".o", ".obj", ".class", ".debug", ".dwo", ".dwp")
# A file with one of these names is read even if it does not start as it should, to report that.
_BINARIES = (".a", ".elf", ".axf", ".exe", ".hex", ".srec", ".uf2")


class Contents(NamedTuple):
    """What a folder or an archive holds."""

    builds: list[Together]
    """Each set of binaries that could be the build."""
    selections: list[tuple[str, StoredSelection]]
    unknown: list[str]
    """The files that may be a build, and in which none was found: `fw.ota`, `tokenizer.bin`."""


def read_contents(
    entries: Sequence[ContainedFile],
    sought: Sought,
    budget: UnpackBudget | None = None,
    depth: int = 0,
) -> Contents:
    """Read the selections, binaries and archives among `entries`. Models are left alone."""
    selections = [*filter(_is_selection, entries)]
    archives = [entry for entry in entries if _name(entry).endswith(_ARCHIVES)]
    code = [*filter(android_abi, entries)] or [*filter(_is_binary, entries)]
    if len(read := [*selections, *archives, *code]) > MOST_FILES:
        raise OpselError(
            f"there are over the limit of {MOST_FILES:,} binaries, archives and selections",
            hint="Pass the binary that you ship, or its own folder.",
        )
    if budget:
        budget.spend(sum(entry.size for entry in read))
    binaries = [binary for entry in code for binary in _binaries(entry, sought)]
    builds = candidates(binaries)
    used = {entry.where for entry in archives}
    used |= {binary.where for binary in binaries if binary.is_executorch or binary.abi}
    used |= {binary.where for build in builds for binary in build}
    unknown = [entry.where for entry in entries if entry.where not in used and _may_be_code(entry)]
    found = Contents(
        builds, [(e.where, read_stored(e.read(), e.where)) for e in selections], unknown
    )
    for entry in archives:
        inner = read_archive(entry.read(), entry.where, sought, budget, depth + 1)
        found.builds.extend(inner.builds)
        found.selections.extend(inner.selections)
        found.unknown.extend(inner.unknown)
    return found


def read_archive(
    data: memoryview, where: str, sought: Sought, budget: UnpackBudget | None = None, depth: int = 0
) -> Contents:
    """Read a zip archive as the folder that it would unpack to. Split APKs add up to one app."""
    if depth > ARCHIVE_DEPTH:
        raise OpselError(f"archives nest over the limit of {ARCHIVE_DEPTH} levels", where=where)
    budget = budget or UnpackBudget(len(data), where)
    found = read_contents(zip_entries(data, where), sought, budget, max(depth, 1))
    if where.lower().endswith(_SPLIT_APPS):
        return found._replace(builds=candidates([part for build in found.builds for part in build]))
    return found


def _name(entry: ContainedFile) -> str:
    return entry.parts[-1].lower()


def _is_selection(entry: ContainedFile) -> bool:
    """Know a selection by its name or, where it was renamed for a release, by its start."""
    if _name(entry).endswith((".yaml", ".yml")) and _name(entry) != spelling.FILE_NAME:
        return is_stored_selection(head_text(entry.head(), 4096))
    return _name(entry) == spelling.FILE_NAME


def android_abi(entry: ContainedFile) -> str | None:
    """Return the ABI of a library that lies where Android loads it from."""
    parts = (*(entry.folder or "").split(os.sep)[-2:], entry.parts[-1])
    folder, abi, name = ("", "", *(parts if entry.folder else entry.parts))[-3:]
    is_loaded = folder in _ANDROID_FOLDERS and abi in _ANDROID_MACHINES and name.endswith(".so")
    return abi if is_loaded else None


def _may_be_code(entry: ContainedFile) -> bool:
    opaque = (*STRUCTURED_KINDS, FileKind.RAW_BINARY, FileKind.COMPRESSED, FileKind.ZIP)
    return not _name(entry).endswith(_NOT_LINKED) and kind_of(entry.head()) in opaque


def _is_binary(entry: ContainedFile) -> bool:
    name = _name(entry)
    if name.endswith(_NOT_LINKED):
        return False
    head = entry.head()
    kind = kind_of(head)
    if kind in STRUCTURED_KINDS or is_uf2(memoryview(head)):
        return True
    if name.endswith(_RAW_IMAGES):
        # Erased flash can look like text for as far as the head goes.
        return kind is FileKind.RAW_BINARY or head.startswith(b"\xff" * 16)
    # A linker script, or a symbolic link in a zip archive, is text under a library's name.
    has_such_name = name.endswith(_BINARIES) or bool(re.search(LIBRARY_SUFFIX, name))
    return has_such_name and kind is not FileKind.TEXT


def _binaries(entry: ContainedFile, sought: Sought) -> list[Binary]:
    data = entry.read()
    if (kind := kind_of(data)) in (FileKind.EMPTY, FileKind.LFS_POINTER):
        hint = "Run `git lfs pull`." if data else "Copy or build it again."
        raise OpselError(f"this is {kind.value}, not compiled code", where=entry.where, hint=hint)
    binaries = read_binaries(data, entry.where, sought, entry.folder)
    binaries = [binary for binary in binaries if not binary.debug_only]
    if re.search(LIBRARY_SUFFIX, _name(entry)):
        binaries = [binary._replace(role=BinaryRole.SHARED_LIBRARY) for binary in binaries]
    if abi := android_abi(entry):
        return [binary._replace(machine=_ANDROID_MACHINES[abi], abi=abi) for binary in binaries]
    return binaries
