"""Says which binaries run together, in one process. No operator passes from one to another."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations

from opsel.binary.image import BinaryRole
from opsel.builds.binaries import Binary, file_name

# The end of `libops.so.1.2`, `libops.dylib` or `ops.dll`
LIBRARY_SUFFIX = r"(?i)\.(?:so(?:\.\d+)*|dylib|dll)\Z"

Together = tuple[Binary, ...]
"""The binaries of one build."""


def candidates(binaries: Sequence[Binary]) -> list[Together]:
    """Return each build that the binaries of a folder could be.

    That is each executable with the libraries that it loads, and the other shared libraries of each
    architecture. Static libraries are intermediate files, so they count only if there is no other.
    """
    programs, shared, static = (
        [binary for binary in binaries if binary.role is role]
        for role in (BinaryRole.PROGRAM, BinaryRole.SHARED_LIBRARY, BinaryRole.OBJECT)
    )
    loading = [_with_needed(program, shared) for program in programs]
    builds = [build for build in loading if any(binary.is_executorch for binary in build)]
    taken = {_identity(binary) for build in builds for binary in build}
    # An app's ABI that has no runtime at all is a build too: it fails.
    loose = [
        lib for lib in shared if (lib.is_executorch or lib.abi) and _identity(lib) not in taken
    ]
    return builds + _by_machine(loose) or _by_machine(lib for lib in static if lib.is_executorch)


def is_clear(builds: Sequence[Together]) -> bool:
    """Return whether there is one build for each architecture, though perhaps in several forms."""
    return all(
        _content(first) == _content(second)
        for first, second in combinations(builds, 2)
        if _may_share_machine(first, second)
    )


def combined(parts: Sequence[Together]) -> list[Together]:
    """Return the builds that several arguments make up.

    Each executable and each Python module is one, with all the libraries of its architecture.
    """
    hosts = [part for part in parts if _is_host(part)]
    libraries = [part for part in parts if not _is_host(part)]
    builds = [
        sum((part for part in libraries if _may_share_machine(part, host)), host) for host in hosts
    ]
    rest = [part for part in libraries if not any(_may_share_machine(part, h) for h in hosts)]
    machines = dict.fromkeys(part[0].machine for part in rest)
    builds += [sum((part for part in rest if part[0].machine == one), ()) for one in machines]
    return [_once_each(build) for build in builds]


def _is_host(part: Together) -> bool:
    return any(binary.role is BinaryRole.PROGRAM or binary.is_python_module for binary in part)


def _may_share_machine(first: Together, second: Together) -> bool:
    return len({first[0].machine, second[0].machine} - {None}) < 2


def _with_needed(program: Binary, shared: Sequence[Binary]) -> Together:
    """Return an executable with the libraries that it loads, and those that they load."""
    by_name = {lib.file_name: lib for lib in shared if lib.machine == program.machine}
    together = [program]
    for binary in together:
        names = map(file_name, binary.needed)
        together += [by_name.pop(name) for name in names if name in by_name]
    return tuple(together)


def _by_machine(libraries: Iterable[Binary]) -> list[Together]:
    """Group libraries by architecture. If two exclude each other, each is a candidate alone."""
    groups: dict[str | None, list[Binary]] = defaultdict(list)
    for library in _once_each(libraries):
        groups[library.machine].append(library)
    builds: list[Together] = []
    for group in groups.values():
        held = [name for lib in group for name in (_stem(lib), *lib.operators)]
        if len(held) == len(set(held)):
            builds.append(tuple(group))
        else:
            builds += [(library,) for library in group if library.is_executorch] or [(*group,)]
    return builds


def _once_each(binaries: Iterable[Binary]) -> Together:
    """Count a library once, although `libops.so` and `libops.so.1` both name it."""
    return tuple({_identity(binary): binary for binary in binaries}.values())


def _identity(binary: Binary) -> object:
    return _stem(binary), binary.machine, binary.header_pools, _content((binary,))


def _stem(binary: Binary) -> str:
    return re.sub(LIBRARY_SUFFIX, "", binary.file_name).lower()


def _content(build: Together) -> frozenset[object]:
    """Return what an ELF file and its flash images have in common, and two releases do not."""
    return frozenset(
        held
        for binary in build
        for kind in (binary.registered, binary.strings, binary.records, binary.notes, binary.pruned)
        for held in kind
    )
