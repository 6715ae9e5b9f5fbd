"""The report of `opsel size --format json`, which schemas/size.schema.json describes."""

from collections.abc import Iterable, Mapping
from typing import Any

from opsel.files.terminal import json_report
from opsel.pte.call_sites import site_json, tensor_json
from opsel.sizing.results import (
    Change,
    Growth,
    MethodSize,
    ModelSize,
    Port,
    ProgramSize,
    Size,
)

MOST_PARTS = 100
"""The report lists this many of a binary's largest names, and of those that changed most."""


def size_json(size: Size) -> str:
    """Return the whole result as JSON."""
    return json_report(
        {
            "models": {name: _model(model) for name, model in size.models.items()},
            "programs": {name: _program(program) for name, program in size.programs.items()},
            "total": size.total._asdict(),
            "growth": _growth(size.growths[0]) if len(size.growths) == 1 else None,
            "growth_by_file": {growth.file: _growth(growth) for growth in size.growths},
            "budgets": [{**budget._asdict(), "within": budget.within} for budget in size.budgets],
        }
    )


def _model(model: ModelSize) -> dict[str, Any]:
    methods = {name: _method(method, model.pointer_size) for name, method in model.methods.items()}
    return {**model._asdict(), "methods": methods}


def _method(method: MethodSize, pointer: int) -> dict[str, Any]:
    return {
        "planned_bytes": method.planned_bytes,
        "planned_buffers": method.planned_buffers,
        "method_pool_bytes": method.method_pool_bytes,
        "method_pool_bytes_by_pointer_size": _by_pointer(method.pool),
        "method_pool_bytes_without_temp": method.pool_without_temp[pointer],
        "load_temp_bytes": method.load_temp[pointer],
        "scratch_bytes": method.scratch_bytes,
        "inputs": [_port(port) for port in method.inputs],
        "outputs": [_port(port) for port in method.outputs],
        "delegates": method.delegates,
    }


def _by_pointer(figures: Mapping[int, int]) -> dict[str, int]:
    return {str(pointer): figure for pointer, figure in figures.items()}


def _port(port: Port) -> dict[str, Any] | None:
    if port.tensor is None:
        return None
    tensor = {**tensor_json(port.tensor), "dim_order": port.tensor.dim_order}
    return {**tensor, "bytes": port.bytes, "caller_allocates": port.callers}


def _program(program: ProgramSize) -> dict[str, Any]:
    return {
        "flash_bytes": program.flash_bytes,
        "ram_bytes": program.ram_bytes,
        "groups": program.groups,
        "ram_groups": program.ram_groups,
        "operators": {name: operator._asdict() for name, operator in program.operators.items()},
        "delegates": program.delegates,
        "largest": [part._asdict() for part in program.parts[:MOST_PARTS]],
        "largest_in_ram": [part._asdict() for part in program.largest_in_ram(MOST_PARTS)],
        "advice": [advice._asdict() for advice in program.advice],
        "caveats": program.caveats,
        "map": program.map_file,
    }


def _growth(growth: Growth) -> dict[str, Any]:
    parts = sorted(growth.parts, key=lambda change: -abs(change.growth or 0))[:MOST_PARTS]
    return {
        "baseline": growth.baseline,
        "totals": _changes(growth.totals),
        "groups": _changes(growth.groups),
        "operators": _changes(growth.operators),
        "largest": _changes(parts),
        "caveats": growth.caveats,
    }


def _changes(changes: Iterable[Change]) -> dict[str, Any]:
    return {
        change.name: {
            "old": change.old,
            "new": change.new,
            "growth": change.growth,
            "first_call": site_json(change.first_call) if change.first_call else None,
        }
        for change in changes
    }
