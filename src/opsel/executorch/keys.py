"""Kernel keys: `v1/6;0,1|6;0,1` is two Float tensors in dim order 0,1."""

from __future__ import annotations

import re
from typing import NamedTuple

from opsel.errors import OpselError, quoted
from opsel.executorch.dtypes import DType, dtype_from_number

ANY_KEY = "default"
# Matches `6;0,1`.
_TENSOR = r"([0-9]{1,9});((?:[0-9]{1,3}(?:,[0-9]{1,3})*)?),?"


class KeyTensor(NamedTuple):
    dtype: DType
    dim_order: tuple[int, ...]


class KernelKey(NamedTuple):
    tensors: tuple[KeyTensor, ...]

    @classmethod
    def for_dtype(cls, dtype: DType) -> KernelKey:
        """Return the key that stands for a dtype given by name."""
        return cls((KeyTensor(dtype, ()),))

    @classmethod
    def parse(cls, text: str) -> KernelKey:
        version, _, body = "".join(text.split()).partition("/")
        matches = [re.fullmatch(_TENSOR, part) for part in body.split("|")] if body else []
        if version != "v1" or not all(matches):
            raise OpselError(
                f"{quoted(text)} is not a kernel key",
                hint="A key is v1/ and then dtype;dim,order for each tensor: v1/6;0,1|6;0,1.",
            )
        return cls(
            tuple(
                KeyTensor(
                    dtype_from_number(int(match[1])),
                    tuple(int(dim) for dim in match[2].split(",") if dim),
                )
                for match in matches
                if match
            )
        )

    @property
    def dtypes(self) -> frozenset[DType]:
        return frozenset(tensor.dtype for tensor in self.tensors)

    @property
    def names_a_dtype(self) -> bool:
        """Whether this stands for a dtype, as `v1/6;` does. A real key has at least two tensors."""
        return len(self.tensors) == 1 and not self.tensors[0].dim_order

    def __str__(self) -> str:
        if not self.tensors:
            return "v1"
        return "v1/" + "|".join(
            f"{dtype.value};{','.join(map(str, dim_order))}" for dtype, dim_order in self.tensors
        )
