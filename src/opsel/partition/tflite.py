"""Reads the graph of a `.tflite` or `.circle` model, and never touches its weights.

The slots that are read here have the same numbers in both schemas.
"""

from __future__ import annotations

from opsel.common import limits
from opsel.common.files import Data
from opsel.common.flatbuffer import DamageError, Table, open_root
from opsel.common.identify import CIRCLE_ID, identifier
from opsel.partition.graph import UNNAMED, Graph, GraphTensor, ModelFormat, Node, Subgraph
from opsel.partition.tflite_names import OPCODE_NAMES, TYPE_NAMES

_CUSTOM = 32
_SEE_WIDE_CODE = 127
_OMITTED = -1
# By the tag of an operator's options (Call, If, While, CallOnce): the slots that hold a subgraph.
_CALL_SLOTS = {16: (0,), 92: (0, 1), 93: (0, 1), 103: (0,)}
_NAME_BYTES_PER_UNIT = 32


def read_tflite(data: Data, where: str) -> Graph:
    kind = ModelFormat.CIRCLE if identifier(data) == CIRCLE_ID else ModelFormat.TFLITE
    with open_root(data, where) as model:
        _check_nothing_is_cut(model)
        codes = [_opcode(table, kind) for table in model.tables(1)]
        tables = model.tables(2)
        if not tables:
            raise DamageError("it has no subgraphs")
        return Graph(kind, tuple(_subgraph(table, codes, kind, len(tables)) for table in tables))


def _check_nothing_is_cut(model: Table) -> None:
    size = len(model.buffer.data)
    for buffer in model.tables(4):
        buffer.byte_view(0)
        # A model over 2 GiB keeps its weights behind the flatbuffer. 0 and 1 mean "not there".
        offset = buffer.scalar(1, "Q")
        if offset > 1 and (needed := offset + buffer.scalar(2, "Q")) > size:
            raise DamageError(f"it has {size:,} bytes of at least {needed:,}")


def _opcode(table: Table, kind: ModelFormat) -> tuple[str, str]:
    """The opcode's name, and a custom operator's own."""
    narrow, wide = table.scalar(0, "b"), table.scalar(3, "i")
    # Circle's own codes are negative, and an old file has only the narrow field.
    code = narrow if kind is ModelFormat.CIRCLE and narrow < 0 else max(narrow, wide)
    if kind is ModelFormat.CIRCLE and narrow == _SEE_WIDE_CODE:
        code = wide
    if code == -1:
        raise DamageError("an opcode is invalid")
    custom_code = table.string(1) if code == _CUSTOM else ""
    if len(custom_code) > limits.NAME_LENGTH:
        raise DamageError(f"a custom operator's name is over {limits.NAME_LENGTH} characters")
    return OPCODE_NAMES[kind].get(code, f"UNKNOWN_{code}"), custom_code


def _subgraph(
    table: Table, codes: list[tuple[str, str]], kind: ModelFormat, subgraph_count: int
) -> Subgraph:
    tensors = tuple(_tensor(one, kind) for one in table.tables(0))
    nodes = tuple(_node(one, codes, tensors, subgraph_count) for one in table.tables(3))
    inputs, outputs = _indices(table, 1, tensors), _indices(table, 2, tensors)
    return Subgraph(table.string(4), tensors, nodes, inputs, outputs)


def _tensor(table: Table, kind: ModelFormat) -> GraphTensor:
    name = table.string(3)
    if "\\x" in name:
        # ONE compares bytes, so a name that is not UTF-8 must reach the .part file unchanged.
        name = str(table.byte_view(3), "utf-8", "surrogateescape")
    shape = table.vector(7, "i") or table.vector(0, "i")
    if len(shape) > limits.TENSOR_RANK:
        raise DamageError(f"a tensor's rank is over the limit of {limits.TENSOR_RANK}")
    number = table.scalar(1, "b")
    return GraphTensor(name or UNNAMED, TYPE_NAMES[kind].get(number, f"UNKNOWN_{number}"), shape)


def _node(
    table: Table,
    codes: list[tuple[str, str]],
    tensors: tuple[GraphTensor, ...],
    subgraph_count: int,
) -> Node:
    index = table.scalar(0, "I")
    if index >= len(codes):
        raise DamageError("an operator has an opcode that is not listed")
    opcode, custom_code = codes[index]
    inputs, outputs = _indices(table, 1, tensors), _indices(table, 2, tensors)
    name = tensors[outputs[0]].name if outputs else UNNAMED
    return Node(name, opcode, inputs, outputs, custom_code, _calls(table, subgraph_count))


def _indices(table: Table, slot: int, tensors: tuple[GraphTensor, ...]) -> tuple[int, ...]:
    indices = tuple(index for index in table.vector(slot, "i") if index != _OMITTED)
    if indices and (min(indices) < 0 or max(indices) >= len(tensors)):
        raise DamageError("an index names a tensor that does not exist")
    # A report repeats the name at each use, so one huge name must not be free to use.
    table.buffer.spend(sum(len(tensors[index].name) for index in indices) // _NAME_BYTES_PER_UNIT)
    return indices


def _calls(operator: Table, subgraph_count: int) -> tuple[int, ...]:
    slots = _CALL_SLOTS.get(operator.scalar(3, "B"))
    options = operator.table(4) if slots else None
    if not slots or options is None:
        return ()
    calls = tuple(options.scalar(slot, "I") for slot in slots)
    if max(calls) >= subgraph_count:
        raise DamageError("an operator calls a subgraph that does not exist")
    return calls
