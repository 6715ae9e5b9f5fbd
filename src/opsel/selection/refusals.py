"""Finds the calls of an operator that a library's kernel was measured to refuse."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from opsel.executorch.acceptance.grid import CallOutcome
from opsel.executorch.acceptance.table import Acceptance, CallForm, MeasuredCall, verdict_of
from opsel.executorch.catalog import Catalog
from opsel.executorch.keys import KernelKey, KeyTensor
from opsel.executorch.library import KernelLibrary
from opsel.selection.selection import CallFacts, OperatorUse

_REFUSED = (CallOutcome.FAILS, CallOutcome.VARIES)


class Refusal(NamedTuple):
    """A call that a kernel refuses, or may refuse, so that the model would stop there."""

    operator: str
    library: str
    call: str
    """The call's tensors, such as `self: ComplexFloat 2-D, out: ComplexFloat 2-D`."""
    cause: str
    """A clause that names the library and the release, and any reason for doubt."""
    fix: str
    certain: bool
    """True if every such call failed in every release that the run is about."""
    key: KernelKey

    @property
    def text(self) -> str:
        """The whole refusal as one message."""
        return f"{self.operator}({self.call}): {self.cause}. {self.fix}"


class KernelJudgement(NamedTuple):
    """What a library's kernel does with all the calls of an operator."""

    refusals: tuple[Refusal, ...]
    measured: bool
    """False if some call is outside what was measured for the run's releases."""
    lacks_a_dtype: bool
    """True if a dtype that was selected by name is one that no tensor of the kernel takes."""
    unswept: tuple[Refusal, ...] = ()
    """The calls of a measured kernel whose own dtypes or ranks were never tried."""

    @property
    def doubt(self) -> tuple[bool, bool, bool]:
        """A sort key: the library that is the most likely to run the calls comes first."""
        certain = any(refusal.certain for refusal in self.refusals)
        return certain, bool(self.refusals), self.lacks_a_dtype


def judge(
    library: KernelLibrary, operator: str, use: OperatorUse, catalog: Catalog
) -> KernelJudgement:
    """Judge each call of `use`. An operator that was selected by name alone has no calls."""
    if not use.keys:
        return KernelJudgement((), measured=True, lacks_a_dtype=False)
    kernel = _Kernel(library.name, catalog.origin(library, operator) or "", operator, catalog)
    refusals: list[Refusal] = []
    unswept: list[Refusal] = []
    measured, lacks_a_dtype = True, False
    for key, facts in use.keys.items():
        if key.names_a_dtype and not facts.observed:
            taken = kernel.acceptance.dtypes_taken(kernel.measured_as, operator)
            measured = False  # A dtype alone does not say what the calls will be.
            lacks_a_dtype |= taken is not None and not key.dtypes <= taken
        elif key.tensors:
            outcomes = [kernel.outcome(call) for call in _calls(key, facts)]
            outcomes += [kernel.in_mode(outcomes[0], mode) for mode in sorted(facts.modes)]
            worst = max(outcomes, key=lambda outcome: outcome.severity)
            measured &= all(outcome.covers(catalog) for outcome in outcomes)
            if worst.refusing:
                refusals.append(kernel.refusal(worst, key, facts))
            elif outside := [outcome for outcome in outcomes if outcome.is_outside_the_sweep]:
                unswept.append(kernel.unswept(outside[0], key))
    refusals.sort(key=lambda refusal: refusal.key)
    return KernelJudgement(tuple(refusals), measured, lacks_a_dtype, tuple(unswept))


def _calls(key: KernelKey, facts: CallFacts) -> Iterator[MeasuredCall]:
    """Yield the key's call, and that call with each other element of a list in the list's place."""
    scalars = frozenset(kind.value for kind in facts.scalars)
    yield MeasuredCall(key.tensors, scalars)
    for position, tensor in sorted(facts.listed):
        # The last tensor is the result again, and a list of results is no argument.
        if position < len(key.tensors) - 1 and _stands_in(tensor, key.tensors[position]):
            yield MeasuredCall(
                (*key.tensors[:position], tensor, *key.tensors[position + 1 :]), scalars
            )


def _stands_in(element: KeyTensor, first: KeyTensor) -> bool:
    """Return whether to judge a list's element as its first: another rank needs another out."""
    return element != first and len(element.dim_order) == len(first.dim_order)


class _Measured(NamedTuple):
    call: MeasuredCall
    verdicts: Mapping[str, CallOutcome]
    """By minor release."""
    forms: Mapping[str, CallForm | None]
    highest_rank: int | None = None
    """Set if the call has a tensor of a higher rank than the runtime loads."""
    mode: str | None = None
    """Set if the verdicts are about this mode of the call."""

    @property
    def is_outside_the_sweep(self) -> bool:
        untried = (key for key, found in self.verdicts.items() if found is CallOutcome.UNMEASURED)
        return any(map(self.forms.get, untried))

    @property
    def refusing(self) -> list[str]:
        return [version for version, verdict in self.verdicts.items() if verdict in _REFUSED]

    @property
    def severity(self) -> int:
        return sum(verdict.severity for verdict in self.verdicts.values() if verdict in _REFUSED)

    def covers(self, catalog: Catalog) -> bool:
        known = {
            key for key, verdict in self.verdicts.items() if verdict is not CallOutcome.UNMEASURED
        }
        return bool(known) and known == set(catalog.release.versions)


class _Kernel(NamedTuple):
    library: str
    measured_as: str
    operator: str
    catalog: Catalog

    @property
    def acceptance(self) -> Acceptance:
        return Acceptance(self.catalog.release.versions)

    def outcome(self, call: MeasuredCall) -> _Measured:
        forms = self.acceptance.forms(self.measured_as, self.operator, len(call.tensors))
        rank = max(len(tensor.dim_order) for tensor in call.tensors)
        limits = self.acceptance.highest_ranks()
        if exceeded := {version: limit for version, limit in limits.items() if rank > limit}:
            verdicts = dict.fromkeys(exceeded, CallOutcome.FAILS)
            return _Measured(call, verdicts, forms, min(exceeded.values()))
        verdicts = {version: verdict_of(form, call) for version, form in forms.items()}
        return _Measured(call, verdicts, forms)

    def in_mode(self, plain: _Measured, mode: str) -> _Measured:
        verdicts = self.acceptance.mode_verdicts(self.measured_as, self.operator, mode)
        return _Measured(plain.call, verdicts, plain.forms, mode=mode)

    def unswept(self, outcome: _Measured, key: KernelKey) -> Refusal:
        from opsel.executorch.acceptance.causes import describe_call

        call = describe_call(next(filter(None, outcome.forms.values())), outcome.call)
        cause = f"{self.library} was not measured with such a call"
        return Refusal(self.operator, self.library, call, cause, "", certain=False, key=key)

    def refusal(self, outcome: _Measured, key: KernelKey, facts: CallFacts) -> Refusal:
        from opsel.executorch.acceptance import causes

        call, form = outcome.call, outcome.forms.get(outcome.refusing[-1])
        if outcome.highest_rank is not None:
            what, fix = causes.rank_cause(call, outcome.highest_rank)
        elif outcome.mode:
            what, fix = causes.MODE_CAUSES[outcome.mode]
        else:
            assert form is not None  # Only a form gives a verdict other than "unmeasured".
            what, fix = causes.cause_of(form, call)
        asked = self.measured_as, self.operator, call, facts.modes
        if later := self.acceptance.later_release_that_runs(*asked):
            fix += f" ExecuTorch {later} takes it."
        doubts = list(self._doubts(outcome, facts))
        releases = " and ".join(outcome.refusing)
        cause = "; ".join([f"{self.library} refuses {what} in ExecuTorch {releases}", *doubts])
        call_text = causes.describe_call(form, call)
        return Refusal(self.operator, self.library, call_text, cause, fix, not doubts, key)

    def _doubts(self, outcome: _Measured, facts: CallFacts) -> Iterator[str]:
        """Yield each reason why the call may run after all."""
        if CallOutcome.VARIES in outcome.verdicts.values():
            yield "it does so only for some shapes or arguments, so run the model to be sure"
        elif facts.has_empty and outcome.highest_rank is None:
            yield "it may let a call with an empty tensor through"
        if not self.catalog.release.versions:
            yield "the release of this tree is not known"
        for version in self.catalog.release.versions:
            if outcome.verdicts.get(version) is CallOutcome.RUNS:
                yield f"{version} takes it, so pass --executorch-version"
            elif version not in outcome.refusing:
                yield f"it was not measured in {version}"
