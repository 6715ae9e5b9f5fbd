"""Hashes a model's inputs and outputs, as `opsel_loader.h` does for an update on the device."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from opsel.pte.model import Method, Tensor

# The numbers of the runtime's `Tag`.
_TAGS: dict[type, int] = {Tensor: 1, str: 2, float: 3, int: 4, bool: 5}


class InterfaceHash(NamedTuple):
    declared: int
    """Of the kinds, dtypes, shapes and dim orders, which the runtime tells before it loads."""
    loaded: int
    """Of which shapes are dynamic, and of the values of the scalar inputs."""


def interface_hash(methods: Sequence[Method]) -> InterfaceHash:
    return InterfaceHash(
        _fnv(word for method in methods for word in _declared(method)),
        _fnv(word for method in methods for word in _loaded(method)),
    )


def _declared(method: Method) -> Iterator[int]:
    yield len(method.inputs)
    for index in (*method.inputs, *method.outputs):
        value = method.values[index]
        yield _TAGS.get(type(value), 0)
        if isinstance(value, Tensor):
            yield from (value.dtype, index in method.places or value.constant, len(value.shape))
            for size_and_dim in zip(value.shape, value.dim_order, strict=False):
                yield from size_and_dim


def _loaded(method: Method) -> Iterator[int]:
    for position, index in enumerate((*method.inputs, *method.outputs)):
        value, bits = method.values[index], 0
        if isinstance(value, Tensor):
            bits = value.dynamic
        elif position < len(method.inputs) and isinstance(value, int | float):
            bits = (
                value if isinstance(value, int) else struct.unpack("q", struct.pack("d", value))[0]
            )
        yield from (bits, bits >> 32)


def _fnv(words: Iterable[int]) -> int:
    value = 2166136261
    for word in words:
        value = (value ^ word) * 16777619 & 0xFFFFFFFF
    return value
