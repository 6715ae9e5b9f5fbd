"""`opsel coverage --format json`, which follows schemas/coverage.schema.json."""

from typing import Any

from opsel.executorch.dtypes import dtype_names
from opsel.files.terminal import json_report
from opsel.opsets.coverage.results import Cause, Coverage, Entry, Finding, Judgement, Site
from opsel.pte.call_sites import site_json, tensor_json


def coverage_json(coverage: Coverage) -> str:
    """Return the whole report."""
    sets = [
        {
            "name": result.opset.name,
            "version": result.opset.version,
            "limits": result.opset.limits or None,
            "answer": result.fit.value,
            "lacks": result.lacks,
            "causes": [_cause_fields(cause) for cause in result.causes],
            "float_calls": [_site_fields(site) for site in result.float_calls],
            "findings": [_finding_fields(finding) for finding in result.findings],
        }
        for result in coverage.sets
    ]
    return json_report({"answer": coverage.fit.value, "opsets": sets})


def judgement_fields(judgement: Judgement) -> dict[str, Any]:
    """Return a judgement as both commands' reports give it."""
    return {
        "verdict": judgement.verdict.value,
        "rests_on": judgement.basis and judgement.basis.value,
        "into": list(judgement.into),
        "reasons": list(judgement.reasons),
        "lacks": list(judgement.lacks),
    }


def _finding_fields(finding: Finding) -> dict[str, Any]:
    return {
        "operator": finding.operator,
        **judgement_fields(finding.judgement),
        "names_only": finding.calls is None,
        "calls": finding.calls or 0,
        "dtypes": dtype_names(finding.dtypes),
        "selected_by": sorted(finding.selected_by),
        "sites": [_site_fields(Site(finding.operator, call)) for call in finding.sites],
    }


def _cause_fields(cause: Cause) -> dict[str, Any]:
    return {
        "verdict": cause.verdict.value,
        "change": cause.change,
        "problem": cause.problem,
        "operators": sorted({finding.operator for finding in cause.findings}),
        "calls": sum(finding.calls or 0 for finding in cause.findings),
        "comes_in_through": [_entry_fields(entry) for entry in cause.entries],
        "sites": [_site_fields(site) for site in cause.sites],
    }


def _entry_fields(entry: Entry) -> dict[str, Any]:
    return {
        "kind": entry.kind,
        "model": entry.model,
        "method": entry.method,
        "input": entry.input,
        "tensor": tensor_json(entry.tensor),
        "call": entry.site and _site_fields(entry.site),
    }


def _site_fields(site: Site) -> dict[str, Any]:
    return {"operator": site.operator, **site_json(site.call)}
