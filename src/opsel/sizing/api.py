"""`opsel.size`: reads models and programs, sizes each, and compares them with limits."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping

from opsel.binary.elf import Elf
from opsel.binary.linker_map import LinkerMap, read_map
from opsel.errors import Note, OpselError
from opsel.executorch.catalog import Catalog, load_catalog
from opsel.files.identify import FileKind
from opsel.files.reading import StrPath, path_list, read_file, recording
from opsel.files.terminal import some_of
from opsel.pte.memory import POINTER_SIZES
from opsel.pte.model import Model
from opsel.pte.reader import read_model
from opsel.sizing.advice import advise
from opsel.sizing.assignment import assign_pieces
from opsel.sizing.binaries import program_size
from opsel.sizing.growth import model_growth, program_growth
from opsel.sizing.inputs import Input, find_map, read_inputs, read_linked
from opsel.sizing.models import model_size
from opsel.sizing.results import Budget, Growth, ModelSize, ProgramSize, Size


def size(
    *files: StrPath,
    pointer_size: int | None = None,
    linker_map: StrPath | None = None,
    baseline: StrPath | None = None,
    max_flash: int | None = None,
    max_ram: int | None = None,
    kernels: Iterable[StrPath] = (),
    executorch_root: StrPath | None = None,
    executorch_version: str | None = None,
) -> Size:
    """Size models (.pte) and linked programs (ELF). Raises `OpselError` for bad input.

    `pointer_size` defaults to that of the programs, or else 8. Models that are given with a program
    are those that it must run: `baseline`, `max_flash` and `max_ram` then apply to the program.
    """
    if pointer_size not in (None, *POINTER_SIZES):
        raise OpselError(f"the pointer size is {pointer_size}", hint="Give 4 or 8.")
    with recording() as record:
        root = os.fspath(executorch_root) if executorch_root else None
        run = _Run(load_catalog(path_list(kernels), root, "", executorch_version))
        run.read(path_list(files), linker_map, pointer_size)
        growth = run.growth(os.fspath(baseline)) if baseline is not None else None
    budgets = _budgets(run.models, run.programs, {"flash": max_flash, "ram": max_ram})
    notes, inputs = tuple(run.notes), tuple(sorted(record.files))
    return Size(run.models, run.programs, growth, tuple(budgets), notes, inputs)


class _Run:
    """The files of one call of `size`."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.notes: list[Note] = []
        self.models: dict[str, ModelSize] = {}
        self.programs: dict[str, ProgramSize] = {}
        self._graphs: list[tuple[str, Model]] = []
        self._embedded: list[tuple[str, Model]] = []
        self._elves: dict[str, Elf] = {}

    def read(self, paths: list[str], linker_map: StrPath | None, pointer_size: int | None) -> None:
        elves, maps = [], []
        for item in read_inputs(paths, self.notes):
            if item.kind is FileKind.ELF:
                elves.append(read_linked(item.data, item.name))
            elif item.kind is FileKind.PROGRAM:
                program = read_model(item.data, item.name)
                self._graphs.append((item.name, program))
                self.models[item.name] = self._model(item, program)
            else:
                maps.append(item)
        if linker_map is not None:
            maps.append(Input(os.fspath(linker_map), FileKind.TEXT, read_file(linker_map)))
        if maps and (len(maps), len(elves)) != (1, 1):
            raise OpselError(
                "a linker map goes with exactly one program",
                where=maps[0].name,
                hint="Pass the ELF file and its map. A map beside its program is found by name.",
            )
        pointer = pointer_size or max((elf.pointer_size for elf in elves), default=8)
        self.models = {name: model.for_pointer(pointer) for name, model in self.models.items()}
        for elf in elves:
            self._elves[elf.where] = elf
            self.programs[elf.where] = self._program(elf, self._map(elf, maps[0] if maps else None))

    def growth(self, baseline: str) -> Growth:
        subjects = self.programs or self.models
        olds, embedded = list(read_inputs([baseline], self.notes)), list(self._embedded)
        kind = FileKind.ELF if self.programs else FileKind.PROGRAM
        if len(subjects) != 1 or len(olds) != 1 or olds[0].kind is not kind:
            raise OpselError(
                "a baseline compares one program with another, or one model with another",
                where=baseline,
                hint="Pass one ELF file with an older ELF file, or one model with an older model.",
            )
        (old,), (name,) = olds, subjects
        if self.programs:
            before, after = self._comparable(read_linked(old.data, old.name), name)
            return program_growth(baseline, before, after, self._graphs + embedded)
        model = self._model(old, read_model(old.data, old.name))
        new = self.models[name]
        return model_growth(baseline, model.for_pointer(new.pointer_size), new)

    def _model(self, item: Input, program: Model) -> ModelSize:
        return model_size(item.data, item.name, program, self.catalog.release.versions)

    def _comparable(self, old: Elf, name: str) -> tuple[ProgramSize, ProgramSize]:
        """Size both binaries with their maps, or both without: a map moves bytes between groups."""
        new, old_map = self.programs[name], self._map(old, None)
        if old_map and new.map_file:
            return self._program(old, old_map), new
        before = self._program(old, None)
        return before, self._program(self._elves[name], None) if new.map_file else new

    def _map(self, elf: Elf, given: Input | None) -> tuple[str, LinkerMap] | None:
        if given:
            return given.name, read_map(given.data, given.name, elf)
        return find_map(elf, self.notes)

    def _program(self, elf: Elf, found: tuple[str, LinkerMap] | None) -> ProgramSize:
        map_file, linker_map = found or (None, None)
        assigned = assign_pieces(elf, linker_map, self.catalog)
        self._embedded += [(model.name, model.program) for model in assigned.models]
        advice = advise(assigned, [program for _, program in self._graphs])
        return program_size(assigned, advice, map_file)


def _budgets(
    models: Mapping[str, ModelSize],
    programs: Mapping[str, ProgramSize],
    limits: Mapping[str, int | None],
) -> Iterator[Budget]:
    uses = [
        use
        for name, program in programs.items()
        for use in ((name, "flash", program.flash_bytes, ""), (name, "ram", program.ram_bytes, ""))
    ]
    for name, model in () if programs else models.items():
        delegates = sorted({name for method in model.methods.values() for name in method.delegates})
        unknown = f"the memory of {some_of(delegates)}" if delegates else ""
        uses.append((name, "flash", model.file_bytes + model.external_weight_bytes, ""))
        uses.append((name, "ram", model.ram_bytes, unknown))
    for name, memory, used, unknown in uses:
        if (limit := limits[memory]) is not None:
            yield Budget(name, memory, used, limit, unknown)
