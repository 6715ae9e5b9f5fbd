"""Finds the C++ function that serves a call, and declares it as ExecuTorch's codegen would."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from opsel.errors import MissingKernelsError
from opsel.executorch.keys import KernelKey, KeyTensor
from opsel.executorch.schemas import shipped_types
from opsel.pte.model import Tensor, Value
from opsel.selection.assignment import Placement
from opsel.selection.specialised import why_never_matched

_SHIPPED_NAMESPACES = {"cortex_m": "cortex_m::native"}
_QUALIFIED_NAME = re.compile(r"(?:[A-Za-z_]\w*::)+[A-Za-z_]\w*", re.ASCII)  # my::native::add_out
_VALUE_TYPES = {
    "int": "int64_t",
    "float": "double",
    "bool": "bool",
    "str": "std::string_view",
    **{name: name for name in ("Tensor", "Scalar", "ScalarType", "MemoryFormat")},
}
_LISTS = ("int[]", "float[]", "bool[]", "Tensor[]", "Tensor?[]")


class NeedsInterpreterError(MissingKernelsError):
    """The model is valid, but direct calls cannot run it. The command exits 1."""

    def __init__(self, message: str) -> None:
        super().__init__(message, hint="Leave out --direct (DIRECT in CMake).")


class KernelFunction(NamedTuple):
    name: str
    """With its namespace."""
    parameters: tuple[str, ...]
    """The schema's types, as `executorch.schemas` spells them."""
    results: int
    """How many of its tensors it returns again."""
    throws: bool

    @property
    def declaration(self) -> str:
        """For example `namespace my::native { Tensor& neg_out(KernelRuntimeContext&, ...); }`."""
        namespace, _, name = self.name.rpartition("::")
        several = f"std::tuple<{', '.join(['Tensor&'] * self.results)}>"
        returns = {0: "void", 1: "Tensor&"}.get(self.results, several)
        parameters = ", ".join(["KernelRuntimeContext&", *map(_parameter, self.parameters)])
        # The library's namespace need not know ExecuTorch's types.
        spelt = _EXECUTORCH_TYPE.sub(r"::opsel::direct::\g<0>", f"{returns} @({parameters})")
        return f"namespace {namespace} {{\n{spelt.replace('@', name)};\n}}"


_EXECUTORCH_TYPE = re.compile(r"\b[A-Z]\w+")  # the ArrayRef and the Tensor of ArrayRef<Tensor>


def kernel_function(
    operator: str, arguments: Sequence[Value], placed: Mapping[str, Placement]
) -> KernelFunction:
    """Return the function that the interpreter would find for a call with these values."""
    if operator not in placed:
        raise MissingKernelsError("no library has a kernel for it", hint="Pass one to --kernels.")
    library, kernels, _ = placed[operator]
    tensors = (value for value in arguments if isinstance(value, Tensor))
    key = KernelKey(tuple(KeyTensor(tensor.dtype, tensor.dim_order) for tensor in tensors))
    by_key = {kernel.key: kernel for kernel in kernels}
    kernel = by_key[key if key in by_key and not why_never_matched(operator, key) else None]
    shipped = _SHIPPED_NAMESPACES.get(library.name, "torch::executor::native")
    name = f"{kernel.namespace or shipped}::{kernel.function}"
    types = kernel.types or shipped_types(operator)
    if not types or not _QUALIFIED_NAME.fullmatch(name):
        raise NeedsInterpreterError(f"no YAML of {library.name} gives its schema and C++ function")
    parameters, results = (side.split() for side in types.split("->"))
    unknown = [kind for kind in parameters if kind.rstrip("?!") not in (*_VALUE_TYPES, *_LISTS)]
    if unknown or set(results) - {"Tensor!"}:
        raise NeedsInterpreterError(f"its schema ({types}) is not that of an ExecuTorch kernel")
    # The optimized kernels call into PyTorch's headers, which throw.
    return KernelFunction(name, tuple(parameters), len(results), library.name == "optimized")


def value_type(kind: str) -> str:
    """Return the C++ type for a schema's type: `ArrayRef<int64_t>` for `int[]`."""
    kind = kind.removesuffix("!")
    if kind.endswith("?"):
        return f"std::optional<{value_type(kind[:-1])}>"
    return f"ArrayRef<{value_type(kind[:-2])}>" if kind.endswith("[]") else _VALUE_TYPES[kind]


def _parameter(kind: str) -> str:
    if kind in ("Tensor!", "Tensor?!"):
        return "Tensor&"
    by_reference = kind.removesuffix("?") in ("Tensor", "Scalar")
    return f"const {value_type(kind)}&" if by_reference else value_type(kind)
