"""Finds the builds in a folder, an app or a zip archive.

One build is the binaries that run together, in one process. Each ABI of an app is a build of its
own, and so is each program in a folder, since no operator passes from one to another.
"""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from opsel.binary.containers import ContainedFile, UnpackBudget, zip_entries
from opsel.binary.flash import is_uf2
from opsel.binary.formats import STRUCTURED_KINDS
from opsel.binary.image import BinaryRole
from opsel.checking.binary import Binary, read_binaries
from opsel.checking.built_selection import read_stored
from opsel.checking.pairing import nearness
from opsel.checking.registrations import Sought
from opsel.errors import OpselError
from opsel.files.identify import MODEL_SUFFIXES, FileKind, is_stored_selection, kind_of
from opsel.files.text import head_text
from opsel.selection.stored import spelling
from opsel.selection.stored.reader import StoredSelection

MOST_BUILDS = 256
"""The ABIs, programs and stored selections that one run judges."""
MOST_BINARIES = 4096
"""The binaries and archives in one folder or archive."""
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
_ARCHIVE_NAME = r"(?i)\.(?:apk|apks|xapk|aab|aar|ipa|zip)\Z"
_LIBRARY_NAME = r"(?i)\.(?:so(?:\.\d+)*|dylib|dll)\Z"
# A file with one of these names is read even if it does not start as it should, to report that.
_CODE_NAME = rf"{_LIBRARY_NAME}|\.(?:a|elf|axf|exe|hex|srec|uf2)\Z"
_IMAGE_NAME = r"(?i)\.(?:bin|img)\Z"
_UNREAD_NAME = r"(?i)\.(?:tar|tgz|gz|bz2|xz|zst|7z|dmg)\Z"
_NOT_LINKED_NAME = r"(?i)\.(?:o|obj|class|debug|dwo|dwp)\Z"

Together = tuple[Binary, ...]
"""The binaries of one build."""


class Package(NamedTuple):
    """What one argument of `--against` holds."""

    builds: list[Together]
    selections: list[tuple[str, StoredSelection]]
    left_out: list[str]
    """The programs, images, libraries and unread archives that are in none of the builds."""


def read_bundle(
    entries: Sequence[ContainedFile],
    sought: Sought,
    budget: UnpackBudget | None = None,
    depth: int = 0,
) -> Package:
    """Read the selections and binaries among `entries`. Models and other files are left alone."""
    selections = [*filter(_is_selection, entries)]
    archives = [entry for entry in entries if re.search(_ARCHIVE_NAME, entry.parts[-1])]
    code = [entry for entry in entries if _android_abi(entry)] or [*filter(_is_code, entries)]
    if len(code) + len(archives) > MOST_BINARIES:
        raise OpselError(
            f"there are over the limit of {MOST_BINARIES:,} binaries and archives",
            hint="Pass the program that you ship, or its own folder.",
        )
    if budget:
        budget.spend(sum(entry.size for entry in (*selections, *archives, *code)))
    binaries = [binary for entry in code for binary in _binaries(entry, sought)]
    # A tokenizer or a test input has the name of a flash image too.
    has_other = selections or any(entry.parts[-1].endswith(MODEL_SUFFIXES) for entry in entries)
    data = [binary for binary in binaries if has_other and binary.raw and not binary.is_executorch]
    not_code = set(map(id, data))
    builds, left_out = _group([binary for binary in binaries if id(binary) not in not_code])
    bundle = Package(builds, _selections(selections), [part.where for part in (*left_out, *data)])
    bundle.left_out.extend(entry.where for entry in entries if re.search(_UNREAD_NAME, entry.where))
    for entry in archives:
        inner = read_archive(entry.read(), entry.where, sought, budget, depth + 1)
        bundle.builds.extend(inner.builds)
        bundle.selections.extend(inner.selections)
        bundle.left_out.extend(inner.left_out)
    return bundle


def read_archive(
    data: memoryview, where: str, sought: Sought, budget: UnpackBudget | None = None, depth: int = 0
) -> Package:
    """Read a zip archive as the folder that it would unpack to."""
    if depth > ARCHIVE_DEPTH:
        raise OpselError(f"archives nest over the limit of {ARCHIVE_DEPTH} levels", where=where)
    budget = budget or UnpackBudget(len(data), where)
    return read_bundle(zip_entries(data, where), sought, budget, max(depth, 1))


def _is_selection(entry: ContainedFile) -> bool:
    """A selection that was renamed, as for a release, still starts as one."""
    name = entry.parts[-1].lower()
    if name == spelling.FILE_NAME:
        return True
    return name.endswith((".yaml", ".yml")) and is_stored_selection(head_text(entry.head(), 4096))


def _selections(entries: Sequence[ContainedFile]) -> list[tuple[str, StoredSelection]]:
    """A library's share only repeats a part of the selection in the folder above it."""
    folders = {entry.parts[:-1] for entry in entries}
    kept = [
        entry
        for entry in entries
        if len(entry.parts) < 2
        or entry.parts[:-2] not in folders
        or spelling.LIBRARY_MARK.encode() not in entry.head()
    ]
    if len(kept) > MOST_BUILDS:
        raise too_many_builds()
    return [(entry.where, read_stored(entry.read(), entry.where)) for entry in kept]


def too_many_builds() -> OpselError:
    """Return the error for a folder or an archive with more than `MOST_BUILDS` builds."""
    hint = "Pass the one that you ship."
    return OpselError(f"there are over the limit of {MOST_BUILDS} builds", hint=hint)


def _android_abi(entry: ContainedFile) -> str | None:
    """Return the ABI of a library that lies where Android loads it from."""
    parts = (*(entry.folder or "").split(os.sep)[-2:], entry.parts[-1])
    folder, abi, name = ("", "", *(parts if entry.folder else entry.parts))[-3:]
    is_loaded = folder in _ANDROID_FOLDERS and abi in _ANDROID_MACHINES and name.endswith(".so")
    return abi if is_loaded else None


def _is_code(entry: ContainedFile) -> bool:
    name = entry.parts[-1]
    if re.search(_NOT_LINKED_NAME, name):
        return False
    head = entry.head()
    kind = kind_of(head)
    if kind in STRUCTURED_KINDS or is_uf2(memoryview(head)):
        return True
    if re.search(_IMAGE_NAME, name):
        # Erased flash can look like text for as far as the head goes.
        return kind is FileKind.RAW_BINARY or head.startswith(b"\xff" * 16)
    # A linker script, or a symbolic link in a zip archive, is text under a library's name.
    return kind is not FileKind.TEXT and bool(re.search(_CODE_NAME, name))


def _binaries(entry: ContainedFile, sought: Sought) -> list[Binary]:
    data, name = entry.read(), entry.parts[-1]
    if (kind := kind_of(data)) in (FileKind.EMPTY, FileKind.LFS_POINTER):
        hint = "Run `git lfs pull`." if data else "Copy or build it again."
        raise OpselError(f"this is {kind.value}, not compiled code", where=entry.where, hint=hint)
    binaries = read_binaries(data, entry.where, sought, entry.folder)
    binaries = [binary for binary in binaries if not binary.debug_only]
    if re.search(_LIBRARY_NAME, name):
        binaries = [binary._replace(role=BinaryRole.SHARED_LIBRARY) for binary in binaries]
    if abi := _android_abi(entry):
        return [binary._replace(machine=_ANDROID_MACHINES[abi], abi=abi) for binary in binaries]
    return binaries


def _group(binaries: list[Binary]) -> tuple[list[Together], list[Binary]]:
    """Return the builds, and the programs and ExecuTorch libraries that are in none of them."""
    programs, shared, static = (
        [binary for binary in binaries if binary.role is role]
        for role in (BinaryRole.PROGRAM, BinaryRole.SHARED_LIBRARY, BinaryRole.OBJECT)
    )
    if any(binary.abi for binary in binaries):
        return _by_machine(shared), []
    # What is linked furthest is the build, and the rest is what it was made from.
    runnable = [_with_libraries(program, shared) for program in programs]
    builds = (
        _with_executorch(runnable)
        or _with_executorch(_by_machine(shared))
        or _with_executorch(_by_machine(static))
        or runnable
        or _by_machine(shared or static)
    )
    used = {binary.where for build in builds for binary in build}
    notable = [*programs, *(library for library in shared if library.is_executorch)]
    return builds, [binary for binary in notable if binary.where not in used]


def _with_executorch(builds: list[Together]) -> list[Together]:
    return [build for build in builds if any(binary.is_executorch for binary in build)]


def _with_libraries(program: Binary, shared: list[Binary]) -> Together:
    """Return a program with the libraries that it loads, and those that they load."""
    by_stem: dict[str, list[Binary]] = defaultdict(list)
    for library in shared:
        if library.machine == program.machine:
            by_stem[_stem(library.where)].append(library)
    together = [program]
    for binary in together:
        for name in binary.needed:
            if candidates := by_stem.pop(_stem(name), None):
                together.append(_likeliest(candidates, name, program))
    return tuple(together)


def _likeliest(libraries: list[Binary], name: str, program: Binary) -> Binary:
    """Of the libraries that could be `name`, return the one of that very name, or the nearest."""
    return max(
        libraries,
        key=lambda library: (
            _file_name(library.where) == _file_name(name),
            nearness(library.where, program.where),
        ),
    )


def _file_name(path: str) -> str:
    return re.split(r"[/\\!]", path)[-1]


def _stem(path: str) -> str:
    """Return `libfoo` for `lib/libfoo.so.1`, since a library has several names."""
    return re.sub(_LIBRARY_NAME, "", _file_name(path)).lower()


def _by_machine(libraries: list[Binary]) -> list[Together]:
    """Libraries of one architecture go together, unless two folders hold one of the same name."""
    places = {(lib.machine, _stem(lib.where), os.path.dirname(lib.where)) for lib in libraries}
    copies = Counter((machine, stem) for machine, stem, _ in places)
    repeated = {machine for (machine, _), count in copies.items() if count > 1}
    groups: dict[tuple[str | None, str], list[Binary]] = defaultdict(list)
    for library in libraries:
        folder = os.path.dirname(library.where) if library.machine in repeated else ""
        groups[library.machine, folder].append(library)
    return [_one_of_each(group) for group in groups.values()]


def _one_of_each(libraries: list[Binary]) -> Together:
    """Count a library once, although `libfoo.so` and `libfoo.so.1` both name it."""
    kept: dict[str, Binary] = {}
    for library in libraries:
        first = kept.setdefault(_stem(library.where), library)
        if (first.names, first.notes) != (library.names, library.notes):
            raise OpselError(
                f"{first.where} and {library.where} are two versions of one library, and a "
                "program loads only one of them",
                hint="Pass the libraries that you ship, each with its own --against.",
            )
    return tuple(kept.values())
