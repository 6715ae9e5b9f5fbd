"""The reports of `opsel check`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opsel.checking.explained_logs import Explanation, explanation_lines
from opsel.checking.result import Check, Doubt, Finding, Gap
from opsel.executorch.catalog import MACRO, PRIM
from opsel.files.markup import Level, annotation, markdown, markdown_table
from opsel.files.terminal import Style, counted, json_report, printable, some_of
from opsel.logs.errors import Fault
from opsel.pte.annotations import call_annotations
from opsel.pte.call_sites import NO_SOURCE_HINT, CallSite, site_json, site_text

CALLS_SHOWN = 2
"""The calls that the text gives for each gap. The JSON has them all."""

_GAP_WORDS = {"refused": "refused", "model": "refused", "memory": "too large", "duplicate": "twice"}
_GAPS_OF_FAULTS = {
    Fault.MISSING_OPERATOR: ("operator",),
    Fault.CODE: ("operator",),
    Fault.MISSING_COUNT: ("operator",),
    Fault.DTYPE_NOT_SELECTED: ("operator", "dtype"),
    Fault.MISSING_DELEGATE: ("backend",),
}
_SPECIAL = {PRIM: "prim, part of the runtime", MACRO: "registered by macro"}


def check_text(check: Check, style: Style) -> str:
    """Return the report: the answer, and then its reasons.

    Not OK: 1 gap in build/shipped

    missing aten::add.out: the build lacks Half
      needed by add_half.pte
      Rebuild with the model selected, or '{"aten::add.out": ["Half"]}'.
    """
    reasons = [
        explanation_lines(_other_errors(check), style),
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
        errors = [one for one in _other_errors(check) if not (one.selecting_helps or one.follows)]
        unnamed = sum(error.needs_model for error in errors)
        unmended = len(errors) - unnamed
        failures = {
            f"{counted(len(check.gaps), 'gap')} in {target}": check.gaps,
            f"{counted(unmended, 'logged error')} that selecting will not mend": unmended,
            f"{counted(unnamed, 'logged error')} with no operator's name": unnamed,
        }
        return f"Not OK: {', and '.join(text for text, any_ in failures.items() if any_)}"
    found = f"{counted(len(check.operators), 'operator')} found in {target}"
    if check.log_errors:
        return f"Selecting the log mends its errors: {found}"
    assuming = f", assuming {' and '.join(check.assumed)}" if check.assumed else ""
    return f"OK: {found if check.operators else 'no operator needs a kernel'}{assuming}"


def _other_errors(check: Check) -> list[Explanation]:
    """Return the logged errors, without those that a gap reports too and what follows from them."""

    def is_gap(error: Explanation) -> bool:
        kinds, names = _GAPS_OF_FAULTS.get(Fault(error.kind), ()), (error.subject or "").split(", ")
        return any(
            gap.kind in kinds and (gap.calls if error.needs_model else gap.name in names)
            for gap in check.gaps
        )

    covered = [error for error in check.log_errors if not error.follows and is_gap(error)]
    places = {error.where for error in covered}
    return [one for one in check.log_errors if one not in covered and one.follows not in places]


def _gap_lines(gap: Gap, style: Style) -> Iterator[str]:
    yield f"{style.bad(_gap_word(gap))} {style.bold(gap.name)}: {printable(gap.problem)}"
    if gap.builds:
        yield printable(f"  in {', '.join(gap.builds)}")
    if gap.needed_by:
        yield printable(f"  needed by {some_of(gap.needed_by)}")
    for call in gap.calls[:CALLS_SHOWN]:
        yield printable(f"    {site_text(call)}")
    if len(gap.calls) > CALLS_SHOWN:
        yield f"    and {counted(len(gap.calls) - CALLS_SHOWN, 'more call')}"
    yield printable(f"  {gap.fix}")


def _gap_word(gap: Gap) -> str:
    return _GAP_WORDS.get(gap.kind, "missing")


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


class _Reason(NamedTuple):
    """A logged error, a gap or a doubt, as a pull request shows it."""

    level: Level
    title: str
    problem: str
    fix: str
    needed_by: Sequence[str] = ()
    calls: Sequence[CallSite] = ()


def _reasons(check: Check) -> Iterator[_Reason]:
    def problem(found: Finding) -> str:
        return f"{found.problem} (in {', '.join(found.builds)})" if found.builds else found.problem

    for error in _other_errors(check):
        level: Level = "warning" if error.selecting_helps else "error"
        yield _Reason(level, f"{error.where}: {error.message}", error.cause, error.fix)
    for gap in check.gaps:
        title = f"{_gap_word(gap)} {gap.name}"
        yield _Reason("error", title, problem(gap), gap.fix, gap.needed_by, gap.calls)
    for doubt in check.undecided:
        title = f"undecided {some_of(doubt.names)}" if doubt.names else "undecided"
        yield _Reason("warning", title, problem(doubt), doubt.fix)


def _remarks(check: Check) -> list[str]:
    return [*check.notes, *[f"Not checked: {'; '.join(check.not_checked)}."] * check.ok]


def check_markdown(check: Check) -> str:
    """Return a summary for a pull request: the answer as a heading, and a row for each reason."""
    rows = []
    for reason in _reasons(check):
        sources = (f"{call.source.file}:{call.source.line}" for call in reason.calls if call.source)
        places = [some_of(reason.needed_by), some_of([*dict.fromkeys(sources)], CALLS_SHOWN)]
        rows.append((reason.title, reason.problem, " at ".join(filter(None, places)), reason.fix))
    table = markdown_table(("What", "Why", "Needed by", "Fix"), rows) if rows else []
    blocks = [
        f"### opsel check: {markdown(answer_text(check))}",
        "\n".join(table),
        *(markdown(f"Warning: {text}") for text in check.warnings),
        *map(markdown, _remarks(check)),
    ]
    return "\n\n".join(filter(None, blocks))


def check_github(check: Check) -> str:
    """Return workflow annotations: the answer, and then each reason at the calls that it stops."""
    level: Level = "notice" if check.ok else "error"
    lines = [annotation(level, "opsel check", answer_text(check), *_remarks(check))]
    for reason in _reasons(check):
        message = [f"{reason.title}: {reason.problem}", reason.fix]
        if reason.needed_by:
            message.append(f"Needed by {some_of(reason.needed_by)}")
        lines += call_annotations(reason.level, "opsel check", message, reason.calls)
    lines += [annotation("warning", "opsel check", text) for text in check.warnings]
    return "\n".join(lines)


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
