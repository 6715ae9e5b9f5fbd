"""Decides where a name ends, when it is the last thing on a line that may be wrapped or cut."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate

from opsel.logs.errors import Certainty

_WELL_FORMED = r"(?:\w+::)?\w+(?:\.\w+)?"
_OUT_VARIANT = r"(?:\w+::)?\w+\.(?:\w+_)?out(?:_\w+)?"


class KnownNames:
    """The names that a log can be expected to hold."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(names)
        self._sorted = sorted(self._names)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def starting_with(self, start: str) -> list[str]:
        """Return the names that a cut one may have been."""
        first, end = (bisect_left(self._sorted, bound) for bound in (start, f"{start}\U0010ffff"))
        return self._sorted[first:end]

    def read(self, tail: str) -> tuple[str, Certainty, int]:
        """Return the name that `tail` starts with, and how many line breaks it runs over.

        `aten::ad\\nd.out\\nAborted` gives `aten::add.out`, `KNOWN` and 1.
        """
        joined = list(accumulate(tail.split("\n")))
        # Punctuation may follow the name, and so may the next message where a line end was lost.
        trimmed = [re.sub(r"(?<=out)[A-Z\d(].*|(?<!\()[.:)]+$", "", name) for name in joined]
        for names in (joined, trimmed):
            if known := [name for name in names if name in self]:
                return known[-1], Certainty.KNOWN, names.index(known[-1])
        if likely := [name for name in trimmed if re.fullmatch(_OUT_VARIANT, name)]:
            return likely[-1], Certainty.LIKELY, trimmed.index(likely[-1])
        if starts := [name for name in joined if self.starting_with(name)]:
            return starts[-1], Certainty.CUT, joined.index(starts[-1])
        if re.fullmatch(_WELL_FORMED, trimmed[0]) and not re.search(r"[._]o?u?$", joined[0]):
            return trimmed[0], Certainty.DOUBTFUL, 0
        return joined[0], Certainty.CUT, 0
