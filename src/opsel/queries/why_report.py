"""`opsel why`."""

from __future__ import annotations

from opsel.common.terminal import Style, counted, json_report, printable
from opsel.queries.inspection_report import dtypes_json, dtypes_text
from opsel.queries.why import Reason, Why
from opsel.selection.model import Origin


def why_text(why: Why, style: Style) -> str:
    return "\n".join(_reason(name, reason, style) for name, reason in why.operators.items())


def _reason(name: str, reason: Reason, style: Style) -> str:
    if not reason.origins:
        return f"{style.bold(name)} is not selected"
    lines = [f"  selected by {_origin(origin)}" for origin in reason.origins]
    lines += [f"  the dtype header adds {one.name}: {rule}" for one, rule in reason.widened.items()]
    title = f"{style.bold(name)} ({reason.library or 'no known kernel'})"
    return "\n".join([f"{title}: {dtypes_text(reason.dtypes)}", *map(printable, lines)])


def _origin(origin: Origin) -> str:
    parts = [origin.selector]
    if origin.method is not None:
        parts += [f"method {origin.method}", counted(origin.calls, "call")]
    if origin.typed and origin.typed != origin.selector:
        parts.append(f"typed as {origin.typed}")
    return f"{', '.join(parts)}: {dtypes_text(origin.dtypes)}"


def why_json(why: Why) -> str:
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
        }
        for name, reason in why.operators.items()
    }
    return json_report({"query": why.query, "selected": why.selected, "operators": operators})
