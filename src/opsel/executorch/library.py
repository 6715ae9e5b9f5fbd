"""A kernel library: which operators it implements, and with which C++ functions."""

from collections.abc import Mapping
from typing import NamedTuple

from opsel.executorch.keys import KernelKey

PRIM = "prim"
"""The name that stands for the prim operators, which the runtime itself registers."""
MACRO = "custom_ops"
"""ExecuTorch's library of LLM kernels, which registers all of them itself once it is linked."""
PROVIDED = "your code"
"""The name that stands for the operators of `--provided`. No real library's name has a space."""


class Kernel(NamedTuple):
    """One kernel. It is equal to itself whether a YAML or the shipped tables describe it."""

    function: str
    """The C++ function, without its namespace. It is empty where the library does not say."""
    key: KernelKey | None = None
    """Set for a specialised (`arg_meta`) kernel, which serves only calls with this key."""
    namespace: str = ""
    """The function's C++ namespace, if it was read from a YAML."""
    types: str = ""
    """The types of a `func:` entry's schema, as `executorch.schemas` spells them."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Kernel) and self[:2] == other[:2]

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self[:2])


class KernelLibrary(NamedTuple):
    name: str
    kernels: Mapping[str, tuple[Kernel, ...]]

    @property
    def kernel_count(self) -> int:
        return sum(map(len, self.kernels.values()))
