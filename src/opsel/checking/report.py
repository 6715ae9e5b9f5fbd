"""The text and the JSON of `opsel check`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from opsel.checking.explained_logs import explanation_lines
from opsel.checking.result import Check, Gap
from opsel.executorch.catalog import MACRO, PRIM
from opsel.files.terminal import Style, counted, json_report, printable, some_of
from opsel.pte.call_sites import NO_SOURCE_HINT, site_json, site_text

CALLS_SHOWN = 2
"""The calls that the text gives for each gap. The JSON has them all."""

_SPECIAL = {PRIM: "prim, part of the runtime", MACRO: "registered by macro"}


def check_text(check: Check, style: Style) -> str:
    """Return the report: logged errors, gaps, what to link, notes, and last the verdict."""
    lines = []
    logged = explanation_lines(check.log_errors, style)
    for block in (logged, [line for gap in check.gaps for line in _gap_lines(gap, style)]):
        if block:
            lines += [*block, ""]
    lines += map(printable, _link_lines(check))
    lines += map(style.caution, check.notes)
    calls = [call for gap in check.gaps if gap.kind != "backend" for call in gap.calls]
    if calls and not any(call.source for call in calls):
        lines.append(style.dim(NO_SOURCE_HINT))
    if check.ok:
        basis = f"Rests on {_listed(check.rests_on)}. Not checked: {'; '.join(check.not_checked)}."
        lines.append(printable(basis))
    return "\n".join([*lines, _verdict(check, style)])


def _gap_lines(gap: Gap, style: Style) -> Iterator[str]:
    word = "refused" if gap.kind == "refused" else "missing"
    yield f"{style.bad(word)} {style.bold(gap.name)}: {printable(gap.problem)}"
    if gap.builds:
        yield printable(f"  in {', '.join(gap.builds)}")
    yield printable(f"  needed by {some_of(gap.needed_by)}")
    for call in gap.calls[:CALLS_SHOWN]:
        yield printable(f"    {site_text(call)}")
    if len(gap.calls) > CALLS_SHOWN:
        yield f"    and {counted(len(gap.calls) - CALLS_SHOWN, 'more call')}"
    yield printable(f"  {gap.fix}")


def _link_lines(check: Check) -> Iterator[str]:
    if check.against_kind == "libraries":
        passing = (found for found in check.operators.values() if found.ok)
        shares = Counter((found.library, found.link) for found in passing)
        for (library, link), count in shares.most_common():
            share = f"{_SPECIAL.get(library or '', library)}: {counted(count, 'operator')}"
            yield f"{share}; link {link}" if link else share
    for name, backend in check.backends.items():
        if backend.present is None:
            yield f"delegate {name}: link {backend.cmake_target or 'the library that registers it'}"
        elif backend.present:
            yield f"delegate {name}: in the build"


def _listed(items: tuple[str, ...]) -> str:
    return (", and " if len(items) > 2 else " and ").join(
        filter(None, [", ".join(items[:-1]), *items[-1:]])
    )


def _verdict(check: Check, style: Style) -> str:
    target = f"in {check.against}" if check.against else "in the kernel libraries"
    if check.builds:
        target += f" ({some_of(check.builds, most=4)})"
    unmended = [error for error in check.log_errors if not error.selecting_helps]
    failures = []
    if check.gaps:
        failures.append(f"{counted(len(check.gaps), 'gap')} {target}")
    if unmended:
        failures.append(f"{counted(len(unmended), 'logged error')} that selecting will not mend")
    if failures:
        return style.bad(f"Not OK: {', and '.join(failures)}")
    found = f"{counted(len(check.operators), 'operator')} found {target}"
    if check.log_errors:
        return style.good(f"Selecting the log mends its errors: {found}")
    return style.good(f"OK: {found if check.operators else 'no operator needs a kernel'}")


def check_json(check: Check) -> str:
    """Return the report that `schemas/check.schema.json` describes."""
    return json_report(
        {
            "ok": check.ok,
            "against": check.against,
            "against_kind": check.against_kind,
            "builds": check.builds,
            "rests_on": check.rests_on,
            "not_checked": check.not_checked,
            "dtypes_checked": check.dtypes_checked,
            "operators": {name: found._asdict() for name, found in check.operators.items()},
            "backends": {name: found._asdict() for name, found in check.backends.items()},
            "gaps": [_gap_json(gap) for gap in check.gaps],
            "log_errors": [error._asdict() for error in check.log_errors],
            "notes": check.notes,
            "warnings": check.warnings,
        }
    )


def _gap_json(gap: Gap) -> dict[str, Any]:
    return {**gap._asdict(), "calls": [site_json(call) for call in gap.calls]}
