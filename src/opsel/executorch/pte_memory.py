"""Reads where a program's data lies: its tensors in planned memory, and its weights in the file."""

from __future__ import annotations

from typing import NamedTuple

from opsel.common.files import Data
from opsel.common.flatbuffer import DamageError, Table, open_root
from opsel.executorch import pte_fields as fb
from opsel.executorch.program import Place as Place
from opsel.executorch.pte import plain_program
from opsel.executorch.pte_values import planned_places


class StoredBytes(NamedTuple):
    """The data in a program's file, beside its graphs."""

    weights: int
    """Constants, the initial state of buffers, and the weights that delegates look up by name."""
    delegates: int
    """The blobs that delegates compiled. A blob may hold further weights."""


def read_places(data: Data, where: str) -> list[dict[int, Place]]:
    """Return each method's planned tensors, by value index. `read_program` must accept `data`."""
    with open_root(plain_program(data, where), where) as root:
        return [planned_places(method) for method in root.tables(fb.PROGRAM_EXECUTION_PLAN)]


def read_stored_bytes(data: Data, where: str) -> StoredBytes:
    """Add up a program's segments and inline buffers. `read_program` must accept `data`."""
    with open_root(plain_program(data, where), where) as root:
        sizes = [
            segment.scalar(fb.SEGMENT_SIZE, "Q") for segment in root.tables(fb.PROGRAM_SEGMENTS)
        ]
        of_weights = _weight_segments(root) if sizes else set()
        if any(index >= len(sizes) for index in of_weights):
            raise DamageError("its weights are in a segment that does not exist")
        weights = sum(sizes[index] for index in of_weights)
        return StoredBytes(
            weights + _inline_bytes(root, fb.PROGRAM_CONSTANT_BUFFER),
            sum(sizes) - weights + _inline_bytes(root, fb.PROGRAM_BACKEND_DELEGATE_DATA),
        )


def _weight_segments(root: Table) -> set[int]:
    parts = root.tables(fb.PROGRAM_MUTABLE_DATA_SEGMENTS)
    constants = root.table(fb.PROGRAM_CONSTANT_SEGMENT)
    # A program without a constant segment still has this table, with no offsets in it.
    if constants and constants.vector(fb.SUBSEGMENT_OFFSETS, "Q"):
        parts.append(constants)
    named = root.tables(fb.PROGRAM_NAMED_DATA)
    return {
        *(part.scalar(fb.SUBSEGMENT_SEGMENT_INDEX, "I") for part in parts),
        *(entry.scalar(fb.NAMED_DATA_SEGMENT_INDEX, "I") for entry in named),
    }


def _inline_bytes(root: Table, field: int) -> int:
    return sum(len(blob.byte_view(fb.ONLY_FIELD)) for blob in root.tables(field))
