"""The text and the JSON of `opsel check`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from opsel.checking.explained_logs import explanation_lines
from opsel.checking.result import Check, Doubt, Gap
from opsel.executorch.catalog import MACRO, PRIM
from opsel.files.terminal import Style, counted, json_report, printable, some_of
from opsel.pte.call_sites import NO_SOURCE_HINT, site_json, site_text

CALLS_SHOWN = 2
"""The calls that the text gives for each gap. The JSON has them all."""

_GAP_WORDS = {"refused": "refused", "memory": "too large", "duplicate": "twice"}
_SPECIAL = {PRIM: "prim, part of the runtime", MACRO: "registered by macro"}


def check_text(check: Check, style: Style) -> str:
    """Return the report: the answer, and then its reasons.

    Not OK: 1 gap in build/shipped

    missing aten::add.out: the build lacks Half
      needed by add_half.pte
      Rebuild with the model selected, or '{"aten::add.out": ["Half"]}'.
    """
    reasons = [
        explanation_lines(check.log_errors, style),
        [line for gap in check.gaps for line in _gap_lines(gap, style)],
        [line for doubt in check.undecided for line in _doubt_lines(doubt, style)],
    ]
    rest = [*map(printable, _link_lines(check)), *map(style.caution, check.notes)]
    calls = [call for gap in check.gaps if gap.kind == "refused" for call in gap.calls]
    if calls and not any(call.source for call in calls):
        rest.append(style.dim(NO_SOURCE_HINT))
    if check.ok:
        rest.append(style.dim(f"Not checked: {'; '.join(check.not_checked)}."))
    blocks = [[_answer_line(check, style)], *filter(None, [*reasons, rest])]
    return ("\n\n" if any(reasons) else "\n").join(map("\n".join, blocks))


def _answer_line(check: Check, style: Style) -> str:
    paint = {"ok": style.good, "gap": style.bad, "undecided": style.caution}[check.answer]
    return paint(answer_text(check))


def answer_text(check: Check) -> str:
    """Return one line, such as `OK: 7 operators found in fw.hex, assuming all-dtypes`."""
    target = check.against or "the kernel libraries"
    if check.builds:
        target += f" ({some_of(check.builds, most=4)})"
    if check.answer == "undecided":
        return f"Undecided: cannot tell whether this runs on {target}"
    if check.answer == "gap":
        unmended = sum(not error.selecting_helps for error in check.log_errors)
        failures = {
            f"{counted(len(check.gaps), 'gap')} in {target}": check.gaps,
            f"{counted(unmended, 'logged error')} that selecting will not mend": unmended,
        }
        return f"Not OK: {', and '.join(text for text, any_ in failures.items() if any_)}"
    found = f"{counted(len(check.operators), 'operator')} found in {target}"
    if check.log_errors:
        return f"Selecting the log mends its errors: {found}"
    assuming = f", assuming {' and '.join(check.assumed)}" if check.assumed else ""
    return f"OK: {found if check.operators else 'no operator needs a kernel'}{assuming}"


def _gap_lines(gap: Gap, style: Style) -> Iterator[str]:
    word = style.bad(_GAP_WORDS.get(gap.kind, "missing"))
    yield f"{word} {style.bold(gap.name)}: {printable(gap.problem)}"
    if gap.builds:
        yield printable(f"  in {', '.join(gap.builds)}")
    if gap.needed_by:
        yield printable(f"  needed by {some_of(gap.needed_by)}")
    for call in gap.calls[:CALLS_SHOWN]:
        yield printable(f"    {site_text(call)}")
    if len(gap.calls) > CALLS_SHOWN:
        yield f"    and {counted(len(gap.calls) - CALLS_SHOWN, 'more call')}"
    yield printable(f"  {gap.fix}")


def _doubt_lines(doubt: Doubt, style: Style) -> Iterator[str]:
    subject = f" {style.bold(some_of(doubt.names))}" if doubt.names else ""
    yield f"{style.caution('undecided')}{subject}: {printable(doubt.problem)}"
    if doubt.builds:
        yield printable(f"  in {', '.join(doubt.builds)}")
    yield printable(f"  {doubt.fix}")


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


def check_json(check: Check) -> str:
    """Return the report that `schemas/check.schema.json` describes."""
    return json_report(
        {
            "ok": check.ok,
            "answer": check.answer,
            **check._asdict(),
            "operators": {name: found._asdict() for name, found in check.operators.items()},
            "backends": {name: found._asdict() for name, found in check.backends.items()},
            "gaps": [
                {**gap._asdict(), "calls": [*map(site_json, gap.calls)]} for gap in check.gaps
            ],
            "undecided": [doubt._asdict() for doubt in check.undecided],
            "log_errors": [error._asdict() for error in check.log_errors],
        }
    )
