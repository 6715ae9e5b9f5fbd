"""A kernel-library YAML (`functions.yaml`): a list of `op:` and `func:` entries."""

import itertools
import math
from typing import Any

from opsel.errors import OpselError, quoted
from opsel.executorch.dtypes import parse_dtype
from opsel.executorch.keys import KernelKey, KeyTensor
from opsel.executorch.library import Kernel
from opsel.executorch.names import OperatorName, checked_name
from opsel.executorch.schemas import schema_types
from opsel.files import limits
from opsel.files.validation import validate


def is_kernel_library(document: Any) -> bool:
    """Tell whether parsed YAML is a list of kernel entries."""
    return isinstance(document, list) and any(
        isinstance(entry, dict) and not entry.keys().isdisjoint(("op", "func", "kernels"))
        for entry in document
    )


def read_kernel_library(
    documents: list[Any], where: str, *, names_only: bool = False
) -> dict[str, tuple[Kernel, ...]]:
    """Return each operator's kernels. `names_only` is for a file that no build will be given."""
    kernels: dict[str, dict[KernelKey | None, Kernel]] = {}
    total = 0
    for document in documents:
        if document is None:
            continue
        _refuse_edge_dialect(document, where)
        validate(document, "kernel-library", where)
        for number, entry in enumerate(document, 1):
            try:
                found = [] if names_only and _has_nested_dim_order(entry) else _kernels(entry)
                names = _names(entry)
            except OpselError as error:
                raise error.at(f"{where}, entry {number}") from None
            total += len(found) * len(names)
            if total > limits.DOCUMENT_NODES:
                raise _too_many_kernels(limits.DOCUMENT_NODES).at(where)
            for name in names:
                kernels.setdefault(name, {}).update({kernel.key: kernel for kernel in found})
    return {name: tuple(by_key.values()) for name, by_key in kernels.items()}


def _refuse_edge_dialect(document: Any, where: str) -> None:
    if isinstance(document, list) and any(
        isinstance(entry, dict) and "inherits" in entry for entry in document
    ):
        raise OpselError(
            "this is the Edge dialect's table of dtype constraints, not a kernel library",
            where=where,
            hint="Pass a functions.yaml, such as kernels/portable/functions.yaml.",
        )


def _names(entry: Any) -> list[str]:
    # A forgotten "-" puts two operators into one entry. Both were meant.
    declared = [text for key, text in entry.pairs if key in ("op", "func")]
    if not declared:
        raise OpselError("the entry has neither 'op' nor 'func'", hint="Add `op: add.out`.")
    names = (checked_name(text.partition("(")[0].strip()) for text in declared)
    return [str(OperatorName.split(name)) for name in names]


def _kernels(entry: Any) -> list[Kernel]:
    kernels = []
    types = schema_types(entry.get("func", ""))
    for item in entry.get("kernels") or ():
        keys = _keys(item["arg_meta"], entry) if item.get("arg_meta") else [None]
        kernels += [_kernel(item.get("kernel_name", ""), key, types) for key in keys]
        if len(kernels) > limits.KERNEL_SPECIALISATIONS:
            raise _too_many_kernels(limits.KERNEL_SPECIALISATIONS)
    dispatched = next(iter((entry.get("dispatch") or {}).values()), "")
    return kernels or [_kernel(dispatched, None, types)]


def _kernel(name: str, key: KernelKey | None, types: str) -> Kernel:
    """ExecuTorch's code generator looks for `my::add_out` in `my::native`."""
    namespace, _, function = name.rpartition("::")
    return Kernel(function, key, f"{namespace or 'at'}::native", types)


def _keys(arg_meta: dict[str, list[str]], entry: Any) -> list[KernelKey | None]:
    """Return a key for each choice of a dtype for every type alias that the arguments use."""
    dtypes = {
        alias: [parse_dtype(name) for name in _alias(entry, "type_alias", alias)]
        for alias, _ in arg_meta.values()
    }
    if math.prod(map(len, dtypes.values())) > limits.KERNEL_SPECIALISATIONS:
        raise _too_many_kernels(limits.KERNEL_SPECIALISATIONS)
    arguments = [(alias, _dim_order(entry, order)) for alias, order in arg_meta.values()]
    choices = (
        dict(zip(dtypes, chosen, strict=True)) for chosen in itertools.product(*dtypes.values())
    )
    return [
        KernelKey(tuple(KeyTensor(choice[alias], order) for alias, order in arguments))
        for choice in choices
    ]


def _has_nested_dim_order(entry: Any) -> bool:
    orders = (entry.get("dim_order_alias") or {}).values()
    return any(isinstance(item, list) for order in orders for item in order)


def _dim_order(entry: Any, name: str) -> tuple[int, ...]:
    order = _alias(entry, "dim_order_alias", name)
    if any(isinstance(item, list) for item in order):
        raise OpselError(
            f"the dim_order_alias {quoted(name)} is a nested list. ExecuTorch's kernels/README.md "
            "shows that form, but its code generator fails on it",
            hint=f"Write one flat dim order for each alias: `{name[:40]}: [0, 1, 2, 3]`.",
        )
    return tuple(order)


def _alias(entry: Any, section: str, name: str) -> Any:
    if name not in (entry.get(section) or {}):
        raise OpselError(f"arg_meta uses {quoted(name)}, which {section} does not define")
    return entry[section][name]


def _too_many_kernels(limit: int) -> OpselError:
    return OpselError(f"arg_meta expands to over the limit of {limit:,} kernels")
