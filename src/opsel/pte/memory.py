"""Calculates the memory that a method needs, by following the runtime's `load_method`.

`load_method` takes its structures from one bump allocator, the method pool. This module makes the
same allocations in the same order, so padding is counted too.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import zip_longest
from typing import Any, NamedTuple

from opsel.pte.flow import computed_scalars
from opsel.pte.model import InstructionKind, IntList, Method, Model, Tensor, TensorList

POINTER_SIZES = (4, 8)

_Allocation = tuple[int, int]
"""A size and an alignment."""

# A value's form is all that decides its allocations: its rank or length times `_KINDS`, plus one
# of these. It is a number because `generate` looks one up for each value of each model.
_TENSOR, _DYNAMIC_TENSOR, _INT_LIST, _TENSOR_LIST, _OPTIONAL_TENSOR_LIST, _ARRAY, _KINDS = range(7)

_MAX_ALIGNMENT = 8
# From 1.5 the runtime passes over a temp allocator that could not hold tensors of this rank, and
# takes the memory from the method pool.
_RANK_LIMIT = 16
# The only built-in kernel that calls `allocate_temp`. It sorts pairs of a value and a 64-bit index.
_TOPK, _TOPK_PAIR_BYTES = "aten::topk.values", 16


class RuntimeLayout(NamedTuple):
    """How a range of ExecuTorch releases lays a loaded method out."""

    boxed: bool
    """From 1.1 a list or a string has a header of its own, and an `EValue` is smaller."""
    uses_temp: bool
    """From 1.0 the temp allocator, not the method pool, holds what operator look-up needs."""
    plans_scratch: bool = False
    """From 1.6 a delegate lists its planned scratch buffers, and a buffer's size has 64 bits."""


_CURRENT = RuntimeLayout(boxed=True, uses_temp=True, plans_scratch=True)
_OLDER = {
    "0.7": RuntimeLayout(boxed=False, uses_temp=False),
    "1.0": RuntimeLayout(boxed=False, uses_temp=True),
    **{f"1.{minor}": RuntimeLayout(boxed=True, uses_temp=True) for minor in range(1, 6)},
}


class MethodMemory(NamedTuple):
    """What one method needs. A pair holds a figure for each of `POINTER_SIZES`."""

    name: str
    planned_buffers: tuple[int, ...]
    pool: tuple[int, ...]
    """The runtime's share of the method pool, given a temp allocator."""
    load_temp: tuple[int, ...]
    """A size of the temp allocator that is enough for loading, and for `scratch`."""
    delegates: tuple[str, ...]
    """Each of these takes a further, unknown amount."""
    scratch: int = 0
    """The most that one call is known to take from the temp allocator, which each call resets."""


def largest(methods: Sequence[MethodMemory]) -> MethodMemory | None:
    """Return needs that cover each of the methods, buffer by buffer, or `None` for no method."""

    def maxima(rows: Iterable[tuple[int, ...]]) -> tuple[int, ...]:
        return tuple(map(max, zip_longest(*rows, fillvalue=0)))

    if not methods:
        return None
    return MethodMemory(
        "",
        maxima(method.planned_buffers for method in methods),
        maxima(method.pool for method in methods),
        maxima(method.load_temp for method in methods),
        tuple(sorted({name for method in methods for name in method.delegates})),
        max(method.scratch for method in methods),
    )


def layouts_of(versions: Sequence[str]) -> frozenset[RuntimeLayout]:
    """Return the layouts of these minor releases. An unknown release may have any of them."""
    if not versions:
        return frozenset({_CURRENT, *_OLDER.values()})
    return frozenset(_OLDER.get(version, _CURRENT) for version in versions)


def program_memory(program: Model, versions: Sequence[str]) -> tuple[MethodMemory, ...]:
    """Return each method's needs, which hold for all the minor releases in `versions`."""
    layouts = layouts_of(versions)
    return tuple(_method_memory(method, program, layouts) for method in program.methods)


def pool_without_temp(method: Method, program: Model, versions: Sequence[str], pointer: int) -> int:
    """Return the method pool's size for a `MemoryManager` that has no temp allocator."""
    census = _census(method)
    return max(
        _pool(method, program, census, layout, pointer, temp=False)
        for layout in layouts_of(versions)
    )


class _Census(NamedTuple):
    """The part of the work that is the same for every pointer size."""

    forms: list[int]
    external_constants: int
    highest_rank: int
    arguments: int
    most_arguments: int


def _method_memory(
    method: Method, program: Model, layouts: frozenset[RuntimeLayout]
) -> MethodMemory:
    census = _census(method)
    pool = [
        max([_pool(method, program, census, layout, pointer, temp=True) for layout in layouts])
        for pointer in POINTER_SIZES
    ]
    arguments = max(1, census.most_arguments)
    # Looking an operator up takes a `TensorMeta` and a dim order for each argument.
    rank = max(census.highest_rank, _RANK_LIMIT)
    scratch = max(_scratch_sizes(method), default=0)
    temp = tuple(max(arguments * (3 * pointer + rank), scratch) for pointer in POINTER_SIZES)
    delegates = tuple(dict.fromkeys(method.backends))
    return MethodMemory(method.name, method.planned_buffers, tuple(pool), temp, delegates, scratch)


def _scratch_sizes(method: Method) -> Iterator[int]:
    yield from (blob.scratch for blob in method.blobs)
    if _TOPK not in method.operators:
        return
    computed = computed_scalars(method)
    for _, name, args in method.instructions:
        if name == _TOPK and len(args) > 2 and type(tensor := method.values[args[0]]) is Tensor:
            sizes, dim = tensor.shape or (1,), method.values[args[2]]
            if isinstance(dim, int) and args[2] not in computed:
                sizes = (sizes[dim % len(sizes)],)
            yield _TOPK_PAIR_BYTES * max(sizes)


def _census(method: Method) -> _Census:
    forms = []
    external = rank = 0
    # Testing the type by identity is several times faster than `isinstance`.
    value: Any
    for value in method.values:
        kind = type(value)
        if kind is int:
            continue
        if kind is Tensor:
            _, shape, _, _, dynamic, is_external = value
            if (size := len(shape)) > rank:
                rank = size
            if is_external:
                external += 1
            forms.append(size * _KINDS + (_DYNAMIC_TENSOR if dynamic else _TENSOR))
        elif kind is IntList:
            forms.append(len(value.items) * _KINDS + _INT_LIST)
        elif kind is TensorList:
            form = _OPTIONAL_TENSOR_LIST if value.optional else _TENSOR_LIST
            forms.append(len(value.items) * _KINDS + form)
        elif kind is tuple or kind is str:
            forms.append(_ARRAY)
    # Only calls have an argument list, and only a call has a name.
    counts = [len(call.args) for call in method.instructions if call.name]
    return _Census(forms, external, rank, sum(counts), max(counts, default=0))


def _pool(
    method: Method,
    program: Model,
    census: _Census,
    layout: RuntimeLayout,
    pointer: int,
    *,
    temp: bool,
) -> int:
    evalue, buffer, buffer_alignment = _struct_sizes(layout, pointer)
    # Without a temp allocator the runtime makes one that calls the platform's `malloc`.
    used = 0 if temp else 5 * pointer + 8
    used = _aligned(used, _MAX_ALIGNMENT) + len(method.values) * evalue
    if layout.uses_temp:
        used += len(method.inputs)
    if census.external_constants:
        named_data = _aligned(pointer, buffer_alignment) + buffer
        used = _aligned(used, buffer_alignment) + census.external_constants * named_data
    growth = _growth(layout, pointer)
    for form in census.forms:
        used += growth[form][used % _MAX_ALIGNMENT]
    delegate = _aligned(buffer + (5 if layout.plans_scratch else 2) * pointer, buffer_alignment)
    used = _aligned(used, buffer_alignment) + len(method.backends) * delegate
    # Everything from here on consists of pointers, and so needs no padding.
    words = 3 * method.compile_specs + 4 * method.chains
    words += 3 * len(method.instructions) + census.arguments
    if layout.plans_scratch:
        words += 2 * method.scratch_buffers
    if program.has_named_data and layout.uses_temp:
        words += 3  # The map that merges the program's named data with a .ptd file's.
    used += words * pointer
    return used if temp and layout.uses_temp else used + _lookup_bytes(method, pointer)


def _struct_sizes(layout: RuntimeLayout, pointer: int) -> tuple[int, int, int]:
    """Return the size of an `EValue`, and the size and the alignment of a `FreeableBuffer`."""
    if layout.boxed:
        return 16, 40 if layout.plans_scratch else 24 + 2 * pointer, 8
    return 16 + 2 * pointer, 4 * pointer, pointer


class _Growth(dict[int, tuple[int, ...]]):
    """For each form of value, the bytes that it adds from each offset within an aligned word."""

    def __init__(self, layout: RuntimeLayout, pointer: int) -> None:
        self._layout, self._pointer = layout, pointer

    def __missing__(self, form: int) -> tuple[int, ...]:
        allocations = _allocations(form, self._layout, self._pointer)
        self[form] = tuple(_after(start, allocations) - start for start in range(_MAX_ALIGNMENT))
        return self[form]


_growth = cache(_Growth)


def _allocations(form: int, layout: RuntimeLayout, pointer: int) -> list[_Allocation]:
    size, kind = divmod(form, _KINDS)
    if kind in (_TENSOR, _DYNAMIC_TENSOR):
        strides_and_impl = [(4 * size, 4), (8 * pointer, pointer)]
        # A dynamic tensor has its own copy of its sizes and dim order.
        copies = [(4 * size, 4), (size, 1)] if kind == _DYNAMIC_TENSOR else []
        return copies + strides_and_impl
    if kind == _INT_LIST:
        allocations = [(size * pointer, pointer), (8 * size, 8)]
    elif kind in (_TENSOR_LIST, _OPTIONAL_TENSOR_LIST):
        allocations = [(size * pointer * (2 if kind == _TENSOR_LIST else 3), pointer)]
    else:
        return [(2 * pointer, pointer)] if layout.boxed else []
    return [*allocations, (3 * pointer, pointer)] if layout.boxed else allocations


def _lookup_bytes(method: Method, pointer: int) -> int:
    """Return what operator look-up leaves in the method pool when it has no temp allocator."""
    ranks = [len(value.shape) if type(value) is Tensor else 0 for value in method.values]
    used = 0
    for kind, name, args in method.instructions:
        if name:
            used = _aligned(used, pointer)
        if kind is InstructionKind.KERNEL:
            used += 3 * pointer * len(args) + sum(map(ranks.__getitem__, args))
    return used if method.chains == 1 else _aligned(used, pointer)


def _after(used: int, allocations: Iterable[_Allocation]) -> int:
    for size, alignment in allocations:
        used = _aligned(used, alignment) + size
    return used


def _aligned(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment
