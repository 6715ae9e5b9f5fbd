"""TOSA's integer profile: Arm's quantizer makes a float sample int8, and it is then converted."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from opsel.executorch.signatures import QUANTIZED
from opsel.opsets.model import OperatorSet, Outcome
from opsets import probe_tosa
from opsets.quantizers import arm_quantizer, quantized, tolerance_of
from opsets.sample import Sample, Trial
from opsets.torch_ops import version_of

STEPS_OFF = 2
"""A result may differ from the quantized PyTorch graph's by this many quantization steps."""


def describe() -> str:
    """Name the tools, for the table's `measured_with`."""
    return (
        f"the Arm quantizer and partitioner of executorch {version_of('executorch')} for "
        f"{probe_tosa.PROFILES['tosa-int']}, run on the reference model of tosa-tools "
        f"{version_of('tosa-tools')}"
    )


def lower(sample: Sample, opset: OperatorSet) -> Trial:
    """Quantize one sample, convert it and run it."""
    written = sample.as_views()._replace(constants=sample.constants)
    module, inputs = written.module(None if sample.all_results else _as_written(sample))
    int8 = quantized(module, inputs, arm_quantizer())
    program = probe_tosa.partition(torch.export.export(int8, inputs), "tosa-int")
    # The caller converts the inputs and the results, so those calls stay outside the delegate.
    left = [name for name in probe_tosa.left_on_host(program) if not name.startswith(QUANTIZED)]
    steps = list(probe_tosa.steps_of(program))
    if left or not steps:
        return Trial(Outcome.MISSING, note="Arm's quantizer and partitioner leave it in float")
    trial = probe_tosa.trial_of(program, inputs)
    return trial._replace(expected=int8(*inputs), tolerance=tolerance_of(int8, STEPS_OFF))


def _as_written(sample: Sample) -> Callable[..., Any] | None:
    """The quantizer knows operators as a model's author writes them, not as export lowers them."""
    return _WRITTEN.get(sample.operator.removeprefix("aten::"))


def _convolution(data: Any, weight: Any, bias: Any, *rest: Any) -> Any:
    stride, padding, dilation, transposed, extra, groups = rest
    if transposed:
        function = getattr(functional, f"conv_transpose{data.ndim - 2}d")
        return function(data, weight, bias, stride, padding, extra, groups, dilation)
    function = getattr(functional, f"conv{data.ndim - 2}d")
    return function(data, weight, bias, stride, padding, dilation, groups)


_WRITTEN: dict[str, Callable[..., Any]] = {
    "convolution": _convolution,
    "max_pool2d_with_indices": functional.max_pool2d,
    "_adaptive_avg_pool2d": functional.adaptive_avg_pool2d,
    "_softmax": lambda data, dim, _: data.softmax(dim),
    "_log_softmax": lambda data, dim, _: data.log_softmax(dim),
    "native_layer_norm": functional.layer_norm,
    "native_group_norm": lambda data, weight, bias, *rest: functional.group_norm(
        data, rest[3], weight, bias, rest[4]
    ),
    "_native_batch_norm_legit_no_training": lambda data, weight, bias, mean, variance, *_: (
        functional.batch_norm(data, mean, variance, weight, bias)
    ),
    "constant_pad_nd": lambda data, sizes, value: functional.pad(data, sizes, value=value),
    "reflection_pad1d": lambda data, sizes: functional.pad(data, sizes, "reflect"),
    "reflection_pad2d": lambda data, sizes: functional.pad(data, sizes, "reflect"),
    "replication_pad1d": lambda data, sizes: functional.pad(data, sizes, "replicate"),
    "replication_pad2d": lambda data, sizes: functional.pad(data, sizes, "replicate"),
}
