"""Regenerates src/opsel/executorch/data/switches.json from ExecuTorch source trees.

    python tools/update_switches.py TREE...            one tree for each release
    python tools/update_switches.py --check TREE...    exit 1 if the table would change

An operator's entry is the union over every library and every tree that implements it.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from opsel.cxx.references import References
from opsel.cxx.sources import Sources, read_sources, sources_under
from opsel.executorch import tree
from opsel.executorch.switches import WHOLE_BUILD, Switches
from opsel.files.resources import data_dir
from opsel.pruning.kernel_functions import registered_by_macro
from opsel.pruning.scan.switches import SwitchScanner

# Applications include the headers of these folders.
SHARED_HEADERS = ("extension/tensor", "extension/llm/sampler", "extension/llm/runner")
# A project with one set of flags compiles these with the dtype header too.
SHARED_SOURCES = "extension/tensor"


def read(root: Path, *folders: str) -> Sources:
    present = (str(root / folder) for folder in folders if (root / folder).is_dir())
    paths = (path for folder in present for path in sources_under(folder))
    return read_sources(path for path in paths if not path.endswith("_test.cpp"))


def libraries(root: Path) -> Iterator[tuple[Sources, dict[str, str]]]:
    """Yield each library's sources, with the function of each of its operators."""
    portable = tree.LIBRARIES["portable"].sources
    for name, place in tree.LIBRARIES.items():
        if (yaml := root / place.yaml).is_file():
            kernels = tree.read_library_yaml(str(yaml), str(yaml))
            # The optimized kernels fall back on the portable ones.
            folders = (place.sources, portable) if name == "optimized" else (place.sources,)
            yield read(root, *folders), {op: found[0].function for op, found in kernels.items()}
    sources = read(root, tree.MACRO_SOURCES, "kernels/optimized/blas")
    registered = tree.read_macro_operators(str(root))
    yield sources, {op: name for op, name in registered_by_macro(sources) if op in registered}


def scan_tree(root: Path) -> Iterator[tuple[str, Switches]]:
    for sources, functions in libraries(root):
        scanner = SwitchScanner(References(sources), set(functions.values()))
        for operator, function in functions.items():
            if (scan := scanner.scan([function])) is None:
                print(f"{root}: {operator}: {function} was not found", file=sys.stderr)
                continue
            for cause in scan.unseen:
                print(f"{root}: {operator}: {cause}", file=sys.stderr)
            yield operator, scan.switches
        yield WHOLE_BUILD, scanner.whole_build(())
    yield WHOLE_BUILD, SwitchScanner(References(read(root, *SHARED_HEADERS)), set()).whole_build(())
    for path in sources_under(str(root / SHARED_SOURCES)):
        tags = re.findall(r'ET_SWITCH_\w+\([^[;"]*"([\w.]+)"', Path(path).read_text())
        yield WHOLE_BUILD, Switches(open_tags=frozenset(tags))


def table_text(roots: list[Path]) -> str:
    """Return the table with one operator to a line, so that a diff names what changed."""
    table: dict[str, Switches] = {}
    for root in roots:
        for operator, switches in scan_tree(root):
            table[operator] = switches.merge(table.get(operator, switches))
    versions = sorted(tree.read_version(str(root)) or root.name for root in roots)
    lines = (
        f"  {json.dumps(operator)}:{json.dumps(table[operator].to_json(), separators=(',', ':'))}"
        for operator in sorted(table)
    )
    source = json.dumps(f"executorch {', '.join(versions)}")
    return f'{{\n "source":{source},\n "operators":{{\n' + ",\n".join(lines) + "\n }\n}\n"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("trees", nargs="+", type=Path)
    parser.add_argument(
        "--output", type=Path, default=Path(data_dir("executorch"), "switches.json")
    )
    parser.add_argument("--check", action="store_true")
    options = parser.parse_args()
    text = table_text(options.trees)
    if options.check:
        return int(options.output.read_text() != text)
    options.output.write_text(text, newline="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
