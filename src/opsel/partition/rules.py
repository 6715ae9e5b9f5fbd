"""Reads the settings and rules of a `.part` file, with ONE's order of precedence."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from enum import Enum
from types import MappingProxyType
from typing import NamedTuple

from opsel.errors import OpselError, did_you_mean, quoted
from opsel.partition.part import DEFAULT_KEY, SECTIONS, SETTING_KEYS, SETTINGS, PartFile, Quirk
from opsel.partition.problems import Problem, Severity

BACKEND_LIMIT = 256

_EXAMPLE = "A file starts with the lines [partition], backends=cpu,npu, default=cpu, comply=opcode."


class Mode(Enum):
    """The value of `comply`, which says whether rules name operators or single nodes."""

    OPCODE = "opcode"
    OPNAME = "opname"

    @property
    def section(self) -> str:
        """The name of the section that holds this mode's rules."""
        return self.name


class RuleEntry(NamedTuple):
    """A `KEY=VALUE` line: a setting or a rule."""

    key: str
    value: str
    line: int
    """The first line of the file is 1."""


class RuleSection(NamedTuple):
    """A `[name]` line, with the entries below it."""

    name: str
    line: int
    entries: list[RuleEntry]


class Rules(NamedTuple):
    """The meaning of a whole file."""

    backends: tuple[str, ...]
    default: str
    """The default in effect. A `_` in the active section wins over `default=`."""
    mode: Mode
    active: tuple[RuleEntry, ...]
    """The rules in effect, each key once."""
    settings: dict[str, RuleEntry]
    problems: tuple[Problem, ...]
    defaults: Mapping[Mode, RuleEntry] = MappingProxyType({})
    """The line that gives each mode its default."""


def sections_of(part: PartFile) -> list[RuleSection]:
    """Return the sections in the file's order. Sections of the same name stay apart."""
    sections: list[RuleSection] = []
    for number, line in enumerate(part.lines, 1):
        if line.header is not None:
            sections.append(RuleSection(line.header, number, []))
        elif line.key is not None:
            sections[-1].entries.append(RuleEntry(line.key, line.value, number))
    return sections


def read_rules(part: PartFile, where: str) -> Rules:
    """Return the file's settings and the rules in effect.

    What ONE refuses raises `OpselError`. What ONE ignores in silence becomes one of `problems`.
    """
    sections = sections_of(part)
    problems = [*_misreadings(part), *_unknown_sections(sections)]
    settings = _settings(sections, where, problems)
    backends = _backends(settings["backends"], where, problems)
    mode = _mode(settings["comply"], where)
    other = Mode.OPNAME if mode is Mode.OPCODE else Mode.OPCODE
    active, fallback = _rules(sections, mode, problems)
    inactive, other_fallback = _rules(sections, other, [])
    default = fallback or settings["default"]
    for entry in (*active, *inactive, default):
        _check_declared(entry, backends, where)
    if inactive:
        message = f"the rules in [{other.section}] have no effect, since comply={mode.value}"
        # If they are the only rules, comply is probably a slip.
        severity: Severity = "note" if active else "warning"
        problems.append(Problem("inactive-rules", message, inactive[0].line, severity))
    defaults = {mode: default, other: other_fallback or settings["default"]}
    return Rules(backends, default.value, mode, tuple(active), settings, tuple(problems), defaults)


def _misreadings(part: PartFile) -> Iterator[Problem]:
    if not part.encoding.startswith("utf-8"):
        message = f"ONE cannot read {part.encoding[:6].upper()}. Save the file as UTF-8."
        yield Problem("one-misreads", message)
    elif part.encoding == "utf-8-sig":
        message = "ONE refuses a byte-order mark (BOM). Save the file as UTF-8 without one."
        yield Problem("one-misreads", message, 1)
    numbers: dict[Quirk, list[int]] = defaultdict(list)
    for number, line in enumerate(part.lines, 1):
        if line.quirk:
            numbers[line.quirk].append(number)
        if line.key and not line.text.isascii() and re.search("[\udc80-\udcff]", line.text):
            message = "this line is not UTF-8, so it matches only a name with the very same bytes"
            yield Problem("not-utf-8", message, number)
    for quirk, (first, *others) in numbers.items():
        plain = part.lines[first - 1].plain[-1]
        advice = f"Write {quoted(plain)}" if plain else "Empty the line"
        more = f", and mend {len(others):,} more like it" if others else ""
        yield Problem("one-misreads", f"{quirk.value}. {advice}{more}.", first)


def _unknown_sections(sections: list[RuleSection]) -> Iterator[Problem]:
    for section in sections:
        if section.name not in SECTIONS:
            message = f"the section {quoted(section.name)} is ignored. Rules go in "
            yield Problem("ignored", message + "[OPCODE] or [OPNAME].", section.line)


def _settings(
    sections: list[RuleSection], where: str, problems: list[Problem]
) -> dict[str, RuleEntry]:
    found = [section for section in sections if section.name == SETTINGS]
    if not found:
        raise OpselError("the file has no [partition] section", where=where, hint=_EXAMPLE)
    settings: dict[str, RuleEntry] = {}
    for section in found:
        settings = {}
        for entry in section.entries:
            first = settings.setdefault(entry.key, entry)
            if entry.key not in SETTING_KEYS:
                message = f"the key {quoted(entry.key)} is ignored in [partition]"
                problems.append(Problem("ignored", message, entry.line))
            elif first is not entry:
                message = f"{entry.key} is set twice, and line {first.line} wins"
                problems.append(Problem("ignored", message, entry.line))
        if missing := [key for key in SETTING_KEYS if key not in settings]:
            raise OpselError(
                f"[partition] lacks {' and '.join(missing)}",
                where=f"{where}:{section.line}",
                hint=_EXAMPLE,
            )
        if section is not found[-1]:
            message = f"this [partition] is ignored: the one on line {found[-1].line} replaces it"
            problems.append(Problem("ignored", message, section.line))
    return settings


def _backends(entry: RuleEntry, where: str, problems: list[Problem]) -> tuple[str, ...]:
    listed = [label for label in entry.value.split(",") if label]
    if not 0 < len(listed) <= BACKEND_LIMIT:
        raise OpselError(
            f"there must be from 1 to {BACKEND_LIMIT} backends, not {len(listed):,}",
            where=f"{where}:{entry.line}",
            hint="List them with commas, as in backends=cpu,npu.",
        )
    backends = tuple(dict.fromkeys(listed))
    problems += [
        Problem("repeated-backend", f"the backend {quoted(label)} is listed twice", entry.line)
        for label in backends
        if listed.count(label) > 1
    ]
    by_lower: dict[str, str] = {}
    for label in backends:
        if (first := by_lower.setdefault(label.lower(), label)) != label:
            message = f"the backends {quoted(first)} and {quoted(label)} differ only in letter case"
            problems.append(Problem("repeated-backend", message, entry.line))
    return backends


def _mode(entry: RuleEntry, where: str) -> Mode:
    try:
        return Mode(entry.value)
    except ValueError:
        raise OpselError(
            f"comply cannot be {quoted(entry.value)}",
            where=f"{where}:{entry.line}",
            hint="Write comply=opcode to assign by operator, or comply=opname to assign by node.",
        ) from None


def _rules(
    sections: list[RuleSection], mode: Mode, problems: list[Problem]
) -> tuple[list[RuleEntry], RuleEntry | None]:
    """Return the first rule for each key, and the `_` of the last section that has one."""
    winners: dict[str, RuleEntry] = {}
    own = [section for section in sections if section.name == mode.section]
    for section in own:
        if fallback := next((rule for rule in section.entries if rule.key == DEFAULT_KEY), None):
            winners[DEFAULT_KEY] = fallback
    for entry in (entry for section in own for entry in section.entries):
        winner = winners.setdefault(entry.key, entry)
        if winner is not entry:
            problems.append(assigned_twice(entry.key, winner, entry))
    fallback = winners.pop(DEFAULT_KEY, None)
    return list(winners.values()), fallback


def assigned_twice(name: str, winner: RuleEntry, loser: RuleEntry) -> Problem:
    """Return the problem of two rules that name the same thing."""
    message = f"{quoted(name)} is assigned twice: {quoted(winner.value)} on line {winner.line} wins"
    return Problem("assigned-twice", message, loser.line, key=loser.key)


def _check_declared(entry: RuleEntry, backends: tuple[str, ...], where: str) -> None:
    if entry.value not in backends:
        raise OpselError(
            f"{quoted(entry.value)} is not one of the backends {quoted(','.join(backends))}",
            where=f"{where}:{entry.line}",
            hint=did_you_mean(entry.value, backends) or "Add it to backends=, or name one of them.",
        )
