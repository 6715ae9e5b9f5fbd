"""Prims: PyTorch's decompositions and reference implementations, applied until nothing moves."""

from __future__ import annotations

from typing import Any

import torch
from torch._decomp import decomposition_table
from torch._prims.context import TorchRefsMode
from torch.fx.experimental.proxy_tensor import make_fx

from opsel.opsets.model import OperatorSet, Outcome, Step
from opsets.sample import Sample, Trial
from opsets.torch_ops import name_of, version_of

ROUNDS = 4
# The tracer records these prims by the ATen operator that implements them.
TRACED_AS = {
    "aten::as_strided": "prims::as_strided",
    "aten::scalar_tensor": "prims::scalar_tensor",
    "aten::full_like": "prims::full_like",
    "aten::full": "prims::full",
}


def describe() -> str:
    """Name the tools, for the table's `measured_with`."""
    return f"the decompositions and references of torch {version_of('torch')}, run eagerly"


def lower(sample: Sample, opset: OperatorSet) -> Trial:
    """Convert one sample and run it."""
    graph, inputs = sample.as_views().module()
    for _ in range(ROUNDS):
        graph = _traced(graph, inputs)
    targets = (node.target for node in graph.graph.nodes)
    names = {name_of(target) for target in targets if isinstance(target, torch._ops.OpOverload)}
    names = {TRACED_AS.get(name, name) for name in names}
    if left := sorted(names - set(opset.operators)):
        return Trial(Outcome.MISSING, note=f"PyTorch's references leave {', '.join(left)}")
    return Trial(Outcome.VERIFIED, [Step(name) for name in sorted(names)], graph(*inputs))


def _traced(module: Any, inputs: tuple[torch.Tensor, ...]) -> Any:
    def with_references(*args: torch.Tensor) -> Any:
        with TorchRefsMode():
            return module(*args)

    function = with_references if isinstance(module, torch.fx.GraphModule) else module
    graph = make_fx(function, decomposition_table=decomposition_table)(*inputs)
    graph.graph.eliminate_dead_code()
    graph.recompile()
    return graph
