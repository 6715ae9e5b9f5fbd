"""PyTorch code as people write it, exported with each kind of input.

The sweep writes its programs itself. These go through ExecuTorch's exporter, and share nothing with
the sweep's recipes, so they can test the table.
"""

import copy
import logging
import warnings

import torch
import torch.nn.functional as F
from torch import nn

SHAPE = (2, 4, 6, 6)
INPUTS = {
    "channels_last": lambda: torch.ones(SHAPE).to(memory_format=torch.channels_last),
    **{
        name: lambda name=name: torch.ones(SHAPE, dtype=getattr(torch, name))
        for name in ("complex64", "uint16", "bool", "float32", "int32", "float64", "bfloat16")
    },
}


def _long(*shape):
    return torch.zeros(shape, dtype=torch.int64)


CALLS = {
    # Layers. Each gets the input's dtype.
    "conv2d": nn.Conv2d(4, 4, 3),
    "conv_transpose2d": nn.ConvTranspose2d(4, 2, 2),
    "conv1d": nn.Sequential(nn.Flatten(2), nn.Conv1d(4, 2, 3)),
    "conv3d": nn.Sequential(nn.Unflatten(1, (1, 4)), nn.Conv3d(1, 2, 2)),
    "linear": nn.Linear(6, 3),
    "batch_norm": nn.BatchNorm2d(4),
    "group_norm": nn.GroupNorm(2, 4),
    "layer_norm": nn.LayerNorm(6),
    "rms_norm": nn.RMSNorm(6),
    "prelu": nn.PReLU(4),
    "max_pool2d": nn.MaxPool2d(2),
    "avg_pool2d": nn.AvgPool2d(2),
    "adaptive_avg_pool2d": nn.AdaptiveAvgPool2d(3),
    "global_pool": nn.AdaptiveAvgPool2d(1),
    "adaptive_max_pool2d": nn.AdaptiveMaxPool2d(3),
    "pixel_unshuffle": nn.PixelUnshuffle(2),
    "nearest": nn.Upsample(scale_factor=2),
    "bilinear": nn.Upsample(scale_factor=2, mode="bilinear"),
    "antialias": lambda x: F.interpolate(x, size=3, mode="bilinear", antialias=True),
    "grid_sample": lambda x: F.grid_sample(x, x[:, :2, :, :2].contiguous(), align_corners=False),
    "attention": lambda x: F.scaled_dot_product_attention(x, x, x),
    "softmax": lambda x: x.softmax(1),
    "log_softmax": lambda x: x.log_softmax(-1),
    "normalize": F.normalize,
    "constant_pad": lambda x: F.pad(x, (1, 1)),
    "replicate_pad": lambda x: F.pad(x, (1, 1, 1, 1), mode="replicate"),
    "embedding": lambda x: F.embedding(_long(3), x.flatten(1)),
    # Element by element.
    **{
        name: getattr(torch, name)
        for name in """abs neg sigmoid sqrt rsqrt log sin erf floor ceil trunc sign reciprocal isnan
        isinf logical_not bitwise_not expm1 logit ones_like""".split()  # noqa: SIM905
    },
    **{name: getattr(F, name) for name in ("silu", "leaky_relu", "hardswish", "softplus", "gelu")},
    **{
        name: lambda x, name=name: getattr(torch, name)(x, x)
        for name in """eq ge minimum atan2 fmod remainder floor_divide logical_and bitwise_and pow
        sub""".split()  # noqa: SIM905
    },
    "add_scalar": lambda x: x + 2,
    "mul_scalar": lambda x: x * 0.5,
    "rsub": lambda x: 1 - x,
    "eq_scalar": lambda x: x == 1,
    "le_scalar": lambda x: x <= 0.5,
    "add_row": lambda x: x + torch.ones(6, dtype=x.dtype),
    "mul_channels": lambda x: x * torch.ones(1, 4, 1, 1, dtype=x.dtype),
    "add_contiguous": lambda x: x + torch.ones(SHAPE),
    "div_floor": lambda x: torch.div(x, 2, rounding_mode="floor"),
    "clamp": lambda x: x.clamp(0, 1),
    "where": lambda x: torch.where(x == x, x, x),
    "masked_fill": lambda x: x.masked_fill(torch.ones(6, dtype=torch.bool), 0),
    "to_float": lambda x: x.to(torch.float32) + 1,
    "to_half": lambda x: x.to(torch.float16),
    "to_complex": lambda x: x.to(torch.complex128),
    # Reductions.
    **{name: getattr(torch, name) for name in ("sum", "mean", "max", "prod", "all", "nonzero")},
    **{
        f"{name}_dim": lambda x, name=name: getattr(torch, name)(x, 1)
        for name in "amin argmax argmin max min prod var std logsumexp cummin".split()  # noqa: SIM905
    },
    "sum_keepdim": lambda x: x.sum(1, keepdim=True),
    "amax_keepdim": lambda x: x.amax((2, 3), keepdim=True),
    "norm": lambda x: torch.linalg.vector_norm(x, dim=1),
    "rfft": torch.fft.rfft,
    # Matrices.
    "matmul": lambda x: x @ x,
    "addmm": lambda x: torch.addmm(x[0, 0], x[0, 1], x[1, 0]),
    "cdist": lambda x: torch.cdist(x, x, p=1),
    # Moving elements.
    "cat": lambda x: torch.cat([x, x], 1),
    "cat_mixed": lambda x: torch.cat([torch.ones(SHAPE), x]),
    "cat_empty": lambda x: torch.cat([torch.ones(0, dtype=x.dtype), x]),
    "stack": lambda x: torch.stack([x, x]),
    "split": lambda x: x.split(2, 1),
    "unbind": lambda x: x.unbind(0),
    "flatten": lambda x: x.flatten(1),
    "transpose": lambda x: x.transpose(1, 2),
    "transposed_add": lambda x: x.transpose(2, 3) + x,
    "unsqueeze": lambda x: x.unsqueeze(0),
    "squeeze": lambda x: x[:1].squeeze(0),
    "expand": lambda x: x.expand(3, *SHAPE),
    "clone": torch.clone,
    "contiguous": lambda x: x.contiguous().clone(),
    "to_channels_last": lambda x: x.clone(memory_format=torch.channels_last),
    "narrow": lambda x: x[:, :, 1:4],
    "empty_slice": lambda x: x[:0].abs(),
    "roll": lambda x: x.roll(1, 1),
    "triu": torch.triu,
    "diagonal": torch.diagonal,
    "unfold": lambda x: x.unfold(2, 2, 2),
    "repeat_interleave": lambda x: x.repeat_interleave(2, 1),
    "view_as_real": torch.view_as_real,
    "gather": lambda x: x.gather(1, _long(*SHAPE)),
    "scatter": lambda x: x.scatter(1, _long(*SHAPE), x),
    "scatter_add": lambda x: x.scatter_add(1, _long(*SHAPE), x),
    "index_select": lambda x: x.index_select(1, _long(2)),
    "index": lambda x: x[_long(2)],
    "index_inner": lambda x: x[:, _long(2), _long(2)],
    "index_put": lambda x: x.index_put((_long(1),), x[:1]),
    "slice_scatter": lambda x: x.slice_scatter(x[:1], 0, 0, 1),
    "masked_select": lambda x: x.masked_select(torch.ones(SHAPE, dtype=torch.bool)),
}


class _Model(nn.Module):
    def __init__(self, call):
        super().__init__()
        self.call = call

    def forward(self, x):
        return self.call(x)


def export(call, kind):
    """Return the program of one of `CALLS` on one of `INPUTS`, or None if there can be none."""
    from executorch.exir import EdgeCompileConfig, to_edge

    sample, model = INPUTS[kind](), _Model(CALLS[call]).eval()
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("ignore")
            floating = sample.is_floating_point() or sample.is_complex()
            model = copy.deepcopy(model).to(sample.dtype) if floating else model
            model(sample)
            # People turn this check off, since it refuses dtypes that the kernels take.
            config = EdgeCompileConfig(_check_ir_validity=False)
            exported = torch.export.export(model, (sample,))
            return to_edge(exported, compile_config=config).to_executorch().buffer
    except Exception:  # PyTorch and the exporter refuse a call with errors of many kinds.
        return None
    finally:
        logging.disable(logging.NOTSET)
