"""Sorts the arguments of `size` into models, binaries and maps, and finds a binary's map."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from opsel.binary import limits as size_limits
from opsel.binary.elf import Elf, read_elf
from opsel.binary.linker_map import LinkerMap, read_map
from opsel.errors import Note, OpselError
from opsel.files import limits
from opsel.files.identify import FileKind, kind_of, known_mistake, not_a_program
from opsel.files.reading import Data, read_file
from opsel.pte.embedded.source_files import models_in_source
from opsel.selection.selectors.folder import find_selectors

_WORDED_ELSEWHERE = (FileKind.LFS_POINTER, FileKind.OTHER_FORMAT_PROGRAM, FileKind.COMPRESSED)
_HINT = "Pass a .pte model, or the ELF file that the linker wrote."


class Input(NamedTuple):
    """A model, a binary, an app or a linker map."""

    name: str
    kind: FileKind
    """`PROGRAM` for a model, `ELF`, `AR`, `ZIP` for an app, or `TEXT` for a map."""
    data: Data


def read_inputs(paths: Iterable[str], notes: list[Note]) -> Iterator[Input]:
    """Read each file in turn. A folder stands for the models in it."""
    for path in dict.fromkeys(paths):
        if not path.strip():
            raise OpselError("an argument is empty", hint="Is a variable unset?")
        if os.path.isdir(path):
            for name in find_selectors(path, path, notes, models_only=True):
                yield from _read(os.path.join(path, name), notes)
        else:
            yield from _read(path, notes)


def read_linked(data: Data, where: str) -> Elf:
    """Return the headers of an executable or a shared library, and refuse any other ELF file."""
    elf = read_elf(data, where)
    if elf.kind not in ("ET_EXEC", "ET_DYN"):
        raise OpselError("this ELF file is not a linked program", where=where, hint=_HINT)
    loaded = [section for section in elf.sections if section.allocated and section.in_file]
    if not any(section.executable for section in loaded):
        raise OpselError(
            "this ELF file has no section of code: it holds only debug information, "
            "or its section headers were removed",
            where=where,
            hint=_HINT,
        )
    _check_limits(elf)
    return elf.with_copies_in_ram()


def _check_limits(elf: Elf) -> None:
    hint = "For its totals, use binutils' `size`."
    code = sum(section.size for section in elf.sections if section.executable)
    if code > size_limits.CODE_BYTES:
        limit = f"{size_limits.CODE_BYTES // limits.MIB} MiB"
        raise OpselError(f"its code is over the limit of {limit}", where=elf.where, hint=hint)
    tables = [section for section in elf.sections if section.kind in ("SHT_SYMTAB", "SHT_DYNSYM")]
    symbol_size = 16 if elf.pointer_size == 4 else 24
    if any(table.size // symbol_size > size_limits.SYMBOLS for table in tables):
        limit = f"{size_limits.SYMBOLS:,} symbols"
        raise OpselError(f"it has over the limit of {limit}", where=elf.where, hint=hint)


def find_map(elf: Elf, notes: list[Note]) -> tuple[str, LinkerMap] | None:
    """Return the map beside a binary. One that is damaged or stale gets a warning instead."""
    paths = dict.fromkeys([f"{elf.where}.map", f"{os.path.splitext(elf.where)[0]}.map"])
    problems = []
    for path in filter(os.path.isfile, paths):
        try:
            return path, read_map(read_file(path), path, elf)
        except OpselError as error:
            problems.append(Note(f"{path} is not used: {error.message}", warning=True))
    notes += problems
    return None


def _read(path: str, notes: list[Note]) -> Iterator[Input]:
    data = read_file(path)
    kind = kind_of(data, path)
    if kind in (FileKind.PROGRAM, FileKind.ELF, FileKind.AR, FileKind.ZIP):
        yield Input(path, kind, data)
    elif path.lower().endswith(".map"):
        yield Input(path, FileKind.TEXT, data)
    elif kind is FileKind.SOURCE:
        models = models_in_source(data, path, path, notes)
        for number, model in enumerate(models, 1):
            yield Input(f"{path}#{number}" if models[1:] else path, FileKind.PROGRAM, model.data)
    elif kind is FileKind.DAMAGED_PROGRAM:
        raise not_a_program(data, path)
    else:
        mistake = known_mistake(data, path) if kind in _WORDED_ELSEWHERE else None
        raise mistake or OpselError(
            f"this is {kind.value}, and `size` reads models, ELF files and archives of those",
            where=path,
            hint=_HINT,
        )
