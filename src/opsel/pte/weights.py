"""Adds up the data in a model's file: its weights, and the blobs of its delegates."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from opsel.executorch.dtypes import DType
from opsel.executorch.xnnpack import BACKEND as XNNPACK
from opsel.files.flatbuffer import DamageError, Table, open_root
from opsel.files.reading import Data
from opsel.pte import fields as fb
from opsel.pte.delegates import xnnpack
from opsel.pte.delegates.blobs import BlobReader
from opsel.pte.model import tensor_bytes
from opsel.pte.reader import plain_model
from opsel.pte.values import tensor_tables

_NAMED_DATA_KEY = 0

_Constant = tuple[int | str, int]
"""A constant's buffer, or its name if it is in a .ptd file, and its size."""


class StoredBytes(NamedTuple):
    """The data of a model, beside its graphs."""

    weights: int
    """Constants, the initial state of buffers, and the weights that delegates look up by name."""
    stored_weights: int
    """What those take in the file, where equal tensors are stored once and each is padded."""
    delegates: int
    """The blobs that delegates compiled. A blob may hold further weights."""
    external_weights: int


def read_stored_bytes(data: Data, where: str) -> StoredBytes:
    """Add up a model's constants and segments. `read_model` must accept `data`."""
    with open_root(plain_model(data, where), where) as root:
        segments = root.tables(fb.PROGRAM_SEGMENTS)
        sizes = [segment.scalar(fb.SEGMENT_SIZE, "Q") for segment in segments]
        of_constants, of_other_weights = _weight_segments(root) if sizes else (set(), set())
        if any(index >= len(sizes) for index in of_constants | of_other_weights):
            raise DamageError("its weights are in a segment that does not exist")
        other_weights = sum(sizes[index] for index in of_other_weights - of_constants)
        in_segments = other_weights + sum(sizes[index] for index in of_constants)
        constants: Counter[_Constant] = Counter()
        for method in root.tables(fb.PROGRAM_EXECUTION_PLAN):
            # The union counts a tensor once, though several methods share it.
            constants |= Counter(_constants(method))
        return StoredBytes(
            other_weights + sum(size for key, size in constants.elements() if type(key) is int),
            in_segments + _inline_bytes(root, fb.PROGRAM_CONSTANT_BUFFER),
            sum(sizes) - in_segments + _inline_bytes(root, fb.PROGRAM_BACKEND_DELEGATE_DATA),
            sum(size for key, size in constants if type(key) is str)
            + _delegates_external_bytes(root),
        )


def _constants(method: Table) -> Iterator[_Constant]:
    for _, tensor in tensor_tables(method):
        dtype = DType(tensor.scalar(fb.TENSOR_SCALAR_TYPE, "B"))
        size = tensor_bytes(dtype, tensor.vector(fb.TENSOR_SIZES, "i"))
        extra = tensor.table(fb.TENSOR_EXTRA_TENSOR_INFO)
        if extra and extra.scalar(fb.EXTRA_LOCATION, "b") == fb.LOCATION_EXTERNAL:
            yield extra.string(fb.EXTRA_FULLY_QUALIFIED_NAME), size
        elif not tensor.field(fb.TENSOR_ALLOCATION_INFO) and (
            buffer := tensor.scalar(fb.TENSOR_DATA_BUFFER_IDX, "I")
        ):
            yield buffer, size


def _delegates_external_bytes(root: Table) -> int:
    """Add up the weights that XNNPACK looks up by a name which the model does not hold."""
    places = {
        (blob.scalar(fb.BLOB_LOCATION, "B"), blob.scalar(fb.BLOB_INDEX, "I"))
        for method in root.tables(fb.PROGRAM_EXECUTION_PLAN)
        for delegate in method.tables(fb.PLAN_DELEGATES)
        if delegate.string(fb.DELEGATE_ID) == XNNPACK
        and (blob := delegate.table(fb.DELEGATE_PROCESSED))
    }
    reader, sizes = BlobReader(root), {}
    for place in places:
        sizes.update(xnnpack.named_weights(reader.bytes_at(*place)))
    held = {entry.string(_NAMED_DATA_KEY) for entry in root.tables(fb.PROGRAM_NAMED_DATA)}
    return sum(size for key, size in sizes.items() if key not in held)


def _weight_segments(root: Table) -> tuple[set[int], set[int]]:
    """Return the segment of the constants, and those of mutable buffers and of named data."""
    constants = root.table(fb.PROGRAM_CONSTANT_SEGMENT)
    of_constants = set()
    # A model without a constant segment still has this table, with no offsets in it.
    if constants and constants.vector(fb.SUBSEGMENT_OFFSETS, "Q"):
        of_constants.add(constants.scalar(fb.SUBSEGMENT_SEGMENT_INDEX, "I"))
    mutable = root.tables(fb.PROGRAM_MUTABLE_DATA_SEGMENTS)
    named = root.tables(fb.PROGRAM_NAMED_DATA)
    return of_constants, {
        *(part.scalar(fb.SUBSEGMENT_SEGMENT_INDEX, "I") for part in mutable),
        *(entry.scalar(fb.NAMED_DATA_SEGMENT_INDEX, "I") for entry in named),
    }


def _inline_bytes(root: Table, field: int) -> int:
    return sum(len(blob.byte_view(fb.ONLY_FIELD)) for blob in root.tables(field))
