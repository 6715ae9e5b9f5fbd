"""`opsel coverage` as text: the answer, what to change, and what each operator becomes."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from opsel.files.terminal import Style, counted, printable, some_of
from opsel.opsets.coverage.integer_reading import BY_THE_CALLER
from opsel.opsets.coverage.results import (
    BRANCHES,
    DYNAMIC_SHAPES,
    SITES_KEPT,
    Basis,
    Cause,
    Coverage,
    Entry,
    Finding,
    Fit,
    SetCoverage,
    Site,
    Verdict,
)
from opsel.opsets.coverage.verdict_text import EVIDENCE, painted, verdict_cells, verdict_table
from opsel.pte.call_sites import NO_SOURCE_HINT, site_text, tensor_text

ENTRIES_SHOWN = 8
"""The text names this many of the tensors that bring a dtype in. The JSON report has all."""

_BY_NAME = "names only"
_WIDTH = 100


def coverage_text(coverage: Coverage, style: Style) -> str:
    """Return the report on one set, or on several side by side."""
    results = coverage.sets
    if len(results) == 1:
        blocks = [_answer(results[0], style), *_advice(results[0], style)]
        blocks.append(_fitting(results[0], style))
    else:
        blocks = [_side_by_side(coverage, style)]
        for result in results:
            advice = [line for block in _advice(result, style) for line in block]
            blocks.append([*_answer(result, style), *(f"  {line}" for line in advice)])
    blocks.append(_footnotes(results))
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _answer(result: SetCoverage, style: Style) -> list[str]:
    opset = result.opset
    # Findings come worst first, so the last to be written is each operator's worst.
    worst = {finding.operator: finding.judgement.verdict for finding in reversed(result.findings)}
    worst.pop(DYNAMIC_SHAPES, None)
    counts = Counter(worst.values())
    tally = ", ".join(
        f"{counts[verdict]} {verdict.value}" for verdict in Verdict if counts[verdict]
    )
    by_name = worst and all(finding.calls is None for finding in result.findings)
    answer = {
        Fit.FITS: style.good(f"fits by table ({_BY_NAME})" if by_name else "fits by table"),
        Fit.DOES_NOT_FIT: style.bad("does not fit"),
        Fit.UNDECIDED: style.caution("undecided"),
    }[result.fit]
    title = f"{opset.name} {opset.version}".strip() + (f" ({opset.limits})" if opset.limits else "")
    lines = [f"{style.bold(title)}: {answer}"]
    lines.append(f"  {counted(len(worst), 'operator')}" + (f": {tally}" if tally else ""))
    if result.lacks:
        lines.append(f"  primitives still missing: {printable(', '.join(result.lacks))}")
    if any(BY_THE_CALLER in finding.judgement.reasons for finding in result.findings):
        lines.append("  the caller must quantize the float inputs and dequantize the float outputs")
    return lines


def _advice(result: SetCoverage, style: Style) -> list[list[str]]:
    """Return a block of lines for each cause, and one for the calls that fall back to float."""
    blocks = [_cause(cause, style) for cause in result.causes]
    shown = result.float_calls[:SITES_KEPT]
    if shown and not any(cause.sites == shown for cause in result.causes):
        total = len(result.float_calls)
        names = some_of(list(dict.fromkeys(site.operator for site in result.float_calls)))
        title = f"The model falls back to float in {counted(total, 'call')}: {printable(names)}."
        blocks.append([title, *_listed(map(_site_line, shown), total)])
    return blocks


def _cause(cause: Cause, style: Style) -> list[str]:
    lines = [style.bold(f"{cause.change}.")]
    lines.append(f"  {painted(cause.verdict, style)}: {printable(cause.problem)}")
    calls = sum(finding.calls or 0 for finding in cause.findings)
    if cause.findings[0].operator not in (DYNAMIC_SHAPES, BRANCHES):
        names = ", ".join(dict.fromkeys(map(_named, cause.findings)))
        affected = printable(f"{counted(calls, 'call')} of {names}" if calls else names)
        lines += textwrap.wrap(affected, _WIDTH, initial_indent="  ", subsequent_indent="    ")
    if cause.entries:
        shown = map(_entry_line, cause.entries[:ENTRIES_SHOWN])
        listed = _listed(shown, len(cause.entries))
        return [*lines, "  it comes in through:", *(f"  {line}" for line in listed)]
    return lines + _listed(map(_site_line, cause.sites), 0)


def _named(finding: Finding) -> str:
    return f"{finding.operator} ({_BY_NAME})" if finding.calls is None else finding.operator


def _listed(texts: Iterable[str], total: int) -> list[str]:
    lines = [f"  {printable(text)}" for text in texts]
    return [*lines, f"  and {total - len(lines):,} more"] if total > len(lines) else lines


def _site_line(site: Site) -> str:
    return f"{site.operator} at {site_text(site.call)}"


def _entry_line(entry: Entry) -> str:
    tensor = tensor_text(entry.tensor)
    if entry.site is None:
        return f"input {entry.input} of {entry.model}, {entry.method}: {tensor}"
    if entry.kind == "result":
        return _site_line(entry.site)
    what = "constant" if entry.kind == "constant" else "buffer"
    return f"a {what} {tensor}, read by {_site_line(entry.site)}"


def _fitting(result: SetCoverage, style: Style) -> list[str]:
    """Return the table of the calls that fit. The others stand under their causes."""
    rows = [
        [finding.operator, _calls([finding]), *verdict_cells(finding.judgement)]
        for finding in result.findings
        if finding.judgement.verdict.fits
    ]
    header = ["OPERATOR", "CALLS", "VERDICT", EVIDENCE, "BECOMES"]
    return verdict_table(header, rows, style, verdicts=[2]) if rows else []


def _side_by_side(coverage: Coverage, style: Style) -> list[str]:
    """A cell holds the worst verdict on the operator's calls."""
    rows: dict[tuple[str, bool], list[list[Finding]]] = defaultdict(
        lambda: [[] for _ in coverage.sets]
    )
    for column, result in enumerate(coverage.sets):
        for finding in result.findings:
            rows[finding.operator, finding.calls is None][column].append(finding)
    cells = [
        [operator, _calls(next(filter(None, columns))), *map(_cell, columns)]
        for (operator, _), columns in sorted(rows.items())
    ]
    header = ["OPERATOR", "CALLS", *(printable(result.opset.name) for result in coverage.sets)]
    lines = verdict_table(header, cells, style, verdicts=range(2, len(header)))
    return (
        [*lines, "* a sample of each such call ran; the rest is read from tables"] if rows else []
    )


def _cell(findings: list[Finding]) -> str:
    """Only a set that needs static shapes has a finding on dynamic ones."""
    if not findings:
        return "-"
    worst = findings[0].judgement.verdict.value
    ran = all(finding.judgement.basis is Basis.RUN for finding in findings)
    return f"{worst}*" if ran else worst


def _calls(findings: list[Finding]) -> str:
    if findings[0].calls is None:
        return _BY_NAME
    return f"{sum(finding.calls or 0 for finding in findings):,}"


def _footnotes(results: Sequence[SetCoverage]) -> list[str]:
    lines = []
    if any(finding.calls is None for finding in results[0].findings):
        lines.append(
            f"Operators marked {_BY_NAME} have no call, so only dtypes that came with them were "
            "checked."
        )
    sites = [site for result in results for cause in result.causes for site in cause.sites]
    sites += [site for result in results for site in result.float_calls]
    if sites and not any(site.call.source for site in sites):
        lines.append(NO_SOURCE_HINT)
    return lines
