"""Decides which stored selection describes which binaries, where a folder holds several."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import combinations, takewhile
from typing import NamedTuple

from opsel.checking.binary import Binary
from opsel.checking.built_selection import BuiltSelection


class BuildPart(NamedTuple):
    """What one argument of `--against` adds to one build."""

    binaries: tuple[Binary, ...]
    selections: tuple[BuiltSelection, ...]

    @property
    def machine(self) -> str | None:
        return self.binaries[0].machine if self.binaries else None


def pair(
    builds: Sequence[tuple[Binary, ...]], selections: Sequence[BuiltSelection]
) -> list[BuildPart]:
    """Return a part for each build of a folder or an archive."""
    if builds:
        return [BuildPart(binaries, _describing(binaries, selections)) for binaries in builds]
    # No program can register an operator twice, so such selections are different builds.
    if any(first.shared_with(second) for first, second in combinations(selections, 2)):
        return [BuildPart((), (built,)) for built in selections]
    return [BuildPart((), tuple(selections))]


def _describing(
    binaries: Sequence[Binary], selections: Sequence[BuiltSelection]
) -> tuple[BuiltSelection, ...]:
    """Return the selections that the binaries may have been made from. Each of them must pass."""
    if len(selections) < 2:
        return tuple(selections)
    if any(binary.notes for binary in binaries):
        return ()
    names = frozenset[str]().union(*(binary.names for binary in binaries))
    known = {name for built in selections for name in built.catalog.operator_names()}
    linked = [built for built in selections if built.generated() & known <= names] or selections
    closeness = [max(nearness(built.label, part.where) for part in binaries) for built in linked]
    ranked = list(zip(linked, closeness, strict=True))
    return tuple(
        built
        for built, own in ranked
        if not any(other > own and built.shared_with(rival) for rival, other in ranked)
    )


def nearness(first: str, second: str) -> int:
    """Return how many folders, from the top, two paths share."""
    own, other = (re.split(r"[/\\!]", path)[:-1] for path in (first, second))
    return len([*takewhile(bool, map(str.__eq__, own, other))])
