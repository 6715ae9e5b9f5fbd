"""Permutes constants on the host. The export of every linear layer transposes its weights.

A permutation only moves bytes, so its result does not depend on the machine that makes it.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from opsel.pte.flow import Flow, opened
from opsel.pte.model import Method, Model, tensor_bytes
from opsel.pte.state import state_places

_PERMUTE = "aten::permute_copy.out"
_FORMATS: dict[int, Literal["B", "H", "I", "Q"]] = {1: "B", 2: "H", 4: "I", 8: "Q"}


class _Permutation(NamedTuple):
    width: int
    """The size of an element."""
    shape: tuple[int, ...]
    dims: tuple[int, ...]


class Permuted(NamedTuple):
    """What is done for one method."""

    instructions: set[int]
    results: dict[int, memoryview]
    """The bytes of each result and of each view of it, by the index of its value."""


def permute_constants(model: Model, stored: Sequence[Mapping[int, memoryview]]) -> list[Permuted]:
    """Do each permutation whose constant has no other use, so that the weights do not grow."""
    flows = [Flow(method) for method in model.methods]
    candidates = [dict(_candidates(flow)) for flow in flows]
    uses: dict[memoryview, set[_Permutation | None]] = defaultdict(set)
    for flow, data, found in zip(flows, stored, candidates, strict=True):
        outputs = opened(flow.method, flow.method.outputs)
        for position, read in enumerate([*flow.reads, [*outputs, *flow.method.initialized]]):
            for index in data.keys() & read:
                uses[data[index]].add(found.get(position))
    done = []
    for flow, data, found in zip(flows, stored, candidates, strict=True):
        sources = {position: data[flow.reads[position][0]] for position in found}
        positions = {position for position in found if len(uses[sources[position]]) == 1}
        bases = {flow.results[at][0]: _permuted(sources[at], found[at]) for at in positions}
        views = (index for index in flow.method.places if flow.base(index) in bases)
        done.append(Permuted(positions, {index: bases[flow.base(index)] for index in views}))
    return done


def _candidates(flow: Flow) -> Iterator[tuple[int, _Permutation]]:
    """Yield each permutation of a constant whose result is only read, and only by kernels."""
    method = flow.method
    state = state_places(method)
    for position, instruction in enumerate(method.instructions):
        if instruction.name != _PERMUTE or len(instruction.args) != 4:
            continue
        result = instruction.args[-1]
        place = method.places.get(result)
        # A call that writes to this place works in place, or on a view that it makes.
        later = (index for reader in flow.readers(position) for index in flow.writes[reader])
        is_written = any(method.places.get(index, place) == place for index in later)
        if is_written or place is None or place in state or flow.is_returned(position):
            continue
        if flow.writer(result) == position and (found := _permutation(method, flow, position)):
            yield position, found


def _permutation(method: Method, flow: Flow, position: int) -> _Permutation | None:
    """Return `None` for any call that the kernel might refuse, and so leave the verdict to it."""
    index, *listed = flow.reads[position]
    source, result = flow.tensor(index), flow.tensor(flow.results[position][0])
    plain, width = tuple(range(len(source.shape))), tensor_bytes(source.dtype, ())
    given = [method.values[item] for item in listed]
    dims = tuple(dim + len(plain) * (dim < 0) for dim in given if type(dim) is int)
    if not source.constant or not plain or 0 in source.shape or tuple(sorted(dims)) != plain:
        return None
    expected = (source.dtype, tuple(source.shape[dim] for dim in dims), plain)
    fits = (result.dtype, result.shape, result.dim_order) == expected and source.dim_order == plain
    return _Permutation(width, source.shape, dims) if fits and width in _FORMATS else None


def _permuted(data: memoryview, permutation: _Permutation) -> memoryview:
    width, shape, dims = permutation
    elements = data.cast(_FORMATS[width])
    strides = {dim: math.prod(shape[dim + 1 :]) for dim in dims}
    *outer, row = (range(0, shape[dim] * strides[dim], strides[dim]) for dim in dims)
    starts = map(sum, itertools.product(*outer))
    return memoryview(b"".join(elements[at : at + row.stop : row.step].tobytes() for at in starts))
