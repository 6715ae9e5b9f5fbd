"""Reads a method's values and instructions.

These two loops use `struct` directly: through `Table` they took most of a run on a large model.
"""

import struct
from collections.abc import Iterator

from opsel.errors import OpselError
from opsel.executorch.dtypes import DType
from opsel.files import limits
from opsel.files.flatbuffer import Buffer, DamageError, Table, read_i32, read_u32
from opsel.pte import fields as fb
from opsel.pte.model import (
    Instruction,
    InstructionKind,
    IntList,
    Place,
    Tensor,
    TensorList,
    Value,
)

_DTYPES = tuple(DType)
_SHAPES = [struct.Struct(f"<{rank}i") for rank in range(limits.TENSOR_RANK + 1)]
_ORDERS = [struct.Struct(f"<{rank}B") for rank in range(limits.TENSOR_RANK + 1)]
_read_i64 = struct.Struct("<q").unpack_from
_read_f64 = struct.Struct("<d").unpack_from
# A NamedTuple's own constructor is a Python function, and costs as much as reading a field.
_new = tuple.__new__


def read_values(buffer: Buffer, positions: list[int]) -> tuple[Value, ...]:
    """Read the `EValue` tables at `positions`."""
    data, slots = buffer.data, buffer.slots
    values: list[Value] = []
    add = values.append
    for position in positions:
        fields = slots(position)
        type_at, table_at = fields[fb.UNION_TYPE], fields[fb.UNION_TABLE]
        kind = data[position + type_at] if type_at else 0
        if kind == fb.NULL:
            add(None)
            continue
        if not table_at:
            raise DamageError("a value is empty")
        table = position + table_at
        table += read_u32(data, table)[0]
        fields = slots(table)
        content_at = fields[fb.ONLY_FIELD]
        if kind == fb.INT:
            add(_read_i64(data, table + content_at)[0] if content_at else 0)
        elif kind == fb.TENSOR:
            add(_tensor(buffer, table, fields))
        elif kind == fb.BOOL:
            add(bool(content_at and data[table + content_at]))
        elif kind == fb.DOUBLE:
            add(_read_f64(data, table + content_at)[0] if content_at else 0.0)
        else:
            add(_sequence(buffer, kind, table + content_at if content_at else 0, len(positions)))
    return tuple(values)


def _tensor(buffer: Buffer, table: int, fields: tuple[int, ...]) -> Tensor:
    data = buffer.data
    number = data[table + at] if (at := fields[fb.TENSOR_SCALAR_TYPE]) else 0
    if number >= len(_DTYPES):
        raise too_new(f"dtype {number}")
    shape = _per_dim(data, table + at, _SHAPES) if (at := fields[fb.TENSOR_SIZES]) else ()
    dim_order = _per_dim(data, table + at, _ORDERS) if (at := fields[fb.TENSOR_DIM_ORDER]) else ()
    buffer.spend(len(shape) + len(dim_order))
    dynamic = data[table + at] != 0 if (at := fields[fb.TENSOR_SHAPE_DYNAMISM]) else False
    constant = external = False
    # A tensor with data and planned memory is a mutable buffer with an initial state.
    if not fields[fb.TENSOR_ALLOCATION_INFO]:
        if fields[fb.TENSOR_EXTRA_TENSOR_INFO]:
            extra = Table(buffer, table).table(fb.TENSOR_EXTRA_TENSOR_INFO)
            external = bool(extra and extra.scalar(fb.EXTRA_LOCATION, "b") == fb.LOCATION_EXTERNAL)
        at = fields[fb.TENSOR_DATA_BUFFER_IDX]
        constant = external or bool(at and read_u32(data, table + at)[0])
    tensor: Tensor = _new(Tensor, (_DTYPES[number], shape, dim_order, constant, dynamic, external))
    return tensor


def _per_dim(data: memoryview, field: int, by_rank: list[struct.Struct]) -> tuple[int, ...]:
    """Read a vector with an element for each dimension, faster than `Buffer.vector` can."""
    start = field + read_u32(data, field)[0]
    rank = read_u32(data, start)[0]
    if rank > limits.TENSOR_RANK:
        raise DamageError(f"a tensor's rank is over the limit of {limits.TENSOR_RANK}")
    items: tuple[int, ...] = by_rank[rank].unpack_from(data, start + 4)
    return items


def _sequence(buffer: Buffer, kind: int, field: int, value_count: int) -> Value:
    if kind == fb.INT_LIST:
        items = buffer.vector(field, "q") if field else ()
        check_indices(items, value_count)
        return IntList(items)
    if kind in (fb.TENSOR_LIST, fb.OPTIONAL_TENSOR_LIST):
        optional = kind == fb.OPTIONAL_TENSOR_LIST
        items = buffer.vector(field, "i") if field else ()
        check_indices(items, value_count, lowest=-1 if optional else 0)
        return TensorList(items, optional)
    if kind in (fb.DOUBLE_LIST, fb.BOOL_LIST):
        return buffer.vector(field, "d" if kind == fb.DOUBLE_LIST else "?") if field else ()
    if kind == fb.STRING:
        return buffer.string(field) if field else ""
    raise too_new(f"value type {kind}")


def tensor_tables(method: Table) -> Iterator[tuple[int, Table]]:
    """Yield the table of each of a method's tensors, with the index of its value."""
    buffer = method.buffer
    for index, position in enumerate(method.table_positions(fb.PLAN_VALUES)):
        # Most values are no tensors, and are passed over without building a `Table`.
        fields = buffer.slots(position)
        type_at, table_at = fields[fb.UNION_TYPE], fields[fb.UNION_TABLE]
        if type_at and table_at and buffer.data[position + type_at] == fb.TENSOR:
            field = position + table_at
            yield index, Table(buffer, field + read_u32(buffer.data, field)[0])


def planned_tensors(method: Table) -> tuple[dict[int, Place], dict[int, bool]]:
    """Return where each planned tensor lies, by the index of its value.

    The second dict has those with stored bytes, and tells whether these are in a .ptd file.
    """
    places, initialized = {}, {}
    for index, tensor in tensor_tables(method):
        if field := tensor.field(fb.TENSOR_ALLOCATION_INFO):
            places[index] = _place(method.buffer, field + read_u32(method.buffer.data, field)[0])
            extra = tensor.table(fb.TENSOR_EXTRA_TENSOR_INFO)
            external = bool(extra and extra.scalar(fb.EXTRA_LOCATION, "b") == fb.LOCATION_EXTERNAL)
            if external or tensor.scalar(fb.TENSOR_DATA_BUFFER_IDX, "I"):
                initialized[index] = external
    return places, initialized


def _place(buffer: Buffer, table: int) -> Place:
    """Read an `AllocationDetails`, faster than a `Table` can."""
    fields = buffer.slots(table)
    memory, low, high = (
        read_u32(buffer.data, table + fields[slot])[0] if fields[slot] else 0
        for slot in (fb.ALLOCATION_MEMORY_ID, fb.ALLOCATION_OFFSET_LOW, fb.ALLOCATION_OFFSET_HIGH)
    )
    return memory, low, high


def read_instructions(
    buffer: Buffer,
    positions: list[int],
    operators: tuple[str, ...],
    backends: tuple[str, ...],
    value_count: int,
) -> tuple[Instruction, ...]:
    """Read the `Instruction` tables at `positions`, and check each index in them."""
    data, slots = buffer.data, buffer.slots
    calls = {
        fb.KERNEL_CALL: (InstructionKind.KERNEL, operators),
        fb.DELEGATE_CALL: (InstructionKind.DELEGATE, backends),
    }
    instructions = []
    for position in positions:
        fields = slots(position)
        type_at, table_at = fields[fb.UNION_TYPE], fields[fb.UNION_TABLE]
        if not type_at or not table_at:
            raise DamageError("an instruction is empty")
        code = data[position + type_at]
        table = position + table_at
        table += read_u32(data, table)[0]
        fields = slots(table)
        index = read_i32(data, table + at)[0] if (at := fields[fb.CALL_INDEX]) else 0
        if code in calls:
            kind, names = calls[code]
            if not 0 <= index < len(names):
                raise DamageError("an instruction calls an operator or delegate that is not listed")
            args = buffer.vector(table + at, "i") if (at := fields[fb.CALL_ARGS]) else ()
            instruction = _new(Instruction, (kind, names[index], args))
        elif code == fb.MOVE_CALL:
            target = read_i32(data, table + at)[0] if (at := fields[fb.MOVE_TO]) else 0
            instruction = Instruction(InstructionKind.MOVE, "", (index, target))
        elif code == fb.JUMP_FALSE_CALL:
            instruction = Instruction(InstructionKind.JUMP_FALSE, "", (index,))
        elif code == fb.FREE_CALL:
            instruction = Instruction(InstructionKind.FREE, "", (index,))
        else:
            raise too_new(f"instruction type {code}")
        check_indices(instruction.args, value_count)
        instructions.append(instruction)
    return tuple(instructions)


def check_indices(indices: tuple[int, ...], count: int, lowest: int = 0) -> None:
    """Raise `DamageError` unless each index names one of `count` values."""
    if indices and (min(indices) < lowest or max(indices) >= count):
        raise DamageError("an index names a value that does not exist")


def too_new(what: str) -> OpselError:
    """Return the error for a number that the schema did not have."""
    return OpselError(
        f"the model holds the unknown {what}",
        hint="It is damaged, or from an ExecuTorch newer than this opsel.",
    )
