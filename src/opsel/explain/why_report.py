"""The reports of `opsel why`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from opsel.executorch.dtypes import dtypes_text
from opsel.executorch.xnnpack import BACKEND
from opsel.explain.inspection_report import datatypes_text, dtypes_json
from opsel.explain.why import Reason, Why
from opsel.files.terminal import Style, counted, json_report, printable, some_of
from opsel.pte.call_sites import (
    NO_SOURCE_HINT,
    CallSite,
    shapes_text,
    site_json,
    source_lines,
)
from opsel.selection.selection import Origin
from opsel.selection.stored.nodes import EVERY_NODE

MOST_CALLS = 10
"""The text lists this many calls of each method. The JSON lists all."""

_MOST_DTYPES = 6


def why_text(why: Why, style: Style) -> str:
    """Return the report for a terminal."""
    selected_first = sorted(why.operators.items(), key=lambda item: not item[1].origins)
    lines = [line for name, reason in selected_first for line in _reason(name, reason, style)]
    lines += [line for node, found in why.nodes.items() for line in _node(node, found, style)]
    calls = [call for reason in why.operators.values() for call in reason.calls]
    if {call.model for call in calls} - {call.model for call in calls if call.source}:
        lines += ["", NO_SOURCE_HINT]
    return "\n".join(lines)


def _node(node: str, selectors: Mapping[str, list[str] | None], style: Style) -> Iterator[str]:
    name = style.bold(BACKEND if node == EVERY_NODE else f"{BACKEND} node {node}")
    yield name if selectors else f"{name} is not selected"
    for selector, datatypes in selectors.items():
        yield printable(f"  selected by {selector}: {datatypes_text(datatypes)}")


def _reason(name: str, reason: Reason, style: Style) -> list[str]:
    if not reason.origins:
        return [f"{style.bold(name)} is not selected"]
    calls: dict[tuple[str, str | None], dict[int, CallSite]] = defaultdict(dict)
    for call in reason.calls:
        calls[call.model, call.method][call.instruction] = call
    lines = []
    for origin in reason.origins:
        lines.append(f"  selected by {_origin(origin)}")
        lines += _calls(list(calls[origin.selector, origin.method].values()))
    by_rule: dict[str, list[str]] = defaultdict(list)
    for dtype, rule in reason.widened.items():
        by_rule[rule].append(dtype.name)
    for rule, dtypes in by_rule.items():
        lines.append(f"  the dtype header adds {some_of(dtypes, _MOST_DTYPES)}: {rule}")
    title = f"{style.bold(name)} ({printable(reason.library or 'no known kernel')})"
    return [f"{title}: {dtypes_text(reason.dtypes)}", *map(printable, lines)]


def _origin(origin: Origin) -> str:
    parts = [origin.selector]
    if origin.method is not None:
        parts += [f"method {origin.method}", counted(origin.calls, "call")]
    if origin.typed and origin.typed != origin.selector:
        parts.append(f"typed as {origin.typed}")
    return f"{', '.join(parts)}: {dtypes_text(origin.dtypes)}"


def _calls(calls: Sequence[CallSite]) -> Iterator[str]:
    """List up to `MOST_CALLS` calls. One of each kernel key comes first, to show a rare dtype."""
    firsts = {call.key: call.instruction for call in reversed(calls)}
    ranked = sorted(calls, key=lambda call: firsts[call.key] != call.instruction)
    for call in sorted(ranked[:MOST_CALLS], key=lambda call: call.instruction):
        yield f"    instruction {call.instruction}: {shapes_text(call)}"
        yield from (f"      {line}" for line in source_lines(call))
    if len(calls) > MOST_CALLS:
        yield f"    and {len(calls) - MOST_CALLS:,} more, which --format json lists"


def why_json(why: Why) -> str:
    """Return the report that schemas/why.schema.json describes."""
    operators = {
        name: {
            "selected": bool(reason.origins),
            "library": reason.library,
            "dtypes": dtypes_json(reason.dtypes),
            "selected_by": [
                {**origin._asdict(), "dtypes": dtypes_json(origin.dtypes)}
                for origin in reason.origins
            ],
            "widened": {dtype.name: rule for dtype, rule in reason.widened.items()},
            "calls": [site_json(call) for call in reason.calls],
        }
        for name, reason in why.operators.items()
    }
    fields = {"query": why.query, "selected": why.selected, "operators": operators}
    return json_report({**fields, "nodes": dict(why.nodes)})
