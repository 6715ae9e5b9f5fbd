"""How a `BuildRecord` is spelled, as lines of `debug_info` in `selected_operators.yaml`.

opsel.release=1.4 1.5
opsel.kernels=portable aten::add.out aten::mul.out
opsel.whole=acme acme::gate.out@v1/6;0|6;0
opsel.provided=acme::mine.out
opsel.switches=acme::gate.out {"tags": ["gate"]}
"""

from __future__ import annotations

import json
from collections.abc import Callable

from opsel.errors import OpselError, quoted
from opsel.executorch.keys import KernelKey
from opsel.executorch.library import Kernel, KernelLibrary
from opsel.executorch.names import checked_name
from opsel.executorch.release import find_release
from opsel.executorch.switches import Switches
from opsel.selection.selection import BuildRecord

RELEASE_MARK = "opsel.release="
SWITCHES_MARK = "opsel.switches="
_KERNELS_MARK = "opsel.kernels="
_WHOLE_MARK = "opsel.whole="
_PROVIDED_MARK = "opsel.provided="
_UNKNOWN_RELEASE = "unknown"


def spell_build(record: BuildRecord) -> list[str]:
    """Return the record's lines."""
    return [
        RELEASE_MARK + (" ".join(record.release) or _UNKNOWN_RELEASE),
        *(
            f"{SWITCHES_MARK}{operator} {json.dumps(record.scanned[operator].to_json())}"
            for operator in sorted(record.scanned)
        ),
        *(_KERNELS_MARK + _spell_library(library) for library in record.chosen),
        *(_WHOLE_MARK + _spell_library(library) for library in record.whole),
        *(_PROVIDED_MARK + name for name in sorted(record.provided)),
    ]


def parse_build(lines_after: Callable[[str], list[str]]) -> BuildRecord | None:
    """Read the record, if the file has one. `lines_after` gives the lines that have a mark."""
    if not (releases := lines_after(RELEASE_MARK)):
        return None
    versions = tuple(" ".join(releases).split())
    return BuildRecord(
        # A release that only a later opsel has tables for is unknown to this one.
        versions if all(map(find_release, versions)) else (),
        tuple(map(_parse_library, lines_after(_KERNELS_MARK))),
        tuple(map(_parse_library, lines_after(_WHOLE_MARK))),
        frozenset(lines_after(_PROVIDED_MARK)),
        dict(map(_parse_switches, lines_after(SWITCHES_MARK))),
    )


def _spell_library(library: KernelLibrary) -> str:
    words = (
        f"{operator}@{kernel.key}" if kernel.key else operator
        for operator in sorted(library.kernels)
        for kernel in library.kernels[operator]
    )
    return " ".join([library.name, *words])


def _parse_library(line: str) -> KernelLibrary:
    name, *words = line.split(" ")
    kernels: dict[str, list[Kernel]] = {}
    for word in filter(None, words):
        operator, _, key = word.partition("@")
        kernel = Kernel("", KernelKey.parse(key) if key else None)
        kernels.setdefault(checked_name(operator), []).append(kernel)
    return KernelLibrary(name, {operator: tuple(found) for operator, found in kernels.items()})


def _parse_switches(line: str) -> tuple[str, Switches]:
    operator, _, text = line.partition(" ")
    try:
        return operator, Switches.from_json(json.loads(text))
    except (ValueError, RecursionError):
        raise OpselError(
            f"the line {quoted(SWITCHES_MARK + line)} is damaged", hint="Generate the file again."
        ) from None
