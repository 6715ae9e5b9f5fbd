"""TOSA: ExecuTorch's Arm partitioner converts, and the TOSA reference model runs the result."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import torch
import tosa_reference_model as reference
from executorch.backends.arm.tosa.compile_spec import TosaCompileSpec
from executorch.backends.arm.tosa.partitioner import TOSAPartitioner
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from executorch.exir.lowered_backend_module import get_lowered_submodules
from torch.export import ExportedProgram
from tosa.DType import DType
from tosa.Op import Op
from tosa.TosaGraph import TosaGraph

from opsel.opsets.model import OperatorSet, Outcome, Step, StepOperand
from opsets.sample import Sample, Trial
from opsets.torch_ops import version_of

PROFILES = {"tosa": "TOSA-1.0+FP+INT", "tosa-fp": "TOSA-1.0+FP", "tosa-int": "TOSA-1.0+INT"}
DELEGATE_CALL = "executorch_call_delegate"
OPERATORS = {number: name for name, number in vars(Op).items() if name.isupper()}
DTYPES = {
    number: name.lower().replace("fp", "float")
    for name, number in vars(DType).items()
    if name.isupper()
}


class InvalidGraphError(Exception):
    """The reference model rejects a graph."""


def describe() -> str:
    """Name the tools, for the table's `measured_with`."""
    return (
        f"the Arm partitioner of executorch {version_of('executorch')} for TOSA 1.0, "
        f"run on the reference model of tosa-tools {version_of('tosa-tools')}"
    )


def lower(sample: Sample, opset: OperatorSet) -> Trial:
    """Convert one sample and run it."""
    module, inputs = sample.module()
    program = partition(torch.export.export(module, inputs), opset.name)
    if left_on_host(program):
        return Trial(Outcome.MISSING, note="Arm's partitioner does not take it")
    return trial_of(program, inputs)


def partition(program: ExportedProgram, profile: str) -> ExportedProgram:
    """Return the program with every part that the profile takes replaced by a TOSA delegate."""
    return to_edge_transform_and_lower(
        program,
        partitioner=[TOSAPartitioner(TosaCompileSpec(PROFILES[profile]))],
        compile_config=EdgeCompileConfig(_check_ir_validity=False),
    ).exported_program()


def left_on_host(program: ExportedProgram) -> list[str]:
    """Return the names of the calls that no delegate took."""
    calls = (node for node in program.graph.nodes if node.op == "call_function")
    names = (node.target.__name__ for node in calls)
    return [name for name in names if name not in ("getitem", DELEGATE_CALL)]


def delegate_count(program: ExportedProgram) -> int:
    """Return the number of separate TOSA graphs in the program."""
    return len(get_lowered_submodules(program.graph_module))


def trial_of(program: ExportedProgram, inputs: Sequence[torch.Tensor]) -> Trial:
    """Run a partitioned program, and list the TOSA operators in it."""
    try:
        results = run(program, inputs)
    except InvalidGraphError:
        return Trial(Outcome.FAILED, note="the reference model rejects the converted graph")
    return Trial(Outcome.VERIFIED, list(steps_of(program)), results)


def run(program: ExportedProgram, inputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    """Run each delegate on the reference model, and whatever lies between them in PyTorch."""
    stored = {**program.state_dict, **program.constants}
    given = iter(inputs)
    specs = program.graph_signature.input_specs
    values = [stored[spec.target] if spec.target else next(given) for spec in specs]
    return list(_Interpreter(program.graph_module).run(*values))


class _Interpreter(torch.fx.Interpreter):
    def run_node(self, node: torch.fx.Node) -> Any:
        if node.op != "call_function" or node.target.__name__ != DELEGATE_CALL:
            return super().run_node(node)
        (delegate, *tensors), _ = self.fetch_args_kwargs_from_env(node)
        arrays = [tensor.detach().contiguous().numpy() for tensor in tensors]
        results, status = reference.run(delegate.processed_bytes, arrays, verbosity="NONE")
        if status != reference.GraphStatus.TOSA_VALID:
            raise InvalidGraphError
        return [torch.from_numpy(result) for result in results]


def steps_of(program: ExportedProgram) -> Iterator[Step]:
    """Yield each TOSA operator of each delegate, with the dtype of its main input."""
    for _, delegate, _ in get_lowered_submodules(program.graph_module):
        block = TosaGraph.GetRootAs(delegate.processed_bytes, 0).Regions(0).Blocks(0)
        tensors = map(block.Tensors, range(block.TensorsLength()))
        dtypes = {tensor.Name(): DTYPES[tensor.Type()] for tensor in tensors}
        for operator in map(block.Operators, range(block.OperatorsLength())):
            name = OPERATORS[operator.Op()]
            if name not in ("CONST", "CONST_SHAPE"):
                data = operator.Inputs(1 if name == "SELECT" else 0)
                yield Step(name, (StepOperand("input", dtypes[data]),))
