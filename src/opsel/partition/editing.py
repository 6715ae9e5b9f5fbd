"""Changes to a `.part` file. Each touches only the rules that it names, and returns new bytes."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from opsel.errors import OpselError, quoted
from opsel.partition.graph import ModelFormat
from opsel.partition.matching import match_rules
from opsel.partition.part import DEFAULT_KEY, OPCODE, OPNAME, entry, why_unwritable
from opsel.partition.plan import Planner
from opsel.partition.rewriting import Rewrite
from opsel.partition.rules import Mode, RuleEntry, read_rules
from opsel.partition.targets import key_of

# "acl_cl", "ethos-u55". It becomes part of ONE's file names, and a folder in a build.
_LABEL = r"[A-Za-z0-9_][A-Za-z0-9_.\-]{0,63}"


class SideEffect(NamedTuple):
    """A line that an edit takes away or rewrites, though the user did not point at it."""

    line: int
    text: str
    remark: str
    mend: bool = False
    """Whether it changes only because ONE would misread it."""


def new_file(model_format: ModelFormat) -> bytes:
    """Return a file with two backends and no rules."""
    first, second = ("portable", "optimized") if model_format is ModelFormat.PTE else ("cpu", "npu")
    return f"[partition]\nbackends={first},{second}\ndefault={first}\ncomply=opcode\n".encode()


class Edit:
    """One change to one file. Afterwards `side_effects` lists what the user must agree to.

    edit = Edit(data, planner)
    new_data = edit.remove_backend("npu")
    edit.side_effects  # [SideEffect(7, "CONV_2D=npu", "in effect")]
    """

    def __init__(self, data: bytes, planner: Planner) -> None:
        self._planner = planner
        self._part = planner.read(data)
        self._rules = read_rules(self._part, planner.where)
        self._targets = planner.targets(self._rules.mode)
        self._file = Rewrite(self._part)
        self._asked_for: set[int] = set()
        self._remarks: dict[int, str] = {}

    @property
    def side_effects(self) -> list[SideEffect]:
        """Every line that changes, except those that the user asked to change."""
        effects = []
        for line, text, texts in self._file.changed_lines():
            if line in self._asked_for:
                continue
            if line in self._remarks:
                effects.append(SideEffect(line, text, self._remarks[line]))
            else:
                remark = f"becomes {' and '.join(map(quoted, texts))}, which ONE can read"
                effects.append(SideEffect(line, text, remark, mend=True))
        return effects

    def repair(self) -> bytes:
        """Mend what ONE would misread, as every other edit does too."""
        return self._file.result()

    def assign(self, keys: Collection[str], backend: str | None) -> bytes:
        """Send `keys`, which are opcodes or node names, to `backend`. `None` clears their rules."""
        if backend is None:
            return self._clear(set(keys))
        self._check_declared(backend)
        chosen, added = set(keys), []
        for key in dict.fromkeys(keys):
            _check_writable(key)
            rule = self._rule_for.get(key)
            if rule and chosen.issuperset(self._named_by(rule)):
                self._set_value(rule, backend)
            elif not rule or rule.value != backend:
                # An exact name wins, so a rule for several overloads can stay as it is.
                added.append(entry(key, backend))
        if added:
            self._file.append(self._rules.mode.section, added)
        return self._file.result()

    def correct_rule(self, line: int, old_key: str, key: str) -> bytes:
        """Give the rule on `line` another key, which must match and must have no rule yet."""
        rule = self._rule_on(line, old_key)
        _check_writable(key)
        names = self._targets.named_by(key)
        if not names:
            message = f"{quoted(key)} matches no {self._targets.noun}"
            raise OpselError(message, hint=self._targets.advice(key).text)
        for name in names:
            if (other := self._rule_for.get(name, rule)) != rule:
                message = f"{quoted(name)} has a rule already, on line {other.line}"
                raise OpselError(message, hint="Remove this rule, or clear that one first.")
        self._replace(rule, [entry(key, rule.value)])
        self._drop_repeats_of(rule)
        return self._file.result()

    def remove_rule(self, line: int, key: str) -> bytes:
        """Remove the rule on `line`. `key` guards against a line number that is out of date."""
        rule = self._rule_on(line, key)
        self._replace(rule, [])
        if rule in self._rules.active:
            self._drop_repeats_of(rule)
        return self._file.result()

    def add_backend(self, name: str) -> bytes:
        """Declare one more backend."""
        _check_new(name, self._rules.backends)
        self._set_backends([*self._rules.backends, name])
        return self._file.result()

    def use_library(self, operator: str, library: str) -> bytes:
        """Send an operator to a kernel library, which becomes a backend if it is none yet."""
        if library not in self._rules.backends:
            self.add_backend(library)
            self._rules = self._rules._replace(backends=(*self._rules.backends, library))
        # Rules cannot name an operator under comply=opname. The default passes it on instead.
        return self.assign([operator] if self._rules.mode is Mode.OPCODE else [], library)

    def rename_backend(self, old: str, new: str) -> bytes:
        """Rename a backend in every line that has it."""
        self._check_declared(old)
        _check_new(new, [name for name in self._rules.backends if name != old])
        self._set_backends(new if name == old else name for name in self._rules.backends)
        self._move_rules(old, new)
        return self._file.result()

    def remove_backend(self, name: str, heir: str | None = None) -> bytes:
        """Remove a backend. Its rules, in both modes, move to `heir` or else go with it."""
        self._check_declared(name)
        if name == self._rules.default:
            raise OpselError(
                f"{quoted(name)} is the default backend", hint="Make another the default first."
            )
        if heir == name:
            raise OpselError(f"the rules of {quoted(name)} must move to another backend")
        self._set_backends(other for other in self._rules.backends if other != name)
        if heir is None:
            self._drop_rules_of(name)
        else:
            self._check_declared(heir)
            self._move_rules(name, heir)
        return self._file.result()

    def set_default(self, name: str) -> bytes:
        """Change the line that gives the active mode its default: `_`, or else `default`."""
        self._check_declared(name)
        self._set_value(self._rules.defaults[self._rules.mode], name)
        return self._file.result()

    def set_mode(self, mode: Mode) -> bytes:
        """Change `comply` alone. Each mode keeps its own rules, and its own `_`."""
        default = self._rules.defaults[mode]
        if default.value not in self._rules.backends:
            # ONE checks only the default in effect, and would refuse the file from now on.
            text = entry(default.key, self._rules.default)
            self._replace_too(default, [text], f"names no backend, and becomes {text}")
        self._set_value(self._rules.settings["comply"], mode.value)
        return self._file.result()

    def switch_to_names(self, changes: Mapping[str, str | None]) -> bytes:
        """Set `comply=opname`, and write rules that keep each node on its present backend.

        `CONV_2D=npu` gives `conv1=npu` and `conv2=npu` under `[OPNAME]`. `changes` has another
        backend for some node names, or `None` for no rule. A node whose name is shared or cannot
        be written may move.
        """
        for name, backend in changes.items():
            _check_writable(name)
            self._check_declared(backend or self._rules.default)
        wanted = {**self._rules_by_name(), **changes}
        written = set()
        for rule in self._file.entries(OPNAME):
            if rule.key not in wanted:
                continue
            backend = wanted[rule.key]
            replace = self._replace if rule.key in changes else self._replace_too
            if backend is None and (rule.key in changes or rule.value != self._rules.default):
                replace(rule, [])
            elif backend and backend != rule.value and rule.key not in written:
                replace(rule, [entry(rule.key, backend)])
            written.add(rule.key)
        added = [entry(name, to) for name, to in wanted.items() if to and name not in written]
        default, kept = self._rules.defaults[Mode.OPNAME], entry(DEFAULT_KEY, self._rules.default)
        if default.value != self._rules.default:
            if default.key == DEFAULT_KEY:
                self._replace_too(default, [kept])
            else:
                added.insert(0, kept)
        if added:
            self._file.append(OPNAME, added)
        self._set_value(self._rules.settings["comply"], Mode.OPNAME.value)
        return self._file.result()

    def _rules_by_name(self) -> dict[str, str | None]:
        """Return each node's present backend, or `None` if the default serves it with no rule."""
        plan = self._planner.plan(self._part)
        by_name: dict[str, str | None] = {}
        for subgraph, backends in zip(plan.graph.assignable, plan.node_backends, strict=True):
            for node, backend in zip(subgraph.nodes, backends, strict=True):
                ruled = key_of(node, plan.rules.mode) in plan.ruled or backend != plan.rules.default
                if not why_unwritable(node.name):
                    by_name.setdefault(node.name, backend if ruled else None)
        return by_name

    @cached_property
    def _rule_for(self) -> dict[str, RuleEntry]:
        """The rule in effect for each name. A rule that matches nothing is listed by its key."""
        matched = match_rules(self._rules.active, self._targets).rule_for
        return {rule.key: rule for rule in self._rules.active} | matched

    def _named_by(self, rule: RuleEntry) -> Sequence[str]:
        return self._targets.named_by(rule.key) or [rule.key]

    def _clear(self, chosen: set[str]) -> bytes:
        # Clearing aten::mul.out must split mul=npu if that is its rule in effect. If it has a rule
        # of its own, only that one goes, and mul=npu then applies.
        under_broad_rule = {
            key
            for key in chosen.intersection(self._rule_for)
            if not chosen.issuperset(self._named_by(self._rule_for[key]))
        }
        for rule in self._file.entries(self._rules.mode.section):
            if rule.key == DEFAULT_KEY:
                continue
            named = self._named_by(rule)
            if chosen.issuperset(named):
                self._replace(rule, [])
            elif not under_broad_rule.isdisjoint(named):
                kept = [key for key in named if key not in chosen and self._rule_for[key] == rule]
                self._replace_too(rule, [entry(key, rule.value) for key in kept])
        return self._file.result()

    def _drop_repeats_of(self, rule: RuleEntry) -> None:
        for other in self._file.entries(self._rules.mode.section):
            if other.key == rule.key and other.line > rule.line:
                self._replace_too(other, [], f"repeats line {rule.line}, and goes")

    def _drop_rules_of(self, backend: str) -> None:
        default = self._rules.settings["default"]
        if default.value == backend:
            self._replace_too(default, [entry(default.key, self._rules.default)])
        for mode in Mode:
            firsts: dict[str, RuleEntry] = {}
            for rule in self._file.entries(mode.section):
                first = firsts.setdefault(rule.key, rule)
                if rule.value == backend:
                    self._replace_too(rule, [], self._standing(rule, mode))
                elif first.value == backend and rule.key != DEFAULT_KEY:
                    # With the first rule for this key gone, its repeat would come into effect.
                    self._replace_too(rule, [], f"repeats line {first.line}")

    def _standing(self, rule: RuleEntry, mode: Mode) -> str:
        """Say whether a rule of `mode` has an effect now."""
        if mode is not self._rules.mode:
            return f"inactive: for comply={mode.value}"
        if rule.key != DEFAULT_KEY and not self._targets.named_by(rule.key):
            return "matches nothing"
        wins = any(self._rule_for.get(name) == rule for name in self._named_by(rule))
        return "in effect" if wins else "overridden"

    def _set_value(self, rule: RuleEntry, value: str) -> None:
        self._asked_for.add(rule.line)
        self._file.set_value(rule, value)

    def _replace(self, rule: RuleEntry, texts: list[str]) -> None:
        self._asked_for.add(rule.line)
        self._file.replace(rule, texts)

    def _replace_too(self, rule: RuleEntry, texts: list[str], remark: str = "") -> None:
        """Change a line that the user did not ask to change."""
        self._remarks[rule.line] = remark or (f"becomes {', '.join(texts)}" if texts else "goes")
        self._file.replace(rule, texts)

    def _move_rules(self, old: str, new: str) -> None:
        for rule in (self._rules.settings["default"], *self._file.entries(OPCODE, OPNAME)):
            if rule.value == old:
                self._set_value(rule, new)

    def _rule_on(self, line: int, key: str) -> RuleEntry:
        for rule in self._file.entries(self._rules.mode.section):
            if (rule.line, rule.key) == (line, key):
                return rule
        raise OpselError(f"line {line} no longer holds the rule for {quoted(key)}")

    def _set_backends(self, names: Iterable[str]) -> None:
        self._set_value(self._rules.settings["backends"], ",".join(names))

    def _check_declared(self, name: str) -> None:
        if name not in self._rules.backends:
            raise OpselError(f"there is no backend {quoted(name)}")


def _check_writable(key: str) -> None:
    if reason := why_unwritable(key):
        raise OpselError(f"no rule can name {quoted(key)}: {reason}")


def _check_new(name: str, others: Iterable[str]) -> None:
    if not re.fullmatch(_LABEL, name):
        raise OpselError(
            f"{quoted(name)} cannot be a backend's name",
            hint="Use up to 64 letters, digits, _, - and dots: it becomes part of file names.",
        )
    for other in others:
        if other.lower() == name.lower():
            reason = "Some file systems take names that differ only in letter case for one."
            message = f"there is a backend {quoted(other)} already"
            raise OpselError(message, hint=None if other == name else reason)
