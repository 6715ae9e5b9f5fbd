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
    from opsel.checking.api import check
    from opsel.checking.result import Check
    from opsel.emit.building import Build, generate
    from opsel.emit.embed.api import embed
    from opsel.emit.writing import write
    from opsel.errors import MissingKernelsError, Note, OpselError
    from opsel.executorch.dtypes import DType
    from opsel.explain.diff import Diff, diff
    from opsel.explain.inspection import Inspection, inspect
    from opsel.explain.why import Why, why
    from opsel.opsets.api import coverage, find_operator, missing_from, operator_set, operator_sets
    from opsel.opsets.coverage.results import Coverage, Fit, Verdict
    from opsel.opsets.model import OperatorSet
    from opsel.partition.loading import plan_partitions
    from opsel.partition.plan import Plan
    from opsel.selection.loading import Loaded, load
    from opsel.selection.selection import Selection
    from opsel.sizing.api import size
    from opsel.sizing.results import Size

__version__ = "0.2.0"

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
    "embed",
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
    "checking.result": ("Check",),
    "opsets.coverage.results": ("Coverage", "Fit", "Verdict"),
    "explain.diff": ("Diff", "diff"),
    "explain.inspection": ("Inspection", "inspect"),
    "sizing.api": ("size",),
    "sizing.results": ("Size",),
    "explain.why": ("Why", "why"),
    "emit.building": ("Build", "generate"),
    "emit.embed.api": ("embed",),
    "emit.writing": ("write",),
    "selection.loading": ("Loaded", "load"),
    "opsets.api": ("coverage", "find_operator", "missing_from", "operator_set", "operator_sets"),
    "partition.loading": ("plan_partitions",),
    "checking.api": ("check",),
    "errors": ("MissingKernelsError", "Note", "OpselError"),
    "executorch.dtypes": ("DType",),
    "opsets.model": ("OperatorSet",),
    "selection.selection": ("Selection",),
    "partition.plan": ("Plan",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"opsel.{module}"), name)
    raise AttributeError(f"module 'opsel' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
