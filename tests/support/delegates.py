"""Writes delegates' blobs, and models that hold them."""

import struct

import flatbuffers

from opsel.executorch.xnnpack import DATATYPES, VALUE_SLOTS
from support import DATA
from support.programs import _table, _tables, _vector

XNNPACK = DATA / "xnnpack"
CNN, CNN_INT8, MLP_F16 = (XNNPACK / f"{name}.pte" for name in ("cnn_f32", "cnn_int8", "mlp_f16"))


def xnnpack_blob(*nodes, identifier=b"XN01", header=True, ids=None, quantized_at_load=0):
    """Each node is a type and the datatype of all its values, by name or by number.

    With `ids`, the nodes name that value in place of their own.
    """
    builder = flatbuffers.Builder()
    values, built = [], []
    for number, (node, datatype) in enumerate(nodes):
        code = DATATYPES.index(datatype) + 1 if isinstance(datatype, str) else datatype
        more = {"s7": ("Int16", quantized_at_load)} if quantized_at_load else {}
        tensor = _table(builder, 8, s0=("Int16", code), s6=("Uint32", number), **more)
        values.append(_table(builder, 2, s0=("Uint8", 1), s1=tensor))
        used = ("Uint32", number if ids is None else ids)
        fields = _table(builder, 20, **{f"s{slot}": used for slot in VALUE_SLOTS.get(node, ())})
        kind = list(VALUE_SLOTS).index(node) + 1 if isinstance(node, str) else node
        built.append(_table(builder, 2, s0=("Uint8", kind), s1=fields))
    lists = {"s1": _tables(builder, built), "s2": _tables(builder, values)}
    builder.Finish(_table(builder, 3, **lists), identifier)
    graph = bytes(builder.Output())
    head = struct.pack("<4x4sHIIIQ2x", b"XH00", 30, 32, len(graph), 32 + len(graph), 0)
    return head + graph if header else graph


def ethos_u_blob(scratch):
    blocks = [
        (b"vela_bin_stream", b""),
        (b"cmd_data", b"COP1" + b"scratch_size" * 3),
        (b"scratch_size", struct.pack("<I", scratch)),
        (b"vela_end_stream", b""),
    ]
    return b"".join(
        struct.pack("<16sI12x", name, len(data)) + data + bytes(-len(data) % 16)
        for name, data in blocks
    )


def delegating(*blobs, backend="XnnpackBackend", index=None, scratch=()):
    """A model with one delegate for each blob, which lies inline.

    Each number in `scratch` adds a call of the next delegate, with that many scratch buffers.
    """
    builder = flatbuffers.Builder()
    empty = _tables(builder, [])
    inline = [_table(builder, 1, s0=builder.CreateByteVector(blob)) for blob in blobs]
    delegates = [
        _table(
            builder,
            3,
            s2=empty,
            s0=builder.CreateString(backend),
            s1=_table(builder, 2, s1=("Uint32", number if index is None else index)),
        )
        for number in range(len(blobs))
    ]
    buffer = _table(builder, 2, s0=_table(builder, 3, s0=("Uint32", 1)), s1=("Uint64", 8))
    calls = [
        _table(builder, 3, s0=("Int32", at), s1=empty, s2=_tables(builder, [buffer] * count))
        for at, count in enumerate(scratch)
    ]
    calls = [_table(builder, 2, s0=("Uint8", 2), s1=call) for call in calls]
    plan = _table(
        builder,
        9,
        s0=builder.CreateString("forward"),
        **dict.fromkeys(("s2", "s3", "s4"), empty),
        s5=_tables(builder, [_table(builder, 3, s2=_tables(builder, calls))]),
        s7=_tables(builder, delegates),
        s8=_vector(builder, "Int64", 8, [0, 8]),
    )
    lists = {"s1": _tables(builder, [plan]), "s3": _tables(builder, inline)}
    no_constants = _table(builder, 2, s1=_vector(builder, "Uint64", 8, [0]))
    builder.Finish(_table(builder, 6, **lists, s5=no_constants), b"ET12")
    return bytes(builder.Output())
