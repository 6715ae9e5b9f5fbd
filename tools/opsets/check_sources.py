"""Compares a set that was copied from a specification with a package that publishes it too.

    python -m opsets.check_sources webnn node_modules/@webref/idl/webnn.idl   operators, operands
    python -m opsets.check_sources tosa        operators and dtypes; needs tosa-tools
    python -m opsets.check_sources stablehlo   operators; needs jaxlib

It prints each difference, and exits 1 if there is one.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module, metadata
from itertools import dropwhile, takewhile
from pathlib import Path

from opsel.opsets.shipped import shipped_set

Facts = Mapping[str, set[str]]
BASE_PROFILES = {"tosa-pro-fp", "tosa-pro-int"}


def webnn(idl: Path) -> tuple[Facts, Facts]:
    members: dict[str, dict[str, str]] = {}
    for name, body in re.findall(r"dictionary (\w+) \{(.*?)\};", idl.read_text(), re.DOTALL):
        fields = re.findall(r"(\w+) (\w+);", body)
        members.setdefault(name, {}).update((field, kind) for kind, field in fields)
    theirs = {
        name: set(members[kind])
        for name, kind in members["MLOpSupportLimits"].items()
        if kind.endswith("SupportLimits")
    }
    return {name: set(one.operands) for name, one in shipped_set("webnn").operators.items()}, theirs


def tosa() -> tuple[Facts, Facts]:
    package = metadata.distribution("tosa-tools")
    config = json.loads(
        Path(str(package.locate_file("conformance/cts-config_v1.0.json"))).read_text()
    )
    theirs = {
        name.upper(): {
            dtype
            for tests in entry["generation"].values()
            if _released(tests) and _needs_no_extension(tests)
            for arguments in tests["generator_args"]
            for dtype in _target_dtypes(arguments)
        }
        for name, entry in config.items()
        if not name.startswith("$") and _released(entry)
    }
    operators = shipped_set("tosa").operators
    ours = {name: set(one.limit("input").dtypes or ()) for name, one in operators.items()}
    # The conformance tests leave some operators out; those need only be in the serializer.
    known = vars(import_module("tosa.Op").Op)
    return ours, {name: set() for name in ours if name in known} | theirs


def _released(entry: Mapping[str, str]) -> bool:
    """The package also has the draft of the next version."""
    return _numbers(entry.get("from_version", "0"))[:2] <= _numbers(shipped_set("tosa").version)


def _needs_no_extension(tests: Mapping[str, list[str]]) -> bool:
    return {*tests.get("supports_all", ()), *tests.get("supports_any", ())} <= BASE_PROFILES


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def _target_dtypes(arguments: list[str]) -> Iterator[str]:
    after = list(dropwhile(lambda word: word != "--target-dtype", arguments))[1:]
    for word in takewhile(lambda word: not word.startswith("--"), after):
        yield word.replace("fp", "float")


def stablehlo() -> tuple[Facts, Facts]:
    classes = vars(import_module("jaxlib.mlir.dialects._stablehlo_ops_gen")).values()
    names = {getattr(one, "OPERATION_NAME", "").removeprefix("stablehlo.") for one in classes}
    opset = shipped_set("stablehlo")
    ours = set(opset.operators)
    version = import_module("jaxlib.mlir.dialects.stablehlo").get_current_version()
    if _numbers(version) < _numbers(opset.version):
        print(f"jaxlib has only StableHLO {version}; not checked:", *sorted(ours - names))
        ours &= names
    return {name: set() for name in ours}, {name: set() for name in names if name}


def differences(ours: Facts, theirs: Facts) -> Iterator[str]:
    for name in sorted({*ours, *theirs}):
        if name not in ours or name not in theirs:
            yield f"{name}: only in {'the table' if name in ours else 'the package'}"
        elif ours[name] != theirs[name]:
            yield f"{name}: the table has {sorted(ours[name])}, the package {sorted(theirs[name])}"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    sets = parser.add_subparsers(dest="set", required=True)
    sets.add_parser("webnn").add_argument("idl", type=Path)
    sets.add_parser("tosa")
    sets.add_parser("stablehlo")
    options = parser.parse_args()
    readers = {"webnn": lambda: webnn(options.idl), "tosa": tosa, "stablehlo": stablehlo}
    ours, theirs = readers[options.set]()
    found = list(differences(ours, theirs))
    print(
        *found, f"{options.set}: {len(ours) - len(found)} of {len(ours)} operators agree", sep="\n"
    )
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
