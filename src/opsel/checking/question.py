"""The question that each part of `check` answers for its own subject."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from opsel.checking.result import Gap
from opsel.executorch.catalog import Catalog
from opsel.executorch.keys import KernelKey
from opsel.pte.call_sites import call_sites_in
from opsel.selection.assignment import Assignment, assign
from opsel.selection.loading import Loaded
from opsel.selection.selection import OperatorUse, Selection

if TYPE_CHECKING:
    from opsel.builds.shipped import ShippedBuild

ASSUMPTIONS = ("all-dtypes", "enough-memory", "calls-run", "own-loader")
"""The facts that a user may state. They settle only what is not recorded or measured."""
ALL_DTYPES_ASSUMED, MEMORY_ASSUMED, CALLS_ASSUMED, OWN_LOADER_ASSUMED = ASSUMPTIONS


@dataclass(frozen=True)
class Question:
    """Will what was loaded run on this one build?"""

    loaded: Loaded
    build: ShippedBuild
    assumed: tuple[str, ...]

    @property
    def wanted(self) -> Mapping[str, OperatorUse]:
        return self.loaded.selection.operators

    @cached_property
    def assignments(self) -> list[tuple[Assignment, Catalog]]:
        """Where each record puts its operators, and last where the user's options put the rest."""
        build, catalog = self.build, self.loaded.catalog
        recorded = [
            (record.assign(build.described_by(record, self.wanted)), record.catalog)
            for record in build.records
        ]
        rest = {name: use for name, use in self.wanted.items() if not build.describing(name)}
        return [*recorded, (assign(Selection(rest), catalog), catalog)]


def operator_gap(
    loaded: Loaded,
    kind: str,
    name: str,
    problem: str,
    fix: str,
    keys: Sequence[KernelKey | None] = (),
) -> Gap:
    """Return a gap with the calls that run into it: those with one of `keys`, or else all."""
    use = loaded.selection.operators.get(name, loaded.selection.every_operator)
    calls = [call for key in keys or [None] for call in call_sites_in(loaded.programs, name, key)]
    # Other models may use the operator in ways that run, so they are not named.
    models = dict.fromkeys(call.model for call in calls) if keys else ()
    needed_by = models or (use.selected_by if use else ())
    return Gap(kind, name, problem, fix, tuple(needed_by), calls=tuple(calls))
