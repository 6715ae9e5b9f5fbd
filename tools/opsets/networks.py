"""Small whole models with random weights, and their export as ExecuTorch programs."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.export import Dim, ExportedProgram

from opsets.quantizers import arm_quantizer, quantized, xnnpack_quantizer

WIDTH = 16
CLASSES = 10


class Network(NamedTuple):
    """A model, ready to export."""

    module: nn.Module
    inputs: tuple[Tensor, ...]
    dynamic_batch: bool = False

    def exported(self) -> ExportedProgram:
        """Return the model as `torch.export` captures it."""
        shapes = ({0: Dim("batch", min=2, max=4)},) if self.dynamic_batch else None
        return torch.export.export(self.module, self.inputs, dynamic_shapes=shapes)

    def program(self) -> bytes:
        """Return the .pte file that runs the model on the portable and quantized kernels."""
        from executorch.exir import to_edge

        import_module("executorch.extension.pybindings.portable_lib")
        import_module("executorch.kernels.quantized")
        return bytes(to_edge(self.exported()).to_executorch().buffer)

    def quantized(self, quantizer: Any) -> Network:
        """Return the model in int8."""
        return self._replace(module=quantized(self.module, self.inputs, quantizer))


def _convolution(inputs: int, outputs: int, size: int, **options: int) -> list[nn.Module]:
    layer = nn.Conv2d(inputs, outputs, size, padding=size // 2, **options)
    return [layer, nn.BatchNorm2d(outputs), nn.ReLU()]


def _classifier() -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(WIDTH, CLASSES)]


class _Residual(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        first, second = _convolution(WIDTH, WIDTH, 3), _convolution(WIDTH, WIDTH, 3)
        self.layers = nn.Sequential(*first, *second[:2])

    def forward(self, data: Tensor) -> Tensor:
        return torch.relu(data + self.layers(data))


class _SqueezeAndExcite(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(WIDTH, WIDTH, 1), nn.Sigmoid())

    def forward(self, data: Tensor) -> Tensor:
        return data * self.gate(data)


class _Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.attend = nn.Linear(WIDTH, 3 * WIDTH)
        self.feed = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH))

    def forward(self, data: Tensor) -> Tensor:
        query, key, value = self.attend(self.norm(data)).chunk(3, -1)
        data = data + (query @ key.transpose(-1, -2) * WIDTH**-0.5).softmax(-1) @ value
        return data + self.feed(data)


def _network(layers: list[nn.Module], *inputs: Tensor) -> Network:
    return Network(nn.Sequential(*layers).eval().requires_grad_(False), inputs)


def ds_cnn() -> Network:
    """A keyword spotter: a depthwise-separable convolution, and a softmax."""
    layers = _convolution(1, WIDTH, 3, stride=2) + _convolution(WIDTH, WIDTH, 3, groups=WIDTH)
    layers += [*_convolution(WIDTH, WIDTH, 1), *_classifier(), nn.Softmax(-1)]
    return _network(layers, torch.randn(2, 1, 17, 9))


def resnet() -> Network:
    """A stem, a max pool and one residual block."""
    layers = [*_convolution(3, WIDTH, 3), nn.MaxPool2d(2), _Residual(), *_classifier()]
    return _network(layers, torch.randn(1, 3, 8, 8))


def mobilenet() -> Network:
    """A block in the manner of MobileNetV3, with hard swish, SiLU and a squeeze-and-excite gate."""
    layers = [nn.Conv2d(3, WIDTH, 3), nn.Hardswish(), nn.Conv2d(WIDTH, WIDTH, 3, groups=WIDTH)]
    return _network(
        [*layers, nn.SiLU(), _SqueezeAndExcite(), *_classifier()], torch.randn(1, 3, 8, 8)
    )


def transformer() -> Network:
    """One encoder layer."""
    return _network([_Encoder()], torch.randn(1, 6, WIDTH))


def language_model(tokens: torch.dtype = torch.int64) -> Network:
    """An encoder layer behind an embedding."""
    return _network([nn.Embedding(32, WIDTH), _Encoder()], torch.randint(32, (1, 6), dtype=tokens))


NETWORKS: dict[str, Callable[[], Network]] = {
    "ds_cnn": ds_cnn,
    "resnet": resnet,
    "language_model": language_model,
    "language_model_int32": lambda: language_model(torch.int32),
    "ds_cnn_dynamic_batch": lambda: ds_cnn()._replace(dynamic_batch=True),
    "ds_cnn_int8": lambda: ds_cnn().quantized(arm_quantizer()),
    "resnet_int8": lambda: resnet().quantized(arm_quantizer()),
    "mobilenet_int8": lambda: mobilenet().quantized(arm_quantizer()),
    "transformer_int8": lambda: transformer().quantized(arm_quantizer()),
    "ds_cnn_int8_xnnpack": lambda: ds_cnn().quantized(xnnpack_quantizer(is_per_channel=True)),
}
