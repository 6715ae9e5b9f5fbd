"""Reads the distinct kernel calls out of programs, with each argument under its ATen name."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from opsel.executorch.dtypes import DType
from opsel.executorch.program import (
    Instruction,
    InstructionKind,
    IntList,
    Method,
    Program,
    Tensor,
    TensorList,
)
from opsel.opsets.call import OUTPUTS, Argument, Call, Signature
from opsel.opsets.shipped import signature_of

# An argument with its type, since 1, 1.0 and True are equal, and whether it varies at run time.
_Argument = tuple[Argument, type, bool]
_ABSENT: _Argument = (None, type(None), False)


class CountedCall(NamedTuple):
    kernel: str
    call: Call
    times: int
    selectors: frozenset[str]


def distinct_calls(programs: Iterable[tuple[str, Program]]) -> list[CountedCall]:
    """A large model makes the same few calls over and over, so each is judged once."""
    numbers: dict[_Argument, int] = {_ABSENT: 0}
    counts: Counter[tuple[str, tuple[int, ...]]] = Counter()
    selectors: dict[tuple[str, tuple[int, ...]], set[str]] = defaultdict(set)
    for selector, program in programs:
        for method in program.methods:
            for key in _call_keys(method, numbers):
                counts[key] += 1
                selectors[key].add(selector)
    arguments = list(numbers)
    return [
        CountedCall(name, _call(name, [arguments[one] for one in args]), count, frozenset(by))
        for ((name, args), count), by in zip(counts.items(), selectors.values(), strict=True)
    ]


def _call(kernel: str, arguments: list[_Argument]) -> Call:
    signature = signature_of(kernel) or Signature.name_only(kernel)
    names = signature.arguments or [f"argument {place + 1}" for place in range(len(arguments))]
    values = dict(zip(names, (value for value, _, _ in arguments), strict=False))
    call = Call(signature, values, any(dynamic for _, _, dynamic in arguments))
    # After its schema's arguments, a call has at most what it returns.
    if signature.arguments and not (0 <= len(arguments) - len(names) <= 1 and call.tensors("out")):
        return call._replace(signature=Signature(kernel, (), (), False))
    return call


def _call_keys(
    method: Method, numbers: dict[_Argument, int]
) -> Iterator[tuple[str, tuple[int, ...]]]:
    flow = _DataFlow(method)

    @cache
    def number(index: int) -> int:
        return numbers.setdefault(flow.argument(index), len(numbers))

    for kind, name, args in method.instructions:
        if kind is InstructionKind.KERNEL:
            key = list(map(number, args))
            inputs, end = _layout(name)
            for place in range(inputs + 1, min(end, len(args))):
                key[place] *= flow.is_read(args[place])
            if 0 < end < len(key):
                key[end] = 0
            yield name, tuple(key)


@cache
def _layout(kernel: str) -> tuple[int, int]:
    """Where a call's out arguments start and end, or zeros if we do not know its schema."""
    signature = signature_of(kernel)
    names = signature.arguments if signature else ()
    return sum(name not in OUTPUTS for name in names), len(names)


class _DataFlow:
    """Which values of a method something reads, and which it computes."""

    def __init__(self, method: Method) -> None:
        self._values = method.values
        read, written = set(method.outputs), set(method.inputs)
        for instruction in method.instructions:
            inputs, outputs = _reads_and_writes(instruction)
            read.update(inputs)
            written.update(outputs)
        self._read, self._written = self._with_items(read), self._with_items(written)
        # Export drops a static view: its result is a later value that nothing writes.
        self._last_view = {
            _extent(value): index
            for index in sorted(self._read - self._written)
            if isinstance(value := self._values[index], Tensor) and not value.constant
        }

    def is_read(self, index: int) -> bool:
        value = self._values[index]
        if index in self._read or not isinstance(value, Tensor):
            return True
        return 0 not in value.shape and self._last_view.get(_extent(value), -1) > index

    def argument(self, index: int) -> _Argument:
        value = self._values[index]
        if not isinstance(value, TensorList | IntList):
            return self._item(index)
        items = [self._item(item) for item in value.items]
        return tuple(item[0] for item in items), tuple, any(item[2] for item in items)

    def _item(self, index: int) -> _Argument:
        value = self._values[index] if index >= 0 else None
        if value is None or isinstance(value, TensorList | IntList):
            return _ABSENT
        varies = value.dynamic if isinstance(value, Tensor) else index in self._written
        return value, type(value), varies

    def _with_items(self, indices: set[int]) -> set[int]:
        lists = (value for index in indices if isinstance(value := self._values[index], TensorList))
        return indices | {item for listed in lists for item in listed.items if item >= 0}


def _reads_and_writes(instruction: Instruction) -> tuple[Iterable[int], Iterable[int]]:
    kind, name, args = instruction
    if kind is InstructionKind.KERNEL:
        inputs, end = _layout(name)
        return (args[:inputs], args[inputs:]) if end else (set(args) - set(args[-1:]), args[-1:])
    if kind is InstructionKind.MOVE:
        return args[:1], args[1:]
    return () if kind is InstructionKind.FREE else args, ()


def _extent(tensor: Tensor) -> tuple[DType, int]:
    return tensor.dtype, math.prod(tensor.shape)
