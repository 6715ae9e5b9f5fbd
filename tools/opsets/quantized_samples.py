"""Samples of the quantization operators, and the float samples that are also measured in int8."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from itertools import product
from typing import Any

import torch

from opsel.executorch.signatures import QUANTIZED
from opsel.opsets.coverage.forms import form_of
from opsets.sample import Sample
from opsets.samples import SHAPE, all_samples, real
from opsets.torch_ops import lookup

ROWS, WIDTH = 6, 8
NOT_IN_INT8 = ("aten::_to_copy", "aten::nonzero", "aten::masked_select")


@cache
def quantization_samples() -> list[Sample]:
    """Return one sample for each form of each quantization operator."""
    import_module("executorch.exir.passes._quant_patterns_and_replacements")
    torch.manual_seed(0)
    return [*_static(), *_dynamic(), *_embeddings()]


@cache
def int8_samples() -> list[Sample]:
    """Return the float32 samples, which a quantizer turns into int8 ones."""
    return [sample for sample in all_samples() if _can_be_quantized(sample)]


def _can_be_quantized(sample: Sample) -> bool:
    call = sample.call()
    dtypes = {dtype for _, dtype in call.dtypes()}
    if "float32" not in dtypes or "int64" in dtypes or sample.operator in NOT_IN_INT8:
        return False
    # TOSA has no transposed 3-D convolution in any dtype.
    return not {"3-D", "transposed"} <= set(form_of(call))


def _sample(name: str, *args: Any, constants: str = "") -> Sample:
    operator = f"{QUANTIZED}::{name}"
    names = (argument.name for argument in lookup(operator)._schema.arguments)
    arguments = dict(zip(names, args, strict=False))
    return Sample(operator, arguments, tuple(constants.split()), all_results=True)


def _integers(dtype: torch.dtype, *shape: int) -> torch.Tensor:
    low, high = (0, 256) if dtype is torch.uint8 else (-128, 128)
    return torch.randint(low, high, shape or SHAPE).to(dtype)


def _parameters(*shape: int) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.rand(shape) * 0.02 + 0.01, torch.randint(1, 5, shape)


def _static() -> Iterator[Sample]:
    channels = (*_parameters(SHAPE[1]), 1)
    constants = "scales zero_points"
    for dtype in (torch.int8, torch.uint8, torch.int16, torch.int32):
        whole = (torch.iinfo(dtype).min, torch.iinfo(dtype).max, dtype)
        data = _integers(dtype)
        yield _sample("dequantize_per_tensor", data, 0.02, 3, *whole)
        yield _sample("dequantize_per_channel", data, *channels, *whole, constants=constants)
        for bounds in (whole, (0, 100, dtype)):
            yield _sample("quantize_per_tensor", real(), 0.02, 3, *bounds)
            yield _sample("quantize_per_channel", real(), *channels, *bounds, constants=constants)


def _dynamic() -> Iterator[Sample]:
    whole, data = (-128, 127, torch.int8), _integers(torch.int8)
    single, tokens = _parameters(1), _parameters(*SHAPE[:-1], 1)
    yield _sample("choose_qparams.tensor", real(), -128, 127, 2**-12, torch.int8)
    yield _sample("choose_qparams_per_token_asymmetric", real(), torch.int8)
    for bounds in (whole, (-100, 100, torch.int8)):
        yield _sample("quantize_per_tensor.tensor", real(), *single, *bounds)
        yield _sample("quantize_per_token", real(), *tokens, *bounds)
    yield _sample("dequantize_per_tensor.tensor", data, *single, *whole)
    yield _sample("dequantize_per_token", data, *tokens, *whole, torch.float32)


def _embeddings() -> Iterator[Sample]:
    tables = {"byte": (torch.int8, 8), "4bit": (torch.uint8, 4), "2bit": (torch.uint8, 2)}
    for name, groups, index_dtype in product(tables, ((), (2,)), (torch.int64, torch.int32)):
        dtype, bits = tables[name]
        scales, zeros = _parameters(ROWS, *groups)
        yield _sample(
            f"embedding_{name}",
            *(_integers(dtype, ROWS, WIDTH * bits // 8), scales, zeros.float()),
            *(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1, torch.tensor([2, 0, 5], dtype=index_dtype)),
            constants="weight weight_scales weight_zero_points",
        )
