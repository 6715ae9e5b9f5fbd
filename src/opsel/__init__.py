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
    from opsel.errors import MissingKernelsError, Note, OpselError
    from opsel.executorch.dtypes import DType
    from opsel.opsets.api import coverage, find_operator, missing_from, operator_set, operator_sets
    from opsel.opsets.coverage.results import Coverage, Fit, Verdict
    from opsel.opsets.model import OperatorSet
    from opsel.partition.loading import plan_partitions
    from opsel.partition.plan import Plan
    from opsel.queries.check.api import check
    from opsel.queries.check.result import Check
    from opsel.queries.diff import Diff, diff
    from opsel.queries.inspection import Inspection, inspect
    from opsel.queries.size.api import size
    from opsel.queries.size.results import Size
    from opsel.queries.why import Why, why
    from opsel.selection.loading import Loaded, load
    from opsel.selection.model import Selection
    from opsel.selective.building import Build, generate
    from opsel.selective.writing import write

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
    "Size",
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
    "size",
    "why",
    "write",
]

_HOMES = {
    "queries.check.result": ("Check",),
    "opsets.coverage.results": ("Coverage", "Fit", "Verdict"),
    "queries.diff": ("Diff", "diff"),
    "queries.inspection": ("Inspection", "inspect"),
    "queries.size.api": ("size",),
    "queries.size.results": ("Size",),
    "queries.why": ("Why", "why"),
    "selective.building": ("Build", "generate"),
    "selective.writing": ("write",),
    "selection.loading": ("Loaded", "load"),
    "opsets.api": ("coverage", "find_operator", "missing_from", "operator_set", "operator_sets"),
    "partition.loading": ("plan_partitions",),
    "queries.check.api": ("check",),
    "errors": ("MissingKernelsError", "Note", "OpselError"),
    "executorch.dtypes": ("DType",),
    "opsets.model": ("OperatorSet",),
    "selection.model": ("Selection",),
    "partition.plan": ("Plan",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"opsel.{module}"), name)
    raise AttributeError(f"module 'opsel' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
