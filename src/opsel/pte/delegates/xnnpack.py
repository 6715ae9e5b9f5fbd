"""Reads the node types of an XNNPACK blob, each with the datatypes of the values that it touches.

The numbers are those of ExecuTorch's `backends/xnnpack/serialization/schema.fbs`.
"""

import struct
from collections import defaultdict

from opsel.executorch.xnnpack import DATATYPES, VALUE_SLOTS
from opsel.files.flatbuffer import Buffer, DamageError, Table, read_u32

_NODE_TYPES = tuple(VALUE_SLOTS)
_HEADER_ID, _GRAPH_IDS = b"XH00", (b"XN00", b"XN01")
# From byte 10: the graph's offset and size, and the offset and size of the weights.
_HEADER = struct.Struct("<10xIIIQ")
_GRAPH_NODES, _GRAPH_VALUES, _GRAPH_CONSTANTS = 1, 2, 8
_CONSTANT_SIZE, _CONSTANT_KEY = 1, 2
_UNION_TYPE, _UNION_TABLE = 0, 1
_PLAIN_VALUE, _QUANTIZED_VALUE = 1, 2
_TENSOR_DATATYPE, _TENSOR_ID, _TENSOR_QUANTIZED_AT_LOAD = 0, 6, 7
_NO_VALUE = 0xFFFFFFFF


def read_nodes(blob: memoryview, model: Buffer) -> dict[str, frozenset[str]] | None:
    """Return the blob's node types, as in `{"Convert": {"fp32", "qint8"}}`.

    Return `None` if the blob has a version, a node type or a datatype that is not known here.
    The work is paid from the budget of `model`, since many delegates may share one blob.
    """
    data = _graph_bytes(blob)
    if data is None:
        return None
    graph = Table(Buffer(data), read_u32(data, 0)[0])
    if not graph.field(_GRAPH_NODES) or not graph.field(_GRAPH_VALUES):
        raise DamageError("its graph has no list of nodes or of values")
    nodes, values = graph.tables(_GRAPH_NODES), graph.tables(_GRAPH_VALUES)
    model.spend(8 * (len(nodes) + len(values)))
    datatypes = _datatypes_by_id(values)
    if datatypes is None:
        return None
    touched: dict[str, set[int]] = defaultdict(set)
    for node in nodes:
        number, fields = _union(node)
        if number > len(_NODE_TYPES):
            return None
        name = _NODE_TYPES[number - 1]
        touched[name].update(fields.scalar(slot, "I") for slot in VALUE_SLOTS[name])
    for ids in touched.values():
        ids.discard(_NO_VALUE)
        if not ids or not ids <= datatypes.keys():
            raise DamageError("a node uses a value that does not exist")
    return {name: frozenset(map(datatypes.__getitem__, ids)) for name, ids in touched.items()}


def named_weights(blob: memoryview) -> dict[str, int]:
    """Return the size of each constant that the blob looks up by name, in the model or a .ptd."""
    data = _graph_bytes(blob)
    places = Table(Buffer(data), read_u32(data, 0)[0]).tables(_GRAPH_CONSTANTS) if data else []
    sizes = {place.string(_CONSTANT_KEY): place.scalar(_CONSTANT_SIZE, "Q") for place in places}
    return {key: size for key, size in sizes.items() if key}


def _graph_bytes(blob: memoryview) -> memoryview | None:
    """Return the FlatBuffer, which an older blob has without a header. `None` if it is newer."""
    if blob[4:8] == _HEADER_ID:
        start, size, weights_start, weights_size = _HEADER.unpack_from(blob)
        if max(start + size, weights_start + weights_size) > len(blob):
            raise DamageError("its header describes more bytes than it has")
        blob = blob[start : start + size]
    identifier = bytes(blob[4:8])
    if identifier in _GRAPH_IDS:
        return blob
    if identifier[:2] in (b"XH", b"XN"):
        return None
    raise DamageError("it does not start as XNNPACK's blobs do")


def _datatypes_by_id(values: list[Table]) -> dict[int, str] | None:
    datatypes: dict[int, str] = {}
    for value in values:
        kind, fields = _union(value)
        if kind not in (_PLAIN_VALUE, _QUANTIZED_VALUE):
            return None
        tensor = fields if kind == _PLAIN_VALUE else fields.table(0)
        if tensor is None or (number := tensor.scalar(_TENSOR_DATATYPE, "H")) == 0:
            raise DamageError("a value has no datatype")
        # For an input that is quantized at load, the runtime adds a node that the blob lacks.
        if number > len(DATATYPES) or tensor.scalar(_TENSOR_QUANTIZED_AT_LOAD, "H"):
            return None
        datatypes.setdefault(tensor.scalar(_TENSOR_ID, "I"), DATATYPES[number - 1])
    return datatypes


def _union(holder: Table) -> tuple[int, Table]:
    number, member = holder.scalar(_UNION_TYPE, "B"), holder.table(_UNION_TABLE)
    if not number or member is None:
        raise DamageError("a node or a value is empty")
    return number, member
