"""Compares a program or a model with its baseline."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from opsel.pte.call_sites import call_sites_in
from opsel.pte.model import Model
from opsel.sizing.results import Change, Growth, ModelSize, ProgramSize

_Figures = Mapping[str, int | None]


def program_growth(
    baseline: str, old: ProgramSize, new: ProgramSize, models: Sequence[tuple[str, Model]]
) -> Growth:
    """Return what changed. `models` are those of the new program, to say which call is new."""
    operators = []
    for change in _changes(_operator_bytes(old), _operator_bytes(new)):
        is_new = change.name not in old.operators
        calls = call_sites_in(models, change.name) if is_new else []
        operators.append(change._replace(first_call=calls[0] if calls else None))
    caveats = []
    if not new.map_file:
        caveats.append("The two are compared without linker maps, since one or both have none.")
    kept = old.operators.keys() & new.operators.keys()
    if old.operators.keys() != new.operators.keys() and any(c.name in kept for c in operators):
        caveats.append(
            "An operator's figure also changes when another starts or stops sharing its helpers."
        )
    return Growth(
        baseline,
        (
            Change("flash_bytes", old.flash_bytes, new.flash_bytes),
            Change("ram_bytes", old.ram_bytes, new.ram_bytes),
        ),
        _changes(old.groups, new.groups),
        tuple(operators),
        _changes(_part_bytes(old), _part_bytes(new)),
        tuple(caveats),
    )


def model_growth(baseline: str, old: ModelSize, new: ModelSize) -> Growth:
    """Return how the model's file and each method's memory changed."""
    before, after = _model_figures(old), _model_figures(new)
    names = dict.fromkeys([*after, *before])
    return Growth(
        baseline, tuple(Change(name, before.get(name, 0), after.get(name, 0)) for name in names)
    )


def _model_figures(model: ModelSize) -> dict[str, int]:
    figures = {"file_bytes": model.file_bytes, "weight_bytes": model.weight_bytes}
    for name, method in model.methods.items():
        figures[f"{name}.planned_bytes"] = method.planned_bytes
        figures[f"{name}.method_pool_bytes"] = method.method_pool_bytes
    return figures


def _operator_bytes(program: ProgramSize) -> _Figures:
    return {name: operator.bytes for name, operator in program.operators.items()}


def _part_bytes(program: ProgramSize) -> _Figures:
    """A helper that becomes shared changes its owner and not its size, so only names count."""
    sizes: Counter[str] = Counter()
    for part in program.parts:
        sizes[part.name] += part.flash
    return sizes


def _changes(old: _Figures, new: _Figures) -> tuple[Change, ...]:
    changes = (Change(name, old.get(name, 0), new.get(name, 0)) for name in {*old, *new})
    changed = (change for change in changes if change.old != change.new)
    return tuple(sorted(changed, key=lambda change: (-(change.growth or 0), change.name)))
