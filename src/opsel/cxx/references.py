"""Which definitions in a set of C++ sources can reach which others, judged by name alone."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from opsel.cxx.definitions import Definition, DefinitionKind
from opsel.cxx.pasting import Pasting
from opsel.cxx.sources import HEADER_SUFFIXES, Sources

_TENSOR_REFERENCE = re.compile(r" Tensor & (\w+)")


class PlacedDefinition(NamedTuple):
    """A definition as one translation unit sees it."""

    unit: str
    file: str
    definition: Definition


class References:
    """The graph of definitions. Its edges are found when they are first followed."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self._files_of = {unit: frozenset(paths) for unit, paths in sources.units.items()}
        self._named: dict[str, list[tuple[str, Definition]]] = defaultdict(list)
        self._exported: dict[str, list[PlacedDefinition]] = defaultdict(list)
        self._edges: dict[PlacedDefinition, list[PlacedDefinition]] = {}
        self._names_used = cache(self._find_names_used)
        self.meanings = cache(self._find_meanings)
        everything = [found for file in sources.files.values() for found in file.definitions]
        self._pasting = Pasting(everything)
        for path, file in sources.files.items():
            for definition in file.definitions:
                for name in definition.names | self._pasting.defined_by(definition):
                    self._named[name].append((path, definition))
        for unit in sources.units:
            for node in self.own(unit):
                if (
                    not node.definition.internal
                    and node.definition.form is not DefinitionKind.DECLARATION
                ):
                    for name in node.definition.names | self._pasting.defined_by(node.definition):
                        self._exported[name].append(node)

    def own(self, unit: str) -> list[PlacedDefinition]:
        """Return what the source file defines, with any other source file that it includes."""
        return [
            PlacedDefinition(unit, path, definition)
            for path in self.sources.units[unit]
            if not path.endswith(HEADER_SUFFIXES)
            for definition in self.sources.files[path].definitions
        ]

    def named(self, name: str) -> list[tuple[str, Definition]]:
        """Return every definition of the name, each with its file."""
        return self._named.get(name, [])

    def exporting(self, name: str) -> list[PlacedDefinition]:
        """Return the definitions of the name that other translation units can refer to."""
        return self._exported.get(name, [])

    def visible(self, unit: str, name: str) -> list[PlacedDefinition]:
        """Return the definitions of the name in a source file and its headers."""
        files = self._files_of[unit]
        return [
            PlacedDefinition(unit, path, found) for path, found in self.named(name) if path in files
        ]

    def reachable(
        self, roots: Iterable[PlacedDefinition], enter: Callable[[PlacedDefinition], bool]
    ) -> set[PlacedDefinition]:
        """Return the roots and all that they use, through the nodes that `enter` accepts."""
        seen = set(roots)
        pending = list(seen)
        while pending:
            for node in self.used_by(pending.pop()):
                if node not in seen and enter(node):
                    seen.add(node)
                    pending.append(node)
        return seen

    def used_by(self, node: PlacedDefinition) -> list[PlacedDefinition]:
        """Return the definitions that this one names."""
        if node not in self._edges:
            names = self._names_used(node.definition)
            self._edges[node] = [used for name in names for used in self.meanings(node.unit, name)]
        return self._edges[node]

    def _find_names_used(self, definition: Definition) -> set[str]:
        names = self._named.keys() & definition.tokens
        names |= self._pasting.used_by(definition, self._named)
        return names - _tensor_parameters(definition.tokens, names)

    def _find_meanings(self, unit: str, name: str) -> list[PlacedDefinition]:
        """Return the definitions that the name can mean in a source file."""
        visible = self.visible(unit, name)
        # `MACRO(a, std::b)` counts as defining `a`, `std` and `b`, so trust it only if declared.
        declared = any(node.definition.form is DefinitionKind.DECLARATION for node in visible)
        return visible + [
            node
            for node in self.exporting(name)
            if node.unit != unit
            and (declared or node.definition.form is not DefinitionKind.EXPANSION)
        ]


def _tensor_parameters(tokens: Sequence[str], names: set[str]) -> set[str]:
    """Return the names that mean a tensor here: batch norm's `var_out` is not the kernel."""
    code = " ".join(tokens)
    return {
        name
        for name in names.intersection(_TENSOR_REFERENCE.findall(code))
        if f" {name} (" not in code and f" {name} <" not in code
    }
