"""A kernel library: which operators it implements, and with which C++ functions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from opsel.executorch.keys import KernelKey


class Kernel(NamedTuple):
    function: str
    """Without its namespace. Empty where the library does not say."""
    key: KernelKey | None = None
    """Set for a specialised (`arg_meta`) kernel, which serves only calls with this key."""


class KernelLibrary(NamedTuple):
    name: str
    kernels: Mapping[str, tuple[Kernel, ...]]

    @property
    def kernel_count(self) -> int:
        return sum(map(len, self.kernels.values()))
