"""A judgement in words and in colour, for `opsel coverage` and `opsel opsets` alike."""

from collections.abc import Iterable, Sequence

from opsel.files.terminal import Style, printable
from opsel.opsets.coverage.results import Basis, Judgement, Verdict

EVIDENCE = "EVIDENCE"
"""This heads the column that says what a verdict rests on."""

_EVIDENCE_WORDS = {Basis.RUN: "a sample ran", Basis.STATEMENT: "tables only", None: "none"}


def detail(judgement: Judgement) -> str:
    """Return what the call becomes, or else what stands in its way."""
    if not judgement.verdict.fits:
        return "; ".join(judgement.reasons)
    parts = filter(None, [", ".join(judgement.into), *judgement.reasons])
    return "; ".join(parts) or "no operator is needed"


def verdict_cells(judgement: Judgement) -> list[str]:
    """Return the verdict, its evidence and its detail, as cells of a table."""
    return [judgement.verdict.value, _EVIDENCE_WORDS[judgement.basis], detail(judgement)]


def painted(verdict: Verdict, style: Style) -> str:
    """Return the verdict's word, in a colour if it does not fit."""
    if verdict.fits:
        return verdict.value
    return style.caution(verdict.value) if verdict is Verdict.UNKNOWN else style.bad(verdict.value)


def verdict_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], style: Style, verdicts: Iterable[int]
) -> list[str]:
    """Return aligned lines, with the cells of the `verdicts` columns painted."""
    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    padded = [list(map(str.ljust, row, widths)) for row in cells]
    for column in verdicts:
        for row in padded[1:]:
            for verdict in Verdict:
                row[column] = row[column].replace(verdict.value, painted(verdict, style))
    lines = ["  ".join(row).rstrip() for row in padded]
    return [style.bold(lines[0]), *lines[1:]]
