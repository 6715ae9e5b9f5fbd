"""The findings about a `.part` file that do not stop opsel from reading it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from opsel.errors import Note

MOST_OF_A_KIND = 20

Severity = Literal["error", "warning", "note"]
NodePlace = tuple[int, int]
"""The index of a node's subgraph, and the node's index there."""


class Problem(NamedTuple):
    """One finding, with the line and the nodes that it is about."""

    kind: str
    """A fixed word for programs, such as `unmatched-rule`."""
    message: str
    line: int | None = None
    """The line of the .part file, where the first is 1."""
    severity: Severity = "warning"
    nodes: tuple[NodePlace, ...] = ()
    key: str | None = None
    """The key of the rule on `line`, if removing that rule would solve the problem."""
    backend: str | None = None
    """The backend whose name is at fault."""
    operator: str | None = None
    """The operator that has no kernel."""
    suggestions: tuple[str, ...] = ()
    """What `key` or `backend` may have been meant as, or the libraries that have `operator`."""
    stands_for: int = 1
    """The number of problems that this one counts, where they are too many to list."""

    def as_note(self, path: str) -> Note:
        """Return the problem as a message that starts with its place in the file `path`."""
        where = f"{path}:{self.line}" if self.line else path
        return Note(f"{where}: {self.message}", warning=self.severity != "note")


def digest(problems: Iterable[Problem]) -> tuple[Problem, ...]:
    """Sort by severity. Keep `MOST_OF_A_KIND` of each kind, and count the rest in one more."""
    order = ("error", "warning", "note")
    by_kind: dict[tuple[str, Severity], list[Problem]] = defaultdict(list)
    kept = []
    for problem in problems:
        alike = by_kind[problem.kind, problem.severity]
        alike.append(problem)
        if len(alike) <= MOST_OF_A_KIND:
            kept.append(problem)
    for (kind, severity), alike in by_kind.items():
        if rest := alike[MOST_OF_A_KIND:]:
            message = f"and {len(rest):,} more of the kind {kind}"
            nodes = tuple(node for problem in rest for node in problem.nodes)
            kept.append(Problem(kind, message, None, severity, nodes, stands_for=len(rest)))
    return tuple(sorted(kept, key=lambda problem: order.index(problem.severity)))
