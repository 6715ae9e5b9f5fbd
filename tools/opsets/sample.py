"""One small ATen call: as a module to convert, and as the `Call` that opsel would read."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils import _pytree as pytree

from opsel.executorch.dtypes import parse_dtype
from opsel.executorch.signatures import OUTPUTS, QUANTIZED, Signature, signatures
from opsel.opsets.call import Call, parameter_names
from opsel.opsets.model import Outcome, Step
from opsel.pte.model import Tensor
from opsets.quantized_math import DEFINITIONS
from opsets.torch_ops import lookup

TOLERANCE = 1e-4


class Trial(NamedTuple):
    """What a converter made of a sample."""

    outcome: Outcome
    steps: Sequence[Step] = ()
    results: Sequence[Any] | None = None
    """`None` means that the lowered graph did not run."""
    note: str = ""
    expected: Sequence[torch.Tensor] | None = None
    """The results must match these. `None` means the sample's own, from eager PyTorch."""
    tolerance: float = TOLERANCE


class Sample(NamedTuple):
    """A functional operator with arguments to call it on."""

    operator: str
    arguments: dict[str, Any]
    constants: tuple[str, ...] = ()
    """These arguments are weights. The other tensors are the graph's inputs."""
    all_results: bool = False

    @property
    def signature(self) -> Signature:
        """The signature of the kernel that export turns the operator into."""
        return next(found for found in signatures().values() if found.operator == self.operator)

    def run(self, function: Callable[..., Any] | None = None) -> list[Any]:
        """Call the operator, or in its place a `function` that takes the same arguments."""
        operator, values = lookup(self.operator), self.with_defaults()
        schema = operator._schema.arguments
        positional = [values.pop(argument.name) for argument in schema if not argument.kwarg_only]
        keywords = {name: value for name, value in values.items() if name in self.arguments}
        result = (function or operator)(*positional, **keywords)
        if isinstance(result, tuple):
            return list(result if self.all_results else result[:1])
        return [result]

    def expected(self) -> list[torch.Tensor]:
        """Return the tensors that eager PyTorch computes."""
        return pytree.tree_leaves(self.run())

    def call(self) -> Call:
        """Return the call as opsel reads it from an exported program."""
        arguments = {
            name: _as_read(value, constant=name in self.constants)
            for name, value in self.with_defaults().items()
        }
        for name, result in zip(OUTPUTS, self.run(), strict=False):
            arguments[name] = _as_read(result, constant=False)
        return Call(self.signature, arguments, parameters=parameter_names(self.signature))

    def with_defaults(self) -> dict[str, Any]:
        """Return every argument, in the order of the operator's schema."""
        return {
            argument.name: self.arguments.get(argument.name, argument.default_value)
            for argument in lookup(self.operator)._schema.arguments
        }

    def as_views(self) -> Sample:
        """Return the sample for a converter that starts from ATen: with views and no weights."""
        is_copy = torch.Tag.view_copy in lookup(self.operator).tags
        operator = self.operator.replace("_copy", "") if is_copy else self.operator
        return self._replace(operator=operator, constants=())

    def with_float_parameters(self) -> Sample:
        """Return the sample with float32 scales and zero points, as a converter may store them."""
        if not self.operator.startswith(QUANTIZED):
            return self
        floats = {
            name: value.float()
            for name, value in self.arguments.items()
            if name in parameter_names(self.signature) and torch.is_tensor(value)
        }
        return self._replace(arguments=self.arguments | floats)

    def module(
        self, function: Callable[..., Any] | None = None
    ) -> tuple[torch.nn.Module, tuple[torch.Tensor, ...]]:
        """Return a module that makes the call, and its inputs.

        A quantization operator is replaced by its arithmetic.
        """
        if self.operator.startswith(QUANTIZED):
            function = DEFINITIONS[self.signature.base]
        module = _Module(self.with_float_parameters(), function)
        return module.eval(), tuple(module.leaves[place] for place in module.places)


class _Module(torch.nn.Module):
    def __init__(self, sample: Sample, function: Callable[..., Any] | None) -> None:
        super().__init__()
        self.sample, self.function = sample, function
        for name in sample.constants:
            if name.startswith("running"):
                self.register_buffer(name, sample.arguments[name])
            else:
                setattr(self, name, torch.nn.Parameter(sample.arguments[name], requires_grad=False))
        inputs = {
            name: value for name, value in sample.arguments.items() if name not in sample.constants
        }
        self.leaves, self.spec = pytree.tree_flatten(inputs)
        self.places = [place for place, leaf in enumerate(self.leaves) if torch.is_tensor(leaf)]

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        given = dict(zip(self.places, inputs, strict=True))
        leaves = [given.get(place, leaf) for place, leaf in enumerate(self.leaves)]
        arguments = pytree.tree_unflatten(leaves, self.spec)
        arguments |= {name: getattr(self, name) for name in self.sample.constants}
        results = self.sample._replace(arguments=arguments).run(self.function)
        return tuple(pytree.tree_leaves(results))


def _as_read(value: Any, *, constant: bool) -> Any:
    if torch.is_tensor(value):
        dtype, order = parse_dtype(str(value.dtype)), tuple(range(value.ndim))
        return Tensor(dtype, tuple(value.shape), order, constant, dynamic=False)
    if isinstance(value, list | tuple):
        return tuple(_as_read(item, constant=constant) for item in value)
    return value


def agrees(
    results: Sequence[Any], expected: Sequence[torch.Tensor], tolerance: float = TOLERANCE
) -> bool:
    """Return whether the results have the expected shapes, and values within `tolerance`."""
    if len(results) != len(expected):
        return False
    for result, wanted in zip(map(np.asarray, results), expected, strict=True):
        # A converter may give a scalar rank 1.
        if result.size != wanted.numel() or (wanted.ndim and result.shape != wanted.shape):
            return False
        pair = result.reshape(wanted.shape).astype("f8"), wanted.detach().double().numpy()
        if not np.allclose(*pair, rtol=TOLERANCE, atol=tolerance, equal_nan=True):
            return False
    return True
