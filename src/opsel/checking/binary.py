"""What a binary registers, and the selections that its ELF notes carry."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from opsel.binary.formats import read_images
from opsel.binary.image import BinaryRole, Image, holds
from opsel.binary.registrations import Evidence, find_registrations
from opsel.checking.registrations import Sought
from opsel.errors import OpselError
from opsel.files.identify import EXECUTABLES, PROGRAM_ID, kind_of

MOST_NOTES = 64
"""The distinct selections that one file may carry."""

SHARED_RUNTIME = r"(?i)(?:lib)?executorch\.(?:so[.\d]*|dylib|dll)"
_ONLY_A_STRING = "the binary holds the name as a string, and no registration of it was found"


class Binary(NamedTuple):
    """One architecture of an executable, a shared library or a static library."""

    where: str
    role: BinaryRole
    machine: str | None
    names: frozenset[str] = frozenset()
    """The operators and delegates that it registers, of those that were sought."""
    rejected: Mapping[str, str] = {}
    """The names that it holds and does not register, each with the reason."""
    registered_twice: frozenset[str] = frozenset()
    """The names that two members of a static library register."""
    notes: tuple[bytes, ...] = ()
    """The text of each selection that it carries."""
    needed: tuple[str, ...] = ()
    loads_runtime: bool = False
    """Whether it loads ExecuTorch's shared library, which registers the prim operators."""
    unreadable: tuple[str, ...] = ()
    """The members that register something, and whose strings `-flto` has encoded."""
    misleading_magic: bool = False
    raw: bool = False
    """Whether the file has no format, so that it may be any data."""
    debug_only: bool = False
    loads_models: bool = False
    """Whether it has the identifier that the runtime looks for in a model."""
    abi: str | None = None
    """Android's name for the architecture, where the file's folder gives it."""

    @property
    def is_executorch(self) -> bool:
        """Whether anything in the file shows that it is a part of an ExecuTorch build."""
        holds_names = self.names or self.rejected or self.notes or self.unreadable
        return bool(holds_names or self.loads_runtime or self.loads_models)


def read_binaries(
    data: memoryview, where: str, sought: Sought, folder: str | None = None
) -> list[Binary]:
    """Return a `Binary` for each architecture in the file."""
    groups: dict[tuple[str, str | None], list[Binary]] = defaultdict(list)
    for image in read_images(data, where, folder):
        name = where if image.role is BinaryRole.OBJECT else image.where
        groups[name, image.machine].append(_searched(image, sought))
    # A member that states no architecture, such as LLVM bitcode, may belong to any.
    unstated = groups.pop((where, None), [])
    merged = [_merged(parts + unstated, *key) for key, parts in groups.items()]
    return merged or [_merged(unstated, where, None)]


def _searched(image: Image, sought: Sought) -> Binary:
    found = find_registrations(image, sought.operators, sought.backends)
    names = frozenset(name for name, evidence, *_ in found if evidence is not Evidence.STRING)
    notes = image.elf.notes(".note.opsel") if image.elf else ()
    registers = (holds(image.file, mark) for mark in (b"register_kernel", b"register_backend"))
    linked = image.role is not BinaryRole.OBJECT
    return Binary(
        image.where,
        image.role,
        image.machine,
        names,
        {sighting.name: _ONLY_A_STRING for sighting in found if sighting.name not in names},
        notes=tuple(text for owner, kind, text in notes if (owner, kind) == (b"opsel", 1)),
        needed=image.needed,
        loads_runtime=any(re.fullmatch(SHARED_RUNTIME, n.split("/")[-1]) for n in image.needed),
        unreadable=(image.where,) if image.bytecode and any(registers) else (),
        misleading_magic=linked and not image.placed and kind_of(image.file) in EXECUTABLES,
        raw=linked and not image.placed,
        debug_only=image.debug_only,
        loads_models=linked and not names and image.holds(PROGRAM_ID),
    )


def _merged(units: list[Binary], where: str, machine: str | None) -> Binary:
    counts = Counter(name for unit in units for name in unit.names)
    notes = tuple(dict.fromkeys(note for unit in units for note in unit.notes))
    if len(notes) > MOST_NOTES:
        raise OpselError(f"it carries over the limit of {MOST_NOTES} selections", where=where)
    return Binary(
        where,
        units[0].role if units else BinaryRole.OBJECT,
        machine,
        frozenset(counts),
        {name: reason for unit in units for name, reason in unit.rejected.items()},
        frozenset(name for name, count in counts.items() if count > 1),
        notes,
        tuple(name for unit in units for name in unit.needed),
        any(unit.loads_runtime for unit in units),
        tuple(member for unit in units for member in unit.unreadable),
        any(unit.misleading_magic for unit in units),
        any(unit.raw for unit in units),
        any(unit.debug_only for unit in units),
        any(unit.loads_models for unit in units),
    )
