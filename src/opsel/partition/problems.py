"""Something to tell the user about a `.part` file, which still has a meaning."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from opsel.errors import Note

MOST_OF_A_KIND = 20

Severity = Literal["error", "warning", "note"]


class Problem(NamedTuple):
    kind: str
    """A fixed word for programs, such as `unmatched-rule`."""
    message: str
    line: int | None = None
    """In the .part file, from 1."""
    severity: Severity = "warning"
    nodes: tuple[tuple[int, int], ...] = ()
    """The nodes concerned, each as the index of its subgraph and its index there."""

    def as_note(self, path: str) -> Note:
        where = f"{path}:{self.line}" if self.line else path
        return Note(f"{where}: {self.message}", warning=self.severity != "note")


def digest(problems: Iterable[Problem]) -> tuple[Problem, ...]:
    """The gravest first, and with the long tail of each kind counted instead of listed."""
    order = ("error", "warning", "note")
    seen: Counter[tuple[str, Severity]] = Counter()
    kept = []
    for problem in problems:
        seen[problem.kind, problem.severity] += 1
        if seen[problem.kind, problem.severity] <= MOST_OF_A_KIND:
            kept.append(problem)
    kept += [
        Problem(kind, f"and {count - MOST_OF_A_KIND:,} more of the kind {kind}", None, severity)
        for (kind, severity), count in seen.items()
        if count > MOST_OF_A_KIND
    ]
    return tuple(sorted(kept, key=lambda problem: order.index(problem.severity)))
