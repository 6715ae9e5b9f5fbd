"""The arguments of a sample call that the sweep varies. All others are plain Python values."""

from typing import NamedTuple

from opsel.executorch.dtypes import ALL_DTYPES, DType


class Tensor(NamedTuple):
    """A tensor of ones. The dtype is one with which PyTorch takes the call."""

    shape: tuple[int, ...]
    dtype: DType = DType.Float
    invalid: frozenset[DType] = frozenset()
    """Dtypes that give the tensor another meaning, as Bool does to an index, and so another out."""
    zeros: bool = False
    """True for a tensor of zeros instead."""


UNWANTED = Tensor((0,), DType.Byte, ALL_DTYPES - {DType.Byte})
"""What the exporter passes for a result that `output_mask` leaves out."""


class AnyScalar(NamedTuple):
    """A Scalar that is tried as a bool, an int and a float."""

    value: int = 2


class Either(NamedTuple):
    """Values of which each suits other out dtypes. The call counts as run if one of them runs."""

    first: object
    second: object


class DtypeOf(NamedTuple):
    """A ScalarType that follows a tensor argument. An optional one is tried as None too."""

    name: str = "out"
    or_none: bool = True
    """False where None takes another path, with out dtypes that no export would give it."""


class DimOrderOfOut:
    """A list of dims that follows the out tensor's dim order."""


class OutInt32:
    """A bool that says whether the out tensor is Int."""


def ones(rank, dtype=DType.Float):
    """Return a small tensor. Its last dims have size 2, so that an index of 1 is valid."""
    return Tensor(((1,) * rank + (2,) * min(rank, 6))[-rank:] if rank else (), dtype)
