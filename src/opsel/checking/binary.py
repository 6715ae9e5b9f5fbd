"""What a file of compiled code registers, and the selections that its ELF notes carry."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from opsel.binary.formats import Unit, read_units
from opsel.binary.image import BinaryRole, Image, holds
from opsel.checking.registrations import Sought, find_registrations
from opsel.errors import OpselError
from opsel.files.identify import PROGRAM_ID

MOST_NOTES = 64
"""The distinct selections that one file may carry."""

_NOTE_SECTION, _NOTE_OWNER, _NOTE_KIND = ".note.opsel", "opsel", 1
SHARED_RUNTIME = r"(?i)(?:lib)?executorch\.(?:so[.\d]*|dylib|dll)"


class Binary(NamedTuple):
    """One architecture of a program, a shared library or a static library."""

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
    by_machine: dict[str | None, list[Binary]] = defaultdict(list)
    for unit in read_units(data, where, folder):
        by_machine[unit.image.machine].append(_searched(unit, sought))
    # A member that states no architecture, such as LLVM bitcode, may belong to any.
    unstated = by_machine.pop(None, [])
    merged = [_merged(units + unstated, where, machine) for machine, units in by_machine.items()]
    return merged or [_merged(unstated, where, None)]


def _searched(unit: Unit, sought: Sought) -> Binary:
    image = unit.image
    try:
        found = find_registrations(image, sought)
    except OpselError as error:
        raise error.at(unit.where) from None
    notes = unit.elf.notes(_NOTE_SECTION) if unit.elf else ()
    hides_names = unit.bytecode and (
        holds(image.file, b"register_kernel") or holds(image.file, b"register_backend")
    )
    return Binary(
        unit.where,
        image.role,
        image.machine,
        found.names,
        found.rejected,
        notes=tuple(
            note.description
            for note in notes
            if (note.owner, note.kind) == (_NOTE_OWNER, _NOTE_KIND)
        ),
        needed=image.needed,
        loads_runtime=_loads_runtime(image),
        unreadable=(unit.where,) if hides_names else (),
        misleading_magic=unit.misleading_magic,
        raw=not image.placed and image.role is BinaryRole.PROGRAM,
        debug_only=image.debug_only,
        loads_models=not found.names and _loads_models(image),
    )


def _loads_models(image: Image) -> bool:
    linked = image.role is not BinaryRole.OBJECT
    return linked and any(holds(region.data, PROGRAM_ID) for region in image.regions)


def _loads_runtime(image: Image) -> bool:
    return any(re.fullmatch(SHARED_RUNTIME, name.rpartition("/")[2]) for name in image.needed)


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
