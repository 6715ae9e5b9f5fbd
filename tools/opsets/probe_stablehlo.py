"""StableHLO: torch-mlir converts, and jaxlib compiles and runs the result on the CPU."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
import torch
from jax.extend.backend import get_backend
from torch_mlir import fx, ir
from torch_mlir.passmanager import PassManager

from opsel.opsets.model import OperatorSet, Outcome, Step, StepOperand
from opsets.sample import Sample, Trial
from opsets.torch_ops import version_of

ATEN = torch.ops.aten
DTYPES = {"i1": "bool", "i8": "int8", "i16": "int16", "i32": "int32", "i64": "int64"}
DTYPES |= {"f16": "float16", "f32": "float32", "f64": "float64"}
NOT_STEPS = ("stablehlo.constant", "arith.constant", "func.return")
FOLD_SIZES = "builtin.module(canonicalize,func.func(stablehlo-aggressive-simplification))"

jax.config.update("jax_enable_x64", True)


def describe() -> str:
    """Name the tools, for the table's `measured_with`."""
    return f"torch-mlir {version_of('torch-mlir')}, run on jaxlib {version_of('jaxlib')} (CPU)"


def lower(sample: Sample, opset: OperatorSet) -> Trial:
    """Convert one sample and run it."""
    module, inputs = sample.as_views().module()
    converted = fx.export_and_import(module, *inputs, output_type="stablehlo")
    if other_dialects(converted):
        return Trial(Outcome.FAILED, note="torch-mlir left operators of other dialects")
    steps = [_step(operation, opset) for operation in _operations(converted)]
    return Trial(Outcome.VERIFIED, steps, run(converted, inputs))


def convert(program: Any) -> Any:
    """Convert a whole exported program."""
    # Arm's quantizer writes slice_copy, which torch-mlir knows only as slice.
    for node in program.graph.find_nodes(op="call_function", target=ATEN.slice_copy.Tensor):
        node.target = ATEN.slice.Tensor
    return fx.export_and_import(program, output_type="stablehlo")


def with_batch(converted: Any, batch: int) -> Any:
    """Fix the size of a dynamic batch, since XLA compiles only static shapes.

    torch-mlir computes sizes in MLIR's own dialects. That arithmetic folds away here.
    """
    text = str(converted).replace("tensor<?x", f"tensor<{batch}x")
    with converted.context:
        static = ir.Module.parse(text)
        PassManager.parse(FOLD_SIZES).run(static.operation)
    return static


def other_dialects(converted: Any) -> list[str]:
    """Return the names of the operations that are not StableHLO's."""
    names = (operation.name for operation in _operations(converted))
    return [name for name in names if not name.startswith("stablehlo.")]


def run(converted: Any, inputs: Sequence[Any]) -> list[Any]:
    """Compile a module with static shapes, and run it."""
    backend = get_backend("cpu")
    executable = backend.compile_and_load(
        _with_inline_weights(str(converted)), backend.devices()[:1]
    )
    results = executable.execute([jax.device_put(tensor.numpy()) for tensor in inputs])
    return [np.asarray(result) for result in results]


def _with_inline_weights(text: str) -> str:
    """XLA reads no resource blobs. Each starts with four bytes of alignment, which are dropped."""
    code, _, resources = text.partition("{-#")
    blobs = dict(re.findall(r'([\w.]+): "0x\w{8}(\w*)"', resources))
    return re.sub(r"dense_resource<([\w.]+)>", lambda name: f'dense<"0x{blobs[name[1]]}">', code)


def _operations(converted: Any) -> list[Any]:
    body = converted.body.operations[0].regions[0].blocks[0]
    return [view.operation for view in body.operations if view.operation.name not in NOT_STEPS]


def _step(operation: Any, opset: OperatorSet) -> Step:
    name = operation.name.removeprefix("stablehlo.")
    operator = opset.operators[name]
    if operator.limit(operator.main_operand).dtypes is None:
        return Step(name)
    dtype = DTYPES[str(operation.operands[0].type.element_type)]
    return Step(name, (StepOperand(operator.main_operand, dtype),))
