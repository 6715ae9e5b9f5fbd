"""Reads `selected_operators.yaml`, whoever wrote it, and the JSON of `opsel inspect`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap
from typing import Any, NamedTuple

from opsel.errors import OpselError
from opsel.executorch.dtypes import parse_dtype
from opsel.executorch.keys import ANY_KEY, KernelKey
from opsel.executorch.names import checked_name
from opsel.files.validation import validate
from opsel.selection.delegated import Nodes
from opsel.selection.selection import UNKNOWN_CALLS, CallFacts, OperatorUse
from opsel.selection.stored import spelling
from opsel.selection.stored.build import BuildRecord, parse_build
from opsel.selection.stored.nodes import EVERY_NODE, NODES_MARK, parse_nodes
from opsel.selection.stored.packed import from_newer_opsel


class StoredSelection(NamedTuple):
    """A file's content. Its uses get their origins when it is loaded as a selector."""

    operators: dict[str, OperatorUse]
    every_operator: OperatorUse | None
    backends: list[str]
    by_opsel: bool
    pruned_prims: bool = False
    unregistered: frozenset[str] = frozenset()
    """Operators that the file names, and that ExecuTorch's codegen would leave out."""
    all_overloads: frozenset[str] = frozenset()
    build: BuildRecord | None = None
    """`None` for a file of another tool, or of an opsel that did not record the build yet."""
    current_facts: bool = True
    """False for a file without `spelling.FACTS_MARK`."""
    is_share: bool = False
    """True for the file that holds one library's share of a selection."""
    nodes: Sequence[tuple[str, Nodes | None]] = ()
    """What is needed inside each delegate. `None` means all of it."""


def read_stored_selection(document: Any, where: str) -> StoredSelection:
    is_report = "schema_version" in document
    if not is_report:
        _check_our_format(document, where)
    validate(document, "inspect" if is_report else "selected-operators", where)
    try:
        return _from_report(document) if is_report else _from_yaml(document)
    except OpselError as error:
        raise error.at(where) from None


def read_record(lines: Sequence[str], where: str) -> StoredSelection:
    """Read the lines that a binary carries. A line with an unknown mark is never passed over."""
    unread = set(lines)

    def lines_after(mark: str) -> list[str]:
        found = [line for line in lines if line.startswith(mark)]
        unread.difference_update(found)
        return [line.removeprefix(mark) for line in found]

    try:
        build = parse_build(lines_after)
        names = " ".join(lines_after(spelling.OPERATORS_MARK)).split()
        names += [name for library in (build.chosen if build else ()) for name in library.kernels]
        use, every = _named_dtypes([]), spelling.EVERY_OPERATOR
        stored = StoredSelection(
            {checked_name(name): use for name in names if name != every},
            use if every in names else None,
            _backends(lines_after(spelling.BACKEND_MARK)),
            by_opsel=True,
            pruned_prims=bool(lines_after(spelling.PRUNED_PRIMS_MARK)),
            build=build,
            nodes=parse_nodes(lines_after(NODES_MARK)),
        )
    except OpselError as error:
        raise error.at(where) from None
    if unread or not build:
        raise from_newer_opsel(where)
    return stored


def _check_our_format(document: Any, where: str) -> None:
    for version in _marks(document, spelling.FORMAT_MARK):
        if version != str(spelling.FORMAT_VERSION):
            raise OpselError(
                f"a newer opsel wrote this file, in format {version}",
                where=where,
                hint="Update opsel.",
            )
        # kernel_metadata follows the operators and their keys, so a file that has it has them all.
        if "kernel_metadata" not in document:
            raise OpselError(
                "the file is cut short (truncated): it ends before kernel_metadata",
                where=where,
                hint="Copy or generate it again.",
            )


def _values(document: Any, key: str) -> list[Any]:
    """Return every value of a key that may be repeated, absent or null."""
    return [value for name, value in document.pairs if name == key and value is not None]


def _entries(document: Any, key: str) -> Iterator[tuple[str, Any]]:
    return (pair for section in _values(document, key) for pair in section.pairs)


def _marks(document: Any, prefix: str, key: str = "debug_info") -> list[str]:
    lists = [lines for lines in _values(document, key) if isinstance(lines, list)]
    lines = (str(line) for lines in lists for line in lines)
    return [line.removeprefix(prefix) for line in lines if line.startswith(prefix)]


def _from_yaml(document: Any) -> StoredSelection:
    keys: dict[str, list[str]] = defaultdict(list)
    calls: dict[str, list[tuple[str, list[str]]]] = defaultdict(list)
    dtypes: dict[str, list[str]] = defaultdict(list)
    roots, all_overloads = set(), set()
    for name, listed in _entries(document, "et_kernel_metadata"):
        keys[name] += listed or ()
    with_keys = {name for name, listed in keys.items() if listed}
    for name, listed in _entries(document, "kernel_metadata"):
        dtypes[name] += listed or ()
    for name, entry in _entries(document, "operators"):
        for prefix in (spelling.CALLS_MARK, spelling.TENSORS_MARK) if entry else ():
            marks = (mark.split(" ") for mark in _marks(entry, prefix))
            calls[name] += ((key, words) for key, *words in marks)
        if not entry or entry.get("is_root_operator", True):
            roots.add(name)
        if entry and entry.get("include_all_overloads"):
            all_overloads.add(name)
    names = [*calls, *keys]
    operators = {checked_name(name): _use(keys[name], calls[name], dtypes[name]) for name in names}
    include_all = any(_values(document, "include_all_operators"))
    return StoredSelection(
        operators,
        _named_dtypes(dtypes[spelling.EVERY_OPERATOR]) if include_all else None,
        _backends(_marks(document, spelling.BACKEND_MARK)),
        by_opsel=bool(_marks(document, spelling.FORMAT_MARK)),
        pruned_prims=bool(_marks(document, spelling.PRUNED_PRIMS_MARK)),
        unregistered=frozenset(operators.keys() - (roots & with_keys)),
        all_overloads=frozenset(all_overloads),
        build=parse_build(lambda prefix: _marks(document, prefix)),
        current_facts=bool(_marks(document, spelling.FACTS_MARK)),
        is_share=bool(_marks(document, spelling.LIBRARY_MARK)),
        nodes=parse_nodes(_marks(document, NODES_MARK)),
    )


def _from_report(document: Any) -> StoredSelection:
    uses: dict[str, list[OperatorUse]] = defaultdict(list)
    for name, entry in _entries(document, "operators"):
        calls = [*_entries(entry, "calls"), *_entries(entry, "call_tensors")]
        uses[checked_name(name)].append(_use(entry["kernel_keys"], calls, entry["dtypes"] or []))
    every = _named_dtypes(document.get("all_operators_dtypes") or [])
    return StoredSelection(
        {name: OperatorUse.union(found) for name, found in uses.items()},
        every if any(_values(document, "include_all_operators")) else None,
        _backends(backend for listed in _values(document, "backends") for backend in listed),
        # The report of a binary is no record of it: that may be of several builds, or of none.
        by_opsel="unrecorded" not in document,
        build=parse_build(lambda prefix: _marks(document, prefix, "record")),
        current_facts="facts_version" in document,
        nodes=parse_nodes(starmap(_nodes_line, _entries(document, "delegated"))),
    )


def _nodes_line(backend: str, nodes: Any) -> str:
    """Spell a report's entry as the YAML would. A node type that is repeated counts each time."""
    if nodes is None:
        return f"{backend} {EVERY_NODE}"
    return " ".join([backend, *(f"{node}:{','.join(found)}" for node, found in nodes.pairs)])


def _backends(ids: Iterable[str]) -> list[str]:
    """Escape half a surrogate pair, which JSON and YAML can spell but UTF-8 cannot."""
    return [name.encode("utf-8", "backslashreplace").decode() for name in ids]


def _named_dtypes(names: list[str]) -> OperatorUse:
    keys = {KernelKey.for_dtype(parse_dtype(name)): UNKNOWN_CALLS for name in names}
    return OperatorUse(not keys, keys, frozenset())


def _use(keys: list[str], calls: list[tuple[str, list[str]]], dtypes: list[str]) -> OperatorUse:
    facts: dict[KernelKey, CallFacts] = {}
    for text, words in calls:
        key, found = KernelKey.parse(text), spelling.parse_calls(words)
        facts[key] = facts.get(key, found).merge(found)
    for key in (KernelKey.parse(text) for text in keys if text != ANY_KEY):
        facts.setdefault(key, UNKNOWN_CALLS)
    use = OperatorUse(ANY_KEY in keys or not keys, facts, frozenset())
    # A dtype that someone added to `kernel_metadata` by hand counts as one given by name.
    added = [name for name in dtypes if parse_dtype(name) not in (use.dtypes or ())]
    return OperatorUse.union([use, _named_dtypes(added)]) if added and not use.any_dtype else use
