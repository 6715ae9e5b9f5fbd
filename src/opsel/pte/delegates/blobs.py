"""Finds each delegate's blob in a model, and hands it to the reader for its backend."""

import struct

from opsel.executorch.xnnpack import BACKEND as XNNPACK
from opsel.files.flatbuffer import DamageError, Table
from opsel.pte import fields as fb
from opsel.pte.delegates import ethos_u, xnnpack
from opsel.pte.model import Blob


class BlobReader:
    """Reads the blobs of the model at `root`. One that several delegates share is read once."""

    def __init__(self, root: Table) -> None:
        self._root = root
        self._inline = root.table_positions(fb.PROGRAM_BACKEND_DELEGATE_DATA)
        self._segments = root.table_positions(fb.PROGRAM_SEGMENTS)
        self._read: dict[tuple[str, int, int], Blob] = {}

    def read(self, backend: str, delegate: Table) -> Blob:
        if backend not in (XNNPACK, ethos_u.BACKEND):
            return Blob()
        reference = delegate.table(fb.DELEGATE_PROCESSED)
        if reference is None:
            return Blob()
        place = reference.scalar(fb.BLOB_LOCATION, "B"), reference.scalar(fb.BLOB_INDEX, "I")
        if (key := (backend, *place)) not in self._read:
            self._read[key] = self._content(backend, self.bytes_at(*place))
        return self._read[key]

    def _content(self, backend: str, data: memoryview) -> Blob:
        try:
            if backend == ethos_u.BACKEND:
                return Blob(scratch=ethos_u.read_scratch(data, self._root.buffer))
            return Blob(nodes=xnnpack.read_nodes(data, self._root.buffer))
        except DamageError as error:
            raise DamageError(f"in a blob of {backend}, {error}") from None
        except (struct.error, IndexError, TypeError):
            raise DamageError(f"in a blob of {backend}, an offset leads past its end") from None

    def bytes_at(self, location: int, index: int) -> memoryview:
        """Return the blob that a delegate refers to, inline or in a segment."""
        buffer = self._root.buffer
        if location == fb.BLOB_INLINE and index < len(self._inline):
            return Table(buffer, self._inline[index]).byte_view(fb.ONLY_FIELD)
        has_segments = bytes(buffer.data[fb.HEADER_MAGIC]) == b"eh00"
        if location != fb.BLOB_IN_SEGMENT or index >= len(self._segments) or not has_segments:
            raise DamageError("a delegate's blob does not exist")
        segment = Table(buffer, self._segments[index])
        _, start = struct.unpack_from("<QQ", buffer.data, fb.HEADER_SIZES_AT)
        start += segment.scalar(fb.SEGMENT_OFFSET, "Q")
        return buffer.data[start : start + segment.scalar(fb.SEGMENT_SIZE, "Q")]
