"""Lowers whole models to a set, runs them, and compares the outcome with opsel's verdict.

    python -m opsets.whole_models SET... [--only MODEL...] [--keep FOLDER]

It exits 1 if opsel says that a model fits and it does not run, or the reverse. A set needs the
tools that `opsets.measure` needs for it, and Arm's quantizer needs tosa-tools.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from executorch.exir.passes.constant_prop_pass import constant_prop_pass
from torch.export import ExportedProgram

import opsel
from opsel.executorch.signatures import QUANTIZED
from opsel.opsets.coverage.results import Fit
from opsel.opsets.model import Step
from opsets.measure import probe
from opsets.networks import NETWORKS, Network
from opsets.quantized_math import DEFINITIONS
from opsets.quantizers import tolerance_of
from opsets.sample import agrees

SETS = ("tosa", "tosa-int", "tosa-fp", "stablehlo")
STEPS_OFF = 4
"""Rounding adds up over a model's layers, so its result may be this many quantization steps off."""


class NotLoweredError(Exception):
    """Part of the model did not become the set's operators."""


def with_plain_arithmetic(program: ExportedProgram) -> ExportedProgram:
    """Write each quantization operator as its arithmetic, for a converter that knows none."""
    table = {
        node.target: DEFINITIONS[node.target._opname]
        for node in program.graph.nodes
        if getattr(node.target, "namespace", "") == QUANTIZED
    }
    return program.run_decompositions(table) if table else program


def outside_profile(steps: Iterable[Step], profile: str) -> list[str]:
    """Return the steps that the profile lacks. The reference model would run them all the same."""
    operators = opsel.operator_set(profile).operators
    outside = set()
    for name, [(operand, dtype, _)] in steps:
        allowed = operators[name].limit(operand).dtypes
        if not operators[name].available or (allowed and dtype not in allowed):
            outside.add(f"{name} on {dtype}")
    return sorted(outside)


def on_tosa(network: Network, profile: str) -> list[Any]:
    """Run the model on the reference model. Only its input and output conversions may stay out."""
    tosa = probe("tosa")
    program = network.exported()
    if profile == "tosa-fp":
        # Arm's converter wants a convolution's weights as constants, so they are dequantized here.
        program = constant_prop_pass(with_plain_arithmetic(program))
    program = tosa.partition(program, profile)
    left = [name for name in tosa.left_on_host(program) if not name.startswith(QUANTIZED)]
    if left or tosa.delegate_count(program) != 1:
        raise NotLoweredError(", ".join(dict.fromkeys(left)) or "the graph is in pieces")
    if outside := outside_profile(tosa.steps_of(program), profile):
        raise NotLoweredError(f"the graph leaves the profile: {', '.join(outside)}")
    results: list[Any] = tosa.run(program, network.inputs)
    return results


def on_stablehlo(network: Network) -> list[Any]:
    """Convert the model with torch-mlir, and run it on jaxlib."""
    stablehlo = probe("stablehlo")
    converted = stablehlo.convert(with_plain_arithmetic(network.exported()))
    if network.dynamic_batch:
        converted = stablehlo.with_batch(converted, len(network.inputs[0]))
    if left := stablehlo.other_dialects(converted):
        raise NotLoweredError(", ".join(dict.fromkeys(left)))
    results: list[Any] = stablehlo.run(converted, network.inputs)
    return results


def outcome(network: Network, name: str) -> tuple[bool, str]:
    """Return whether the whole model ran in the set and matched PyTorch, and that in words."""
    expected = network.module(*network.inputs)
    try:
        results = on_stablehlo(network) if name == "stablehlo" else on_tosa(network, name)
    except NotLoweredError as left:
        return False, f"not lowered: {left}"
    except Exception as error:
        return False, f"the converter failed: {str(error.__cause__ or error)[:300]!r}"
    matched = agrees(results, [expected], tolerance_of(network.module, STEPS_OFF))
    error = (torch.as_tensor(results[0]).reshape(expected.shape) - expected).abs().max()
    return matched, f"ran, and {'matched' if matched else 'did not match'} (off by {error:.1e})"


def compare(model: str, sets: list[str], folder: Path) -> bool:
    """Print the verdict and the outcome in each set. Return whether none contradicts the other."""
    torch.manual_seed(0)
    network = NETWORKS[model]()
    path = folder / f"{model}.pte"
    path.write_bytes(network.program())
    consistent = True
    for result in opsel.coverage(opsel.load(path, keep_programs=True), *sets).sets:
        ran, words = outcome(network, result.opset.name)
        consistent &= result.fit is not (Fit.DOES_NOT_FIT if ran else Fit.FITS)
        print(f"{model} in {result.opset.name}: {result.fit.value}; {words}", flush=True)
    return consistent


def main() -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sets", nargs="+", choices=SETS)
    parser.add_argument("--only", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--keep", type=Path, help="write the exported models to this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        consistent = [compare(model, options.sets, folder) for model in options.only]
    return int(not all(consistent))


if __name__ == "__main__":
    sys.exit(main())
