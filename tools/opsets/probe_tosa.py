"""TOSA: ExecuTorch's Arm partitioner converts, and the TOSA reference model runs the result."""

from __future__ import annotations

from collections.abc import Iterator

import torch
import tosa_reference_model as reference
from executorch.backends.arm.tosa.compile_spec import TosaCompileSpec
from executorch.backends.arm.tosa.partitioner import TOSAPartitioner
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from executorch.exir.lowered_backend_module import get_lowered_submodules
from tosa.DType import DType
from tosa.Op import Op
from tosa.TosaGraph import TosaGraph

from opsel.opsets.model import OperatorSet, Outcome, Step, StepOperand
from opsets.sample import Sample, Trial
from opsets.torch_ops import version_of

PROFILES = "TOSA-1.0+FP+INT"
OPERATORS = {number: name for name, number in vars(Op).items() if name.isupper()}
DTYPES = {
    number: name.lower().replace("fp", "float")
    for name, number in vars(DType).items()
    if name.isupper()
}


def describe() -> str:
    return (
        f"the Arm partitioner of executorch {version_of('executorch')} for {PROFILES}, "
        f"run on the reference model of tosa-tools {version_of('tosa-tools')}"
    )


def lower(sample: Sample, opset: OperatorSet) -> Trial:
    module, inputs = sample.module()
    lowered = to_edge_transform_and_lower(
        torch.export.export(module, inputs),
        partitioner=[TOSAPartitioner(TosaCompileSpec(PROFILES))],
        compile_config=EdgeCompileConfig(_check_ir_validity=False),
    )
    graph = lowered.exported_program().graph_module
    called = {node.target.__name__ for node in graph.graph.nodes if node.op == "call_function"}
    if called - {"getitem", "executorch_call_delegate"}:
        return Trial(Outcome.MISSING, note="Arm's partitioner does not take it")
    [(_, delegate, node)] = get_lowered_submodules(graph)
    placeholders = [one for one in graph.graph.nodes if one.op == "placeholder"]
    given = dict(zip(reversed(placeholders), reversed(inputs), strict=False))
    arrays = [given[one].numpy() for one in node.args[1:] if one in given]
    results, status = reference.run(delegate.processed_bytes, arrays, verbosity="NONE")
    if status != reference.GraphStatus.TOSA_VALID:
        return Trial(Outcome.FAILED, note="the reference model rejects the converted graph")
    return Trial(Outcome.VERIFIED, list(_steps(delegate.processed_bytes)), results)


def _steps(flatbuffer: bytes) -> Iterator[Step]:
    block = TosaGraph.GetRootAs(flatbuffer, 0).Regions(0).Blocks(0)
    tensors = map(block.Tensors, range(block.TensorsLength()))
    dtypes = {tensor.Name(): DTYPES[tensor.Type()] for tensor in tensors}
    for operator in map(block.Operators, range(block.OperatorsLength())):
        name = OPERATORS[operator.Op()]
        if name not in ("CONST", "CONST_SHAPE"):
            data = operator.Inputs(1 if name == "SELECT" else 0)
            yield Step(name, (StepOperand("input", dtypes[data]),))
