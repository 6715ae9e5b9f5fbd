"""`opsel check`."""

from __future__ import annotations

from collections import Counter

from opsel.common.terminal import Style, counted, json_report, printable, some_of
from opsel.executorch.catalog import MACRO, PRIM
from opsel.queries.check.gaps import Check

_SPECIAL = {PRIM: "prim, part of the runtime", MACRO: "registered by macro"}


def check_text(check: Check, style: Style) -> str:
    lines = []
    for gap in check.gaps:
        lines += [
            f"{style.bad('missing')} {style.bold(gap.name)}: {printable(gap.problem)}",
            printable(f"  needed by {some_of(gap.needed_by)}"),
            printable(f"  {gap.fix}"),
        ]
    lines += [""] * bool(lines)
    if check.against_kind == "libraries":
        shares = Counter((one.library, one.link) for one in check.operators.values() if one.ok)
        for (library, link), count in shares.most_common():
            what = _SPECIAL.get(library or "", library)
            lines.append(
                f"{what}: {counted(count, 'operator')}" + (f"; link {link}" if link else "")
            )
    for name, backend in check.backends.items():
        if backend.present is None:
            link = backend.cmake_target or "the library that registers it"
            lines.append(printable(f"delegate {name}: link {link}"))
        elif backend.present:
            lines.append(printable(f"delegate {name}: in the build"))
    lines += map(style.caution, check.notes)
    return "\n".join([*lines, _verdict(check, style)])


def _verdict(check: Check, style: Style) -> str:
    target = f"in {check.against}" if check.against else "in the kernel libraries"
    if check.gaps:
        return style.bad(f"Not OK: {counted(len(check.gaps), 'gap')} {target}")
    if not check.operators:
        return style.good("OK: no operator needs a kernel")
    return style.good(f"OK: {counted(len(check.operators), 'operator')} found {target}")


def check_json(check: Check) -> str:
    return json_report(
        {
            "ok": check.ok,
            "against": check.against,
            "against_kind": check.against_kind,
            "dtypes_checked": check.against_kind == "selection",
            "operators": {name: one._asdict() for name, one in check.operators.items()},
            "backends": {name: one._asdict() for name, one in check.backends.items()},
            "gaps": [gap._asdict() for gap in check.gaps],
            "notes": check.notes,
        }
    )
