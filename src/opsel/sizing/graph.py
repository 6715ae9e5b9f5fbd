"""Which piece of a program refers to which, and what would go if some of them went."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from opsel.sizing.pieces import Piece

_ENTRY_POINTS = ("main", "_start", "app_main", "Reset_Handler")


class PieceGraph:
    """The pieces of a program, each known by its index, and the references between them."""

    def __init__(self, pieces: Sequence[Piece], uses: Sequence[set[int]]) -> None:
        self.pieces = pieces
        self.uses = uses
        self.users: list[list[int]] = [[] for _ in pieces]
        for user, used in enumerate(uses):
            for index in used:
                self.users[index].append(user)
        # The vector table comes first in a firmware, and only the processor refers to it.
        self._anchors = {0} if pieces else set()
        self._anchors.update(i for i, piece in enumerate(pieces) if piece.name in _ENTRY_POINTS)

    def reach(self, starts: Iterable[int], avoiding: Collection[int] = ()) -> set[int]:
        """Return `starts` and all that they lead to, without entering `avoiding`."""
        reached = {index for index in starts if index not in avoiding}
        waiting = list(reached)
        while waiting:
            for index in self.uses[waiting.pop()]:
                if index not in reached and index not in avoiding:
                    reached.add(index)
                    waiting.append(index)
        return reached

    def freed_by(self, removed: set[int]) -> set[int]:
        """Return `removed` and every piece that nothing else needs."""
        candidates = self.reach(removed)
        needed = (
            index
            for index in candidates
            if index in self._anchors or any(user not in candidates for user in self.users[index])
        )
        return candidates - self.reach(needed, avoiding=removed)
