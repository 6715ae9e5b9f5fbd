"""What `check` returns."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from opsel.checking.explained_logs import Explanation
from opsel.pte.call_sites import CallSite


class Gap(NamedTuple):
    """One reason why the selection will not run."""

    kind: str
    """`operator`, `dtype`, `backend`, or `refused` for a call that the kernel does not take."""
    name: str
    problem: str
    fix: str
    needed_by: tuple[str, ...]
    available_in: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    calls: tuple[CallSite, ...] = ()
    """The calls that would fail, if the models were loaded with `keep_programs`."""
    builds: tuple[str, ...] = ()
    """Those of `Check.builds` that have this gap."""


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
    """`None` means that there was no binary to look in."""


class Check(NamedTuple):
    """The answer, and how far it can be trusted."""

    against_kind: str
    """`libraries`, `selection` or `binary`."""
    against: str | None
    operators: Mapping[str, OperatorCheck]
    backends: Mapping[str, BackendCheck]
    gaps: tuple[Gap, ...]
    notes: tuple[str, ...]
    rests_on: tuple[str, ...] = ()
    """The evidence: a release's tables, a stored selection, or the names in a binary."""
    not_checked: tuple[str, ...] = ()
    """What could still stop a model, since that evidence does not show it."""
    warnings: tuple[str, ...] = ()
    dtypes_checked: bool = False
    """Whether the dtypes were compared with those that the build was pruned to."""
    builds: tuple[str, ...] = ()
    """The ABIs or programs that were judged one by one. Empty where there was only one."""
    log_errors: tuple[Explanation, ...] = ()
    """The cause and the fix of each error, if a selector was a device's log."""

    @property
    def ok(self) -> bool:
        """Whether there is no gap, and no logged error that selecting will not mend."""
        return not self.gaps and all(error.selecting_helps for error in self.log_errors)
