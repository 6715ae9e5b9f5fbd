"""What a selection needs inside a delegate: node types, each with its datatypes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

Nodes = Mapping[str, Collection[str]]
"""Node types with their datatypes, as in `{"Convert": ["fp32", "qint8"]}`."""


class DelegateUse(NamedTuple):
    selected_by: Mapping[tuple[str, str], frozenset[str]]
    """The selectors that need each pair of a node type and a datatype."""
    whole_for: frozenset[str] = frozenset()
    """The selectors that need the delegate, and do not say which part of it."""
    recorded: bool = True
    """False if one of those is a selection that was stored before opsel read nodes."""

    @classmethod
    def of(cls, nodes: Nodes | None, selector: str) -> DelegateUse:
        """Return one selector's use. `None` means the whole delegate."""
        only = frozenset({selector})
        if nodes is None:
            return cls({}, only)
        return cls({(node, datatype): only for node in nodes for datatype in nodes[node]})

    @classmethod
    def union(cls, uses: Iterable[DelegateUse]) -> DelegateUse:
        selected_by: dict[tuple[str, str], set[str]] = defaultdict(set)
        whole_for: set[str] = set()
        recorded = True
        for use in uses:
            whole_for |= use.whole_for
            recorded &= use.recorded
            for pair, selectors in use.selected_by.items():
                selected_by[pair] |= selectors
        pairs = {pair: frozenset(selected_by[pair]) for pair in sorted(selected_by)}
        return cls(pairs, frozenset(whole_for), recorded)

    @property
    def known_nodes(self) -> dict[str, list[str]]:
        """The node types and datatypes that some selector states, both sorted."""
        nodes: dict[str, list[str]] = {}
        for node, datatype in sorted(self.selected_by):
            nodes.setdefault(node, []).append(datatype)
        return nodes

    @property
    def nodes(self) -> dict[str, list[str]] | None:
        """All that is needed. `None` means the whole delegate."""
        return None if self.whole_for else self.known_nodes

    def selectors_of(self, node: str) -> dict[str, list[str] | None]:
        """Return the datatypes in which each selector needs `node`. `None` means any."""
        datatypes: dict[str, list[str]] = defaultdict(list)
        for datatype in self.known_nodes.get(node, ()):
            for selector in self.selected_by[node, datatype]:
                datatypes[selector].append(datatype)
        return dict(sorted({**datatypes, **dict.fromkeys(self.whole_for)}.items()))
