"""Collects the outcomes at each point, and writes them as the few rows of a grid."""

from collections import defaultdict
from functools import cache
from itertools import compress

from opsel.executorch.acceptance.grid import CallOutcome


class Outcomes:
    """The points, each a string of letters, at which calls ran, failed and crashed."""

    def __init__(self):
        self._ran, self._failed, self._crashed = set(), set(), set()

    def record(self, points, ran, failed, crashed):
        """Add outcomes. Each array has a flag for each of the points."""
        self._ran.update(compress(points, ran.tolist()))
        self._failed.update(compress(points, failed.tolist()))
        self._crashed.update(compress(points, crashed.tolist()))

    def excuse(self, points):
        """Forget the failures at these points, since the other grid accounts for them."""
        self._failed -= points

    def grid(self):
        """Return the grid. A crash is never a certain failure: it depends on what memory holds."""
        varies = (self._ran & self._failed) | self._crashed
        # The first row that matches decides, so the last rows may cover all that was measured.
        measured = self._ran | self._failed | varies if self._failed - varies else set()
        return ",".join(
            " ".join((verdict.value, *box))
            for verdict, points in (
                (CallOutcome.RUNS, self._ran - varies),
                (CallOutcome.VARIES, varies),
                (CallOutcome.FAILS, measured),
            )
            for box in _boxes(frozenset(points))
        )


@cache
def _boxes(points):
    """Cover exactly these points. Letters that are followed by the same points share a box."""
    if points == {""}:
        return [()]
    followers = defaultdict(set)
    for point in points:
        followers[point[0]].add(point[1:])
    letters = defaultdict(str)
    for letter in sorted(followers):
        letters[frozenset(followers[letter])] += letter
    return [(first, *box) for rest, first in letters.items() for box in _boxes(rest)]
