"""Writes one routine. For two calls of `relu` on tensors of two sizes, that is:

    OPSEL_FLATTENED int opsel_call0_aten_NS_relu_DOT_out_END(size_t index) {
      static constexpr struct { uint8_t c0; uint8_t c1; } rows[] = {{8, 0}, {4, 1}};
      const auto row = rows[index];
      const int32_t list0[] = {row.c0};
      ...
      TensorImpl impl3 = describe(ScalarType::Float, 1, list0, list1, list2, memory + 64 * row.c1);
      ...
      torch::executor::native::relu_out(context, tensor4, tensor6);

Equal columns are one column, so the compiler sees that the two tensors have one shape.
"""

import math
import os
import struct
from collections.abc import Iterable, Sequence
from typing import Any

from opsel.emit.direct.functions import value_type
from opsel.emit.direct.memory import Address
from opsel.emit.direct.sharing import Routine
from opsel.emit.direct.steps import PlacedTensor, Real, Truth
from opsel.emit.embed.c_text import braces, c_string

_INTEGER_TYPES = {
    f"{'u' * unsigned}int{bits}_t": range(1 << bits) if unsigned else range(-half, half)
    for bits, half in ((bits, 1 << bits - 1) for bits in (8, 16, 32, 64))
    for unsigned in ((True, False) if bits < 32 else (False, True))
}
"""Narrowest first. A size never gets `uint32_t`, which would not convert to `int32_t`."""


def narrowest_type(numbers: Sequence[int]) -> str:
    low, high = min(numbers), max(numbers)
    return next(name for name, holds in _INTEGER_TYPES.items() if low in holds and high in holds)


def integer_literal(number: int) -> str:
    return "INT64_MIN" if number == -(1 << 63) else f"{number}{'u' * (number >= 1 << 63)}"


def routine_text(name: str, routine: Routine, scratch: str) -> str:
    """`scratch` is the arguments of the kernel's temp allocator, or "" if it needs none."""
    function, body = routine.steps[0].function, _Body()
    across_steps = zip(*(step.arguments for step in routine.steps), strict=True)
    arguments = map(body.argument, function.parameters, across_steps)
    call = f"{function.name}({', '.join(['context', *arguments])});"
    lines = [
        *body.table(),
        *body.lines,
        *([f"MemoryAllocator temp({scratch});"] if scratch else []),
        f"KernelRuntimeContext context(nullptr, {'&temp' if scratch else 'nullptr'});",
        f"OPSEL_CATCHING(context, {call[:-1]});" if function.throws else call,
        "return static_cast<int>(context.failure_state());",
    ]
    kind = "OPSEL_FLATTENED" if routine.flattened else "OPSEL_SEPARATE"
    head = f"{kind} int {name}(size_t{' index' * bool(body.columns)}) {{"
    return "\n  ".join([head, *lines]) + "\n}"


class _Body:
    """Each method takes one value for each step, and returns an expression for the current one."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.columns: dict[tuple[int, ...], str] = {}
        self._locals: dict[str, str] = {}

    def table(self) -> list[str]:
        if not self.columns:
            return []
        # With the widest first, only the end of a row is padded.
        widths = list(_INTEGER_TYPES)
        columns = sorted(self.columns, key=lambda column: -widths.index(narrowest_type(column)))
        fields = "".join(f" {narrowest_type(column)} {self.columns[column]};" for column in columns)
        rows = (f"  {braces(*map(integer_literal, row))}," for row in zip(*columns, strict=True))
        return [f"static constexpr struct {{{fields} }} rows[] = {{", *rows, "};", _TAKE_ROW]

    def argument(self, kind: str, values: Sequence[Any]) -> str:
        value, kind = values[0], kind.rstrip("?!")
        if value is None:
            return "std::nullopt"
        if kind == "Tensor":
            return self._tensor(values)
        if kind.endswith("[]"):
            items = [self.argument(kind[:-2], item) for item in zip(*values, strict=True)]
            elements = self._array(value_type(kind[:-2]), items, is_literal=kind == "int[]")
            return f"{value_type(kind)}({elements}, size_t{{{len(items)}}})"
        if kind == "str":
            return f"std::string_view({c_string(value)}, {len(os.fsencode(value))})"
        if kind == "Scalar":
            return f"Scalar({self._scalar(values)})"
        if kind in ("ScalarType", "MemoryFormat"):
            return f"static_cast<{kind}>({integer_literal(value)})"
        return self._integer(values) if kind == "int" else self._scalar(values)

    def _scalar(self, values: Sequence[Any]) -> str:
        if isinstance(values[0], Truth):
            return values[0].value
        if not isinstance(values[0], Real):
            return f"unseen<{narrowest_type(values)}>({self._integer(values)})"
        # A kernel that computes in float then needs no arithmetic of doubles.
        singles = [bits for value in values if (bits := _as_single(value)) is not None]
        if len(singles) == len(values):
            return f"real32({self._integer(singles)})"
        return f"real64({self._integer([value.bits for value in values])})"

    def _integer(self, values: Iterable[int]) -> str:
        column = tuple(values)
        if len(set(column)) == 1:
            return integer_literal(column[0])
        return "row." + self.columns.setdefault(column, f"c{len(self.columns)}")

    def _tensor(self, operands: Sequence[PlacedTensor]) -> str:
        dtype, shape, order, *_ = operands[0].tensor
        shapes = (operand.tensor.shape for operand in operands)
        sizes = [self._integer(column) for column in zip(*shapes, strict=True)]
        # ExecuTorch leaves an empty dimension out of the strides.
        inner = (order[order.index(dim) + 1 :] for dim in range(len(shape)))
        strides = [" * ".join(sizes[dim] for dim in dims if shape[dim]) or "1" for dims in inner]
        lists = [
            self._array("int32_t", sizes),
            self._array("uint8_t", list(map(str, order))),
            self._array("int32_t", strides),
        ]
        address = self._address([operand.address for operand in operands])
        described = ", ".join([f"ScalarType::{dtype.name}", str(len(shape)), *lists, address])
        impl = self._local("impl", "TensorImpl ", f" = describe({described});")
        return self._local("tensor", "Tensor ", f"(&{impl});")

    def _address(self, addresses: Sequence[Address]) -> str:
        if len(set(addresses)) == 1:
            return str(addresses[0])
        is_constant = self._integer(int(address.is_constant) for address in addresses)
        base = {"0": "memory", "1": "weights()"}.get(is_constant)
        # Dividing the offsets by their alignment makes the column narrower.
        common = math.gcd(*(address.offset for address in addresses)) or 1
        unit = common & -common
        offset = f"size_t{{{unit}}} * {self._integer(one.offset // unit for one in addresses)}"
        return f"{base or f'({is_constant} ? weights() : memory)'} + {offset}"

    def _array(self, element: str, items: Sequence[str], *, is_literal: bool = True) -> str:
        if not items:
            return f"static_cast<const {element}*>(nullptr)"
        is_fixed = is_literal and not any("row." in item for item in items)
        qualifier = "static constexpr" if is_fixed else "const"
        return self._local("list", f"{qualifier} {element} ", f"[] = {braces(*items)};")

    def _local(self, prefix: str, before: str, after: str) -> str:
        """Define a variable, unless one has that very definition, and return its name."""
        if before + after not in self._locals:
            self._locals[before + after] = name = f"{prefix}{len(self._locals)}"
            self.lines.append(before + name + after)
        return self._locals[before + after]


_TAKE_ROW = "const auto row = rows[index];"


def _as_single(value: Real) -> int | None:
    """Return the bits of the float with this very value, if a normal one has it."""
    (number,) = struct.unpack("d", struct.pack("Q", value.bits))
    if number != 0 and not 2**-126 <= abs(number) < 2**127:
        return None
    single = struct.pack("f", number)
    return int(*struct.unpack("I", single)) if struct.unpack("f", single) == (number,) else None
