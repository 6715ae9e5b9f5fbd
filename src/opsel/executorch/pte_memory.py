"""Where a program's tensors lie in planned memory. Only its graph needs this.

The exporter leaves out a view whose shape is static: no instruction joins the view to its base,
and all that they share is their place.
"""

from __future__ import annotations

from opsel.common.files import Data
from opsel.common.flatbuffer import Table, open_root
from opsel.common.identify import BUNDLE_ID, identifier

Place = tuple[int, int, int]
"""The arena, and the low and the high half of the offset."""

_TENSOR = 5


def read_places(data: Data, where: str) -> list[dict[int, Place]]:
    """For each method, by the index of the value. `read_program` must have accepted `data`."""
    if identifier(data) == BUNDLE_ID:
        with open_root(data, where) as bundle:
            data = bundle.byte_view(2)
    with open_root(data, where) as root:
        return [_places(method) for method in root.tables(1)]


def _places(method: Table) -> dict[int, Place]:
    buffer = method.buffer
    places = {}
    for index, position in enumerate(method.table_positions(2)):
        # Most values are no tensors, and are passed over without building a `Table`.
        kind = buffer.slots(position)[0]
        if kind and buffer.data[position + kind] == _TENSOR:
            tensor = Table(buffer, position).table(1)
            if tensor and (place := tensor.table(6)):
                places[index] = (place.scalar(0, "I"), place.scalar(1, "I"), place.scalar(2, "I"))
    return places
