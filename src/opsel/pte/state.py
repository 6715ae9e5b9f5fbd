"""Finds the state that a model keeps between runs, such as a KV cache."""

from opsel.pte.flow import Flow, tensor_indices
from opsel.pte.model import InstructionKind, Method, Model, Place, Tensor

_COPY = "aten::copy_"
_OVERWRITE_THEIR_FIRST = (_COPY, "executorch_prim::et_copy_index.tensor")
_SHARED_BUFFER = 2


def state_places(method: Method) -> set[Place]:
    """Return the places in planned memory that must outlast a run.

    The file does not mark them. They are loaded with bytes, or read before anything writes them.
    State that a delegate reads can look like its result, but then a new value is copied to it.
    """
    flow = Flow(method)

    def places(indices: list[int]) -> set[Place]:
        filled = (index for index in indices if 0 not in flow.tensor(index).shape)
        return {method.places[index] for index in filled if index in method.places}

    state, written = places(list(method.initialized)), places(tensor_indices(method, method.inputs))
    of_delegates: set[int] = set()
    for instruction, read, results in zip(
        method.instructions, flow.inputs, flow.results, strict=True
    ):
        if instruction.kind is InstructionKind.DELEGATE:
            of_delegates.update(results)
        if instruction.name in _OVERWRITE_THEIR_FIRST:
            state |= places([index for index in read[:1] if index in of_delegates])
            read = read[1:]
        state |= places(read) - written
        written |= places(results)
    return state | places(tensor_indices(method, method.outputs)) - written


def has_state(model: Model) -> bool:
    return any(map(state_places, model.methods)) or shares_state(model)


def shares_state(model: Model) -> bool:
    """Tell whether the second planned buffer is the same memory in every method.

    With `share_mutable_buffers`, the export gives every method a second buffer of one size, which
    holds all of the state and nothing else. The file has no other sign of that option.
    """
    methods = [method for method in model.methods if method.planned_buffers]
    seconds = {method.planned_buffers[1:] for method in methods}
    if len(methods) < 2 or len(seconds) != 1 or len(methods[0].planned_buffers) != _SHARED_BUFFER:
        return False
    state = {place for method in methods for place in state_places(method)}
    # A method may only set the state.
    state.update(
        method.places[call.args[0]]
        for method in methods
        for call in method.instructions
        if call.name == _COPY and call.args[:1] and call.args[0] in method.places
    )
    used = {place for method in methods for place in method.places.values()}
    in_second = {place for place in used if place[0] == _SHARED_BUFFER}
    return bool(in_second) and in_second <= state


def needs_weights_file(model: Model) -> bool:
    """Tell whether a constant or an initial state is in a .ptd file."""
    return any(
        any(method.initialized.values())
        or any(isinstance(value, Tensor) and value.external for value in method.values)
        for method in model.methods
    )
