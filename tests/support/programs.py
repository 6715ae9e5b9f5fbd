"""Writes small ExecuTorch programs that no exporter would: odd names, huge counts, shared data."""

import struct

import flatbuffers

FLOAT = 6


def _table(builder, slots, **fields):
    """`fields` maps s<slot> to an offset, or to a (type name, value) pair."""
    builder.StartObject(slots)
    for name, value in fields.items():
        if isinstance(value, tuple):
            getattr(builder, f"Prepend{value[0]}Slot")(int(name[1:]), value[1], None)
        else:
            builder.PrependUOffsetTRelativeSlot(int(name[1:]), value, 0)
    return builder.EndObject()


def _vector(builder, kind, width, items):
    builder.StartVector(width, len(items), max(width, 4))
    for item in reversed(items):
        getattr(builder, f"Prepend{kind}")(item)
    return builder.EndVector()


def _tables(builder, offsets):
    return _vector(builder, "UOffsetTRelative", 4, offsets)


def _tensor(builder, dtype, rank):
    sizes = _vector(builder, "Int32", 4, [2] * rank)
    order = _vector(builder, "Uint8", 1, range(rank))
    tensor = _table(builder, 4, s0=("Int8", dtype), s2=sizes, s3=order)
    return _table(builder, 2, s0=("Uint8", 5), s1=tensor)


def _call(builder, kind, index, args):
    call = _table(builder, 2, s0=("Int32", index), s1=args)
    return _table(builder, 2, s0=("Uint8", kind), s1=call)


def program(
    operators=("aten::add.out",),
    *,
    backends=(),
    calls=None,
    dtype=FLOAT,
    rank=2,
    method="forward",
    shared_args=None,
    op_index=None,
):
    """Calls each operator in turn, `calls` times in all, each on a tensor of its own.

    With `shared_args`, every call points at that one vector of value indices instead.
    """
    builder = flatbuffers.Builder()
    calls = len(operators) if calls is None else calls
    values = _tables(builder, [_tensor(builder, dtype, rank) for _ in range(calls + 1)])
    shared = _vector(builder, "Int32", 4, shared_args) if shared_args else None
    instructions = [
        _call(
            builder,
            1,
            number % len(operators) if op_index is None else op_index,
            shared or _vector(builder, "Int32", 4, [number, number, number + 1, number + 1]),
        )
        for number in range(calls)
    ]
    chains = _tables(builder, [_table(builder, 3, s2=_tables(builder, instructions))])
    names = [map(builder.CreateString, name.partition(".")[::2]) for name in operators]
    listed = _tables(builder, [_table(builder, 2, s0=name, s1=last) for name, last in names])
    delegates = [_table(builder, 1, s0=builder.CreateString(name)) for name in backends]
    plan = _table(
        builder,
        8,
        s0=builder.CreateString(method),
        s2=values,
        s5=chains,
        s6=listed,
        s7=_tables(builder, delegates),
    )
    builder.Finish(_table(builder, 2, s1=_tables(builder, [plan])), b"ET12")
    return bytes(builder.Output())


def write_with_weights(path, data, size):
    """`data`, whose header must be an extended one, followed by `size` bytes of sparse zeros."""
    assert data[8:12] == b"eh00"
    with open(path, "wb") as file:
        file.write(data)
        file.truncate(struct.unpack_from("<Q", data, 24)[0] + size)


def as_c_array(data, declaration="const unsigned char model[] = {"):
    rows = (
        ", ".join(f"0x{byte:02x}" for byte in data[at : at + 12]) for at in range(0, len(data), 12)
    )
    return declaration + "\n  " + ",\n  ".join(rows) + ",\n};\n"
