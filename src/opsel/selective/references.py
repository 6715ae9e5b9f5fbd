"""Which definitions in a set of C++ sources can reach which others, judged by name alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from opsel.common.cpp import Definition
from opsel.selective.sources import Sources


class Node(NamedTuple):
    """A definition as one translation unit sees it."""

    unit: str
    file: str
    position: int


class References:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self._exported: dict[str, list[Node]] = defaultdict(list)
        self._visible: dict[str, dict[str, list[Node]]] = {}
        self._edges: dict[Node, list[Node]] = {}
        for unit in sources.units:
            for node in self.own(unit):
                definition = self.definition(node)
                if not definition.internal and definition.form != "declaration":
                    for name in definition.names:
                        self._exported[name].append(node)

    def definition(self, node: Node) -> Definition:
        return self.sources.files[node.file].definitions[node.position]

    def own(self, unit: str) -> list[Node]:
        """What the source file defines, and any source file that it includes."""
        paths = self.sources.units[unit]
        return self._nodes(unit, (p for p in paths if not p.endswith((".h", ".hh", ".hpp"))))

    def exporting(self, name: str) -> list[Node]:
        return self._exported.get(name, [])

    def visible(self, unit: str, name: str) -> list[Node]:
        if unit not in self._visible:
            by_name = self._visible[unit] = {}
            for node in self._nodes(unit, self.sources.units[unit]):
                for defined in self.definition(node).names:
                    by_name.setdefault(defined, []).append(node)
        return self._visible[unit].get(name, [])

    def reachable(self, roots: Iterable[Node], stop_at: frozenset[str] = frozenset()) -> set[Node]:
        """Does not enter a definition that has one of the names in `stop_at`."""
        seen = set(roots)
        pending = list(seen)
        while pending:
            for node in self._used_by(pending.pop()):
                if node not in seen and stop_at.isdisjoint(self.definition(node).names):
                    seen.add(node)
                    pending.append(node)
        return seen

    def _used_by(self, node: Node) -> list[Node]:
        if node not in self._edges:
            self._edges[node] = [
                other
                for word in _free_words(self.definition(node).tokens)
                for other in (*self.visible(node.unit, word), *self._elsewhere(node, word))
            ]
        return self._edges[node]

    def _elsewhere(self, node: Node, name: str) -> list[Node]:
        """A macro call names what it defines, but also `std`: it counts only where declared."""
        declared = self.visible(node.unit, name)
        return [
            other
            for other in self.exporting(name)
            if other.unit != node.unit
            and (
                self.definition(other).form != "expansion"
                or any(self.definition(one).form == "declaration" for one in declared)
            )
        ]

    def _nodes(self, unit: str, paths: Iterable[str]) -> list[Node]:
        return [
            Node(unit, path, position)
            for path in paths
            for position in range(len(self.sources.files[path].definitions))
        ]


def _free_words(tokens: Sequence[str]) -> set[str]:
    """Without tensor parameters: batch norm's `var_out` is not the kernel of that name."""
    parameters = {
        name
        for kind, mark, name in zip(tokens, tokens[1:], tokens[2:], strict=False)
        if (kind, mark) == ("Tensor", "&")
    }
    called = {name for name, following in pairwise(tokens) if following in ("(", "<")}
    return set(tokens) - (parameters - called)
