"""What `check` returns."""

from collections.abc import Mapping
from typing import NamedTuple

from opsel.checking.explained_logs import Explanation
from opsel.pte.call_sites import CallSite


class Gap(NamedTuple):
    """One reason why the selection will not run."""

    kind: str
    """`operator`, `dtype`, `backend`, `node`, `memory`, `model`, `duplicate` or `refused`."""
    name: str
    problem: str
    fix: str
    needed_by: tuple[str, ...] = ()
    available_in: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    calls: tuple[CallSite, ...] = ()
    """The calls that would fail, if the models were loaded with `keep_programs`."""
    builds: tuple[str, ...] = ()
    """Those of `Check.builds` that have this gap."""


class Doubt(NamedTuple):
    """Something that may stop the selection, and that the evidence does not decide."""

    kind: str
    """That of the gap which it may be, or `build` if it is not clear which build is meant."""
    problem: str
    fix: str
    """What would decide it."""
    names: tuple[str, ...] = ()
    """The operators, delegates or models that it is about."""
    builds: tuple[str, ...] = ()


Finding = Gap | Doubt


class OperatorCheck(NamedTuple):
    """The answer for one operator."""

    ok: bool
    library: str | None
    link: str | None
    """The CMake target that holds its kernel."""


class BackendCheck(NamedTuple):
    """The answer for one delegate."""

    cmake_target: str | None
    present: bool | None
    """`None` means that no binary showed it."""


class Check(NamedTuple):
    """The answer, with its reasons."""

    against_kind: str
    """`libraries`, `selection` or `binary`."""
    against: str | None
    operators: Mapping[str, OperatorCheck]
    backends: Mapping[str, BackendCheck]
    gaps: tuple[Gap, ...]
    notes: tuple[str, ...]
    rests_on: tuple[str, ...] = ()
    """The evidence: a release's tables, a stored selection, or a binary's registrations."""
    not_checked: tuple[str, ...] = ()
    """What that kind of evidence never shows."""
    warnings: tuple[str, ...] = ()
    dtypes_checked: bool = False
    """Whether the dtypes were compared with those that the build was pruned to."""
    builds: tuple[str, ...] = ()
    """The ABIs or executables that were judged one by one. Empty where there was only one."""
    log_errors: tuple[Explanation, ...] = ()
    """The cause and the fix of each error, if a selector was a device's log."""
    undecided: tuple[Doubt, ...] = ()
    assumed: tuple[str, ...] = ()
    """The facts that the user stated with `assume`."""

    @property
    def answer(self) -> str:
        """`ok`, `gap` or `undecided`. A logged error that selecting will not mend is a gap."""
        if self.gaps or not all(error.selecting_helps for error in self.log_errors):
            return "gap"
        return "undecided" if self.undecided else "ok"

    @property
    def ok(self) -> bool:
        """Whether there is no gap, and nothing is undecided."""
        return self.answer == "ok"
