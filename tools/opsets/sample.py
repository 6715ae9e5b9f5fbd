"""One small ATen call: as a module to convert, and as the `Call` that opsel would read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils import _pytree as pytree

from opsel.executorch.dtypes import parse_dtype
from opsel.executorch.program import Tensor
from opsel.opsets.call import OUTPUTS, Call
from opsel.opsets.model import Outcome, Step
from opsel.opsets.shipped import signatures
from opsets.torch_ops import lookup

TOLERANCE = 1e-4


class Trial(NamedTuple):
    """What a converter made of a sample. `results` is there if the lowered graph ran."""

    outcome: Outcome
    steps: Sequence[Step] = ()
    results: Sequence[Any] | None = None
    note: str = ""


class Sample(NamedTuple):
    operator: str
    arguments: dict[str, Any]
    constants: tuple[str, ...] = ()
    """The arguments that are weights. Other tensors are the graph's inputs."""
    all_results: bool = False

    def run(self) -> list[Any]:
        operator, values = lookup(self.operator), self.with_defaults()
        schema = operator._schema.arguments
        positional = [values.pop(one.name) for one in schema if not one.kwarg_only]
        result = operator(*positional, **{k: v for k, v in values.items() if k in self.arguments})
        if isinstance(result, tuple):
            return list(result if self.all_results else result[:1])
        return [result]

    def expected(self) -> list[torch.Tensor]:
        return pytree.tree_leaves(self.run())

    def call(self) -> Call:
        signature = next(one for one in signatures().values() if one.operator == self.operator)
        arguments = {
            name: _as_read(value, name in self.constants)
            for name, value in self.with_defaults().items()
        }
        results = zip(OUTPUTS, self.run(), strict=False)
        return Call(signature, arguments | {name: _as_read(one, False) for name, one in results})

    def with_defaults(self) -> dict[str, Any]:
        schema = lookup(self.operator)._schema
        return {
            one.name: self.arguments.get(one.name, one.default_value) for one in schema.arguments
        }

    def as_views(self) -> Sample:
        """Converters that start from ATen, not from Edge, expect views and no weights."""
        is_copy = torch.Tag.view_copy in lookup(self.operator).tags
        operator = self.operator.replace("_copy", "") if is_copy else self.operator
        return self._replace(operator=operator, constants=())

    def module(self) -> tuple[torch.nn.Module, tuple[torch.Tensor, ...]]:
        module = _Module(self)
        return module.eval(), tuple(module.leaves[place] for place in module.places)


class _Module(torch.nn.Module):
    def __init__(self, sample: Sample) -> None:
        super().__init__()
        self.sample = sample
        for name in sample.constants:
            if name.startswith("running"):
                self.register_buffer(name, sample.arguments[name])
            else:
                setattr(self, name, torch.nn.Parameter(sample.arguments[name], requires_grad=False))
        inputs = {k: v for k, v in sample.arguments.items() if k not in sample.constants}
        self.leaves, self.spec = pytree.tree_flatten(inputs)
        self.places = [place for place, leaf in enumerate(self.leaves) if torch.is_tensor(leaf)]

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        given = dict(zip(self.places, inputs, strict=True))
        leaves = [given.get(place, leaf) for place, leaf in enumerate(self.leaves)]
        arguments = pytree.tree_unflatten(leaves, self.spec)
        arguments |= {name: getattr(self, name) for name in self.sample.constants}
        return tuple(self.sample._replace(arguments=arguments).expected())


def _as_read(value: Any, constant: bool) -> Any:
    if torch.is_tensor(value):
        order = tuple(range(value.ndim))
        return Tensor(parse_dtype(str(value.dtype)), tuple(value.shape), order, constant, False)
    if isinstance(value, list | tuple):
        return tuple(_as_read(item, constant) for item in value)
    return value


def agrees(results: Sequence[Any], expected: Sequence[torch.Tensor]) -> bool:
    if len(results) != len(expected):
        return False
    for result, want in zip(map(np.asarray, results), expected, strict=True):
        # A converter may give a scalar rank 1.
        if result.size != want.numel() or (want.ndim and result.shape != want.shape):
            return False
        pair = result.reshape(want.shape).astype("f8"), want.detach().double().numpy()
        if not np.allclose(*pair, rtol=TOLERANCE, atol=TOLERANCE, equal_nan=True):
            return False
    return True
