"""Finds the stored bytes of a model's tensors: its weights, and the state that it starts with."""

import struct
from collections.abc import Mapping
from typing import NamedTuple

from opsel.errors import OpselError, quoted
from opsel.files.flatbuffer import DamageError, Table, open_root
from opsel.files.reading import Data
from opsel.pte import fields as fb
from opsel.pte.model import Model, Tensor, tensor_bytes
from opsel.pte.reader import plain_model
from opsel.pte.values import tensor_tables

# The slots of `flat_tensor.fbs`, and where a .ptd file's header states the start of its segments.
_FILE_SEGMENTS, _FILE_NAMED_DATA = 1, 2
_NAMED_KEY, _NAMED_LAYOUT = 0, 2
_LAYOUT_DTYPE, _LAYOUT_SIZES, _LAYOUT_DIM_ORDER = range(3)
_FILE_SEGMENTS_START_AT = 32


class NamedTensor(NamedTuple):
    """A tensor in a .ptd file."""

    layout: tuple[int, tuple[int, ...], tuple[int, ...]]
    """Its dtype, shape and dim order."""
    data: memoryview


def read_named_tensors(data: Data, where: str) -> dict[str, NamedTensor]:
    """Return the tensors of a .ptd file by name. A delegate's blob is left out."""
    with open_root(data, where) as root:
        segments = _segments(root, _FILE_SEGMENTS, _FILE_SEGMENTS_START_AT)
        return {
            entry.string(_NAMED_KEY): NamedTensor(
                (
                    layout.scalar(_LAYOUT_DTYPE, "B"),
                    layout.vector(_LAYOUT_SIZES, "i"),
                    layout.vector(_LAYOUT_DIM_ORDER, "B"),
                ),
                segments[entry.scalar(fb.NAMED_DATA_SEGMENT_INDEX, "I")],
            )
            for entry in root.tables(_FILE_NAMED_DATA)
            if (layout := entry.table(_NAMED_LAYOUT))
        }


def read_tensor_data(
    data: Data, where: str, model: Model, named: Mapping[str, NamedTensor]
) -> list[dict[int, memoryview]]:
    """Return, for each method, the bytes of each tensor that has some, by the index of its value.

    `named` holds the tensors of the model's .ptd files.
    """
    with open_root(plain_model(data, where), where) as root:
        has_header = bytes(root.buffer.data[fb.HEADER_MAGIC]) == b"eh00"
        segments = (
            _segments(root, fb.PROGRAM_SEGMENTS, fb.HEADER_SIZES_AT + 8) if has_header else []
        )
        inline = root.tables(fb.PROGRAM_CONSTANT_BUFFER)
        constants = _buffers(root.table(fb.PROGRAM_CONSTANT_SEGMENT), segments) or [
            buffer.byte_view(fb.ONLY_FIELD) for buffer in inline
        ]
        # The runtime takes all initial state from the first of these segments.
        states = _buffers(next(iter(root.tables(fb.PROGRAM_MUTABLE_DATA_SEGMENTS)), None), segments)
        found: list[dict[int, memoryview]] = []
        for plan, method in zip(root.tables(fb.PROGRAM_EXECUTION_PLAN), model.methods, strict=True):
            found.append({})
            for index, table in tensor_tables(plan):
                tensor = method.values[index]
                assert isinstance(tensor, Tensor)
                if 0 in tensor.shape:
                    continue
                extra = table.table(fb.TENSOR_EXTRA_TENSOR_INFO)
                if extra and extra.scalar(fb.EXTRA_LOCATION, "b") == fb.LOCATION_EXTERNAL:
                    stored = _named(extra.string(fb.EXTRA_FULLY_QUALIFIED_NAME), tensor, named)
                elif buffer := table.scalar(fb.TENSOR_DATA_BUFFER_IDX, "I"):
                    stored = (constants if tensor.constant else states)[buffer]
                else:
                    continue
                found[-1][index] = _part(stored, 0, tensor_bytes(tensor.dtype, tensor.shape))
        return found


def _segments(root: Table, slot: int, start_at: int) -> list[memoryview]:
    data = root.buffer.data
    (start,) = struct.unpack_from("<Q", data, start_at)
    return [
        _part(data, start + part.scalar(fb.SEGMENT_OFFSET, "Q"), part.scalar(fb.SEGMENT_SIZE, "Q"))
        for part in root.tables(slot)
    ]


def _buffers(subsegments: Table | None, segments: list[memoryview]) -> list[memoryview]:
    """Return each buffer, up to the end of its segment: the file states only where it starts."""
    offsets = subsegments.vector(fb.SUBSEGMENT_OFFSETS, "Q") if subsegments else ()
    if not subsegments or not offsets or not segments:
        return []
    segment = segments[subsegments.scalar(fb.SUBSEGMENT_SEGMENT_INDEX, "I")]
    return [segment[offset:] for offset in offsets]


def _part(data: memoryview, start: int, size: int) -> memoryview:
    part = data[start : start + size]
    if len(part) != size:
        raise DamageError("a tensor's data runs past the end of its segment or of the file")
    return part


def _named(name: str, tensor: Tensor, named: Mapping[str, NamedTensor]) -> memoryview:
    hint = "Give the .ptd file that was exported with this model."
    if name not in named:
        raise OpselError(f"no .ptd file that was given holds its weight {quoted(name)}", hint=hint)
    if named[name].layout != (tensor.dtype, tensor.shape, tensor.dim_order):
        raise OpselError(
            f"its weight {quoted(name)} has another dtype, shape or dim order in the .ptd file",
            hint=hint,
        )
    return named[name].data
