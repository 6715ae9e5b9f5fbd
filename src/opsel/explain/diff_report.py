"""The reports of `opsel diff`."""

from __future__ import annotations

from opsel.executorch.dtypes import ALL_DTYPES, dtype_names
from opsel.explain.diff import Diff, DtypeChange
from opsel.explain.inspection_report import dtypes_json, dtypes_text
from opsel.files.terminal import Style, json_report


def diff_text(diff: Diff, style: Style) -> str:
    if diff.same:
        return "No difference in operators, dtypes or delegates."
    had_all, has_all = diff.include_all_operators
    lines = []
    if had_all != has_all:
        lines.append(style.good("+ every operator") if has_all else style.bad("- every operator"))
    for prefix, names in (("", diff.operators), ("delegate ", diff.backends)):
        lines += [style.good(f"+ {prefix}{name}") for name in names.added]
        lines += [style.bad(f"- {prefix}{name}") for name in names.removed]
    for name, (old, new) in diff.dtypes.items():
        lines.append(style.caution(f"~ {name}: {dtypes_text(old)} -> {dtypes_text(new)}"))
    return "\n".join(lines)


def diff_json(diff: Diff) -> str:
    old, new = diff.include_all_operators
    return json_report(
        {
            "same": diff.same,
            "include_all_operators": {"old": old, "new": new},
            "operators": diff.operators._asdict(),
            "dtypes": {name: _change(change) for name, change in diff.dtypes.items()},
            "backends": diff.backends._asdict(),
        }
    )


def _change(change: DtypeChange) -> dict[str, list[str] | None]:
    old, new = (ALL_DTYPES if dtypes is None else dtypes for dtypes in change)
    return {
        "old": dtypes_json(change.old),
        "new": dtypes_json(change.new),
        "added": dtype_names(new - old),
        "removed": dtype_names(old - new),
    }
