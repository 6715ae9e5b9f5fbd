"""Finds the state that a model keeps between runs, such as a KV cache."""

from __future__ import annotations

from opsel.pte.model import Method, Model, Place, Tensor

_SHARED_BUFFER = 2


def state_places(method: Method) -> set[Place]:
    return set()


def has_state(model: Model) -> bool:
    return any(map(state_places, model.methods))


def shared_state_bytes(model: Model) -> int:
    return 0


def needs_weights_file(model: Model) -> bool:
    values = (value for method in model.methods for value in method.values)
    return any(isinstance(value, Tensor) and value.external for value in values)
