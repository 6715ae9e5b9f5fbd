"""Reads the graph of a `.tflite` or `.circle` model, and never touches its weights.

The fields that are read here have the same numbers in both schemas.
"""

from opsel.files import limits
from opsel.files.flatbuffer import DamageError, Table, open_root
from opsel.files.identify import CIRCLE_ID, identifier
from opsel.files.reading import Data
from opsel.partition.graph import UNNAMED, Graph, GraphTensor, ModelFormat, Node, Subgraph
from opsel.partition.tflite import fields as fb
from opsel.partition.tflite.names import OPCODE_NAMES, TYPE_NAMES

_CUSTOM = 32
_SEE_WIDE_CODE = 127
_OMITTED = -1
_NAME_BYTES_PER_UNIT = 32


def read_tflite(data: Data, where: str) -> Graph:
    """Return every subgraph. Damage raises an `OpselError` that names `where`."""
    kind = ModelFormat.CIRCLE if identifier(data) == CIRCLE_ID else ModelFormat.TFLITE
    with open_root(data, where) as model:
        _check_nothing_is_cut(model)
        codes = [_opcode(table, kind) for table in model.tables(fb.MODEL_OPERATOR_CODES)]
        tables = model.tables(fb.MODEL_SUBGRAPHS)
        if not tables:
            raise DamageError("it has no subgraphs")
        return Graph(kind, tuple(_subgraph(table, codes, kind, len(tables)) for table in tables))


def _check_nothing_is_cut(model: Table) -> None:
    size = len(model.buffer.data)
    for buffer in model.tables(fb.MODEL_BUFFERS):
        buffer.byte_view(fb.BUFFER_DATA)
        # A model over 2 GiB keeps its weights behind the flatbuffer. 0 and 1 mean "not there".
        offset = buffer.scalar(fb.BUFFER_OFFSET, "Q")
        if offset > 1 and (needed := offset + buffer.scalar(fb.BUFFER_SIZE, "Q")) > size:
            raise DamageError(f"it has {size:,} bytes of at least {needed:,}")


def _opcode(table: Table, kind: ModelFormat) -> tuple[str, str]:
    """Return the opcode's name, and the name of a custom operator or else nothing."""
    narrow = table.scalar(fb.OPERATOR_CODE_DEPRECATED_BUILTIN_CODE, "b")
    wide = table.scalar(fb.OPERATOR_CODE_BUILTIN_CODE, "i")
    # Circle's own codes are negative, and an old file has only the narrow field.
    code = narrow if kind is ModelFormat.CIRCLE and narrow < 0 else max(narrow, wide)
    if kind is ModelFormat.CIRCLE and narrow == _SEE_WIDE_CODE:
        code = wide
    if code == -1:
        raise DamageError("an opcode is invalid")
    custom_code = table.string(fb.OPERATOR_CODE_CUSTOM_CODE) if code == _CUSTOM else ""
    if len(custom_code) > limits.NAME_LENGTH:
        raise DamageError(f"a custom operator's name is over {limits.NAME_LENGTH} characters")
    return OPCODE_NAMES[kind].get(code, f"UNKNOWN_{code}"), custom_code


def _subgraph(
    table: Table, codes: list[tuple[str, str]], kind: ModelFormat, subgraph_count: int
) -> Subgraph:
    tensors = tuple(_tensor(tensor, kind) for tensor in table.tables(fb.SUBGRAPH_TENSORS))
    nodes = tuple(
        _node(operator, codes, tensors, subgraph_count)
        for operator in table.tables(fb.SUBGRAPH_OPERATORS)
    )
    inputs = _indices(table, fb.SUBGRAPH_INPUTS, tensors)
    outputs = _indices(table, fb.SUBGRAPH_OUTPUTS, tensors)
    return Subgraph(table.string(fb.SUBGRAPH_NAME), tensors, nodes, inputs, outputs)


def _tensor(table: Table, kind: ModelFormat) -> GraphTensor:
    name = table.string(fb.TENSOR_NAME)
    if "\\x" in name:
        # ONE compares bytes, so a name that is not UTF-8 must reach the .part file unchanged.
        name = str(table.byte_view(fb.TENSOR_NAME), "utf-8", "surrogateescape")
    shape = table.vector(fb.TENSOR_SHAPE_SIGNATURE, "i") or table.vector(fb.TENSOR_SHAPE, "i")
    if len(shape) > limits.TENSOR_RANK:
        raise DamageError(f"a tensor's rank is over the limit of {limits.TENSOR_RANK}")
    number = table.scalar(fb.TENSOR_TYPE, "b")
    return GraphTensor(name or UNNAMED, TYPE_NAMES[kind].get(number, f"UNKNOWN_{number}"), shape)


def _node(
    table: Table,
    codes: list[tuple[str, str]],
    tensors: tuple[GraphTensor, ...],
    subgraph_count: int,
) -> Node:
    index = table.scalar(fb.OPERATOR_OPCODE_INDEX, "I")
    if index >= len(codes):
        raise DamageError("an operator has an opcode that is not listed")
    opcode, custom_code = codes[index]
    inputs = _indices(table, fb.OPERATOR_INPUTS, tensors)
    outputs = _indices(table, fb.OPERATOR_OUTPUTS, tensors)
    name = tensors[outputs[0]].name if outputs else UNNAMED
    return Node(name, opcode, inputs, outputs, custom_code, _calls(table, subgraph_count))


def _indices(table: Table, slot: int, tensors: tuple[GraphTensor, ...]) -> tuple[int, ...]:
    indices = tuple(index for index in table.vector(slot, "i") if index != _OMITTED)
    if indices and (min(indices) < 0 or max(indices) >= len(tensors)):
        raise DamageError("an index names a tensor that does not exist")
    # A report repeats a name at each use, so each use of a long name counts against the limit.
    table.buffer.spend(sum(len(tensors[index].name) for index in indices) // _NAME_BYTES_PER_UNIT)
    return indices


def _calls(operator: Table, subgraph_count: int) -> tuple[int, ...]:
    slots = fb.SUBGRAPH_FIELDS_BY_OPTIONS.get(
        operator.scalar(fb.OPERATOR_BUILTIN_OPTIONS_TYPE, "B")
    )
    options = operator.table(fb.OPERATOR_BUILTIN_OPTIONS) if slots else None
    if not slots or options is None:
        return ()
    calls = tuple(options.scalar(slot, "I") for slot in slots)
    if max(calls) >= subgraph_count:
        raise DamageError("an operator calls a subgraph that does not exist")
    return calls
