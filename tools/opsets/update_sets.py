"""Regenerates what torch and executorch can give: core-aten, edge, prims and the signatures.

    python -m opsets.update_sets [--check]

With --check it writes nothing, and exits 1 if a table would change.
"""

from __future__ import annotations

import argparse
import sys
from importlib import import_module, resources
from typing import Any

import torch
import yaml

from opsel.executorch import tree
from opsel.executorch.catalog import load_catalog
from opsel.executorch.dtypes import parse_dtype
from opsel.executorch.schemas import schema_types
from opsel.executorch.signatures import OUTPUTS, QUANTIZED
from opsets import store
from opsets.torch_ops import lookup, name_of, version_of

# Export renames these, and nothing but their memory layout or mutation sets them apart.
SAME_AS = {
    "dim_order_ops::_clone_dim_order": "aten::clone",
    "dim_order_ops::_to_dim_order_copy": "aten::_to_copy",
    "dim_order_ops::_empty_dim_order": "aten::empty.memory_format",
    "executorch_prim::et_view.default": "aten::view_copy",
    "aten::copy_": "aten::copy",
    "aten::index_put_": "aten::index_put",
}
ALSO_PROMOTE = ("cat", "stack", "sum", "mean", "prod", "cumsum", "floor_divide")


def registered(namespace: str) -> list[str]:
    """Return every operator that PyTorch has in a namespace."""
    names = torch._C._dispatch_get_all_op_names()
    return sorted(name for name in names if name.startswith(f"{namespace}::"))


def tagged(tag: Any) -> list[str]:
    """Return the ATen operators that carry a tag."""
    return [name for name in registered("aten") if tag in lookup(name).tags]


def torch_set(operators: list[str], path: str) -> dict[str, Any]:
    """Return the fields of a set that only lists some of PyTorch's operators."""
    version = version_of("torch")
    source = {"name": f"torch {version}: {path}", "licence": "BSD-3-Clause"}
    return {"version": version, "sources": [source], "operators": {name: {} for name in operators}}


def edge_set(core: list[str]) -> dict[str, Any]:
    """Return the fields of the Edge dialect: what its verifier accepts, and in which dtypes."""
    from executorch.exir.verification.verifier import EXIRATenDialectVerifier

    exceptions = EXIRATenDialectVerifier()._get_core_aten_ops_exception_list()
    views = [name for name in tagged(torch.Tag.view_copy) if not lookup(name)._schema.is_mutable]
    members = {
        *core,
        *views,
        *(name_of(target) for target in exceptions if hasattr(target, "_schema")),
    }
    # The verifier checks only the `aten::` namespace, so these are all in the dialect.
    others = (*SAME_AS, *load_catalog().prims.kernels, *map(functional_name, quantized_schemas()))
    members |= {name for name in others if "aten::" not in name}
    operators: dict[str, Any] = {name: {} for name in sorted(members)}
    groups: dict[tuple[str, ...], str] = {}
    text = (resources.files("executorch.exir.dialects.edge") / "edge.yaml").read_text()
    for entry in yaml.safe_load(text):
        if entry["func"] in operators:
            operators[entry["func"]] = {"combinations": combinations(entry, groups)}
    version = version_of("executorch")
    source = f"executorch {version}: exir/verification/verifier.py, exir/dialects/edge/edge.yaml"
    return {
        "version": version,
        "sources": [{"name": source, "licence": "BSD-3-Clause"}],
        "groups": {name: list(key[1:]) for key, name in groups.items()},
        "operators": operators,
    }


def combinations(entry: dict[str, Any], groups: dict[tuple[str, ...], str]) -> list[str]:
    """Return edge.yaml's constraints on tensors. Its type aliases are added to `groups`."""
    schema = lookup(entry["func"])._schema
    names = {
        argument.name: argument.name
        for argument in schema.arguments
        if "Tensor" in str(argument.type)
    }
    for place, result in enumerate(schema.returns):
        names[result.name or f"__ret_{place}"] = OUTPUTS[place]
    names = {old: new for old, new in names.items() if old in entry["type_constraint"][0]}
    words: dict[str, str] = {}
    seen: list[list[str]] = []
    for alias, listed in entry["type_alias"].items():
        dtypes = sorted(parse_dtype(name).torch_name for name in listed)
        # Two aliases with the same dtypes vary apart, so each needs a group of its own.
        key = (str(seen.count(dtypes)), *dtypes)
        seen.append(dtypes)
        words[alias] = groups.setdefault(key, f"T{len(groups)}") if dtypes[1:] else dtypes[0]
    rows = (" ".join(words[row[name]] for name in names) for row in entry["type_constraint"])
    return [" ".join(names.values()), *dict.fromkeys(rows)]


def signatures(members: list[str]) -> dict[str, Any]:
    """Return the signatures of ExecuTorch's kernels and of the Edge operators' out variants."""
    catalog = load_catalog()
    functional = {"aten::atan2.out": "aten::atan2"}
    for base, overloads in catalog.aten.operators.items():
        for overload, out in overloads.items():
            if out is not None and out != overload:
                functional.setdefault(f"aten::{base}.{out}", f"aten::{base}.{overload}".rstrip("."))
    functional |= {f"{name}.out": name for name in SAME_AS if name.startswith("dim_order_ops")}
    wanted = {kernel for library in catalog.built_in for kernel in library.kernels}
    wanted |= {out for out, name in functional.items() if name in members}
    found = {
        kernel: signature(kernel, functional.get(kernel, kernel), members)
        for kernel in wanted
        if kernel.startswith(("aten::", "dim_order_ops::"))
    }
    for kernel, schema in quantized_schemas().items():
        found[kernel] = {"operator": functional_name(kernel), "arguments": argument_names(schema)}
    for prim in catalog.prims.kernels:
        found[prim] = {"operator": prim, "arguments": ""}
    view = "executorch_prim::et_view.default"
    found[view] = {**names_for(view, members), "arguments": "self size out"}
    source = f"torch {version_of('torch')}, executorch {version_of('executorch')}"
    kernels = dict(sorted(found.items()))
    return {"source": source, "licence": "BSD-3-Clause", "kernels": kernels, "types": types()}


def types() -> dict[str, str]:
    """Return the types of each operator that a kernel library's YAML may name without a schema.

    Those are ATen's that write into an argument, and those that ExecuTorch's own YAMLs declare.
    """
    found = {
        name: schema_types(str(torch._C._get_schema(*name.partition(".")[::2])))
        for name in registered("aten")
    }
    for place in tree.LIBRARIES.values():
        if (path := resources.files("executorch") / place.yaml).is_file():
            for operator, (kernel, *_) in tree.read_library_yaml(str(path), place.yaml).items():
                found[operator] = kernel.types or found[operator]
    return {operator: text for operator, text in sorted(found.items()) if "!" in text}


def quantized_schemas() -> dict[str, Any]:
    """Return the schema of each kernel in ExecuTorch's quantized library, by its name."""
    text = (resources.files("executorch.kernels") / "quantized/quantized.yaml").read_text()
    declared = (entry["func"] for entry in yaml.safe_load(text))
    return {line.partition("(")[0]: torch._C.parse_schema(line) for line in declared}


def functional_name(kernel: str) -> str:
    """Return the operator that a quantized kernel is the out variant of.

    An embedding's `dtype` overload only adds the dtype of the result, so it shares the plain name.
    """
    bare, _, overload = kernel.partition(".")
    assert bare.startswith(QUANTIZED)
    return f"{bare}.tensor" if overload == "Tensor_out" else bare


def argument_names(schema: Any) -> str:
    """Return the names of a kernel's inputs, and then those that opsel gives its results."""
    inputs = [argument.name for argument in schema.arguments if not argument.is_out]
    # An in-place operator has no out argument, and its call ends with what it returns.
    return " ".join([*inputs, *OUTPUTS[: max(len(schema.arguments) - len(inputs), 1)]])


def signature(kernel: str, functional: str, members: list[str]) -> dict[str, Any]:
    """Return one kernel's entry in signatures.json."""
    entry = {**names_for(functional, members), "arguments": argument_names(lookup(kernel)._schema)}
    operator = lookup(entry["operator"])
    if torch.Tag.pointwise in operator.tags or operator._opname in ALSO_PROMOTE:
        entry["promotes"] = True
    if torch.Tag.pointwise in operator.tags:
        entry["pointwise"] = True
    return entry


def names_for(functional: str, members: list[str]) -> dict[str, Any]:
    """Return the operator that a kernel is lowered as, and the names that a set may list it by."""
    operator = SAME_AS.get(functional, functional)
    names = list(dict.fromkeys([functional, operator]))
    view = operator.replace("_copy", "")
    if view != operator and view in members and lookup(view).is_view:
        names.append(view)
    return {"operator": operator, **({"names": names} if names[1:] else {})}


def tables() -> dict[str, dict[str, Any]]:
    """Return the regenerated fields of each table."""
    # Importing executorch registers more prims, so they are listed first.
    import_module("torch._prims")
    prims = torch_set(registered("prims"), "torch/_prims")
    core = tagged(torch.Tag.core)
    edge = edge_set(core)
    return {
        "prims": prims,
        "core-aten": torch_set(core, "native_functions.yaml, operators tagged core"),
        "edge": edge,
        "signatures": signatures(list(edge["operators"])),
    }


def main() -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    changed = [store.update(name, fields, check=check) for name, fields in tables().items()]
    return int(check and any(changed))


if __name__ == "__main__":
    sys.exit(main())
