"""Changes to a `.part` file. Each touches only the lines that it must, and returns new bytes."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator

from opsel.errors import OpselError, quoted
from opsel.partition.graph import ModelFormat
from opsel.partition.part import DEFAULT_KEY, entry, why_unwritable, with_value
from opsel.partition.plan import Planner
from opsel.partition.rules import Entry, Mode, read_rules, sections_of

# A label ends up in the names of ONE's output files, and in a build as a folder.
_LABEL = r"[A-Za-z0-9_][A-Za-z0-9_.\-]{0,63}"


def new_file(model_format: ModelFormat) -> bytes:
    first, second = ("portable", "optimized") if model_format is ModelFormat.PTE else ("cpu", "npu")
    return f"[partition]\nbackends={first},{second}\ndefault={first}\ncomply=opcode\n".encode()


class Edit:
    """One change. It starts by mending what ONE would misread, since ONE must read the result."""

    def __init__(self, data: bytes, planner: Planner) -> None:
        part = planner.read(data)
        self._part = planner.read(part.repaired()) if part.needs_repair else part
        self._planner = planner
        self._rules = read_rules(self._part, planner.where)
        self._sections = sections_of(self._part)
        self._changes: dict[int, list[str]] = {}

    def repair(self) -> bytes:
        return self._result()

    def assign(self, keys: Collection[str], backend: str | None) -> bytes:
        """`keys` are opcodes or node names, as the mode has it. None takes their rules away."""
        targets = self._planner.targets(self._rules.mode)
        if backend is not None:
            self._check_declared(backend)
            for key in keys:
                if reason := why_unwritable(key):
                    raise OpselError(f"no rule can name {quoted(key)}: {reason}")
        chosen, pending = set(keys), dict.fromkeys(keys)
        written = {rule.key for rule in self._rules.active}
        for rule in self._entries([self._rules.mode]):
            named = () if rule.key == DEFAULT_KEY else targets.named_by(rule.key)
            if chosen.isdisjoint(named):
                continue
            if backend is not None and all(name in pending for name in named):
                self._set(rule, backend)
                for name in named:
                    del pending[name]
            else:
                # A duplicate goes. A rule for several overloads stays for those not chosen.
                kept = [name for name in named if name not in chosen and name not in written]
                self._changes[rule.line - 1] = [entry(name, rule.value) for name in kept]
                written.update(kept)
        if backend is not None and pending:
            self._append([entry(key, backend) for key in pending])
        return self._result()

    def add_backend(self, name: str) -> bytes:
        self._check_new(name)
        self._set_backends([*self._rules.backends, name])
        return self._result()

    def rename_backend(self, old: str, new: str) -> bytes:
        self._check_declared(old)
        self._check_new(new)
        self._set_backends(new if name == old else name for name in self._rules.backends)
        for one in (self._rules.settings["default"], *self._entries(Mode)):
            if one.value == old:
                self._set(one, new)
        return self._result()

    def remove_backend(self, name: str) -> bytes:
        """Its nodes go back to the default."""
        self._check_declared(name)
        if name == self._rules.default:
            raise OpselError(
                f"{quoted(name)} is the default backend", hint="Make another the default first."
            )
        self._set_backends(other for other in self._rules.backends if other != name)
        if self._rules.settings["default"].value == name:
            self._set(self._rules.settings["default"], self._rules.default)
        for mode in Mode:
            first_value: dict[str, str] = {}
            for rule in self._entries([mode]):
                # A duplicate that had no effect must not come to life.
                winner = first_value.setdefault(rule.key, rule.value)
                if rule.value == name or (winner == name and rule.key != DEFAULT_KEY):
                    self._changes[rule.line - 1] = []
        self._keep_default(self._rules.default, self._rules.mode)
        return self._result()

    def set_default(self, name: str) -> bytes:
        self._check_declared(name)
        self._set(self._rules.settings["default"], name)
        self._keep_default(name, self._rules.mode)
        return self._result()

    def set_mode(self, mode: Mode) -> bytes:
        """Each mode keeps its own rules, and the default stays what it was."""
        self._set(self._rules.settings["comply"], mode.value)
        self._keep_default(self._rules.default, mode)
        return self._result()

    def _keep_default(self, name: str, mode: Mode) -> None:
        fallbacks = [rule for rule in self._entries([mode]) if rule.key == DEFAULT_KEY]
        for one in fallbacks or [self._rules.settings["default"]]:
            self._set(one, name)

    def _entries(self, modes: Iterable[Mode]) -> Iterator[Entry]:
        names = [mode.section for mode in modes]
        return (rule for one in self._sections if one.name in names for rule in one.entries)

    def _set(self, target: Entry, value: str) -> None:
        at = target.line - 1
        self._changes[at] = [with_value(self._part.lines[at], value)]

    def _set_backends(self, names: Iterable[str]) -> None:
        self._set(self._rules.settings["backends"], ",".join(names))

    def _append(self, texts: list[str]) -> None:
        lines, name = self._part.lines, self._rules.mode.section
        if own := [section for section in self._sections if section.name == name]:
            at = (own[-1].entries[-1] if own[-1].entries else own[-1]).line - 1
        else:
            at = len(lines) - 1
            texts = [*([""] if lines[at].text else []), f"[{name}]", *texts]
        self._changes[at] = self._changes.get(at, [lines[at].text]) + texts

    def _result(self) -> bytes:
        return self._part.rewritten(self._changes)

    def _check_declared(self, name: str) -> None:
        if name not in self._rules.backends:
            raise OpselError(f"there is no backend {quoted(name)}")

    def _check_new(self, name: str) -> None:
        if not re.fullmatch(_LABEL, name):
            raise OpselError(
                f"{quoted(name)} cannot be a backend's name",
                hint="Use up to 64 letters, digits, _, - and dots: it becomes part of file names.",
            )
        if name in self._rules.backends:
            raise OpselError(f"there is a backend {quoted(name)} already")
