"""Core ATen and Edge: what export's default decompositions make of an operator they lack."""

from __future__ import annotations

import torch

from opsel.opsets.model import OperatorSet, Outcome, Step, StepOperand
from opsets.sample import Sample, Trial
from opsets.torch_ops import dtype_name, name_of, version_of


def describe() -> str:
    """Name the tools, for the table's `measured_with`."""
    return f"the default decompositions of torch {version_of('torch')}, run eagerly"


def lower(sample: Sample, opset: OperatorSet) -> Trial:
    """Convert one sample and run it."""
    module, inputs = sample.as_views().module()
    program = torch.export.export(module, inputs).run_decompositions()
    nodes = [
        node
        for node in program.graph.nodes
        if isinstance(node.target, torch._ops.OpOverload) and "_assert" not in name_of(node.target)
    ]
    if left := sorted({name_of(node.target) for node in nodes} - set(opset.operators)):
        return Trial(Outcome.MISSING, note=f"PyTorch's decompositions leave {', '.join(left)}")
    steps = []
    for node in nodes:
        name = name_of(node.target)
        values = zip(node.target._schema.arguments, node.args, strict=False)
        operands = (
            StepOperand(argument.name, dtype_name(value.meta["val"].dtype))
            for argument, value in values
            if argument.name in opset.operators[name].operands and isinstance(value, torch.fx.Node)
        )
        steps.append(Step(name, tuple(operands)))
    return Trial(Outcome.VERIFIED, steps, program.module()(*inputs))
