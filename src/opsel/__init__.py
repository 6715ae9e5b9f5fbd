"""The smallest ExecuTorch runtime that is certain to run your models.

    import opsel

    loaded = opsel.load("model.pte", "aten::mul.out")
    opsel.write(opsel.generate(loaded), "build/ops")

The names in `__all__` are the public interface. Each is imported on first use, so that the command
line starts quickly.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from opsel.analysis.check import Check
    from opsel.analysis.coverage.results import Coverage, Fit, Verdict
    from opsel.analysis.diff import Diff
    from opsel.analysis.inspection import Inspection
    from opsel.analysis.why import Why
    from opsel.api.building import Build, generate, write
    from opsel.api.inspection import inspect
    from opsel.api.loading import Loaded, load
    from opsel.api.opsets import coverage, find_operator, missing_from, operator_set, operator_sets
    from opsel.api.partitions import plan_partitions
    from opsel.api.questions import check, diff, why
    from opsel.errors import MissingKernelsError, Note, OpselError
    from opsel.model.dtypes import DType
    from opsel.model.opset import OperatorSet
    from opsel.model.selection import Selection
    from opsel.partition.plan import Plan

__version__ = "0.1.0"

__all__ = [
    "Build",
    "Check",
    "Coverage",
    "DType",
    "Diff",
    "Fit",
    "Inspection",
    "Loaded",
    "MissingKernelsError",
    "Note",
    "OperatorSet",
    "OpselError",
    "Plan",
    "Selection",
    "Verdict",
    "Why",
    "check",
    "coverage",
    "diff",
    "find_operator",
    "generate",
    "inspect",
    "load",
    "missing_from",
    "operator_set",
    "operator_sets",
    "plan_partitions",
    "why",
    "write",
]

_HOMES = {
    "analysis.check": ("Check",),
    "analysis.coverage.results": ("Coverage", "Fit", "Verdict"),
    "analysis.diff": ("Diff",),
    "analysis.inspection": ("Inspection",),
    "analysis.why": ("Why",),
    "api.building": ("Build", "generate", "write"),
    "api.inspection": ("inspect",),
    "api.loading": ("Loaded", "load"),
    "api.opsets": ("coverage", "find_operator", "missing_from", "operator_set", "operator_sets"),
    "api.partitions": ("plan_partitions",),
    "api.questions": ("check", "diff", "why"),
    "errors": ("MissingKernelsError", "Note", "OpselError"),
    "model.dtypes": ("DType",),
    "model.opset": ("OperatorSet",),
    "model.selection": ("Selection",),
    "partition.plan": ("Plan",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"opsel.{module}"), name)
    raise AttributeError(f"module 'opsel' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
