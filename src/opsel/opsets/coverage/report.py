"""`opsel coverage`, as a table and as JSON."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any

from opsel.common.terminal import Style, counted, json_report, printable, some_of, table
from opsel.executorch.dtypes import dtype_names
from opsel.opsets.coverage.results import Coverage, Finding, Fit, Judgement, SetCoverage, Verdict

_BY_NAME = "names only"


def coverage_text(coverage: Coverage, style: Style) -> str:
    single = len(coverage.sets) == 1
    lines = _one_set(coverage.sets[0], style) if single else _side_by_side(coverage, style)
    lines = [*lines, ""] if coverage.sets[0].findings else []
    for result in coverage.sets:
        lines += _summary(result, style, explain=not single)
    if any(finding.calls is None for finding in coverage.sets[0].findings):
        lines.append(
            f"Rows marked {_BY_NAME} have no call, so only dtypes that came with them were checked."
        )
    return "\n".join(lines)


def detail(judgement: Judgement) -> str:
    """What it becomes, or else what stands in the way."""
    into = ", ".join(judgement.into) or "no operator is needed"
    return "; ".join([into, *judgement.reasons] if judgement.verdict.fits else judgement.reasons)


def judgement_fields(judgement: Judgement) -> dict[str, Any]:
    return {
        "verdict": judgement.verdict.value,
        "rests_on": judgement.basis and judgement.basis.value,
        "into": list(judgement.into),
        "reasons": list(judgement.reasons),
        "lacks": list(judgement.lacks),
    }


def verdict_cells(judgement: Judgement) -> list[str]:
    basis = judgement.basis.value if judgement.basis else "-"
    return [judgement.verdict.value, basis, detail(judgement)]


def _one_set(result: SetCoverage, style: Style) -> list[str]:
    rows = (
        [finding.operator, _calls([finding]), *verdict_cells(finding.judgement)]
        for finding in result.findings
    )
    return table(["OPERATOR", "CALLS", "VERDICT", "RESTS ON", "DETAIL"], rows, style)


def _side_by_side(coverage: Coverage, style: Style) -> list[str]:
    """A cell holds the worst verdict on the operator's calls."""
    rows: dict[tuple[str, bool], list[list[Finding]]] = defaultdict(
        lambda: [[] for _ in coverage.sets]
    )
    for column, result in enumerate(coverage.sets):
        for finding in result.findings:
            rows[finding.operator, finding.calls is None][column].append(finding)
    cells = (
        [operator, _calls(columns[0]), *map(_cell, columns)]
        for (operator, _), columns in sorted(rows.items())
    )
    header = ["OPERATOR", "CALLS", *(printable(result.opset.name) for result in coverage.sets)]
    return [*table(header, cells, style), "* rests on a run; the others on a statement"]


def _cell(findings: list[Finding]) -> str:
    worst = findings[0].judgement.verdict
    ran = all(one.judgement.basis == "run" for one in findings)
    return worst.value + "*" * ran


def _calls(findings: list[Finding]) -> str:
    return _BY_NAME if findings[0].calls is None else f"{sum(f.calls or 0 for f in findings):,}"


def _summary(result: SetCoverage, style: Style, explain: bool) -> list[str]:
    opset = result.opset
    # Findings come worst first, so the last to be written is each operator's worst.
    worst = {finding.operator: finding.judgement.verdict for finding in reversed(result.findings)}
    counts = Counter(worst.values())
    tally = ", ".join(f"{counts[one]} {one.value}" for one in Verdict if counts[one])
    by_name = f" ({_BY_NAME})" if all(one.calls is None for one in result.findings) else ""
    answer = {
        Fit.FITS: style.good(f"fits by table{by_name if worst else ''}"),
        Fit.DOES_NOT_FIT: style.bad("does not fit"),
        Fit.UNDECIDED: style.caution("undecided"),
    }[result.fit]
    title = f"{opset.name} {opset.version}".strip() + (f" ({opset.limits})" if opset.limits else "")
    lines = [f"{style.bold(title)}: {answer}"]
    lines.append(f"  {counted(len(worst), 'operator')}" + (f": {tally}" if tally else ""))
    if result.lacks:
        lines.append(f"  primitives still missing: {printable(', '.join(result.lacks))}")
    causes: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for operator, judgement, *_ in result.findings:
        if explain and not judgement.verdict.fits:
            causes[judgement.verdict.value, detail(judgement)][operator] = None
    for (verdict, cause), operators in causes.items():
        lines.append(printable(f"  {verdict}: {some_of(list(operators))}: {cause}"))
    return lines


def coverage_json(coverage: Coverage) -> str:
    sets = [
        {
            "name": result.opset.name,
            "version": result.opset.version,
            "limits": result.opset.limits or None,
            "answer": result.fit.value,
            "lacks": result.lacks,
            "findings": [_finding_fields(finding) for finding in result.findings],
        }
        for result in coverage.sets
    ]
    return json_report({"answer": coverage.fit.value, "opsets": sets})


def _finding_fields(finding: Finding) -> dict[str, Any]:
    return {
        "operator": finding.operator,
        **judgement_fields(finding.judgement),
        "names_only": finding.calls is None,
        "calls": finding.calls or 0,
        "dtypes": dtype_names(finding.dtypes),
        "selected_by": sorted(finding.selected_by),
    }
