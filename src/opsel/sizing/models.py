"""Sizes a model: its file, its weights, and each method's memory."""

from collections.abc import Sequence

from opsel.files.reading import Data
from opsel.pte.memory import (
    POINTER_SIZES,
    MethodMemory,
    pool_without_temp,
    program_memory,
)
from opsel.pte.model import Method, Model, Tensor, tensor_bytes
from opsel.pte.weights import read_stored_bytes
from opsel.sizing.results import MethodSize, ModelSize, Port


def model_size(data: Data, where: str, program: Model, versions: Sequence[str]) -> ModelSize:
    """Size `program`, which was read from `data`, for the minor releases in `versions`."""
    stored = read_stored_bytes(data, where)
    methods = {
        method.name: _method_size(method, needs, program, versions)
        for method, needs in zip(program.methods, program_memory(program, versions), strict=True)
    }
    return ModelSize(
        len(data),
        stored.weights,
        stored.stored_weights,
        stored.delegates,
        stored.external_weights,
        max(POINTER_SIZES),
        methods,
    )


def _method_size(
    method: Method, needs: MethodMemory, program: Model, versions: Sequence[str]
) -> MethodSize:
    pool = dict(zip(POINTER_SIZES, needs.pool, strict=True))
    return MethodSize(
        tuple(_port(method, index) for index in method.inputs),
        tuple(_port(method, index) for index in method.outputs),
        needs.planned_buffers,
        pool[max(POINTER_SIZES)],
        pool,
        {size: pool_without_temp(method, program, versions, size) for size in POINTER_SIZES},
        dict(zip(POINTER_SIZES, needs.load_temp, strict=True)),
        needs.delegates,
        needs.scratch,
    )


def _port(method: Method, index: int) -> Port:
    value = method.values[index]
    if not isinstance(value, Tensor):
        return Port(None, 0, callers=False)
    callers = not value.constant and index not in method.places
    return Port(value, tensor_bytes(value.dtype, value.shape), callers=callers)
