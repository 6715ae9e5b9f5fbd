"""Builds an `OperatorSet` from a set's file that has passed its schema."""

from collections.abc import Iterable, Mapping
from typing import Any

from opsel.errors import OpselError, did_you_mean, quoted
from opsel.executorch.dtypes import parse_dtype
from opsel.files import limits
from opsel.opsets.lowering_rows import read_lowerings
from opsel.opsets.model import Combinations, Limit, Lowering, OperatorSet, SetOperator, Source

_NOT_IN_PYTORCH = ("int4", "uint4", "int48")
_BLANK = OperatorSet("", "", "", (), {}, {})

Groups = Mapping[str, frozenset[str]]


def read_set(document: Mapping[str, Any], base: OperatorSet | None = None) -> OperatorSet:
    """Return the set. With a `base`, it keeps the listed operators and inherits everything else."""
    base = base or _BLANK
    groups = {name: _dtypes(names, {}) for name, names in document.get("groups", {}).items()}
    operators = {name: kept._replace(available=False) for name, kept in base.operators.items()}
    listed = document["operators"]
    for name in listed:
        entry = listed[name] if isinstance(listed, dict) else None
        operators[name] = _operator(entry or {}, base.operators.get(name, SetOperator()), groups)
    own = _lowerings(document.get("lowerings", {}))
    sources = (Source(entry["name"], entry["licence"]) for entry in document.get("sources", ()))
    opset = base._replace(
        name=document["name"],
        version=str(document.get("version", "")),
        description=document.get("description", ""),
        sources=(*sources, *base.sources),
        operators=operators,
        lowerings={**base.lowerings, **own},
        based_on=base.name,
        measured_with=document.get("measured_with", base.measured_with),
        limits=document.get("limits", ""),
        tensors=_limit(document.get("tensors", {}), base.tensors, groups),
        bool_as=document.get("bool_as", base.bool_as),
        glue=frozenset(document.get("glue", base.glue)),
        complete=document.get("complete", base.complete),
        integer_lowerings=_integer_lowerings(document, base),
        # A part of a set that allows dynamic shapes need not allow them: only a ban is inherited.
        dynamic_shapes=document.get(
            "dynamic_shapes", None if base.dynamic_shapes else base.dynamic_shapes
        ),
        dynamic_steps={**base.dynamic_steps, **document.get("dynamic_steps", {})},
        static_only=base.static_only.union(document.get("static_only", ())),
    )
    _check_names(opset)
    _check_decompositions_end(operators)
    return opset


def _lowerings(table: Mapping[str, Any]) -> dict[str, tuple[Lowering, ...]]:
    return {name: tuple(read_lowerings(rows)) for name, rows in table.items()}


def _integer_lowerings(
    document: Mapping[str, Any], base: OperatorSet
) -> dict[str, tuple[Lowering, ...]]:
    """A file that says what an operator becomes overrules all that its base says about it."""
    own = document.get("integer_lowerings", {})
    if own is False:
        return {}
    overruled = document.get("lowerings", {})
    kept = {name: rows for name, rows in base.integer_lowerings.items() if name not in overruled}
    return kept | _lowerings(own)


def _dtypes(names: Iterable[str], groups: Groups) -> frozenset[str]:
    found: set[str] = set()
    for name in names:
        if name in groups:
            found |= groups[name]
        else:
            found.add(name if name in _NOT_IN_PYTORCH else parse_dtype(name).torch_name)
    return frozenset(found)


def _limit(entry: Mapping[str, Any], inherited: Limit, groups: Groups) -> Limit:
    return Limit(
        _dtypes(entry["dtypes"], groups) if "dtypes" in entry else inherited.dtypes,
        entry.get("min_rank", inherited.min_rank),
        entry.get("max_rank", inherited.max_rank),
    )


def _operator(entry: Mapping[str, Any], inherited: SetOperator, groups: Groups) -> SetOperator:
    others = _limit(entry, inherited.other_operands, groups)
    operands = {name: _limit(entry, limit, groups) for name, limit in inherited.operands.items()}
    combinations = inherited.combinations
    if "combinations" in entry:
        names, *rows = (tuple(line.split()) for line in entry["combinations"])
        if any(len(row) != len(names) for row in rows):
            raise OpselError(
                f"a combination does not have one dtype for each of {quoted(names[0])}"
            )
        used = {word: _dtypes([word], groups) for row in rows for word in row}
        combinations = Combinations(names, tuple(rows), used)
        for column, name in enumerate(names):
            operands[name] = Limit(frozenset().union(*(used[row[column]] for row in rows)))
    for name, limit in entry.get("operands", {}).items():
        operands[name] = _limit(limit, operands.get(name, others), groups)
    return SetOperator(
        tuple(entry.get("decomposition", inherited.decomposition)),
        operands,
        others,
        combinations,
        entry.get("logical", inherited.logical),
    )


def _check_names(opset: OperatorSet) -> None:
    uses = [(name, part) for name, made in opset.operators.items() for part in made.decomposition]
    uses += opset.dynamic_steps.items()
    for name, rows in (*opset.lowerings.items(), *opset.integer_lowerings.items()):
        uses += [(name, step.operator) for row in rows for step in row.steps]
    for name, part in uses:
        if part not in opset.operators:
            raise OpselError(
                f"{quoted(name)} is made of {quoted(part)}, which is not in the set",
                hint=did_you_mean(part, opset.operators) or "Add it to the operators.",
            )


def _check_decompositions_end(operators: Mapping[str, SetOperator]) -> None:
    pending = dict(operators)
    for _ in range(limits.NESTING_DEPTH):
        pending = {
            name: operator
            for name, operator in pending.items()
            if any(part in pending for part in operator.decomposition)
        }
    if pending:
        raise OpselError(
            f"the decomposition of {quoted(next(iter(pending)))} does not end in core operators "
            f"within {limits.NESTING_DEPTH} levels",
            hint="Check that no operator is made of itself.",
        )
