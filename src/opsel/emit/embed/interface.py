"""A model's C interface: the functions that its header declares and its source defines."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from opsel.executorch.dtypes import DType
from opsel.files.reading import Data
from opsel.pte.bundle import BundledCase
from opsel.pte.model import Method, Model, Tensor, Value, tensor_bytes

_NATIVE_TYPES = {
    DType.Char: "int8_t",
    DType.QInt8: "int8_t",
    DType.Short: "int16_t",
    DType.Int: "int32_t",
    DType.QInt32: "int32_t",
    DType.Long: "int64_t",
    DType.Float: "float",
    DType.Double: "double",
    DType.Bool: "bool",
    DType.ComplexHalf: "uint16_t",
    DType.ComplexFloat: "float",
    DType.ComplexDouble: "double",
}
_SCALAR_TYPES: dict[type, str] = {bool: "bool", int: "int64_t", float: "double"}


class NamedModel(NamedTuple):
    name: str
    """The start of each of its C names, and the stem of its files."""
    selector: str
    model: Model
    data: Data
    """The plain model, as `Program::load` takes it."""
    weights: Data | None
    """Its .ptd file."""
    cases: tuple[BundledCase, ...]
    numbers_methods: bool = False
    """True to name its methods by their numbers, which cannot collide."""


class CPort(NamedTuple):
    """One input or output of a method."""

    name: str
    """Its C function, such as `kws_forward_input_0`."""
    is_input: bool
    number: int
    value: Value

    @property
    def c_type(self) -> str | None:
        """The type that its function points to, or `None` if it has no function."""
        if isinstance(self.value, Tensor):
            bits = 8 * tensor_bytes(self.value.dtype, ())
            return _NATIVE_TYPES.get(self.value.dtype, f"uint{bits}_t")
        if isinstance(self.value, str) and not self.is_input:
            return "char"
        return _SCALAR_TYPES.get(type(self.value))

    @property
    def is_dynamic(self) -> bool:
        return isinstance(self.value, Tensor) and self.value.dynamic


class CMethod(NamedTuple):
    """One method, as C sees it."""

    name: str
    """The C function that runs it, such as `kws_forward`."""
    number: int
    method: Method
    inputs: tuple[CPort, ...]
    outputs: tuple[CPort, ...]


class CRole(Enum):
    INIT = auto()
    INIT_FROM = auto()
    INIT_FROM_WITH_WEIGHTS = auto()
    RUN = auto()
    DATA = auto()
    GET_SHAPE = auto()
    SET_SHAPE = auto()


class CFunction(NamedTuple):
    role: CRole
    returns: str
    name: str
    parameters: str = "void"

    @property
    def declaration(self) -> str:
        return f"{self.returns} {self.name}({self.parameters})"


def entries(embedded: NamedModel) -> list[CMethod]:
    """Return each method with the C names of its function, its inputs and its outputs."""
    found = []
    for number, method in enumerate(embedded.model.methods):
        word = "" if embedded.numbers_methods else c_word(method.name)
        name = f"{embedded.name}_{word or f'method_{number}'}"
        inputs, outputs = (
            tuple(
                CPort(f"{name}_{side}_{position}", side == "input", position, method.values[index])
                for position, index in enumerate(indices)
            )
            for side, indices in (("input", method.inputs), ("output", method.outputs))
        )
        found.append(CMethod(name, number, method, inputs, outputs))
    return found


def init_functions(embedded: NamedModel) -> Iterator[CFunction]:
    name, update = embedded.name, "const void* data, size_t size"
    yield CFunction(CRole.INIT, "int", f"{name}_init")
    yield CFunction(CRole.INIT_FROM, "int", f"{name}_init_from", update)
    if embedded.weights is not None:
        both = f"{update}, const void* weights, size_t weights_size"
        yield CFunction(CRole.INIT_FROM_WITH_WEIGHTS, "int", f"{name}_init_from_with_weights", both)


def run_function(entry: CMethod) -> CFunction:
    return CFunction(CRole.RUN, "int", entry.name)


def port_functions(port: CPort) -> Iterator[CFunction]:
    if port.c_type:
        yield CFunction(CRole.DATA, f"{'' if port.is_input else 'const '}{port.c_type}*", port.name)
    if port.is_dynamic:
        yield CFunction(CRole.GET_SHAPE, "const int32_t*", f"{port.name}_shape")
    if port.is_dynamic and port.is_input:
        yield CFunction(CRole.SET_SHAPE, "int", f"{port.name}_set_shape", "const int32_t* shape")


def c_word(text: str) -> str:
    """Return the ASCII letters and digits of `text`, joined by `_`: `my-net.v2` is `my_net_v2`."""
    kept = (letter if letter.isascii() and letter.isalnum() else " " for letter in text)
    return "_".join("".join(kept).split())
