"""Adds up the memory that `opsel_loader.h` takes for all of a model's methods together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from opsel.emit.embed.storage import ALIGNMENT
from opsel.files.amounts import margin
from opsel.pte.memory import POINTER_SIZES, program_memory
from opsel.pte.model import Method, Model, Tensor, tensor_bytes
from opsel.pte.state import shared_state_bytes

_POOL_ALIGNMENT = 8


class LoaderPools(NamedTuple):
    """Sizes in bytes. A pair holds a figure for each of `POINTER_SIZES`."""

    tensors: int
    """The planned buffers, and the inputs and outputs that are not planned."""
    scratch: int
    pool: tuple[int, ...]
    load_temp: tuple[int, ...]


def needed_pools(model: Model, versions: Sequence[str]) -> LoaderPools:
    """Return what the model is known to need on these minor releases."""
    methods = program_memory(model, versions)
    shared = shared_state_bytes(model)
    pieces = [shared, *(size for method in model.methods for size in _pieces(method, shared))]
    return LoaderPools(
        sum(map(_aligned, pieces)),
        _aligned(max(getattr(method, "scratch", 0) for method in methods)),
        tuple(
            # The loader keeps a `Span` for each planned buffer in the pool.
            sum(
                _aligned(method.pool[at], _POOL_ALIGNMENT)
                + 2 * pointer * len(method.planned_buffers)
                for method in methods
            )
            for at, pointer in enumerate(POINTER_SIZES)
        ),
        tuple(map(max, zip(*(method.load_temp for method in methods), strict=True))),
    )


def with_room(needs: LoaderPools, headroom: str, pool: int, scratch: int) -> LoaderPools:
    """Add bytes to the method pool and the scratch memory, and then `headroom` to each size."""

    def grown(size: int) -> int:
        return size + margin(headroom, size)

    # Scratch memory stays at 0 for a model that has none, and the stack grows by little.
    scratch += needs.scratch
    return LoaderPools(
        _aligned(grown(needs.tensors)),
        _aligned(grown(scratch)) if scratch else 0,
        tuple(grown(size + pool) for size in needs.pool),
        tuple(min(grown(size), 2 * size) for size in needs.load_temp),
    )


def _pieces(method: Method, shared_state: int) -> list[int]:
    buffers = method.planned_buffers[:1] if shared_state else method.planned_buffers
    unplanned = (
        method.values[index]
        for index in dict.fromkeys((*method.inputs, *method.outputs))
        if index not in method.places
    )
    tensors = (value for value in unplanned if isinstance(value, Tensor) and not value.constant)
    return [*buffers, *(tensor_bytes(tensor.dtype, tensor.shape) for tensor in tensors)]


def _aligned(size: int, alignment: int = ALIGNMENT) -> int:
    return -(-size // alignment) * alignment
