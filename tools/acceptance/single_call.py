"""Writes a program of one kernel call, and notes the bytes that a sweep may change in it.

Exporting takes seconds for each program. Changing a few bytes of this one takes no time.
"""

import math
from typing import NamedTuple

import flatbuffers

from acceptance.arguments import AnyScalar, DimOrderOfOut, DtypeOf, Either, OutInt32, Tensor
from opsel.executorch.acceptance.table import LIST_MARK

# The members of program.fbs's union KernelTypes.
NULL, INT, BOOL, DOUBLE, TENSOR, STRING = range(1, 7)
INT_LIST, DOUBLE_LIST, BOOL_LIST, TENSOR_LIST, OPTIONAL_TENSOR_LIST = range(7, 12)
_KERNEL_CALL = 1
_WIDEST_DTYPE = 16
_PRIMS = ("executorch_prim::", "aten::_local_scalar_dense", "aten::sym_")
# The fields of each table of program.fbs, in order, as far as they are written here.
_FIELDS = {
    "Value": "item",
    "EValue": "val_type val",
    "AllocationDetails": "memory_id memory_offset_low",
    "Tensor": "scalar_type storage_offset sizes dim_order requires_grad data_buffer allocation",
    "Operator": "name overload",
    "KernelCall": "op_index args",
    "Instruction": "instr_args_type instr_args",
    "Chain": "inputs outputs instructions",
    "ExecutionPlan": "name meta values inputs outputs chains operators delegates buffer_sizes",
    "SubsegmentOffsets": "segment_index offsets",
    "DataSegment": "offset size",
    "Program": "version execution_plan constant_buffer delegate_data segments constant_segment",
}
_WIDTHS = {"Uint8": 1, "Int32": 4, "Int64": 8, "Float64": 8, "UOffsetTRelative": 4}


class Operand(NamedTuple):
    """A tensor argument or a list of tensors, and where in the program it is described.

    Each place counts back from the end of the program, as FlatBuffers does.
    """

    name: str
    tensor: Tensor
    dtype_places: list[int]
    order_places: list[list[int]]
    """For each dim order that follows this operand's, the place of each of its dims."""
    int32_places: list[int]
    """Flags that say whether this operand is Int."""


class Choice(NamedTuple):
    """An argument that can be pointed at one of several values."""

    place: int
    values: tuple[int, ...]


class SingleCall:
    """A program, in `data`, that calls an operator once."""

    def __init__(self, operator, schema, call):
        self._builder = flatbuffers.Builder()
        self._builder.ForceDefaults(True)
        self._values, self._inputs, self._planned = [], [], 0
        self.operands = {
            name: Operand(
                name + LIST_MARK if isinstance(value, list) else name, tensors[0], [], [], []
            )
            for name, value in call.items()
            if (tensors := _tensors_in(value))
        }
        indices = {
            argument.name: self._argument(argument.name, str(argument.type), call[argument.name])
            for argument in schema.arguments
        }
        stack = [options[0] for options in indices.values()]
        returned = self._returned(operator, schema, indices)
        outs = [call[argument.name] for argument in schema.arguments if argument.is_out]
        self.returns_a_list = len(outs) > 1 or any(isinstance(out, list) for out in outs)
        self.result = _tensors_in(outs[0] if outs else next(iter(call.values())))[0]
        self.key_length = len(self.operands) + len(returned)
        arguments = self._vector("Int32", stack + returned)
        choices = {
            name: Choice(arguments - 4 - 4 * position, options)
            for position, (name, options) in enumerate(indices.items())
            if len(options) > 1
        }
        self.scalars = [choices[name] for name in choices if isinstance(call[name], AnyScalar)]
        self.alternatives = [choice for choice in choices.values() if choice not in self.scalars]
        self.data = self._finish(operator, arguments)

    def _returned(self, operator, schema, indices):
        """Return the value that the exporter puts after the arguments. A prim has none."""
        if operator.startswith(_PRIMS):
            return []
        outs = [indices[argument.name][0] for argument in schema.arguments if argument.is_out]
        if len(outs) > 1:
            return [self._value(TENSOR_LIST, self._vector("Int32", outs))]
        return outs or [indices["self"][0]]

    def _argument(self, name, type_name, value):
        """Write an argument, and return the index of each value that it may point at."""
        if isinstance(value, AnyScalar):
            return tuple(self._scalar(kind(value.value)) for kind in (bool, int, float))
        if isinstance(value, Either):
            return tuple(map(self._scalar, value))
        if isinstance(value, DtypeOf):
            followed = self.operands[value.name]
            index = self._scalar(int(followed.tensor.dtype), followed.dtype_places)
            optional = value.or_none and "Optional" in type_name
            return (index, self._scalar(None)) if optional else (index,)
        if isinstance(value, OutInt32):
            return (self._scalar(False, self.operands["out"].int32_places),)
        if isinstance(value, DimOrderOfOut):
            out, places = self.operands["out"], []
            dims = [self._scalar(dim, places) for dim in range(len(out.tensor.shape))]
            out.order_places.append(places)
            return (self._value(INT_LIST, self._vector("Int64", dims)),)
        if isinstance(value, Tensor):
            return (self._tensor(name, value),)
        if isinstance(value, list | tuple):
            return (self._list(name, type_name, value),)
        return (self._scalar(float(value) if type_name == "float" else value),)

    def _list(self, name, type_name, items):
        if "Tensor" in type_name:
            indices = [self._tensor(name, item) if item else self._scalar(None) for item in items]
            kind = OPTIONAL_TENSOR_LIST if "Optional[Tensor" in type_name else TENSOR_LIST
            return self._value(kind, self._vector("Int32", indices))
        if "float" in type_name:
            return self._value(DOUBLE_LIST, self._vector("Float64", items))
        if "bool" in type_name:
            return self._value(BOOL_LIST, self._vector("Uint8", items))
        return self._value(INT_LIST, self._vector("Int64", [self._scalar(item) for item in items]))

    def _scalar(self, value, places=None):
        if value is None:
            return self._evalue(NULL, self._table("Value"))
        if isinstance(value, str):
            return self._value(STRING, self._builder.CreateString(value))
        kinds = {bool: (BOOL, "Uint8"), int: (INT, "Int64"), float: (DOUBLE, "Float64")}
        kind, stored_as = kinds[type(value)]
        return self._evalue(kind, self._table("Value", places, item=(stored_as, value)))

    def _tensor(self, name, tensor):
        operand, rank = self.operands[name], len(tensor.shape)
        sizes, order = self._vector("Int32", tensor.shape), self._vector("Uint8", range(rank))
        operand.order_places.append([order - 4 - dim for dim in range(rank)])
        allocation = self._table(
            "AllocationDetails", memory_id=("Int32", 1), memory_offset_low=("Int32", self._planned)
        )
        # A kernel that misreads a dtype must find room, and not its neighbour's elements.
        self._planned += (math.prod(tensor.shape) + 4) * _WIDEST_DTYPE
        table = self._table(
            "Tensor",
            operand.dtype_places,
            scalar_type=("Uint8", tensor.dtype),
            sizes=sizes,
            dim_order=order,
            allocation=allocation,
        )
        if not tensor.zeros:  # The runner clears all memory, and fills the inputs with ones.
            self._inputs.append(len(self._values))
        return self._evalue(TENSOR, table)

    def _finish(self, operator, arguments):
        table, tables, text = self._table, self._tables, self._builder.CreateString
        name, _, overload = operator.partition(".")
        call = table("KernelCall", op_index=("Int32", 0), args=arguments)
        instruction = table("Instruction", instr_args_type=("Uint8", _KERNEL_CALL), instr_args=call)
        plan = table(
            "ExecutionPlan",
            name=text("forward"),
            values=tables(*self._values),
            inputs=self._vector("Int32", self._inputs),
            outputs=self._vector("Int32", []),
            chains=tables(table("Chain", instructions=tables(instruction))),
            operators=tables(table("Operator", name=text(name), overload=text(overload))),
            delegates=tables(),
            buffer_sizes=self._vector("Int64", [0, self._planned]),
        )
        program = table(
            "Program",
            execution_plan=tables(plan),
            segments=tables(table("DataSegment")),
            constant_segment=table("SubsegmentOffsets", offsets=self._vector("Int64", [0])),
        )
        self._builder.Finish(program, b"ET12")
        return bytes(self._builder.Output())

    def _value(self, kind, offset):
        return self._evalue(kind, self._table("Value", item=offset))

    def _evalue(self, kind, table):
        self._values.append(self._table("EValue", val_type=("Uint8", kind), val=table))
        return len(self._values) - 1

    def _table(self, table, places=None, /, **fields):
        """Write a table. A field is an offset, or a type and a number, whose place is noted."""
        names = _FIELDS[table].split()
        self._builder.StartObject(len(names))
        for name, value in fields.items():
            if isinstance(value, tuple):
                getattr(self._builder, f"Prepend{value[0]}Slot")(names.index(name), value[1], 0)
                if places is not None:
                    places.append(self._builder.Offset())
            else:
                self._builder.PrependUOffsetTRelativeSlot(names.index(name), value, 0)
        return self._builder.EndObject()

    def _tables(self, *offsets):
        return self._vector("UOffsetTRelative", offsets)

    def _vector(self, kind, items):
        self._builder.StartVector(_WIDTHS[kind], len(items), max(_WIDTHS[kind], 4))
        for item in reversed(items):
            getattr(self._builder, f"Prepend{kind}")(item)
        return self._builder.EndVector()


def _tensors_in(value):
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, Tensor)]
