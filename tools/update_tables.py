"""Regenerates the tables in src/opsel/executorch/data.

    python tools/update_tables.py                        what installed packages can give
    python tools/update_tables.py --executorch-root DIR  also what only a source tree has
    python tools/update_tables.py --check                exit 1 if a table would change

torch gives the ATen names. The executorch wheel gives the portable, quantized and Cortex-M
libraries. A source tree gives the optimized library, the prims, the operators registered by macro
and the dtype switches; without one, those entries stay as they are.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
from importlib import metadata, util
from pathlib import Path
from typing import Any

from opsel.common.resources import data_dir
from opsel.executorch import tree
from opsel.executorch.dtypes import dtype_names
from opsel.executorch.switches import Switches
from opsel.selective.references import References
from opsel.selective.sources import read_sources, sources_under
from opsel.selective.switch_scan import SwitchScanner


def aten_table() -> dict[str, Any]:
    import torch
    import torchgen
    from torchgen.gen import get_grouped_native_functions, parse_native_yaml
    from torchgen.model import NativeFunctionsGroup

    native = Path(torchgen.__file__).parent / "packaged/ATen/native"
    functions = parse_native_yaml(
        str(native / "native_functions.yaml"), str(native / "tags.yaml")
    ).native_functions
    operators: dict[str, dict[str, str | None]] = {}
    for schema in torch._C._jit_get_all_schemas():
        if schema.name.startswith("aten::"):
            operators.setdefault(schema.name.removeprefix("aten::"), {})[schema.overload_name] = (
                None
            )
    for function in functions:
        name = function.func.name
        out = name.overload_name if function.func.is_out_fn() else None
        operators.setdefault(str(name.name), {})[name.overload_name] = out
    for group in get_grouped_native_functions(functions):
        if isinstance(group, NativeFunctionsGroup):
            out_name = group.out.func.name
            for name in (one.func.name for one in (group.functional, group.mutable) if one):
                if name.name == out_name.name:
                    operators[str(name.name)][name.overload_name] = out_name.overload_name
    return {
        "source": f"torch {torch.__version__.partition('+')[0]}",
        "operators": {base: dict(sorted(operators[base].items())) for base in sorted(operators)},
    }


def kernels_table(current: dict[str, Any], root: Path | None) -> dict[str, Any]:
    spec = util.find_spec("executorch")
    if spec is None or not spec.submodule_search_locations:
        sys.exit("The executorch package is not installed.")
    wheel = Path(next(iter(spec.submodule_search_locations)))
    sources = dict(current.get("sources", {}))
    sources["wheel"] = f"executorch {metadata.version('executorch').partition('+')[0]}"
    libraries = {}
    for name, place in tree.LIBRARIES.items():
        paths = [top / place.yaml for top in (wheel, root) if top and (top / place.yaml).is_file()]
        if paths:
            kernels = tree.read_library_yaml(str(paths[0]), str(paths[0]))
            libraries[name] = {op: kernels[op][0].function for op in sorted(kernels)}
        else:
            libraries[name] = current["libraries"][name]
    if root:
        sources["tree"] = tree_version(root)
    macro = tree.read_macro_operators(str(root)) if root else current["macro"]
    return {
        "sources": sources,
        "libraries": libraries,
        "prims": tree.read_prims(str(root)) if root else current["prims"],
        "macro": sorted({*macro, *macro_operators_in(wheel)}),
    }


def macro_operators_in(wheel: Path) -> set[str]:
    """The wheel has these only compiled. Knowing both versions' keeps the registry large enough."""
    return {
        name.decode()
        for library in (wheel / tree.MACRO_SOURCES).glob("*custom_ops*.so")
        for name in re.findall(
            rb"(?<=\0)(?:llama|preprocess)::\w+\.out(?=\0)", library.read_bytes()
        )
    }


def switches_table(libraries: dict[str, dict[str, str]], root: Path) -> dict[str, Any]:
    """One entry for each operator, over all the libraries that implement it."""
    switches: dict[str, Switches] = {}
    portable = root / tree.LIBRARIES["portable"].sources
    for name, functions in libraries.items():
        # The optimized kernels fall back on the portable ones; the others use only their helpers.
        support = portable if name == "optimized" else portable / "util"
        folders = (root / tree.LIBRARIES[name].sources, support)
        paths = (source for folder in folders for source in sources_under(str(folder)))
        scanner = SwitchScanner(References(read_sources(paths)))
        for operator, function in functions.items():
            if (found := scanner.scan([function])) is None:
                print(f"{operator}: its {name} kernel is not in this tree", file=sys.stderr)
            else:
                switches[operator] = found.merge(switches.get(operator, found))
    operators = {}
    for operator, found in sorted(switches.items()):
        entry = {
            **found._asdict(),
            "tags": sorted(found.tags),
            "constants": dtype_names(found.constants),
        }
        operators[operator] = {key: value for key, value in entry.items() if value}
    return {"source": tree_version(root), "operators": operators}


def tree_version(root: Path) -> str:
    return f"executorch {(root / 'version.txt').read_text().strip()}"


def to_text(value: Any, depth: int, indent: str = "") -> str:
    """JSON with one entry to a line down to `depth`, so that a diff names what changed."""
    if depth == 0 or not isinstance(value, dict):
        return json.dumps(value, separators=(",", ":"))
    inner = indent + " "
    lines = [f"{inner}{json.dumps(k)}:{to_text(v, depth - 1, inner)}" for k, v in value.items()]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--executorch-root", type=Path)
    parser.add_argument("--data-dir", type=Path, default=Path(data_dir("executorch")))
    parser.add_argument("--check", action="store_true")
    options = parser.parse_args()
    root, kernels_path = options.executorch_root, options.data_dir / "kernels.json"
    current = json.loads(kernels_path.read_text()) if kernels_path.exists() else {}
    kernels = kernels_table(current, root)
    texts = {"aten": to_text(aten_table(), 2), "kernels": to_text(kernels, 3)}
    if root:
        texts["switches"] = to_text(switches_table(kernels["libraries"], root), 2)
    stale = False
    for name, text in texts.items():
        path = options.data_dir / f"{name}.json"
        if not path.exists() or path.read_text() != text + "\n":
            stale = True
            print(f"{path.name} {'is out of date' if options.check else 'updated'}")
            if not options.check:
                path.write_text(text + "\n", newline="\n")
    return int(stale and options.check)


if __name__ == "__main__":
    sys.exit(main())
