"""An ExecuTorch program without its weights: methods, their values and their instructions."""

import math
from collections.abc import Mapping
from enum import Enum
from types import MappingProxyType
from typing import NamedTuple

from opsel.executorch.dtypes import DType

_WIDER_THAN_A_BYTE = {
    2: (DType.Short, DType.Half, DType.BFloat16, DType.Bits16, DType.UInt16),
    4: (DType.Int, DType.Float, DType.ComplexHalf, DType.QInt32, DType.UInt32),
    8: (DType.Long, DType.Double, DType.ComplexFloat, DType.UInt64),
    16: (DType.ComplexDouble,),
}
_ELEMENT_BYTES = {dtype: size for size, dtypes in _WIDER_THAN_A_BYTE.items() for dtype in dtypes}


def tensor_bytes(dtype: DType, shape: tuple[int, ...]) -> int:
    """Return the size of a tensor's elements."""
    return math.prod(shape) * _ELEMENT_BYTES.get(dtype, 1)


class Tensor(NamedTuple):
    """A tensor's description, without its data."""

    dtype: DType
    shape: tuple[int, ...]
    """The sizes are upper bounds if `dynamic` is set."""
    dim_order: tuple[int, ...]
    constant: bool
    dynamic: bool
    external: bool = False
    """True for a constant whose data is in a .ptd file."""


class TensorList(NamedTuple):
    items: tuple[int, ...]
    """Indices into the method's values. An absent tensor is -1, or the index of a None."""
    optional: bool = False
    """True if the list's type allows absent tensors."""


class IntList(NamedTuple):
    items: tuple[int, ...]
    """Indices into the method's values, since an element may be computed at run time."""


Value = Tensor | TensorList | IntList | tuple[float, ...] | str | int | float | bool | None


class InstructionKind(Enum):
    KERNEL = "kernel"
    """`name` is the operator. `args` follow its schema, and then what it returns."""
    DELEGATE = "delegate"
    """`name` is the backend. `args` are its inputs, and then its outputs."""
    MOVE = "move"
    """`args` are the source and the destination."""
    JUMP_FALSE = "jump_false"
    """`args` is the condition."""
    FREE = "free"


class Instruction(NamedTuple):
    kind: InstructionKind
    name: str
    args: tuple[int, ...]
    """Indices into the method's values."""


Place = tuple[int, int, int]
"""Where a tensor lies in planned memory: the buffer, and the low and high half of the offset."""


class Frame(NamedTuple):
    """One line of the Python stack at which a call was traced."""

    file: str
    line: int
    function: str
    code: str


class Blob(NamedTuple):
    """What opsel can read of the data that was compiled for one delegate."""

    nodes: Mapping[str, frozenset[str]] | None = None
    """Each node type with the datatypes that it reads and writes. `None` if they are unknown."""
    scratch: int = 0
    """The bytes that each call takes from the temp allocator, where the blob states them."""


class Method(NamedTuple):
    """One entry point of a program. The reader has checked every index in it."""

    name: str
    values: tuple[Value, ...]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    instructions: tuple[Instruction, ...]
    operators: tuple[str, ...]
    backends: tuple[str, ...]
    planned_buffers: tuple[int, ...] = ()
    """The size of each buffer that the caller must give for the method's tensors."""
    chains: int = 1
    compile_specs: int = 0
    """The number of compile options, over all of its delegates."""
    stack_traces: tuple[tuple[Frame, ...], ...] = ()
    """Each instruction's stack, outermost frame first. Empty if the exporter kept none."""
    places: Mapping[int, Place] = MappingProxyType({})
    """Each planned tensor's place, by the index of its value.

    The exporter leaves out a view whose shape is static, so only their place joins it to its base.
    """
    blobs: tuple[Blob, ...] = ()
    """The blob of each of `backends`."""
    initialized: Mapping[int, bool] = MappingProxyType({})
    """The planned tensors that are loaded with stored bytes. True if those are in a .ptd file."""
    scratch_buffers: int = 0
    """How many scratch buffers its delegate calls have within the planned buffers."""

    def tensors_in(self, value: Value) -> list[Tensor]:
        """Return the tensor that `value` is, or the tensors that it lists."""
        if isinstance(value, TensorList):
            listed = (self.values[index] for index in value.items if index >= 0)
            return [item for item in listed if isinstance(item, Tensor)]
        return [value] if isinstance(value, Tensor) else []


class Model(NamedTuple):
    methods: tuple[Method, ...]
    has_named_data: bool = False
    """True if the file holds blobs that delegates look up by name."""
