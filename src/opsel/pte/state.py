"""Finds the state that a model keeps between runs, such as a KV cache."""

from __future__ import annotations

from opsel.pte.flow import Flow, tensor_indices
from opsel.pte.model import Method, Model, Place, Tensor

_WRITE_BACK = "aten::copy_"
_FILLS_A_STACK = "executorch_prim::et_copy_index.tensor"
_SHARED_BUFFER = 2


def state_places(method: Method) -> set[Place]:
    """Return the places in planned memory that must outlast a run.

    The file does not mark them. They are loaded with bytes, or read before anything writes them,
    or a new value is copied back to them.
    """
    flow = Flow(method)

    def places(indices: list[int]) -> set[Place]:
        filled = (index for index in indices if 0 not in flow.tensor(index).shape)
        return {method.places[index] for index in filled if index in method.places}

    inputs = places(tensor_indices(method, method.inputs))
    state, written = places(list(method.initialized)), set(inputs)
    for instruction, read, results in zip(
        method.instructions, flow.inputs, flow.results, strict=True
    ):
        if instruction.name == _WRITE_BACK:
            state |= places(read[:1]) - inputs
        if instruction.name != _FILLS_A_STACK:
            state |= places(read) - written
        written |= places(results)
    return state | places(tensor_indices(method, method.outputs)) - written


def has_state(model: Model) -> bool:
    return any(map(state_places, model.methods))


def shared_state_bytes(model: Model) -> int:
    """Return the size of the planned buffer that all methods share, or 0 if each has its own.

    With `share_mutable_buffers`, the export gives every method a second buffer of one size, which
    holds all of the state and nothing else. The file has no other sign of that option.
    """
    methods = [method for method in model.methods if method.planned_buffers]
    seconds = {method.planned_buffers[1:] for method in methods}
    if len(methods) < 2 or len(seconds) != 1 or len(methods[0].planned_buffers) != _SHARED_BUFFER:
        return 0
    state = {place for method in methods for place in state_places(method)}
    used = {place for method in methods for place in method.places.values()}
    in_second = {place for place in used if place[0] == _SHARED_BUFFER}
    return methods[0].planned_buffers[1] if state and state == in_second else 0


def needs_weights_file(model: Model) -> bool:
    """Tell whether a constant or an initial state is in a .ptd file."""
    return any(
        any(method.initialized.values())
        or any(isinstance(value, Tensor) and value.external for value in method.values)
        for method in model.methods
    )
