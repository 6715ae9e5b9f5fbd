"""What a build records of itself, and how that is spelled as lines.

    opsel.release=1.4 1.5
    opsel.switches=acme::gate.out {"tags": ["gate"]}
    opsel.kernels=portable aten::add.out aten::mul.out
    opsel.whole=acme acme::gate.out@v1/6;0|6;0
    opsel.provided=acme::mine.out
    opsel.dtypes=Float,Half
    opsel.dtypes=Float mul.out
    opsel.case_macros=ADD_TENSORS
    opsel.pools=planned:2560 method:4136,6160 temp:308,440

They stand in the `debug_info` of `selected_operators.yaml` and, packed, in the binary.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from opsel.errors import OpselError, quoted
from opsel.executorch.dtypes import ALL_DTYPES, DType, dtype_names
from opsel.executorch.keys import KernelKey
from opsel.executorch.library import Kernel, KernelLibrary
from opsel.executorch.names import checked_name
from opsel.executorch.release import find_release
from opsel.executorch.switches import DtypeTable, Switches
from opsel.pte.memory import POINTER_SIZES, MethodMemory
from opsel.selection.delegated import Nodes
from opsel.selection.stored.built_in import MODEL_MARK, BuiltInModel, parse_model, spell_model
from opsel.selection.stored.nodes import PRUNED_MARK, parse_nodes, spell_nodes

_RELEASE_MARK = "opsel.release="
_SWITCHES_MARK = "opsel.switches="
_KERNELS_MARK = "opsel.kernels="
_WHOLE_MARK = "opsel.whole="
_PROVIDED_MARK = "opsel.provided="
_DTYPES_MARK = "opsel.dtypes="
_CASE_MACROS_MARK = "opsel.case_macros="
_POOLS_MARK = "opsel.pools="
_HEADER_MARK = "opsel.header_pools="
_UNKNOWN = "unknown"
_DTYPE_WORDS = {"any": ALL_DTYPES, "none": frozenset[DType]()}

LinesAfter = Callable[[str], list[str]]
"""Returns the rest of each line that starts with a mark."""


class BuildRecord(NamedTuple):
    """What `generate` knew of the build, stored so that `check --against` need not guess it."""

    release: tuple[str, ...]
    """The minor releases of ExecuTorch that the tables stood for."""
    chosen: tuple[KernelLibrary, ...] = ()
    """Each library of `--kernels`, with only the kernels that its share registers."""
    whole: tuple[KernelLibrary, ...] = ()
    """The libraries that register all their kernels themselves."""
    provided: frozenset[str] = frozenset()
    """The operators and delegates that the user's own code registers."""
    scanned: Mapping[str, Switches] = MappingProxyType({})
    """What kernel sources added to each operator's known dtype switches."""
    dtypes: DtypeTable | None = None
    """The table that the kernels are compiled with. opsel 0.1 stored none."""
    pools: MethodMemory | None = None
    """The sizes in `opsel_memory.h` that are enough for any one method, if it has them."""
    pruned: Sequence[tuple[str, Nodes | None]] = ()
    """Each delegate that was pruned, with the nodes that it still runs."""
    built_in: tuple[BuiltInModel, ...] = ()
    """The models that `opsel embed` wrote sources for."""


def spell_build(record: BuildRecord) -> list[str]:
    """Return the record's lines."""
    return [
        _RELEASE_MARK + (" ".join(record.release) or _UNKNOWN),
        *(
            f"{_SWITCHES_MARK}{operator} {json.dumps(record.scanned[operator].to_json())}"
            for operator in sorted(record.scanned)
        ),
        *(_KERNELS_MARK + _spell_library(library) for library in record.chosen),
        *(_WHOLE_MARK + _spell_library(library) for library in record.whole),
        *(_PROVIDED_MARK + name for name in sorted(record.provided)),
        *(_spell_table(record.dtypes) if record.dtypes else ()),
        *([_POOLS_MARK + _spell_pools(record.pools)] if record.pools else ()),
        *spell_nodes(PRUNED_MARK, dict(record.pruned)),
        *map(spell_model, record.built_in),
    ]


def parse_build(lines_after: LinesAfter) -> BuildRecord | None:
    """Read the record, if there is one."""
    if not (releases := lines_after(_RELEASE_MARK)):
        return None
    versions = tuple(" ".join(releases).split())
    return BuildRecord(
        # A release that only a later opsel has tables for is unknown to this one.
        versions if all(map(find_release, versions)) else (),
        tuple(map(_parse_library, lines_after(_KERNELS_MARK))),
        tuple(map(_parse_library, lines_after(_WHOLE_MARK))),
        frozenset(lines_after(_PROVIDED_MARK)),
        dict(map(_parse_switches, lines_after(_SWITCHES_MARK))),
        _parse_table(lines_after(_DTYPES_MARK), lines_after(_CASE_MACROS_MARK)),
        next(map(_parse_pools, lines_after(_POOLS_MARK)), None),
        tuple(parse_nodes(lines_after(PRUNED_MARK))),
        tuple(map(_parse_model, lines_after(MODEL_MARK))),
    )


def spell_header_mark(pools: MethodMemory | None) -> list[str]:
    """Return the small record that `opsel_memory.h` leaves in a binary. `None`: it leaves none."""
    return [_HEADER_MARK + (_spell_pools(pools) if pools else _UNKNOWN)]


def is_header_mark(lines: Sequence[str]) -> bool:
    return len(lines) == 1 and lines[0].startswith(_HEADER_MARK)


def parse_header_mark(lines: Sequence[str]) -> MethodMemory | None:
    text = lines[0].removeprefix(_HEADER_MARK)
    return None if text == _UNKNOWN else _parse_pools(text)


def _spell_table(table: DtypeTable) -> list[str]:
    """The first line has no tag, and holds the dtypes of every tag that no other line names."""
    tags: dict[frozenset[DType], list[str]] = defaultdict(list)
    for tag, dtypes in table.by_tag.items():
        tags[dtypes].append(tag)
    words = {dtypes: word for word, dtypes in _DTYPE_WORDS.items()}
    lines = [
        _DTYPES_MARK + " ".join([words.get(dtypes) or ",".join(dtype_names(dtypes)), *names])
        for dtypes, names in [(table.other, []), *tags.items()]
    ]
    macros = " ".join(sorted(table.case_macros))
    return [*lines, _CASE_MACROS_MARK + macros] if macros else lines


def _parse_table(lines: Sequence[str], macros: Sequence[str]) -> DtypeTable | None:
    by_tag: dict[str, frozenset[DType]] = {}
    for line in lines:
        word, *tags = line.split(" ")
        try:
            named = () if word in _DTYPE_WORDS else map(DType.__getitem__, word.split(","))
            by_tag |= dict.fromkeys(tags or [""], _DTYPE_WORDS.get(word) or frozenset(named))
        except KeyError:
            raise _damaged(_DTYPES_MARK + line) from None
    if lines and "" not in by_tag:
        raise _damaged(_DTYPES_MARK + lines[0])
    other = by_tag.pop("", None)
    return None if other is None else DtypeTable(by_tag, other, frozenset(" ".join(macros).split()))


def _spell_pools(pools: MethodMemory) -> str:
    sizes = {"planned": pools.planned_buffers, "method": pools.pool, "temp": pools.load_temp}
    words = [f"{name}:{','.join(map(str, numbers))}" for name, numbers in sizes.items()]
    return " ".join([*words, "delegates:"] if pools.delegates else words)


def _parse_pools(line: str) -> MethodMemory:
    try:
        sizes = {
            name: tuple(map(int, filter(None, numbers.split(","))))
            for name, numbers in (word.split(":") for word in line.split(" "))
        }
        delegates = ("a delegate",) if "delegates" in sizes else ()
        pools = MethodMemory("", sizes["planned"], sizes["method"], sizes["temp"], delegates)
    except (ValueError, KeyError):
        raise _damaged(_POOLS_MARK + line) from None
    if not len(pools.pool) == len(pools.load_temp) == len(POINTER_SIZES):
        raise _damaged(_POOLS_MARK + line)
    return pools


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
        raise _damaged(_SWITCHES_MARK + line) from None


def _parse_model(line: str) -> BuiltInModel:
    try:
        return parse_model(line)
    except (ValueError, RecursionError):
        raise _damaged(MODEL_MARK + line) from None


def _damaged(line: str) -> OpselError:
    return OpselError(f"the line {quoted(line)} is damaged", hint="Generate the file again.")
