"""The signature of each kernel that opsel knows: its operator, and its arguments in order.

    signature_of("aten::add.out").arguments == ("self", "other", "alpha", "out")

`tools/opsets/update_sets.py` writes `data/signatures.json` from PyTorch's schemas.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from opsel.executorch.names import OperatorName
from opsel.files.resources import shipped_json

OUTPUTS = ("out", "out1", "out2", "out3")
"""A call's results have these names here, whatever its schema calls them."""

QUANTIZED = "quantized_decomposed"
"""The namespace of the operators that PyTorch's quantizers insert."""


class Signature(NamedTuple):
    """How to read the calls of one kernel."""

    operator: str
    """The functional operator. A set lists its lowerings under this name."""
    names: tuple[str, ...]
    """Every name under which a set of ATen operators may list the kernel, nearest first."""
    arguments: tuple[str, ...]
    promotes: bool
    """The kernel converts its inputs to one dtype before it computes."""
    pointwise: bool = False
    """Each element of the result depends only on the elements at the same position."""

    @classmethod
    def name_only(cls, name: str) -> Signature:
        """Return the signature of a kernel whose schema opsel does not know."""
        return cls(name, (name,), (), promotes=False)

    @property
    def base(self) -> str:
        """The functional operator's name, without its namespace and overload."""
        return OperatorName.split(self.operator).base

    @property
    def quantized(self) -> bool:
        """Whether the kernel is one of PyTorch's quantization operators."""
        return self.operator.startswith(f"{QUANTIZED}::")


@cache
def signatures() -> dict[str, Signature]:
    """Return the signature of each kernel, by the name that a model has for it."""
    return {
        kernel: Signature(
            entry["operator"],
            tuple(dict.fromkeys([kernel, *entry.get("names", [entry["operator"]])])),
            tuple(entry["arguments"].split()),
            promotes=entry.get("promotes", False),
            pointwise=entry.get("pointwise", False),
        )
        for kernel, entry in shipped_json("executorch", "signatures")["kernels"].items()
    }


def signature_of(kernel: str) -> Signature | None:
    """Return a kernel's signature, or `None` if opsel does not know its schema."""
    return signatures().get(kernel)
