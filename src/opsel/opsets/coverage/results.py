"""What a coverage check finds."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from opsel.errors import Note
from opsel.executorch.dtypes import DType
from opsel.opsets.model import OperatorSet


class Verdict(str, Enum):
    """From worst to best."""

    MISSING = "missing"
    LIMITED = "limited"
    UNKNOWN = "unknown"
    DECOMPOSED = "decomposed"
    DIRECT = "direct"

    @property
    def order(self) -> int:
        return list(Verdict).index(self)

    @property
    def fits(self) -> bool:
        return self in (Verdict.DECOMPOSED, Verdict.DIRECT)


class Basis(str, Enum):
    RUN = "run"
    """A sample of the same form and dtypes was lowered, ran, and matched PyTorch."""
    STATEMENT = "statement"


class Fit(str, Enum):
    FITS = "fits"
    DOES_NOT_FIT = "does not fit"
    UNDECIDED = "undecided"


class Judgement(NamedTuple):
    verdict: Verdict
    basis: Basis | None = None
    """None for an unknown verdict, which rests on nothing."""
    into: tuple[str, ...] = ()
    reasons: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()
    """Core operators that it needs and the backend does not have."""

    @classmethod
    def unknown(cls, reason: str) -> Judgement:
        return cls(Verdict.UNKNOWN, reasons=(reason,))

    @classmethod
    def missing(cls, reason: str) -> Judgement:
        return cls(Verdict.MISSING, Basis.STATEMENT, reasons=(reason,))

    @classmethod
    def fitting(cls, into: tuple[str, ...], basis: Basis) -> Judgement:
        return cls(Verdict.DECOMPOSED if len(into) > 1 else Verdict.DIRECT, basis, into)


class Finding(NamedTuple):
    """The calls of one operator that get the same judgement."""

    operator: str
    """A kernel's name, a delegate's id, `control flow` or `every operator`."""
    judgement: Judgement
    calls: int | None
    """None where it was selected without its calls, and so judged by name."""
    dtypes: frozenset[DType]
    selected_by: frozenset[str]


class SetCoverage(NamedTuple):
    opset: OperatorSet
    findings: tuple[Finding, ...]
    """Worst first."""

    @property
    def fit(self) -> Fit:
        verdicts = {finding.judgement.verdict for finding in self.findings}
        if verdicts & {Verdict.MISSING, Verdict.LIMITED}:
            return Fit.DOES_NOT_FIT
        return Fit.UNDECIDED if Verdict.UNKNOWN in verdicts else Fit.FITS

    @property
    def lacks(self) -> list[str]:
        return sorted({name for finding in self.findings for name in finding.judgement.lacks})


class Coverage(NamedTuple):
    sets: tuple[SetCoverage, ...]
    notes: tuple[Note, ...] = ()

    @property
    def fit(self) -> Fit:
        """Fits only if it fits every set."""
        fits = {one.fit for one in self.sets}
        return next((fit for fit in (Fit.DOES_NOT_FIT, Fit.UNDECIDED) if fit in fits), Fit.FITS)
