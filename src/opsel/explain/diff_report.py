"""The reports of `opsel diff`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opsel.executorch.dtypes import ALL_DTYPES, dtype_names, dtypes_text
from opsel.explain.diff import Diff, DtypeChange
from opsel.explain.inspection_report import dtypes_json
from opsel.files.markup import annotation, markdown_table
from opsel.files.terminal import Style, counted, json_report
from opsel.pte.annotations import call_annotations
from opsel.pte.call_sites import call_sites_in
from opsel.selection.loading import Loaded
from opsel.selection.stored.nodes import EVERY_NODE


class _Change(NamedTuple):
    """One line of a report, such as `~`, `aten::add.out`, `Float -> Float, Half`."""

    sign: str
    name: str
    dtypes: str = ""
    is_growth: bool = False


_WORDS = {"+": "added", "-": "removed", "~": "changed"}


def diff_text(diff: Diff, style: Style) -> str:
    paint = {"+": style.good, "-": style.bad, "~": style.caution}
    lines = (
        paint[sign](f"{sign} {name}: {dtypes}" if dtypes else f"{sign} {name}")
        for sign, name, dtypes, _ in _changes(diff)
    )
    return "\n".join(lines) or _same(diff)


def diff_markdown(diff: Diff) -> str:
    """Return a summary for a pull request."""
    rows = [(_WORDS[change.sign], change.name, change.dtypes) for change in _changes(diff)]
    if not rows:
        return f"### opsel diff: no difference\n\n{_same(diff)}"
    title = f"### opsel diff: {counted(len(rows), 'change')}"
    return "\n".join([title, "", *markdown_table(("Change", "Name", "Dtypes"), rows)])


def diff_github(diff: Diff, new: Loaded) -> str:
    """Return an annotation for each change. What a build must gain is a warning, at its call."""
    lines = []
    for sign, name, dtypes, is_growth in _changes(diff):
        calls = call_sites_in(new.programs, name.removeprefix("delegate "))
        had = diff.dtypes[name].old if name in diff.dtypes else None
        calls = [call for call in calls if not (had and call.key.dtypes <= had)]
        message = f"{name} is {_WORDS[sign]}" + (f": {dtypes}" if dtypes else "")
        lines += call_annotations(
            "warning" if is_growth else "notice", "opsel diff", [message], calls
        )
    return "\n".join(lines) or annotation("notice", "opsel diff", _same(diff))


def _same(diff: Diff) -> str:
    if diff.not_compared:
        return "No difference in operators or delegates, or in the dtypes that both record."
    return "No difference in operators, dtypes or delegates."


def _changes(diff: Diff) -> Iterator[_Change]:
    had_all, has_all = diff.include_all_operators
    if had_all != has_all:
        yield _Change("+" if has_all else "-", "every operator", is_growth=has_all)
    for prefix, names in (("", diff.operators), ("delegate ", diff.backends)):
        yield from (_Change("+", prefix + name, is_growth=True) for name in names.added)
        yield from (_Change("-", prefix + name) for name in names.removed)
    for name, (old, new) in diff.dtypes.items():
        is_growth = old is not None and (new is None or not new <= old)
        yield _Change("~", name, f"{dtypes_text(old)} -> {dtypes_text(new)}", is_growth)
    for backend, nodes in diff.nodes.items():
        yield from (_node_change(backend, node, *change) for node, change in nodes.items())


def _node_change(backend: str, node: str, old: Sequence[str], new: Sequence[str]) -> _Change:
    sign = "~" if old and new else "+" if new else "-"
    is_growth = not set(new) <= set(old)
    if node == EVERY_NODE:
        return _Change(sign, f"every node of {backend}", is_growth=is_growth)
    datatypes = " -> ".join(", ".join(side) for side in (old, new) if side)
    return _Change(sign, f"{backend} node {node}", datatypes, is_growth)


def diff_json(diff: Diff) -> str:
    old, new = diff.include_all_operators
    return json_report(
        {
            "same": diff.same,
            "include_all_operators": {"old": old, "new": new},
            "operators": diff.operators._asdict(),
            "dtypes": {name: _change_json(change) for name, change in diff.dtypes.items()},
            "backends": diff.backends._asdict(),
            "nodes": {
                backend: {node: change._asdict() for node, change in nodes.items()}
                for backend, nodes in diff.nodes.items()
            },
            "not_compared": diff.not_compared,
        }
    )


def _change_json(change: DtypeChange) -> dict[str, list[str] | None]:
    old, new = (ALL_DTYPES if dtypes is None else dtypes for dtypes in change)
    return {
        "old": dtypes_json(change.old),
        "new": dtypes_json(change.new),
        "added": dtype_names(new - old),
        "removed": dtype_names(old - new),
    }
