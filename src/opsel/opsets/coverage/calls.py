"""Reads the kernel calls out of programs, with each argument under its ATen name."""

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from opsel.executorch.dtypes import DType
from opsel.executorch.signatures import QUANTIZED, Signature, signature_of
from opsel.opsets.call import Argument, Call, parameter_names
from opsel.opsets.coverage.sizes import sizes_at_bounds
from opsel.pte.call_sites import CallSite, call_site
from opsel.pte.flow import Flow
from opsel.pte.model import InstructionKind, IntList, Method, Model, Tensor, TensorList


class _Mark(Enum):
    """What a call needs to know about an argument, besides its value."""

    DYNAMIC = auto()
    SIZE = auto()
    COMPUTED_NUMBER = auto()
    EXPOSED = auto()


class _SchemaArgument(NamedTuple):
    value: Argument = None
    python_type: type = type(None)
    """This keeps 1, 1.0 and True apart, which compare equal."""
    marks: frozenset[_Mark] = frozenset()


_ABSENT = 0
"""This is the number of `_SchemaArgument()`, which also stands for a result that nothing reads."""

_CallKey = tuple[str, tuple[int, ...]]


class MethodCalls:
    """One method of a model, with its kernel calls."""

    def __init__(self, model: str, method: Method) -> None:
        self.model = model
        self.method = method
        self.graph = Flow(method)
        self.calls: dict[int, Call] = {}
        """The keys are positions in the method's instructions, in order."""

    @property
    def quantized(self) -> bool:
        """Whether the method calls a quantization operator."""
        return any(name.startswith(f"{QUANTIZED}::") for name in self.method.operators)


class Position(NamedTuple):
    """One instruction of one method."""

    owner: MethodCalls
    instruction: int

    @property
    def kernel(self) -> str:
        """The name of the kernel or the delegate that the instruction calls."""
        return self.owner.method.instructions[self.instruction].name

    def site(self) -> CallSite:
        """Describe the instruction for a report."""
        return call_site(self.owner.method, self.instruction, self.owner.model)


class DistinctCall(NamedTuple):
    """A call, and every instruction that makes it."""

    kernel: str
    call: Call
    positions: list[Position]


def methods_of(programs: Iterable[tuple[str, Model]]) -> list[MethodCalls]:
    """Return every method of the programs, for `read_calls` to fill."""
    return [MethodCalls(model, method) for model, program in programs for method in program.methods]


def read_calls(methods: Iterable[MethodCalls]) -> list[DistinctCall]:
    """Fill in each method's calls, and return the distinct ones.

    A large model makes the same few calls over and over, so each is built and judged once.
    """
    numbers: dict[_SchemaArgument, int] = {_SchemaArgument(): _ABSENT}
    keyed = [(owner, list(_call_keys(owner.graph, numbers))) for owner in methods]
    arguments = list(numbers)
    distinct: dict[_CallKey, DistinctCall] = {}
    for owner, keys in keyed:
        for instruction, key in keys:
            if (found := distinct.get(key)) is None:
                kernel, passed = key
                call = _call(kernel, [arguments[number] for number in passed])
                found = distinct[key] = DistinctCall(kernel, call, [])
            found.positions.append(Position(owner, instruction))
            owner.calls[instruction] = found.call
    return list(distinct.values())


def _call(kernel: str, arguments: list[_SchemaArgument]) -> Call:
    signature = signature_of(kernel) or Signature.name_only(kernel)
    names = signature.arguments or [f"argument {place + 1}" for place in range(len(arguments))]
    named = dict(zip(names, arguments, strict=False))
    marks = {mark for argument in arguments for mark in argument.marks}
    parameters = parameter_names(signature)
    call = Call(
        signature,
        {name: argument.value for name, argument in named.items()},
        dynamic=_Mark.DYNAMIC in marks or _Mark.SIZE in marks,
        given_sizes=_Mark.SIZE in marks,
        computed_number=_Mark.COMPUTED_NUMBER in marks,
        parameters=parameters,
        exposed=frozenset(
            name for name in parameters & named.keys() if _Mark.EXPOSED in named[name].marks
        ),
    )
    # After its schema's arguments, a call has at most what it returns.
    if signature.arguments and not (0 <= len(arguments) - len(names) <= 1 and call.tensors("out")):
        unknown = Signature(kernel, (), (), promotes=False)
        return call._replace(signature=unknown, parameters=frozenset())
    return call


def _call_keys(flow: Flow, numbers: dict[_SchemaArgument, int]) -> Iterator[tuple[int, _CallKey]]:
    """Yield each kernel call's position, and its arguments as their numbers in `numbers`."""
    values = _Values(flow)

    @cache
    def number(index: int) -> int:
        return numbers.setdefault(values.argument(index), len(numbers))

    for position, (kind, name, args) in enumerate(flow.method.instructions):
        if kind is InstructionKind.KERNEL:
            key = list(map(number, args))
            if (signature := signature_of(name)) and (count := len(signature.arguments)):
                unread = {index for index in flow.results[position][1:] if not flow.is_read(index)}
                # The argument after the schema's own is what the kernel returns.
                for place, index in enumerate(args):
                    if place == count or index in unread:
                        key[place] = _ABSENT
            yield position, (name, tuple(key))


class _Values:
    """The values of a method, as the arguments of its calls."""

    def __init__(self, flow: Flow) -> None:
        self._flow, self._method = flow, flow.method
        self._sizes = sizes_at_bounds(flow)
        self._exposed = {*flow.method.inputs, *flow.method.outputs}
        self._weights = set(_dequantized_weights(flow))

    def argument(self, index: int) -> _SchemaArgument:
        """Return the value, with a list's indices replaced by its items."""
        value = self._method.values[index]
        if not isinstance(value, TensorList | IntList):
            return self._item(index)
        items = [self._item(item) for item in value.items]
        marks = frozenset(mark for item in items for mark in item.marks)
        return _SchemaArgument(tuple(item.value for item in items), tuple, marks)

    def _item(self, index: int) -> _SchemaArgument:
        value = self._method.values[index] if index >= 0 else None
        if value is None or isinstance(value, TensorList | IntList):
            return _SchemaArgument()
        marks = set()
        if isinstance(value, Tensor):
            if value.dynamic:
                marks.add(_Mark.DYNAMIC)
            if index in self._exposed and value.dtype in (DType.Long, DType.Double):
                marks.add(_Mark.EXPOSED)
            if index in self._weights:
                value = value._replace(constant=True)
        elif index in self._sizes:
            value = self._sizes[index]
            marks.add(_Mark.SIZE)
        elif not self._flow.is_fixed(index):
            marks.add(_Mark.COMPUTED_NUMBER)
        return _SchemaArgument(value, type(value), frozenset(marks))


def _dequantized_weights(flow: Flow) -> Iterator[int]:
    """Yield the results of dequantizing constants, which a converter takes as constant weights."""
    for position, instruction in enumerate(flow.method.instructions):
        dequantizes = instruction.name.startswith(f"{QUANTIZED}::dequantize")
        if dequantizes and all(flow.tensor(index).constant for index in flow.inputs[position]):
            yield from flow.results[position]
