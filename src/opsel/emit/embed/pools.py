"""Sizes and lays out the memory that `opsel_loader.h` gives to all of a model's methods."""

from collections.abc import Sequence
from typing import NamedTuple

from opsel.emit.embed.storage import ALIGNMENT
from opsel.files.amounts import margin
from opsel.pte.memory import POINTER_SIZES, program_memory
from opsel.pte.model import Model, Tensor, tensor_bytes
from opsel.pte.state import shares_state

_POOL_ALIGNMENT = 8


class LoaderPools(NamedTuple):
    """Sizes in bytes. A pair holds a figure for each of `POINTER_SIZES`."""

    buffers: tuple[tuple[int, ...], ...]
    """The planned buffers of each method."""
    scratch: int
    pool: tuple[int, ...]
    """The one method pool, from which every method takes its part."""
    load_temp: tuple[int, ...]
    delegate_calls: int


class TensorPlan(NamedTuple):
    """Offsets in a model's working memory."""

    buffers: list[list[int]]
    """Of each method's planned buffers."""
    unplanned: dict[tuple[int, int], int]
    """Of each input or output that has no place in those, by its method and its value."""
    size: int


def needed_pools(model: Model, versions: Sequence[str]) -> LoaderPools:
    """Return what the model is known to need on these minor releases."""
    methods = program_memory(model, versions)
    return LoaderPools(
        tuple(method.planned_buffers for method in methods),
        max(getattr(method, "scratch", 0) for method in methods),
        tuple(
            sum(_aligned(method.pool[at], _POOL_ALIGNMENT) for method in methods)
            for at in range(len(POINTER_SIZES))
        ),
        tuple(map(max, zip(*(method.load_temp for method in methods), strict=True))),
        sum(len(method.backends) for method in model.methods),
    )


def with_room(needs: LoaderPools, headroom: str, per_delegate: int, scratch: int) -> LoaderPools:
    """Add bytes to the method pool and the scratch memory, and then `headroom` to each size."""

    def grown(size: int) -> int:
        return size and size + margin(headroom, size)

    return LoaderPools(
        tuple(tuple(map(grown, buffers)) for buffers in needs.buffers),
        grown(needs.scratch + scratch),
        tuple(grown(size + needs.delegate_calls * per_delegate) for size in needs.pool),
        # This one is on the stack, so it stays small.
        tuple(min(grown(size), 2 * size) for size in needs.load_temp),
        needs.delegate_calls,
    )


def plan_tensors(model: Model, buffers: Sequence[Sequence[int]]) -> TensorPlan:
    """Place planned buffers of these sizes, and the inputs and outputs that are not planned."""
    end = 0

    def take(size: int) -> int:
        nonlocal end
        start, end = end, end + _aligned(size)
        return start

    offsets: list[list[int]] = []
    unplanned = {}
    is_shared = shares_state(model)
    state = take(max(sizes[-1] for sizes in buffers if sizes)) if is_shared else 0
    for number, (method, sizes) in enumerate(zip(model.methods, buffers, strict=True)):
        offsets.append([take(sizes[0]), state] if is_shared and sizes else list(map(take, sizes)))
        for index in dict.fromkeys((*method.inputs, *method.outputs)):
            value = method.values[index]
            if isinstance(value, Tensor) and not value.constant and index not in method.places:
                unplanned[number, index] = take(tensor_bytes(value.dtype, value.shape))
    return TensorPlan(offsets, unplanned, end)


def _aligned(size: int, alignment: int = ALIGNMENT) -> int:
    return -(-size // alignment) * alignment
