"""Traces a dtype or a dynamic shape back to the tensors that bring it into a method."""

from collections.abc import Iterable, Iterator

from opsel.opsets.coverage.calls import MethodCalls, Position
from opsel.opsets.coverage.results import Entry, Site
from opsel.pte.flow import tensor_indices
from opsel.pte.model import Tensor

_KINDS = ("input", "result", "constant", "state")


def dtype_entries(dtype: str, positions: Iterable[Position]) -> tuple[Entry, ...]:
    """Return the inputs, calls and constants from which tensors of `dtype` reach these calls."""
    entries: dict[tuple[MethodCalls, int], Entry] = {}
    pending = list(positions)
    seen = set(pending)
    for position in pending:
        owner, graph = position.owner, position.owner.graph
        read = _data_in(dtype, position)
        for index in read:
            writer = graph.writer(index)
            if writer is None:
                entries.setdefault((owner, index), _unwritten(position, index))
            elif (earlier := Position(owner, writer)) not in seen:
                seen.add(earlier)
                pending.append(earlier)
        for index in graph.results[position.instruction]:
            if not read and graph.tensor(index).dtype.torch_name == dtype:
                entries[owner, index] = _at_call("result", position, graph.tensor(index))
    return _in_order(entries.values())


def dynamic_entries(methods: Iterable[MethodCalls]) -> tuple[Entry, ...]:
    """Return the inputs whose shapes vary, and the calls that make a shape depend on the data."""
    return _in_order(entry for owner in methods for entry in _dynamic_in(owner))


def _dynamic_in(owner: MethodCalls) -> Iterator[Entry]:
    method = owner.method
    if not any(isinstance(value, Tensor) and value.dynamic for value in method.values):
        return
    graph = owner.graph
    for index in tensor_indices(method, method.inputs):
        if graph.tensor(index).dynamic and index in method.inputs:
            yield _as_input(owner, index)
    for position, results in enumerate(graph.results):
        call = owner.calls.get(position)
        # A size that a call is given was read from a dynamic tensor, which is listed itself.
        inherits = any(graph.tensor(index).dynamic for index in graph.inputs[position])
        if not inherits and not (call and call.given_sizes):
            varying = (tensor for tensor in map(graph.tensor, results) if tensor.dynamic)
            if tensor := next(varying, None):
                yield _at_call("result", Position(owner, position), tensor)


def _data_in(dtype: str, position: Position) -> list[int]:
    """Return the tensors of `dtype` that a call reads, without its scales and zero points."""
    graph, call = position.owner.graph, position.owner.calls.get(position.instruction)
    read = graph.inputs[position.instruction]
    if call and call.parameters:
        args = graph.method.instructions[position.instruction].args
        named = zip(call.signature.arguments, args, strict=False)
        aside = {
            graph.base(index) for name, index in named if name in call.parameters - call.exposed
        }
        read = [index for index in read if index not in aside]
    return [index for index in read if graph.tensor(index).dtype.torch_name == dtype]


def _unwritten(reader: Position, index: int) -> Entry:
    if index in reader.owner.method.inputs:
        return _as_input(reader.owner, index)
    tensor = reader.owner.graph.tensor(index)
    return _at_call("constant" if tensor.constant else "state", reader, tensor)


def _as_input(owner: MethodCalls, index: int) -> Entry:
    method = owner.method
    tensor = owner.graph.tensor(index)
    return Entry("input", owner.model, method.name, tensor, input=method.inputs.index(index))


def _at_call(kind: str, position: Position, tensor: Tensor) -> Entry:
    owner = position.owner
    site = Site(position.kernel, position.site())
    return Entry(kind, owner.model, owner.method.name, tensor, site=site)


def _in_order(entries: Iterable[Entry]) -> tuple[Entry, ...]:
    def key(entry: Entry) -> tuple[int, str, str, int]:
        place = entry.site.call.instruction if entry.site else entry.input or 0
        return _KINDS.index(entry.kind), entry.model, entry.method, place

    return tuple(sorted(entries, key=key))
