"""Which piece of a binary refers to which, and what would go if some of them went."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence

from opsel.sizing.pieces import Piece

_ENTRY_POINTS = ("main", "_start", "app_main", "Reset_Handler")


class PieceFinder:
    """Finds the piece that holds an address."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self.pieces = pieces
        # The addresses of `.tbss` also belong to the sections after it.
        indices = (
            i for i, p in enumerate(pieces) if p.section.in_file or not p.section.thread_local
        )
        self._indices = sorted(indices, key=lambda index: pieces[index].address)
        self._starts = [pieces[index].address for index in self._indices]
        self.lowest = self._starts[0] if self._starts else 0
        self.highest = max((piece.address + piece.size for piece in pieces), default=0)

    def at(self, address: int) -> int | None:
        """Return the piece's index, or `None` for an address outside the binary."""
        position = bisect_right(self._starts, address) - 1
        if position < 0:
            return None
        index = self._indices[position]
        return index if address - self._starts[position] < self.pieces[index].size else None


class PieceGraph:
    """The pieces of a binary, each known by its index, and the references between them."""

    def __init__(self, finder: PieceFinder, uses: Sequence[set[int]]) -> None:
        self.finder = finder
        self.pieces = pieces = finder.pieces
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
