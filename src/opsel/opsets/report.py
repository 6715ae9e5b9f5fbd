"""`opsel opsets`, as tables and as JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

from opsel.files.terminal import Style, counted, json_report, printable, table
from opsel.opsets.coverage.counterparts import Counterpart, OperatorView
from opsel.opsets.coverage.json_report import judgement_fields
from opsel.opsets.coverage.results import Verdict
from opsel.opsets.coverage.verdict_text import EVIDENCE, verdict_cells, verdict_table
from opsel.opsets.model import Limit, OperatorSet, Outcome, SetOperator


def sets_text(sets: Sequence[OperatorSet], style: Style) -> str:
    """Return a table with a row for each set."""
    rows = []
    for fields in map(_set_fields, sets):
        samples = f"{fields['verified_samples']} of {fields['samples']}"
        counts = [str(fields["operator_count"]), str(fields["composite_count"]), samples]
        rows.append([fields["name"], fields["version"], *counts, fields["description"]])
    header = ["NAME", "VERSION", "OPERATORS", "COMPOSITE", "SAMPLES VERIFIED", "DESCRIPTION"]
    return "\n".join(table(header, rows, style))


def sets_json(sets: Sequence[OperatorSet]) -> str:
    """Return the list of sets as JSON."""
    return json_report({"opsets": [_set_fields(opset) for opset in sets]})


def set_text(opset: OperatorSet, style: Style) -> str:
    """Return one set's sources and limits, and a table of its operators."""
    facts = [opset.description, *(f"Source: {name} ({licence})" for name, licence in opset.sources)]
    facts.append(opset.limits and f"Limits: {opset.limits}")
    if opset.tensors != Limit():
        facts.append(f"Every tensor: {_in_words(opset.tensors)}")
    if opset.dynamic_shapes is not None:
        facts.append(f"Shapes: {'static or dynamic' if opset.dynamic_shapes else 'static'}")
    facts.append(opset.measured_with and f"Measured with: {opset.measured_with}")
    rows = []
    for name in opset.available():
        operator = opset.operators[name]
        data = _in_words(operator.limit(operator.main_operand))
        rows.append([name, operator.kind, data, ", ".join(operator.decomposition)])
    lines = [style.bold(f"{opset.name} {opset.version}".strip())]
    lines += [printable(fact) for fact in facts if fact]
    lines += ["", *table(["OPERATOR", "KIND", "FIRST OPERAND", "DECOMPOSITION"], rows, style)]
    return "\n".join(lines)


def set_json(opset: OperatorSet) -> str:
    """Return one set and its operators as JSON."""
    operators = {name: _operator_fields(opset, name) for name in opset.available()}
    return json_report({"opset": _set_fields(opset), "operators": operators})


def views_text(views: Sequence[OperatorView], style: Style) -> str:
    """Return each operator's limits, and a table of its counterparts in the other sets."""
    blocks = []
    for opset, name, counterparts in views:
        lines = [f"{style.bold(name)}: an ATen operator"]
        if opset is not None:
            operator = opset.operators[name]
            lines = [f"{style.bold(name)}: {operator.kind} in {printable(opset.name)}"]
            lines += [f"  {printable(fact)}" for fact in _facts(opset, name, operator)]
        rows = [[counterpart.opset, *_cells(counterpart)] for counterpart in counterparts]
        header = ["SET", "VERDICT", EVIDENCE, "COUNTERPART"]
        lines += [f"  {line}" for line in verdict_table(header, rows, style, verdicts=[1])]
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def views_json(views: Sequence[OperatorView]) -> str:
    """Return the operators and their counterparts as JSON."""
    matches = [
        {
            "opset": opset and opset.name,
            "name": name,
            "operator": opset and _operator_fields(opset, name),
            "counterparts": {found.opset: _counterpart_fields(found) for found in counterparts},
        }
        for opset, name, counterparts in views
    ]
    return json_report({"matches": matches})


def missing_text(
    opset: OperatorSet, other: OperatorSet, missing: Mapping[str, Counterpart], style: Style
) -> str:
    """Return a table of the operators of `opset` that have no known counterpart in `other`."""
    ordered = sorted(missing.items(), key=lambda item: item[1].judgement.verdict.order)
    rows = [[name, *_cells(counterpart)] for name, counterpart in ordered]
    unknown = sum(found.judgement.verdict is Verdict.UNKNOWN for found in missing.values())
    summary = (
        f"{other.name} has no known counterpart for {len(missing)} of {opset.name}'s "
        f"{counted(len(opset.available()), 'operator')}: "
        f"{len(missing) - unknown} missing, {unknown} unknown"
    )
    header = ["OPERATOR", "VERDICT", EVIDENCE, "DETAIL"]
    lines = [*verdict_table(header, rows, style, verdicts=[1]), ""] if rows else []
    return "\n".join([*lines, printable(summary)])


def missing_json(opset: OperatorSet, other: OperatorSet, missing: Mapping[str, Counterpart]) -> str:
    """Return the operators that have no known counterpart as JSON."""
    found = {name: _counterpart_fields(counterpart) for name, counterpart in missing.items()}
    return json_report({"of": opset.name, "missing_from": other.name, "missing": found})


def _facts(opset: OperatorSet, name: str, operator: SetOperator) -> list[str]:
    facts = [f"{operand}: {_in_words(limit)}" for operand, limit in operator.operands.items()]
    if operator.other_operands != Limit():
        facts.append(f"any operand: {_in_words(operator.other_operands)}")
    if operator.decomposition:
        facts.append(f"decomposes into {', '.join(operator.decomposition)}")
        if opset.primitives(name) != sorted(operator.decomposition):
            facts.append(f"which ends in {', '.join(opset.primitives(name))}")
    return facts


def _cells(counterpart: Counterpart) -> list[str]:
    *cells, detail = verdict_cells(counterpart.judgement)
    return [*cells, f"{detail} [via {counterpart.via}]" if counterpart.via else detail]


def _in_words(limit: Limit) -> str:
    dtypes = "any dtype" if limit.dtypes is None else " ".join(sorted(limit.dtypes)) or "no dtype"
    if limit.max_rank is None:
        return f"{dtypes}, rank {limit.min_rank} or more" if limit.min_rank else dtypes
    if limit.min_rank == limit.max_rank:
        return f"{dtypes}, rank {limit.max_rank}"
    return f"{dtypes}, rank {limit.min_rank} to {limit.max_rank}"


def _set_fields(opset: OperatorSet) -> dict[str, Any]:
    tables = [opset.integer_lowerings]
    if not opset.integer_only:
        tables.append(opset.lowerings)
    samples = [row for found in tables for rows in found.values() for row in rows if row.dtypes]
    available = [opset.operators[name] for name in opset.available()]
    return {
        "name": opset.name,
        "version": opset.version,
        "description": opset.description,
        "sources": [source._asdict() for source in opset.sources],
        "limits": opset.limits or None,
        "measured_with": opset.measured_with or None,
        "operator_count": len(available),
        "composite_count": sum(bool(operator.decomposition) for operator in available),
        "samples": len(samples),
        "verified_samples": sum(row.outcome is Outcome.VERIFIED for row in samples),
    }


def _operator_fields(opset: OperatorSet, name: str) -> dict[str, Any]:
    operator = opset.operators[name]
    return {
        "kind": operator.kind,
        "decomposition": list(operator.decomposition),
        "primitives": opset.primitives(name),
        "operands": {key: _limit_fields(limit) for key, limit in operator.operands.items()},
        "other_operands": _limit_fields(operator.other_operands),
    }


def _limit_fields(limit: Limit) -> dict[str, Any]:
    return {**limit._asdict(), "dtypes": None if limit.dtypes is None else sorted(limit.dtypes)}


def _counterpart_fields(counterpart: Counterpart) -> dict[str, Any]:
    return {**judgement_fields(counterpart.judgement), "via": counterpart.via}
