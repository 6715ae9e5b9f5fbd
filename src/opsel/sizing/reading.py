"""Reads the arguments of `size`, or its baseline, and sizes each model and binary in them."""

import os
from collections.abc import Iterator, Sequence

from opsel.binary.containers import ContainedFile
from opsel.binary.elf import Elf
from opsel.binary.elf_image import elf_image
from opsel.binary.linker_map import LinkerMap, read_map
from opsel.errors import Note, OpselError
from opsel.executorch.catalog import Catalog
from opsel.files.identify import PROGRAM_ID, FileKind
from opsel.files.reading import Data, read_file
from opsel.pte.model import Model
from opsel.pte.reader import read_model
from opsel.sizing.advice import advise
from opsel.sizing.assignment import Assigned, assign_members, assign_pieces
from opsel.sizing.binaries import program_size
from opsel.sizing.containers import added_up, android_app, static_library
from opsel.sizing.inputs import Input, find_map, read_inputs, read_linked
from opsel.sizing.models import model_size
from opsel.sizing.results import Group, ModelSize, Part, ProgramSize

_EXECUTORCH_MARKS = (PROGRAM_ID, b"Backend\0", b"aten::", b".out\0")


class SizedFiles:
    """The models and binaries of some arguments. An app gives a binary for each ABI."""

    def __init__(
        self, paths: Sequence[str], map_path: str | None, catalog: Catalog, notes: list[Note]
    ) -> None:
        self._catalog = catalog
        self.models: dict[str, ModelSize] = {}
        self.programs: dict[str, ProgramSize] = {}
        self.graphs: list[tuple[str, Model]] = []
        """The given models, and then those that are embedded in the binaries."""
        self.pointer_sizes: set[int] = set()
        self._elves: dict[str, Elf] = {}
        inputs = list(read_inputs(paths, notes))
        maps = [item for item in inputs if item.kind is FileKind.TEXT]
        maps += [Input(map_path, FileKind.TEXT, read_file(map_path))] if map_path else []
        if maps and (len(maps), sum(item.kind is FileKind.ELF for item in inputs)) != (1, 1):
            raise OpselError(
                "a linker map goes with exactly one program",
                where=maps[0].name,
                hint="Pass the ELF file and its map. A map beside its program is found by name.",
            )
        apps = {}
        for name, kind, data in inputs:
            if kind is FileKind.PROGRAM:
                self._add_model(name, data)
            elif kind is FileKind.ZIP:
                apps[name] = android_app(memoryview(data), name)
                for entry in apps[name].models:
                    self._add_model(entry.where, entry.read())
        self._given = [model for _, model in self.graphs]
        for name, kind, data in inputs:
            if kind is FileKind.ELF:
                elf = self._elves[name] = read_linked(data, name)
                given = [(item.name, read_map(item.data, item.name, elf)) for item in maps]
                self.programs[name] = self._linked(elf, given[0] if given else find_map(elf, notes))
            elif kind is FileKind.AR:
                members = static_library(memoryview(data), name, os.path.dirname(name))
                self.programs[name] = self._sized(assign_members(members, catalog), None)
        self.places = {name: (name, "") for name in self.programs}
        """The file of each of `programs`, and its ABI if that is an app."""
        for name, app in apps.items():
            for abi, entries in app.libraries.items():
                self.programs[f"{name}!{abi}"] = added_up([*self._libraries(entries), app.assets])
                self.places[f"{name}!{abi}"] = name, abi

    def without_map(self, name: str) -> ProgramSize:
        """Return a binary's figures as they are with no linker map."""
        sized = self.programs[name]
        return self._linked(self._elves[name], None) if sized.map_file else sized

    def use_pointer_size(self, pointer_size: int) -> None:
        self.models = {name: model.for_pointer(pointer_size) for name, model in self.models.items()}

    def _add_model(self, name: str, data: Data) -> None:
        model = read_model(data, name)
        self.graphs.append((name, model))
        self.models[name] = model_size(data, name, model, self._catalog.release.versions)

    def _linked(self, elf: Elf, found: tuple[str, LinkerMap] | None) -> ProgramSize:
        map_file, linker_map = found or (None, None)
        return self._sized(assign_pieces(elf, linker_map, self._catalog), map_file)

    def _sized(self, assigned: Assigned, map_file: str | None) -> ProgramSize:
        self.pointer_sizes.add(assigned.image.pointer_size)
        self.graphs += [(model.name, model.program) for model in assigned.models]
        return program_size(assigned, advise(assigned, self._given), map_file)

    def _libraries(self, entries: Sequence[ContainedFile]) -> Iterator[ProgramSize]:
        """Size the libraries of one ABI. One with nothing of ExecuTorch's is a single part."""
        for entry in entries:
            elf = read_linked(entry.read(), entry.where)
            if any(map(elf_image(elf).holds, _EXECUTORCH_MARKS)):
                yield self._linked(elf, None)
                continue
            loaded = [section for section in elf.sections if section.allocated]
            flash = sum(section.size for section in loaded if section.in_file)
            ram = sum(section.size for section in loaded if section.writable)
            part = Part(Group.APPLICATION, "", f"({entry.parts[-1]})", flash, ram)
            yield ProgramSize({}, {}, (part,))
