"""Permutes constants on the host. The export of every linear layer transposes its weights.

A permutation only moves bytes, so its result does not depend on the machine that makes it.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from opsel.files.chunks import digest, release
from opsel.files.limits import MIB
from opsel.pte.flow import Flow, opened
from opsel.pte.model import Method, Model, tensor_bytes
from opsel.pte.state import state_places

_PERMUTE = "aten::permute_copy.out"
_MOST_BYTES = 16 * MIB
"""A larger constant is left to the kernel, since a permutation holds it in memory three times."""
_FORMATS: dict[int, Literal["B", "H", "I", "Q"]] = {1: "B", 2: "H", 4: "I", 8: "Q"}


class _Permutation(NamedTuple):
    width: int
    """The size of an element."""
    shape: tuple[int, ...]
    dims: tuple[int, ...]


class Constant(NamedTuple):
    stored: memoryview
    digest: str
    permutation: _Permutation | None = None

    @property
    def identity(self) -> object:
        return self.digest, self.permutation

    def elements(self) -> memoryview:
        return _permuted(self.stored, self.permutation) if self.permutation else self.stored


class Constants(NamedTuple):
    """Those of one method, each by the index of its value."""

    stored: dict[int, Constant]
    permuted: dict[int, Constant]
    """The result of each permutation that is done on the host, and each view of it."""
    instructions: set[int]
    """The positions of those permutations."""


def permute_constants(model: Model, stored: Sequence[Mapping[int, memoryview]]) -> list[Constants]:
    """Do each permutation whose constant has no other use, so that the weights do not grow."""
    flows = [Flow(method) for method in model.methods]
    candidates = [dict(_candidates(flow)) for flow in flows]
    constants = [{at: Constant(data, digest(data)) for at, data in own.items()} for own in stored]
    uses: dict[str, set[_Permutation | None]] = defaultdict(set)
    for flow, own, found in zip(flows, constants, candidates, strict=True):
        outputs = opened(flow.method, flow.method.outputs)
        for position, read in enumerate([*flow.reads, [*outputs, *flow.method.initialized]]):
            for index in own.keys() & read:
                uses[own[index].digest].add(found.get(position))
    done = []
    for flow, own, found in zip(flows, constants, candidates, strict=True):
        sources = {position: own[flow.reads[position][0]] for position in found}
        alone = {position for position in found if len(uses[sources[position].digest]) == 1}
        bases = {flow.results[at][0]: sources[at]._replace(permutation=found[at]) for at in alone}
        views = (index for index in flow.method.places if flow.base(index) in bases)
        done.append(Constants(own, {index: bases[flow.base(index)] for index in views}, alone))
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
    is_small = width in _FORMATS and tensor_bytes(source.dtype, source.shape) <= _MOST_BYTES
    return _Permutation(width, source.shape, dims) if fits and is_small else None


def _permuted(data: memoryview, permutation: _Permutation) -> memoryview:
    width, shape, dims = permutation
    elements = data.cast(_FORMATS[width])
    strides = {dim: math.prod(shape[dim + 1 :]) for dim in dims}
    *outer, row = (range(0, shape[dim] * strides[dim], strides[dim]) for dim in dims)
    starts = map(sum, itertools.product(*outer))
    rows = [elements[at : at + row.stop : row.step].tobytes() for at in starts]
    release(data)
    return memoryview(b"".join(rows))
