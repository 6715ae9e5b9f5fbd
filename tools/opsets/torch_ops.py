"""PyTorch's operators by the names that the tables use."""

from __future__ import annotations

from importlib import metadata
from typing import Any

import torch

from opsel.executorch.names import OperatorName


def lookup(name: str) -> Any:
    """Return PyTorch's operator of this name, such as `aten::add.Tensor`."""
    namespace, base, overload = OperatorName.split(name)
    return getattr(getattr(getattr(torch.ops, namespace), base), overload or "default")


def name_of(operator: Any) -> str:
    """Return the name by which `lookup` finds an operator."""
    schema = operator._schema
    return f"{schema.name}.{schema.overload_name}".rstrip(".")


def dtype_name(dtype: torch.dtype) -> str:
    """Return a dtype's name, such as `float32`."""
    return str(dtype).removeprefix("torch.")


def version_of(package: str) -> str:
    """Return an installed package's version, without a suffix such as `+cpu`."""
    return metadata.version(package).partition("+")[0]
