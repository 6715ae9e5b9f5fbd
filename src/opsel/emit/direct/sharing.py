"""Decides which steps share a routine, and whether the kernel is flattened into it.

The compiler folds away whatever is the same in all the calls of a routine: with a known dtype and
rank, most of a kernel's checks and of its general code. What differs is a row in a table. So a
model's code grows with the number of its kinds of call, and not with its depth.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from opsel.emit.direct.steps import Argument, DirectCall, PlacedTensor, Real, Truth

_MOST_GEOMETRIES = 3
"""Up to this many copies of a convolution, each for one shape, are smaller than one for all."""
_MOST_FLATTENED = 6
"""Above this many routines, one general copy of their kernel is smaller."""


class Routine(NamedTuple):
    steps: tuple[DirectCall, ...]
    """Distinct calls of one kernel, which differ only in numbers."""
    flattened: bool


def routines_for(steps: Iterable[DirectCall], *, prefer_speed: bool) -> list[Routine]:
    groups = []
    for alike in _grouped(dict.fromkeys(steps), _form):
        by_shape = _grouped(alike, _geometry)
        # A kernel computes sizes from its lists of strides or dims, with 64-bit division.
        has_geometry = any(kind.startswith("int[]") for kind in alike[0].function.parameters)
        is_split = prefer_speed or (has_geometry and len(by_shape) <= _MOST_GEOMETRIES)
        groups += by_shape if is_split else [alike]
    copies = Counter(group[0].function for group in groups)
    return [
        Routine(tuple(group), prefer_speed or copies[group[0].function] <= _MOST_FLATTENED)
        for group in groups
    ]


def _grouped(
    steps: Iterable[DirectCall], key: Callable[[str, Argument], object]
) -> list[list[DirectCall]]:
    groups = defaultdict(list)
    for step in steps:
        keys = tuple(map(key, step.function.parameters, step.arguments))
        groups[step.operator, step.function, keys].append(step)
    return list(groups.values())


def _form(kind: str, argument: Argument) -> object:
    """Return all of an argument but its numbers. An enum or a bool chooses a kernel's path."""
    if isinstance(argument, PlacedTensor):
        dtype, shape, dim_order, *_ = argument.tensor
        return dtype, dim_order, tuple(size == 0 for size in shape)
    if type(argument) is tuple:
        return tuple(_form(kind, item) for item in argument)
    if isinstance(argument, Truth) or kind.startswith(("ScalarType", "MemoryFormat", "str")):
        return argument
    return type(argument)


def _geometry(kind: str, argument: Argument) -> object:
    """Return the numbers that decide a kernel's loops."""
    if isinstance(argument, PlacedTensor):
        return argument.tensor.shape
    if type(argument) is tuple:
        return tuple(_geometry(kind, item) for item in argument)
    return None if isinstance(argument, Real) or kind.startswith("Scalar") else argument
