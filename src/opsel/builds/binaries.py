"""What a binary registers, and the records that it carries."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple, TypeVar

from opsel.binary.formats import read_images
from opsel.binary.image import WINDOW_BYTES, BinaryRole, Image, holds, windows
from opsel.binary.registrations import Evidence, find_registrations
from opsel.errors import OpselError
from opsel.files.identify import PROGRAM_ID
from opsel.pte.memory import MethodMemory
from opsel.selection.stored import packed
from opsel.selection.stored.build import is_header_mark, parse_header_mark
from opsel.selection.stored.nodes import PRUNED_MARK, is_pruned_mark

MOST_RECORDS = 64
"""The records and notes that one binary may carry."""

# `libexecutorch.so.1`, or `executorch.dll`
SHARED_RUNTIME = r"(?i)(?:lib)?executorch\.(?:so[.\d]*|dylib|dll)"


_Record = TypeVar("_Record")


class Sought(NamedTuple):
    """The names to look for in a binary."""

    operators: frozenset[str]
    backends: frozenset[str]


class Binary(NamedTuple):
    """One architecture of an executable, a flash image, a shared library or a static library."""

    where: str
    role: BinaryRole
    machine: str | None
    pointer_size: int | None
    """`None` for a flash image, which does not say."""
    registered: frozenset[str]
    """The operators and delegates that it registers."""
    strings: frozenset[str]
    """The sought names that it holds, and of which no registration was found."""
    registered_twice: frozenset[str]
    """The names that two members of a static library register."""
    records: frozenset[tuple[str, ...]]
    """The lines of each record in its loaded data."""
    header_pools: frozenset[MethodMemory | None]
    """The sizes of each `opsel_memory.h` that it includes. `None` if its compiler marks none."""
    pruned: frozenset[str]
    """The mark of each pruned delegate in it, such as `XnnpackBackend Conv2d:fp32`."""
    notes: frozenset[bytes]
    """The selections in its ELF notes, which opsel 0.1 wrote in place of a record."""
    needed: tuple[str, ...]
    unreadable: tuple[str, ...]
    """The members that register something, and whose strings `-flto` has encoded."""
    loads_models: bool
    """Whether it has the identifier that the runtime looks for in a model."""
    is_python_module: bool
    debug_only: bool
    abi: str | None = None
    """Android's name for the architecture, where the file's folder gives it."""

    @property
    def file_name(self) -> str:
        return file_name(self.where)

    @property
    def operators(self) -> frozenset[str]:
        return frozenset(name for name in self.registered if "::" in name)

    @property
    def loads_runtime(self) -> bool:
        """Whether it loads ExecuTorch's shared library, which registers the prim operators."""
        return any(re.fullmatch(SHARED_RUNTIME, file_name(name)) for name in self.needed)

    @property
    def is_executorch(self) -> bool:
        """Whether anything in the file shows that it is a part of an ExecuTorch build."""
        found = self.registered or self.strings or self.records or self.notes or self.unreadable
        return bool(found or self.loads_runtime or self.loads_models)


def file_name(path: str) -> str:
    """Return `libops.so` for `app.apk!lib/x86/libops.so`."""
    return re.split(r"[/\\!]", path)[-1]


def read_binaries(
    data: memoryview, where: str, sought: Sought, folder: str | None = None
) -> list[Binary]:
    """Return a `Binary` for each architecture in the file."""
    groups: dict[tuple[str, str | None], list[Binary]] = defaultdict(list)
    for image in read_images(data, where, folder):
        name = where if image.role is BinaryRole.OBJECT else image.where
        groups[name, image.machine].append(_searched(image, sought))
    if not groups:
        raise OpselError("the static library is empty", where=where, hint="Build it again.")
    # A member that states no architecture, such as LLVM bitcode, may belong to any.
    unstated = groups.pop((where, None), [])
    merged = [_merged(parts + unstated, name) for (name, _), parts in groups.items()]
    return merged or [_merged(unstated, where)]


def _searched(image: Image, sought: Sought) -> Binary:
    found = find_registrations(image, *sought)
    registered = frozenset(seen.name for seen in found if seen.evidence is not Evidence.STRING)
    notes = image.elf.notes(".note.opsel") if image.elf else ()
    registers = (holds(image.file, mark) for mark in (b"register_kernel", b"register_backend"))
    records = _few(_records(image), image.where)
    pruned = [lines for lines in records if is_pruned_mark(lines)]
    is_shared = image.role is BinaryRole.SHARED_LIBRARY
    return Binary(
        image.where,
        image.role,
        image.machine,
        image.pointer_size if image.machine else None,
        registered,
        strings=frozenset(seen.name for seen in found) - registered,
        registered_twice=frozenset(),
        records=frozenset(lines for lines in records if not is_header_mark(lines)) - {*pruned},
        pruned=frozenset(line.removeprefix(PRUNED_MARK) for [line] in pruned),
        header_pools=frozenset(map(parse_header_mark, filter(is_header_mark, records))),
        notes=frozenset(text for owner, kind, text in notes if (owner, kind) == (b"opsel", 1)),
        needed=image.needed,
        unreadable=(image.where,) if image.bytecode and any(registers) else (),
        loads_models=not (registered or image.role is BinaryRole.OBJECT)
        and image.holds(PROGRAM_ID),
        is_python_module=is_shared and bool(registered) and holds(image.file, b"PyInit_"),
        debug_only=image.debug_only,
    )


def _records(image: Image) -> Iterator[tuple[str, ...]]:
    for region in image.regions:
        for offset, window in windows(region.data, len(packed.MAGIC)):
            for match in re.finditer(re.escape(packed.MAGIC), window):
                if match.start() < WINDOW_BYTES:
                    yield packed.unpack(region.data[offset + match.start() :], image.where)


def _few(records: Iterable[_Record], where: str) -> list[_Record]:
    found = list(islice(records, MOST_RECORDS + 1))
    if len(found) > MOST_RECORDS:
        raise OpselError(f"it carries over the limit of {MOST_RECORDS} records", where=where)
    return found


def _merged(members: list[Binary], where: str) -> Binary:
    """Return the members of a static library as one binary. Any other file has one member."""
    counts = Counter(name for member in members for name in member.registered)
    return members[0]._replace(
        where=where,
        registered=frozenset(counts),
        strings=frozenset(name for member in members for name in member.strings) - counts.keys(),
        registered_twice=frozenset(name for name, count in counts.items() if count > 1),
        records=frozenset(_few({found for member in members for found in member.records}, where)),
        header_pools=frozenset(pools for member in members for pools in member.header_pools),
        pruned=frozenset(found for member in members for found in member.pruned),
        notes=frozenset(_few({note for member in members for note in member.notes}, where)),
        unreadable=tuple(name for member in members for name in member.unreadable),
    )
