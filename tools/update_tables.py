"""Regenerates the name and kernel tables in src/opsel/executorch/data.

    python tools/update_tables.py                  what the installed packages can give
    python tools/update_tables.py --release DIR... also the entry of each of these releases
    python tools/update_tables.py --check          exit 1 if a table would change

torch gives the ATen names, and the installed executorch wheel the default kernel tables. Each DIR
is a source tree or an unpacked wheel. Give both for a release if you have them: the wheel is the
release as shipped, and the tree has what no wheel does.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
from importlib import metadata, util
from pathlib import Path
from typing import Any

from opsel.executorch import tree
from opsel.executorch.library import MACRO, PRIM
from opsel.executorch.release import DEFAULT_RELEASE, Tables, minor_version
from opsel.files.resources import data_dir

# A wheel has `custom_ops` only inside the exporter's library, which registers this one as well.
EXPORTER_ONLY = "preprocess::tile_crop.out"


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
            for name in (form.func.name for form in (group.functional, group.mutable) if form):
                if name.name == out_name.name:
                    operators[str(name.name)][name.overload_name] = out_name.overload_name
    return {
        "source": f"torch {torch.__version__.partition('+')[0]}",
        "operators": {base: dict(sorted(operators[base].items())) for base in sorted(operators)},
    }


def read_tables(root: Path, known: Tables) -> dict[str, dict[str, str]]:
    """Read the libraries that a tree or a wheel has. `known` helps to name compiled kernels."""
    tables = {}
    for name, place in tree.LIBRARIES.items():
        if (path := root / place.yaml).is_file():
            kernels = tree.read_library_yaml(str(path), str(path))
            tables[name] = {operator: kernels[operator][0].function for operator in sorted(kernels)}
    if tree.is_wheel(str(root)):
        prims = names_in(root, "lib/libexecutorch.so", r"(?:aten|executorch_prim)::[\w.]+")
        macro = names_in(
            root, f"{tree.MACRO_SOURCES}/*custom_ops*.so", r"(?:llama|preprocess)::\w+\.out"
        )
        macro = [name for name in macro if name != EXPORTER_ONLY]
        tables["optimized"] = compiled_optimized_kernels(root, known)
    else:
        prims, macro = tree.read_prims(str(root)), tree.read_macro_operators(str(root))
    tables |= {PRIM: dict.fromkeys(prims, ""), MACRO: dict.fromkeys(macro, "")}
    return {name: table for name, table in tables.items() if table}


def names_in(wheel: Path, pattern: str, name: str) -> list[str]:
    """Return the C strings of this form in the wheel's compiled libraries."""
    binaries = (path.read_bytes() for path in wheel.glob(pattern))
    found = (re.findall(rf"{name}(?=\0)".encode(), binary) for binary in binaries)
    return sorted({text.decode() for texts in found for text in texts})


def compiled_optimized_kernels(wheel: Path, known: Tables) -> dict[str, str]:
    """A wheel has no optimized.yaml, but each kernel is exported as `opt_` and its usual name."""
    operators = {f"opt_{function}": operator for operator, function in known["portable"].items()}
    operators |= {function: operator for operator, function in known["optimized"].items()}
    symbols = names_in(
        wheel, "lib/libexecutorch_kernels_optimized.so", r"_ZN5torch8executor6native\d+opt_\w+"
    )
    functions = (re.match(r".*?native(\d+)(\w+)", symbol) for symbol in symbols)
    names = sorted({match[2][: int(match[1])] for match in functions if match})
    return dict(sorted((operators[name], name) for name in names))


def kernels_table(current: dict[str, Any]) -> dict[str, Any]:
    spec = util.find_spec("executorch")
    if spec is None or not spec.submodule_search_locations:
        sys.exit("The executorch package is not installed.")
    tables = read_tables(Path(next(iter(spec.submodule_search_locations))), current["libraries"])
    prims, macro = tables.pop(PRIM), tables.pop(MACRO)
    return {
        "source": f"executorch {metadata.version('executorch').partition('+')[0]}",
        "libraries": {name: tables[name] for name in tree.LIBRARIES},
        "prims": list(prims),
        "macro": list(macro),
    }


def release_entry(roots: list[Path], default: Tables) -> dict[str, Any]:
    """Describe one release by how its tables differ from the default ones."""
    tables: dict[str, dict[str, str]] = {}
    read_from = {}
    for root in sorted(roots, key=lambda root: tree.is_wheel(str(root))):
        # The exporter's library in an older wheel lacks some of `custom_ops`, so the tree's stays.
        kept = {MACRO: tables[MACRO]} if MACRO in tables else {}
        tables |= read_tables(root, default) | kept
        version = re.sub(r"(a0|\+.*)$", "", tree.read_version(str(root)) or "")
        read_from["wheel" if tree.is_wheel(str(root)) else "tree"] = version
    if absent := default.keys() - tables.keys():
        sys.exit(f"{roots[0]}: nothing tells the kernels of {', '.join(sorted(absent))}.")
    added = {name: dict(sorted(tables[name].items() - default[name].items())) for name in default}
    removed = {name: sorted(default[name].keys() - tables[name].keys()) for name in default}
    return {
        "read_from": read_from,
        "added": {name: table for name, table in added.items() if table},
        "removed": {name: operators for name, operators in removed.items() if operators},
    }


def releases_table(current: dict[str, Any], roots: list[Path]) -> dict[str, Any]:
    by_release: dict[str, list[Path]] = {}
    for root in roots:
        if not (version := minor_version(tree.read_version(str(root)) or "")):
            sys.exit(f"{root} states no version.")
        by_release.setdefault(version, []).append(root)
    default = DEFAULT_RELEASE.tables()
    entries = current | {
        version: release_entry(found, default) for version, found in by_release.items()
    }
    return dict(sorted(entries.items(), key=lambda item: tuple(map(int, item[0].split(".")))))


def to_text(value: Any, depth: int, indent: str = "") -> str:
    """JSON with one entry to a line down to `depth`, so that a diff names what changed."""
    if depth == 0 or not value or not isinstance(value, dict):
        return json.dumps(value, separators=(",", ":"))
    inner = indent + " "
    lines = [
        f"{inner}{json.dumps(key)}:{to_text(item, depth - 1, inner)}" for key, item in value.items()
    ]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--release", type=Path, nargs="+", default=[], metavar="DIR")
    parser.add_argument("--check", action="store_true")
    options = parser.parse_args()
    # The releases come last, since they are stored as differences from the default tables.
    makers = {
        "aten": lambda _: to_text(aten_table(), 2),
        "kernels": lambda current: to_text(kernels_table(current), 3),
        "releases": lambda current: to_text(releases_table(current, options.release), 3),
    }
    stale = False
    for name, make in makers.items():
        path = Path(data_dir("executorch"), f"{name}.json")
        old = path.read_text(encoding="utf-8")
        if (new := make(json.loads(old)) + "\n") != old:
            stale = True
            print(f"{path.name} {'is out of date' if options.check else 'updated'}")
            if not options.check:
                path.write_text(new, encoding="utf-8", newline="\n")
    return int(stale and options.check)


if __name__ == "__main__":
    sys.exit(main())
