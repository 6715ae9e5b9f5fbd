"""Reads an ExecuTorch program, plain or bundled, and never touches its weights.

Slot numbers are those of ExecuTorch's `program.fbs`. Values and instructions are read with
`struct`: through `Table` they took most of a run on a large model.
"""

from __future__ import annotations

import struct

from opsel.common import limits
from opsel.common.files import Data
from opsel.common.flatbuffer import Buffer, DamageError, Table, open_root, read_i32, read_u32
from opsel.common.identify import BUNDLE_ID, PROGRAM_ID, identifier, not_a_program
from opsel.errors import OpselError
from opsel.executorch.dtypes import DType
from opsel.executorch.names import checked_name
from opsel.executorch.program import (
    Instruction,
    InstructionKind,
    IntList,
    Method,
    Program,
    Tensor,
    TensorList,
    Value,
)

_NULL, _INT, _BOOL, _DOUBLE, _TENSOR, _STRING = range(1, 7)
_INT_LIST, _DOUBLE_LIST, _BOOL_LIST, _TENSOR_LIST, _OPTIONAL_TENSOR_LIST = range(7, 12)
_KERNEL_CALL, _DELEGATE_CALL, _MOVE_CALL, _JUMP_FALSE_CALL, _FREE_CALL = range(1, 6)

_DTYPES = tuple(DType)
_read_i64 = struct.Struct("<q").unpack_from
_read_f64 = struct.Struct("<d").unpack_from


def read_program(data: Data, where: str) -> Program:
    if identifier(data) == BUNDLE_ID:
        with open_root(data, where) as bundle:
            data = bundle.byte_view(2)
            if identifier(data) != PROGRAM_ID:
                raise DamageError("the bundle holds no program")
    if identifier(data) != PROGRAM_ID:
        raise not_a_program(data, where)
    with open_root(data, where) as root:
        _check_nothing_is_cut(root)
        if not root.field(1):
            raise DamageError("it has no methods")
        return Program(tuple(_method(plan) for plan in root.tables(1)))


def _check_nothing_is_cut(root: Table) -> None:
    """A program whose weights are cut has all its operators, but no device will load it."""
    data = root.buffer.data
    needed = 0
    if bytes(data[8:12]) == b"eh00":
        needed, segments_start = struct.unpack_from("<QQ", data, 16)
        for segment in root.tables(4):
            if size := segment.scalar(1, "Q"):
                needed = max(needed, segments_start + segment.scalar(0, "Q") + size)
    if needed > len(data):
        raise DamageError(f"it has {len(data):,} bytes of {needed:,}")
    for inline_data in (*root.tables(2), *root.tables(3)):
        inline_data.byte_view(0)


def _method(plan: Table) -> Method:
    if not plan.field(0) and not plan.field(5):
        raise DamageError("a method has neither a name nor instructions")
    buffer = plan.buffer
    values = _values(buffer, plan.table_positions(2))
    operators = tuple(_operator_name(operator) for operator in plan.tables(6))
    backends = tuple(_backend_id(delegate) for delegate in plan.tables(7))
    positions = [position for chain in plan.tables(5) for position in chain.table_positions(2)]
    instructions = _instructions(buffer, positions, operators, backends, len(values))
    inputs, outputs = plan.vector(3, "i"), plan.vector(4, "i")
    _check_indices(inputs + outputs, len(values))
    return Method(plan.string(0), values, inputs, outputs, instructions, operators, backends)


def _operator_name(operator: Table) -> str:
    name, overload = operator.string(0), operator.string(1)
    return checked_name(f"{name}.{overload}" if overload else name)


def _backend_id(delegate: Table) -> str:
    backend = delegate.string(0)
    if not backend or len(backend) > limits.NAME_LENGTH:
        raise DamageError(f"a delegate's id is empty or over {limits.NAME_LENGTH} characters")
    return backend


def _check_indices(indices: tuple[int, ...], count: int, lowest: int = 0) -> None:
    if indices and (min(indices) < lowest or max(indices) >= count):
        raise DamageError("an index names a value that does not exist")


def _values(buffer: Buffer, positions: list[int]) -> tuple[Value, ...]:
    data, slots = buffer.data, buffer.slots
    values: list[Value] = []
    add = values.append
    for position in positions:
        fields = slots(position)
        kind = data[position + fields[0]] if fields[0] else 0
        if kind == _NULL:
            add(None)
            continue
        if not fields[1]:
            raise DamageError("a value is empty")
        table = position + fields[1]
        table += read_u32(data, table)[0]
        fields = slots(table)
        first = table + fields[0] if fields[0] else 0
        if kind == _INT:
            add(_read_i64(data, first)[0] if first else 0)
        elif kind == _TENSOR:
            add(_tensor(buffer, table, fields))
        elif kind == _BOOL:
            add(bool(first and data[first]))
        elif kind == _DOUBLE:
            add(_read_f64(data, first)[0] if first else 0.0)
        else:
            add(_sequence(buffer, kind, first, len(positions)))
    return tuple(values)


def _tensor(buffer: Buffer, table: int, fields: tuple[int, ...]) -> Tensor:
    data = buffer.data
    number = data[table + fields[0]] if fields[0] else 0
    if number >= len(_DTYPES):
        raise _too_new(f"dtype {number}")
    shape = buffer.vector(table + fields[2], "i") if fields[2] else ()
    dim_order = buffer.vector(table + fields[3], "B") if fields[3] else ()
    if len(shape) > limits.TENSOR_RANK or len(dim_order) > limits.TENSOR_RANK:
        raise DamageError(f"a tensor's rank is over the limit of {limits.TENSOR_RANK}")
    has_data = bool(fields[5] and read_u32(data, table + fields[5])[0])
    if fields[9] and not has_data:
        extra = Table(buffer, table).table(9)
        has_data = extra is not None and extra.scalar(2, "b") == 1  # in a .ptd file
    dynamic = bool(fields[8] and data[table + fields[8]])
    # A tensor with data and planned memory is a mutable buffer with an initial state.
    return Tensor(_DTYPES[number], shape, dim_order, has_data and not fields[6], dynamic)


def _sequence(buffer: Buffer, kind: int, field: int, value_count: int) -> Value:
    if kind == _INT_LIST:
        items = buffer.vector(field, "q") if field else ()
        _check_indices(items, value_count)
        return IntList(items)
    if kind in (_TENSOR_LIST, _OPTIONAL_TENSOR_LIST):
        items = buffer.vector(field, "i") if field else ()
        _check_indices(items, value_count, lowest=-1 if kind == _OPTIONAL_TENSOR_LIST else 0)
        return TensorList(items)
    if kind in (_DOUBLE_LIST, _BOOL_LIST):
        return buffer.vector(field, "d" if kind == _DOUBLE_LIST else "?") if field else ()
    if kind == _STRING:
        return buffer.string(field) if field else ""
    raise _too_new(f"value type {kind}")


def _instructions(
    buffer: Buffer,
    positions: list[int],
    operators: tuple[str, ...],
    backends: tuple[str, ...],
    value_count: int,
) -> tuple[Instruction, ...]:
    data, slots = buffer.data, buffer.slots
    calls = {
        _KERNEL_CALL: (InstructionKind.KERNEL, operators),
        _DELEGATE_CALL: (InstructionKind.DELEGATE, backends),
    }
    instructions = []
    for position in positions:
        fields = slots(position)
        if not fields[0] or not fields[1]:
            raise DamageError("an instruction is empty")
        code = data[position + fields[0]]
        table = position + fields[1]
        table += read_u32(data, table)[0]
        fields = slots(table)
        first = read_i32(data, table + fields[0])[0] if fields[0] else 0
        if code in calls:
            kind, names = calls[code]
            if not 0 <= first < len(names):
                raise DamageError("an instruction calls an operator or delegate that is not listed")
            args = buffer.vector(table + fields[1], "i") if fields[1] else ()
            instruction = Instruction(kind, names[first], args)
        elif code == _MOVE_CALL:
            target = read_i32(data, table + fields[1])[0] if fields[1] else 0
            instruction = Instruction(InstructionKind.MOVE, "", (first, target))
        elif code == _JUMP_FALSE_CALL:
            instruction = Instruction(InstructionKind.JUMP_FALSE, "", (first,))
        elif code == _FREE_CALL:
            instruction = Instruction(InstructionKind.FREE, "", (first,))
        else:
            raise _too_new(f"instruction type {code}")
        _check_indices(instruction.args, value_count)
        instructions.append(instruction)
    return tuple(instructions)


def _too_new(what: str) -> OpselError:
    return OpselError(
        f"the model holds the unknown {what}",
        hint="It is damaged, or from an ExecuTorch newer than this opsel.",
    )
