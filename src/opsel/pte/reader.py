"""Reads an ExecuTorch program, plain or bundled, and never touches its weights."""

import struct

from opsel.executorch.names import checked_name
from opsel.files import limits
from opsel.files.flatbuffer import DamageError, Table, open_root
from opsel.files.identify import BUNDLE_ID, PROGRAM_ID, identifier, not_a_program
from opsel.files.reading import Data
from opsel.pte import fields as fb
from opsel.pte.delegates.blobs import BlobReader
from opsel.pte.model import Frame, InstructionKind, Method, Model
from opsel.pte.values import (
    check_indices,
    planned_tensors,
    read_instructions,
    read_values,
)

_BUNDLE_PROGRAM = 2


def read_model(data: Data, where: str, *, details: bool = True) -> Model:
    """Read every method of a program. Damage raises an `OpselError` that names `where`.

    Without `details`, stack traces and planned places are left out: selecting needs neither.
    """
    with open_root(plain_model(data, where), where) as root:
        _check_nothing_is_cut(root)
        if not root.field(fb.PROGRAM_EXECUTION_PLAN):
            raise DamageError("it has no methods")
        plans = root.tables(fb.PROGRAM_EXECUTION_PLAN)
        blobs = BlobReader(root)
        methods = tuple(_method(plan, blobs, details=details) for plan in plans)
        return Model(methods, bool(root.table_positions(fb.PROGRAM_NAMED_DATA)))


def plain_model(data: Data, where: str) -> Data:
    """Return the bytes that the runtime loads: a bundle's program, or else `data` itself."""
    if identifier(data) == BUNDLE_ID:
        with open_root(data, where) as bundle:
            data = bundle.byte_view(_BUNDLE_PROGRAM)
            if identifier(data) != PROGRAM_ID:
                raise DamageError("the bundle holds no program")
    if identifier(data) != PROGRAM_ID:
        raise not_a_program(data, where)
    return data


def declared_size(root: Table) -> int:
    """Return the size that a program's extended header gives its file, or 0 if it has none."""
    data = root.buffer.data
    if bytes(data[fb.HEADER_MAGIC]) != b"eh00":
        return 0
    needed, segments_start = struct.unpack_from("<QQ", data, fb.HEADER_SIZES_AT)
    for segment in root.tables(fb.PROGRAM_SEGMENTS):
        if size := segment.scalar(fb.SEGMENT_SIZE, "Q"):
            needed = max(needed, segments_start + segment.scalar(fb.SEGMENT_OFFSET, "Q") + size)
    return int(needed)


def _check_nothing_is_cut(root: Table) -> None:
    """A program whose weights are cut has all its operators, but no device will load it."""
    data, needed = root.buffer.data, declared_size(root)
    if needed > len(data):
        raise DamageError(f"it has {len(data):,} bytes of {needed:,}")
    for field in (fb.PROGRAM_CONSTANT_BUFFER, fb.PROGRAM_BACKEND_DELEGATE_DATA):
        for inline_data in root.tables(field):
            inline_data.byte_view(fb.ONLY_FIELD)


def _method(plan: Table, blobs: BlobReader, *, details: bool) -> Method:
    if not plan.field(fb.PLAN_NAME) and not plan.field(fb.PLAN_CHAINS):
        raise DamageError("a method has neither a name nor instructions")
    values = read_values(plan.buffer, plan.table_positions(fb.PLAN_VALUES))
    operators = tuple(map(_operator_name, plan.tables(fb.PLAN_OPERATORS)))
    delegates, chains = plan.tables(fb.PLAN_DELEGATES), plan.tables(fb.PLAN_CHAINS)
    backends = tuple(map(_backend_id, delegates))
    positions = [at for chain in chains for at in chain.table_positions(fb.CHAIN_INSTRUCTIONS)]
    instructions = read_instructions(plan.buffer, positions, operators, backends, len(values))
    inputs, outputs = plan.vector(fb.PLAN_INPUTS, "i"), plan.vector(fb.PLAN_OUTPUTS, "i")
    check_indices(inputs + outputs, len(values))
    places, initialized = planned_tensors(plan) if details else ({}, {})
    return Method(
        plan.string(fb.PLAN_NAME),
        values,
        inputs,
        outputs,
        instructions,
        operators,
        backends,
        _planned_buffers(plan),
        len(chains),
        sum(len(delegate.table_positions(fb.DELEGATE_COMPILE_SPECS)) for delegate in delegates),
        _stack_traces(chains) if details else (),
        places,
        tuple(map(blobs.read, backends, delegates)),
        initialized,
        sum(
            _scratch_buffers(Table(plan.buffer, position))
            for position, instruction in zip(positions, instructions, strict=True)
            if instruction.kind is InstructionKind.DELEGATE
        ),
    )


def _scratch_buffers(instruction: Table) -> int:
    call = instruction.table(fb.UNION_TABLE)
    return len(call.table_positions(fb.CALL_SCRATCH)) if call else 0


def _planned_buffers(plan: Table) -> tuple[int, ...]:
    # The first entry is reserved, and the runtime skips it.
    sizes = plan.vector(fb.PLAN_NON_CONST_BUFFER_SIZES, "q")[1:]
    if sizes and min(sizes) < 0:
        raise DamageError("a planned buffer has a negative size")
    return sizes


def _operator_name(operator: Table) -> str:
    name, overload = operator.string(fb.OPERATOR_NAME), operator.string(fb.OPERATOR_OVERLOAD)
    return checked_name(f"{name}.{overload}" if overload else name)


def _backend_id(delegate: Table) -> str:
    backend = delegate.string(fb.DELEGATE_ID)
    if not backend or len(backend) > limits.NAME_LENGTH:
        raise DamageError(f"a delegate's id is empty or over {limits.NAME_LENGTH} characters")
    return backend


def _stack_traces(chains: list[Table]) -> tuple[tuple[Frame, ...], ...]:
    if not any(chain.field(fb.CHAIN_STACKTRACE) for chain in chains):
        return ()
    traces: list[tuple[Frame, ...]] = []
    for chain in chains:
        count = len(chain.table_positions(fb.CHAIN_INSTRUCTIONS))
        stacks = chain.tables(fb.CHAIN_STACKTRACE)[:count]
        traces += [tuple(map(_frame, stack.tables(fb.ONLY_FIELD))) for stack in stacks]
        # The exporter writes no stack for the instructions after the last kernel call.
        traces += [()] * (count - len(stacks))
    return tuple(traces)


def _frame(frame: Table) -> Frame:
    return Frame(
        frame.string(fb.FRAME_FILENAME),
        frame.scalar(fb.FRAME_LINENO, "i"),
        frame.string(fb.FRAME_NAME),
        frame.string(fb.FRAME_CONTEXT),
    )
