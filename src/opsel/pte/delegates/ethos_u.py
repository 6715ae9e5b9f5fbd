"""Reads the size of the scratch memory that an Ethos-U blob states."""

import struct

from opsel.files.flatbuffer import Buffer, DamageError

BACKEND = "EthosUBackend"

# A block's name, the size of its data, and padding. The data follows, padded to 16 bytes.
_BLOCK = struct.Struct("<16sI12x")


def read_scratch(blob: memoryview, model: Buffer) -> int:
    """Return the bytes that each call takes from the temp allocator.

    The blob is a list of blocks, from `vela_bin_stream` to `vela_end_stream`. It is 0 for one
    from before `scratch_size`, which holds its scratch memory itself.
    """
    if bytes(blob[:15]) != b"vela_bin_stream":
        raise DamageError("it does not start with vela_bin_stream")
    position = scratch = 0
    while position + _BLOCK.size <= len(blob):
        model.spend(_BLOCK.size)
        name, size = _BLOCK.unpack_from(blob, position)
        position += _BLOCK.size
        if name.startswith(b"vela_end_stream"):
            return scratch
        if name.startswith(b"scratch_size"):
            scratch = int.from_bytes(blob[position : position + 4], "little")
        position += size + -size % 16
    raise DamageError("it does not end with vela_end_stream")
