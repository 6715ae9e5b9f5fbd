"""What a coverage check finds."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from opsel.errors import Note
from opsel.executorch.dtypes import DType
from opsel.opsets.model import OperatorSet
from opsel.pte.call_sites import CallSite
from opsel.pte.model import Tensor

SITES_KEPT = 3
"""A finding or a cause keeps the places of this many of its calls."""

BRANCHES = "control flow"
DYNAMIC_SHAPES = "dynamic shapes"
EVERY_OPERATOR = "every operator"


class Verdict(str, Enum):
    """How a call fares in a set. The members go from worst to best."""

    MISSING = "missing"
    LIMITED = "limited"
    UNKNOWN = "unknown"
    DECOMPOSED = "decomposed"
    DIRECT = "direct"

    @property
    def order(self) -> int:
        """A worse verdict has a lower number."""
        return list(Verdict).index(self)

    @property
    def fits(self) -> bool:
        """Whether the set can compute the call."""
        return self in (Verdict.DECOMPOSED, Verdict.DIRECT)


class Basis(str, Enum):
    """What a verdict rests on."""

    RUN = "run"
    """A sample of the same form and dtypes was lowered, ran, and matched PyTorch."""
    STATEMENT = "statement"
    """A specification or a table says so, and no such sample ran."""


class Fit(str, Enum):
    """The answer for a whole selection."""

    FITS = "fits"
    DOES_NOT_FIT = "does not fit"
    UNDECIDED = "undecided"


class Judgement(NamedTuple):
    """The verdict on a call, with its grounds."""

    verdict: Verdict
    basis: Basis | None = None
    """An unknown verdict rests on nothing, and has `None`."""
    into: tuple[str, ...] = ()
    reasons: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()
    """The call needs these core operators, and the backend does not have them."""
    breaches: tuple[tuple[str, str], ...] = ()
    """Each pair is what is not allowed, such as `int64`, and the operator or set that bars it."""

    @classmethod
    def unknown(cls, reason: str) -> Judgement:
        """Return the judgement that opsel cannot tell."""
        return cls(Verdict.UNKNOWN, reasons=(reason,))

    @classmethod
    def missing(cls, reason: str) -> Judgement:
        """Return the judgement that the set has no counterpart."""
        return cls(Verdict.MISSING, Basis.STATEMENT, reasons=(reason,))

    @classmethod
    def fitting(cls, into: tuple[str, ...], basis: Basis) -> Judgement:
        """Return the judgement that the call becomes these operators."""
        return cls(Verdict.DECOMPOSED if len(into) > 1 else Verdict.DIRECT, basis, into)


class Site(NamedTuple):
    """A call in a model, with the kernel or the delegate that it calls."""

    operator: str
    call: CallSite


class Finding(NamedTuple):
    """The calls of one operator that get the same judgement."""

    operator: str
    """A kernel's name, a delegate's id, `control flow`, `dynamic shapes` or `every operator`."""
    judgement: Judgement
    calls: int | None
    """`None` means that the operator was selected without its calls, and so judged by name."""
    dtypes: frozenset[DType]
    selected_by: frozenset[str]
    sites: tuple[CallSite, ...] = ()
    """The first of the calls."""


class Entry(NamedTuple):
    """A tensor through which a dtype or a dynamic shape comes into a method."""

    kind: str
    """It is an `input` of the method, a `constant`, a `state` buffer, or a call's `result`."""
    model: str
    method: str
    tensor: Tensor
    input: int | None = None
    """For an input, this is its position among the method's inputs."""
    site: Site | None = None
    """The call that makes the result, or that reads the constant or the buffer."""


class Cause(NamedTuple):
    """Findings that one change would mend."""

    verdict: Verdict
    change: str
    problem: str
    findings: tuple[Finding, ...]
    entries: tuple[Entry, ...] = ()
    sites: tuple[Site, ...] = ()


class SetCoverage(NamedTuple):
    """How a selection fares in one set."""

    opset: OperatorSet
    findings: tuple[Finding, ...]
    """The worst come first."""
    causes: tuple[Cause, ...] = ()
    """Every finding that does not fit belongs to at least one."""
    float_calls: tuple[Site, ...] = ()
    """At these calls a quantized model falls back to float."""

    @property
    def fit(self) -> Fit:
        """The answer, which the worst finding decides."""
        verdicts = {finding.judgement.verdict for finding in self.findings}
        if verdicts & {Verdict.MISSING, Verdict.LIMITED}:
            return Fit.DOES_NOT_FIT
        return Fit.UNDECIDED if Verdict.UNKNOWN in verdicts else Fit.FITS

    @property
    def lacks(self) -> list[str]:
        """The core operators that the calls need and the backend does not have."""
        return sorted({name for finding in self.findings for name in finding.judgement.lacks})


class Coverage(NamedTuple):
    """How a selection fares in each of several sets."""

    sets: tuple[SetCoverage, ...]
    notes: tuple[Note, ...] = ()

    @property
    def fit(self) -> Fit:
        """The selection fits only if it fits every set."""
        fits = {result.fit for result in self.sets}
        return next((fit for fit in (Fit.DOES_NOT_FIT, Fit.UNDECIDED) if fit in fits), Fit.FITS)
