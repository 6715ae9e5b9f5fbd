"""Compares a set that was copied from a specification with a package that publishes it too.

    python -m opsets.check_sources webnn node_modules/@webref/idl/webnn.idl   operators, operands
    python -m opsets.check_sources tosa        operators and dtypes; needs tosa-tools
    python -m opsets.check_sources tosa-int    the same for one profile; or tosa-fp
    python -m opsets.check_sources stablehlo   operators; needs jaxlib

It prints each difference, and exits 1 if there is one.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from importlib import import_module, metadata
from itertools import dropwhile, takewhile
from pathlib import Path

from opsel.opsets.shipped import shipped_set

Facts = Mapping[str, set[str]]
TOSA_PROFILES = {
    "tosa": {"tosa-pro-fp", "tosa-pro-int"},
    "tosa-int": {"tosa-pro-int"},
    "tosa-fp": {"tosa-pro-fp"},
}


def webnn(idl: Path) -> tuple[Facts, Facts]:
    """Return each operator's operands: in the table, and in the specification's IDL."""
    members: dict[str, dict[str, str]] = {}
    for name, body in re.findall(r"dictionary (\w+) \{(.*?)\};", idl.read_text(), re.DOTALL):
        fields = re.findall(r"(\w+) (\w+);", body)
        members.setdefault(name, {}).update((field, kind) for kind, field in fields)
    theirs = {
        name: set(members[kind])
        for name, kind in members["MLOpSupportLimits"].items()
        if kind.endswith("SupportLimits")
    }
    return {
        name: set(entry.operands) for name, entry in shipped_set("webnn").operators.items()
    }, theirs


def tosa(name: str) -> tuple[Facts, Facts]:
    """Return each operator's input dtypes: in the table, and in the conformance suite."""
    profiles = TOSA_PROFILES[name]
    package = metadata.distribution("tosa-tools")
    config = json.loads(
        Path(str(package.locate_file("conformance/cts-config_v1.0.json"))).read_text()
    )
    theirs = {
        operator.upper(): {
            dtype
            for tests in entry["generation"].values()
            if _released(tests) and _runs_on(tests, profiles)
            for arguments in tests["generator_args"]
            for dtype in _target_dtypes(arguments)
        }
        for operator, entry in config.items()
        if not operator.startswith("$") and _released(entry)
    }
    ours = {
        operator: set(entry.limit("input").dtypes or ()) if entry.available else set()
        for operator, entry in shipped_set(name).operators.items()
    }
    # The conformance tests leave some operators out; those need only be in the serializer.
    known = vars(import_module("tosa.Op").Op)
    return ours, {operator: set() for operator in ours if operator in known} | theirs


def _released(entry: Mapping[str, str]) -> bool:
    """The package also has the draft of the next version."""
    return _numbers(entry.get("from_version", "0"))[:2] <= _numbers(shipped_set("tosa").version)


def _runs_on(tests: Mapping[str, list[str]], profiles: set[str]) -> bool:
    any_of = tests.get("supports_any", profiles)
    return set(tests.get("supports_all", ())) <= profiles and not profiles.isdisjoint(any_of)


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def _target_dtypes(arguments: list[str]) -> Iterator[str]:
    after = list(dropwhile(lambda word: word != "--target-dtype", arguments))[1:]
    for word in takewhile(lambda word: not word.startswith("--"), after):
        yield word.replace("fp", "float")


def stablehlo() -> tuple[Facts, Facts]:
    """Return the operators in the table, and those in jaxlib."""
    classes = vars(import_module("jaxlib.mlir.dialects._stablehlo_ops_gen")).values()
    names = {getattr(member, "OPERATION_NAME", "").removeprefix("stablehlo.") for member in classes}
    opset = shipped_set("stablehlo")
    ours = set(opset.operators)
    version = import_module("jaxlib.mlir.dialects.stablehlo").get_current_version()
    if _numbers(version) < _numbers(opset.version):
        print(f"jaxlib has only StableHLO {version}; not checked:", *sorted(ours - names))
        ours &= names
    return {name: set() for name in ours}, {name: set() for name in names if name}


def differences(ours: Facts, theirs: Facts) -> Iterator[str]:
    """Describe each operator on which the two sides disagree."""
    for name in sorted({*ours, *theirs}):
        if name not in ours or name not in theirs:
            yield f"{name}: only in {'the table' if name in ours else 'the package'}"
        elif ours[name] != theirs[name]:
            yield f"{name}: the table has {sorted(ours[name])}, the package {sorted(theirs[name])}"


def main() -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    sets = parser.add_subparsers(dest="set", required=True)
    sets.add_parser("webnn").add_argument("idl", type=Path)
    for name in (*TOSA_PROFILES, "stablehlo"):
        sets.add_parser(name)
    options = parser.parse_args()
    readers = {"webnn": lambda: webnn(options.idl), "stablehlo": stablehlo}
    readers |= {name: partial(tosa, name) for name in TOSA_PROFILES}
    ours, theirs = readers[options.set]()
    found = list(differences(ours, theirs))
    print(
        *found, f"{options.set}: {len(ours) - len(found)} of {len(ours)} operators agree", sep="\n"
    )
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
