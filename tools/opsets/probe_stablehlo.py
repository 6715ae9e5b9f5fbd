"""StableHLO: torch-mlir converts, and jaxlib compiles and runs the result on the CPU."""

from __future__ import annotations

from typing import Any

import jax
import numpy as np
from jax.extend.backend import get_backend
from torch_mlir import fx

from opsel.opsets.model import OperatorSet, Outcome, Step, StepOperand
from opsets.sample import Sample, Trial
from opsets.torch_ops import version_of

DTYPES = {"i1": "bool", "i8": "int8", "i16": "int16", "i32": "int32", "i64": "int64"}
DTYPES |= {"f16": "float16", "f32": "float32", "f64": "float64"}
NOT_STEPS = ("stablehlo.constant", "arith.constant", "func.return")

jax.config.update("jax_enable_x64", True)


def describe() -> str:
    return f"torch-mlir {version_of('torch-mlir')}, run on jaxlib {version_of('jaxlib')} (CPU)"


def lower(sample: Sample, opset: OperatorSet) -> Trial:
    module, inputs = sample.as_views().module()
    converted = fx.export_and_import(module, *inputs, output_type="stablehlo")
    body = converted.body.operations[0].regions[0].blocks[0]
    operations = [one.operation for one in body.operations if one.operation.name not in NOT_STEPS]
    if not all(one.name.startswith("stablehlo.") for one in operations):
        return Trial(Outcome.FAILED, note="torch-mlir left operators of other dialects")
    steps = [_step(operation, opset) for operation in operations]
    backend = get_backend("cpu")
    executable = backend.compile_and_load(str(converted), backend.devices()[:1])
    results = executable.execute([jax.device_put(tensor.numpy()) for tensor in inputs])
    return Trial(Outcome.VERIFIED, steps, [np.asarray(result) for result in results])


def _step(operation: Any, opset: OperatorSet) -> Step:
    name = operation.name.removeprefix("stablehlo.")
    operator = opset.operators[name]
    if operator.limit(operator.main_operand).dtypes is None:
        return Step(name)
    dtype = DTYPES[str(operation.operands[0].type.element_type)]
    return Step(name, (StepOperand(operator.main_operand, dtype),))
