"""Finds the float calls of a quantized method that stand for integer ones.

A quantizer writes an int8 convolution as three calls: dequantize, a float convolution, quantize.
An integer backend reads them as one. This module finds such groups, whatever the operator set:

    dequantize -> any moves -> one call -> any moves and clamps -> quantize
    dequantize -> elementwise calls on that tensor alone -> quantize, which is a lookup table

A move is a call that only rearranges elements, such as a permutation.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

from opsel.executorch.dtypes import FLOATS, DType
from opsel.opsets.call import Call
from opsel.opsets.coverage.calls import MethodCalls
from opsel.opsets.coverage.roles import Role, role_of
from opsel.opsets.shipped import call_of
from opsel.pte.flow import tensor_indices
from opsel.pte.model import Tensor

TABLE_CALLS = 32
"""A chain of elementwise calls is read as a lookup table only up to this length."""

_LOST_AXIS = 0
"""A move has left a channel axis that opsel cannot follow. Real axes count back from -1."""


class Quantization(NamedTuple):
    """The integers that a float tensor stands for."""

    dtype: DType
    parameters: tuple[object, ...]
    """Two tensors with equal parameters have the same scale and zero point."""
    axis: int | None = None
    """The channel axis, counted from the end. `None` means one scale for the whole tensor."""
    constant: bool = False
    symmetric: bool = True


class IntegerGroup(NamedTuple):
    """Float calls that one integer computation can replace, all together or not at all."""

    calls: dict[int, Call]
    """By position. Each is the float call whose integer lowering does the instruction's work."""
    sources: tuple[Quantization, ...]
    quantizers: tuple[int, ...]
    """The positions of the quantize calls that end the group."""
    remark: str = ""
    """What the converter has to do besides lowering the calls."""


class QuantizedMethod:
    """A method's quantized tensors, and its groups."""

    def __init__(self, owner: MethodCalls) -> None:
        self.graph = owner.graph
        self.calls = owner.calls
        self.roles = {position: role_of(call) for position, call in self.calls.items()}
        self._sources: dict[int, Quantization] = {}
        for position, role in self.roles.items():
            self._trace(position, role)
        found = [self._around(at) for at, role in self.roles.items() if role in _COMPUTING]
        found += [self._table(at) for at, role in self.roles.items() if role is Role.QUANTIZE]
        self.groups = [group for group in found if group]
        """Groups may overlap: a call may have a lowering of its own, and also be a table."""

    def source(self, position: int, name: str | None = None) -> Quantization | None:
        """Return what a call's argument, by default its first, was dequantized from."""
        indices = self._indices(position, name or self.calls[position].signature.arguments[0])
        return self._source_of(indices[0]) if indices else None

    def target(self, position: int) -> Quantization:
        """Return what a quantize call produces."""
        return _quantization(self.calls[position], "out", position)

    def is_constant(self, index: int) -> bool:
        """Return whether a tensor is a constant, or is made or quantized from constants alone."""
        writer = self.graph.writer(index)
        if writer is None:
            return self.graph.tensor(index).constant
        role, inputs = self.roles.get(writer), self.graph.inputs[writer]
        return role is Role.CONSTANT or (
            role is Role.QUANTIZE and all(self.graph.tensor(read).constant for read in inputs)
        )

    def _indices(self, position: int, name: str) -> list[int]:
        place = self.calls[position].signature.arguments.index(name)
        method = self.graph.method
        return tensor_indices(method, method.instructions[position].args[place : place + 1])

    def _source_of(self, index: int) -> Quantization | None:
        base = self.graph.base(index)
        source = self._sources.get(base) if self.graph.writer(base) is not None else None
        return source and _reshaped(source, self.graph.tensor(base), self.graph.tensor(index))

    def _trace(self, position: int, role: Role) -> None:
        """Record what the results of a dequantize call or a move stand for."""
        call, inputs = self.calls[position], self.graph.inputs[position]
        source = None
        if role is Role.DEQUANTIZE:
            constant = self.is_constant(inputs[0])
            source = _quantization(call, "input", position)._replace(constant=constant)
        elif role is Role.MOVE and (moved := self.source(position)):
            source = _moved(moved, call)
        if source:
            self._sources.update(dict.fromkeys(self.graph.results[position], source))

    def _around(self, position: int) -> IntegerGroup | None:
        """Return the group of a call whose inputs are dequantized and results are quantized."""
        call = self.calls[position]
        bias = self._bias(position)
        sources = []
        for name in call.data_inputs().keys() - {bias}:
            for index in self._floats(self._indices(position, name)):
                source = self._source_of(index)
                if source is None or source.axis not in (None, _channel_axis(call, name)):
                    return None
                sources.append(source)
        after = self._until_quantized(position)
        if not sources or after is None:
            return None
        calls = {at: self.calls[at] for at in after if self.roles[at] is not Role.QUANTIZE}
        calls[position] = self._as_sampled(position, bias)
        in_float = bias and not self.source(position, bias)
        return IntegerGroup(
            calls,
            tuple(sources),
            tuple(at for at in after if self.roles[at] is Role.QUANTIZE),
            "once its float bias is rounded to int32" if in_float else "",
        )

    def _floats(self, indices: Iterable[int]) -> list[int]:
        return [index for index in indices if self.graph.tensor(index).dtype in FLOATS]

    def _bias(self, position: int) -> str | None:
        """Return the argument that is a constant bias, which is added to the int32 accumulator."""
        call = self.calls[position]
        name = "bias" if call.signature.base in ("convolution", "linear") else None
        if call.signature.base == "addmm":
            weight = self.source(position, "mat2")
            plain = call.arguments["alpha"] == call.arguments["beta"] == 1
            name = "self" if plain and weight and weight.constant else None
        if name is None or not (tensors := call.tensors(name)):
            return None
        source = self.source(position, name)
        constant = source.constant if source else tensors[0].constant
        return name if constant and len(tensors[0].shape) == 1 else None

    def _as_sampled(self, position: int, bias: str | None) -> Call:
        """Export writes a linear layer as `addmm`, but a quantizer and a backend see `linear`."""
        call = self.calls[position]
        given = call.arguments
        if call.signature.base == "addmm" and bias:
            operands = {"input": given["mat1"], "weight": given["mat2"], "bias": given["self"]}
            return call_of("aten::linear.out", **operands, out=given["out"])
        if call.signature.base == "convolution" and (weight := self.source(position, "weight")):
            tensor = call.tensors("weight")[0]._replace(constant=weight.constant)
            return call._replace(arguments={**given, "weight": tensor})
        return call

    def _until_quantized(self, position: int) -> list[int] | None:
        """Return the calls that a float result passes, if every path ends in a quantize call."""
        passed: dict[int, None] = {}
        pending = [position]
        while pending:
            at = pending.pop()
            if not self._floats(self.graph.results[at]):
                continue
            if self.graph.is_returned(at):
                return None
            for reader in self.graph.readers(at):
                role = self.roles.get(reader)
                if role not in (Role.QUANTIZE, Role.MOVE, Role.CLAMP, Role.SIZE):
                    return None
                if role is not Role.SIZE and reader not in passed:
                    passed[reader] = None
                    pending.append(reader)
        return list(passed)

    def _table(self, quantizer: int) -> IntegerGroup | None:
        """Return the elementwise calls before a quantize call, if they have one tensor's values."""
        members: set[int] = set()
        sources: dict[int, Quantization] = {}
        pending = self.graph.inputs[quantizer][:1]
        while pending and len(members) <= TABLE_CALLS:
            index = pending.pop()
            writer = self.graph.writer(index)
            if source := self._source_of(index):
                sources[index] = source
            elif self.is_constant(index) and math.prod(self.graph.tensor(index).shape) == 1:
                continue
            elif writer is None or not self._is_elementwise(writer):
                return None
            elif writer not in members:
                members.add(writer)
                pending += self.graph.inputs[writer]
        if pending or not members or [source.axis for source in sources.values()] != [None]:
            return None
        inside = {*members, quantizer}
        if any(
            self.graph.is_returned(at) or set(self.graph.readers(at)) - inside for at in members
        ):
            return None
        # Any function of one quantized tensor is a table, just as tanh is.
        data = self.calls[quantizer].arguments["input"]
        tanh = call_of("aten::tanh.out", self=data, out=data)
        remark = "as a lookup table"
        return IntegerGroup(
            dict.fromkeys(members, tanh), tuple(sources.values()), (quantizer,), remark
        )

    def _is_elementwise(self, position: int) -> bool:
        """A view can make two elements of one tensor meet, so all shapes must be the result's."""
        call = self.calls.get(position)
        if call is None or call.computed_number or not call.signature.pointwise:
            return False
        tensors = (tensor for found in call.operands().values() for tensor in found)
        return len({tensor.shape for tensor in tensors if math.prod(tensor.shape) != 1}) <= 1


_COMPUTING = (Role.COMPUTE, Role.CLAMP)


def _quantization(call: Call, integers: str, position: int) -> Quantization:
    """Read the parameters of a quantize or dequantize call, whose `integers` operand is named."""
    given, tensor = call.arguments, call.tensors(integers)[0]
    scale, axis = given.get("scale"), given.get("axis")
    # opsel reads no constants, so parameters that are tensors equal no others.
    parameters = (scale, given.get("zero_point")) if isinstance(scale, float) else (position,)
    if not isinstance(axis, int):
        return Quantization(tensor.dtype, parameters)
    low, high = given.get("quant_min"), given.get("quant_max")
    symmetric = not call.tensors("zero_points") or (isinstance(high, int) and low == -high)
    from_end = axis - len(tensor.shape) if axis >= 0 else axis
    return Quantization(tensor.dtype, parameters, from_end, symmetric=symmetric)


def _reshaped(source: Quantization, before: Tensor, after: Tensor) -> Quantization:
    """The channel axis survives a view or a broadcast that keeps it and the axes behind it."""
    if not source.axis or before.shape[source.axis :] == after.shape[source.axis :]:
        return source
    return source._replace(axis=_LOST_AXIS)


def _moved(source: Quantization, call: Call) -> Quantization:
    """Return what a move's result stands for."""
    if not source.axis:
        return source
    before, after = call.tensors("self")[0], call.tensors("out")[0]
    rank, order = len(before.shape), call.arguments.get("dims")
    if call.signature.base == "permute_copy" and isinstance(order, tuple):
        places = (
            place for place, axis in enumerate(order) if axis in (source.axis, source.axis + rank)
        )
        return source._replace(axis=next((place - rank for place in places), _LOST_AXIS))
    if call.signature.base in ("view_copy", "expand_copy", "unsqueeze_copy", "clone"):
        return _reshaped(source, before, after)
    return source._replace(axis=_LOST_AXIS)


def _channel_axis(call: Call, name: str) -> int | None:
    """Return the one axis along which this operand may have scales: a weight's output channels."""
    base = call.signature.base
    if (base, name) == ("convolution", "weight"):
        first = -len(call.tensors(name)[0].shape)
        return first + 1 if call.arguments["transposed"] else first
    if (base, name) == ("linear", "weight"):
        return -2
    return -1 if base in ("mm", "bmm", "addmm") and name == "mat2" else None
