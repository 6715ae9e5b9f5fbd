"""Tells whether a built-in kernel takes a call, from what `tools/acceptance` measured.

`data/acceptance.json` gives each operator of a library its *forms*, once for all the releases that
agree. A form holds the calls whose kernel keys have one length: the tensors' names, a grid of
dtypes and a grid of layouts. `grid.py` explains grids.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from opsel.executorch.acceptance.grid import (
    DTYPE_LETTERS,
    SCALAR_LETTERS,
    CallOutcome,
    dtype_of,
    family_letter,
    layout_letter,
    letters_that_run,
    look_up,
)
from opsel.executorch.dtypes import DType
from opsel.executorch.keys import KeyTensor
from opsel.files.resources import shipped_json

SCALAR = "Scalar"
"""Follows a form's tensors if the kind of its Scalar arguments is a place in the dtype grid."""
LIST_MARK = "[]"
"""Ends the name of a tensor list. As a form's last word, it says that the result is a list."""
_CACHED_VERDICTS = 4096


class MeasuredCall(NamedTuple):
    """What is known of a call: its kernel key's tensors, and the kinds its scalars may have."""

    tensors: tuple[KeyTensor, ...]
    scalars: frozenset[str]


class CallForm(NamedTuple):
    """What was measured for the calls of one operator that have the same number of tensors."""

    places: str
    """A word for each place in the dtype grid. `weight+bias` were always given the same dtype."""
    dtypes: str
    layouts: str

    @property
    def groups(self) -> list[list[str]]:
        """The names of the tensors at each place in the dtype grid."""
        return [word.split("+") for word in self.places.split() if word not in (SCALAR, LIST_MARK)]

    @property
    def list_positions(self) -> set[int]:
        """The positions in the key at which a tensor stands for a list."""
        names = [*self.names, LIST_MARK if LIST_MARK in self.places.split() else ""]
        return {position for position, name in enumerate(names) if name.endswith(LIST_MARK)}

    @property
    def names(self) -> list[str]:
        """The tensors' names in the key's order. The key may end with the result once more."""
        return [name for group in self.groups for name in group]

    def dtype_point(self, call: MeasuredCall) -> list[str]:
        """Return a letter for each group of tensors, or none at all if a group's dtypes differ."""
        tensors = iter(call.tensors)
        groups = [{next(tensors).dtype for _ in group} for group in self.groups]
        if any(len(dtypes) > 1 for dtypes in groups):
            return []
        return [DTYPE_LETTERS[dtypes.pop()] for dtypes in groups]

    def dtype_verdict(self, call: MeasuredCall) -> CallOutcome:
        """Judge the call's dtypes, with whichever kind of scalar gives the best verdict.

        A call's facts do not say which scalar is the operand and which is, say, `alpha`.
        """
        if not (point := self.dtype_point(call)):
            return CallOutcome.UNMEASURED
        if SCALAR not in self.places:
            return look_up(self.dtypes, point)
        kinds = call.scalars or SCALAR_LETTERS
        verdicts = (look_up(self.dtypes, [*point, SCALAR_LETTERS[kind]]) for kind in kinds)
        return min(verdicts, key=lambda verdict: verdict.severity)

    def layout_verdict(self, call: MeasuredCall) -> CallOutcome:
        """Judge the ranks and the dim orders."""
        point = [layout_letter(tensor.dim_order) for tensor in call.tensors[: len(self.names)]]
        verdict = look_up(self.layouts, [*point, family_letter(call.tensors[0].dtype)])
        # A kernel that takes an unusual dtype only as its input was swept with an ordinary one.
        ordinary = [*point, family_letter(DType.Float)]
        if (
            verdict is CallOutcome.UNMEASURED
            and look_up(self.layouts, ordinary) is CallOutcome.RUNS
        ):
            return CallOutcome.RUNS
        return verdict


@lru_cache(_CACHED_VERDICTS)
def verdict_of(form: CallForm | None, call: MeasuredCall) -> CallOutcome:
    """Return the worse of the verdicts on a call's dtypes and on its layouts."""
    if form is None:
        return CallOutcome.UNMEASURED
    verdicts = form.dtype_verdict(call), form.layout_verdict(call)
    return max(verdicts, key=lambda verdict: verdict.severity)


class Acceptance(NamedTuple):
    """The measurements, asked about some minor releases. No versions means an unknown release."""

    versions: tuple[str, ...]

    def forms(self, library: str, operator: str, length: int) -> Mapping[str, CallForm | None]:
        """Return the form of a key's length in each asked release for which it was measured.

        If there is no such release, return the form of the nearest one that was measured.
        """
        entries = {
            version: entry
            for versions, entry in _table()["libraries"].get(library, {}).get(operator, {}).items()
            for version in versions.split()
        }
        return {version: _form(entries[version].get(str(length))) for version in self._in(entries)}

    def later_release_that_runs(
        self, library: str, operator: str, call: MeasuredCall, modes: Iterable[str]
    ) -> str | None:
        """Return the first release after the asked ones whose kernel takes the call."""
        newest = max(map(_number, self.versions), default=math.inf)
        measured: Mapping[str, int] = _table()["highest_rank"]
        later = (version for version in measured if _number(version) > newest)
        for version in sorted(later, key=_number):
            release = Acceptance((version,))
            forms = release.forms(library, operator, len(call.tensors))
            verdicts = {release.mode_verdicts(library, operator, m).get(version) for m in modes}
            if {verdict_of(forms.get(version), call), *verdicts} == {CallOutcome.RUNS}:
                return version
        return None

    def mode_verdicts(self, library: str, operator: str, mode: str) -> Mapping[str, CallOutcome]:
        """Return what the kernel did in a mode such as `transposed`, by release as in `forms`."""
        measured = _table()["modes"].get(f"{library} {operator} {mode}", {})
        return {version: CallOutcome(measured[version]) for version in self._in(measured)}

    def highest_ranks(self) -> Mapping[str, int]:
        """Return the highest rank that the runtime loads, for releases chosen as in `forms`."""
        ranks: Mapping[str, int] = _table()["highest_rank"]
        return {version: ranks[version] for version in self._in(ranks)}

    def dtypes_taken(self, library: str, operator: str) -> frozenset[DType] | None:
        """Return each dtype that some tensor of the kernel may have, or `None` if not measured."""
        forms = self._all_forms(library, operator)
        return frozenset().union(*(taken for form in forms for taken in _taken(form))) or None

    def key_forms(self, operator: str) -> Mapping[int, CallForm]:
        """Return a form for each length that the operator's kernel keys can have."""
        return {
            int(length): form
            for operators in _table()["libraries"].values()
            for entry in operators.get(operator, {}).values()
            for length, row in entry.items()
            if (form := _form(row))
        }

    def _all_forms(self, library: str, operator: str) -> Iterator[CallForm]:
        for length in self.key_forms(operator):
            yield from filter(None, self.forms(library, operator, length).values())

    def _in(self, measured: Mapping[str, object]) -> list[str]:
        asked = [version for version in self.versions if version in measured]
        if asked or not measured:
            return asked
        newest_first = sorted(measured, key=_number, reverse=True)
        wanted = _number(self.versions[-1] if self.versions else newest_first[0])
        return [min(newest_first, key=lambda version: abs(_number(version) - wanted))]


def _table() -> Any:
    return shipped_json("executorch", "acceptance")


def _form(row: list[str] | None) -> CallForm | None:
    grids = _table()["grids"]
    return CallForm(row[0], grids[row[1]], grids[row[2]]) if row else None


def _taken(form: CallForm) -> list[frozenset[DType]]:
    places = range(len(form.groups))
    return [frozenset(map(dtype_of, letters_that_run(form.dtypes, place))) for place in places]


def _number(version: str) -> int:
    major, minor = version.split(".")
    return int(major) * 1000 + int(minor)
