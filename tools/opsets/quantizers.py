"""Quantizes a module as its users would: with Arm's quantizer, or with XNNPACK's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

from opsel.executorch.signatures import QUANTIZED
from opsets.sample import TOLERANCE
from opsets.torch_ops import lookup


def arm_quantizer(**options: Any) -> Any:
    """Return Arm's int8 quantizer for TOSA's integer profile."""
    from executorch.backends.arm.quantizer import TOSAQuantizer, get_symmetric_quantization_config
    from executorch.backends.arm.tosa.compile_spec import TosaCompileSpec

    quantizer = TOSAQuantizer(TosaCompileSpec("TOSA-1.0+INT"))
    return quantizer.set_global(get_symmetric_quantization_config(**options))


def xnnpack_quantizer(**options: Any) -> Any:
    """Return XNNPACK's int8 quantizer, which leaves in float whatever XNNPACK cannot run."""
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as xnnpack

    config = xnnpack.get_symmetric_quantization_config(**options)
    return xnnpack.XNNPACKQuantizer().set_global(config)


def quantized(module: torch.nn.Module, inputs: Sequence[torch.Tensor], quantizer: Any) -> Any:
    """Return the module with quantize and dequantize calls, calibrated on `inputs`."""
    traced = torch.export.export(module, tuple(inputs)).module(check_guards=False)
    prepared = prepare_pt2e(traced, quantizer)
    prepared(*inputs)
    return convert_pt2e(prepared)


def tolerance_of(module: torch.nn.Module, steps: int) -> float:
    """Return how far a result may be off: by `steps` times its scale, if it is quantized."""
    if not isinstance(module, torch.fx.GraphModule):
        return TOLERANCE
    dequantize = lookup(f"{QUANTIZED}::dequantize_per_tensor")
    results = module.graph.output_node().all_input_nodes
    scales = [node.args[1] for node in results if node.target is dequantize]
    return steps * max(scales, default=0) + TOLERANCE
