"""Finds what each rule names in a model, and explains a rule that names nothing."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple

from opsel.common import limits
from opsel.errors import OpselError, did_you_mean, quoted
from opsel.executorch.catalog import Catalog
from opsel.executorch.names import OperatorName
from opsel.executorch.resolve import Resolver
from opsel.partition.problems import MOST_OF_A_KIND, Problem
from opsel.partition.rules import Entry, assigned_twice

_NEIGHBOURS = 40


class Targets:
    """The names that rules can assign. ONE matches them exactly."""

    def __init__(
        self, names: Iterable[str], noun: str, reasons: Mapping[str, str] | None = None
    ) -> None:
        """`reasons` explains keys that are in the model and still match nothing."""
        self.names = frozenset(names)
        self.noun = noun
        self._reasons = reasons or {}
        self._advice: dict[str, str] = {}

    def named_by(self, key: str) -> Sequence[str]:
        return (key,) if key in self.names else ()

    def advice(self, key: str) -> str:
        if key not in self._advice:
            self._advice[key] = self._reasons.get(key) or did_you_mean(key, self._near(key)) or ""
        return self._advice[key]

    def _near(self, key: str) -> list[str]:
        """Comparing with every name takes seconds, and a typo spares the start or the end."""
        near = []
        for step, ordered in self._sorted.items():
            at = bisect_left(ordered, (key.lower()[::step], ""))
            near += [name for _, name in ordered[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS]]
        return near

    @cached_property
    def _sorted(self) -> dict[int, list[tuple[str, str]]]:
        return {step: sorted((one.lower()[::step], one) for one in self.names) for step in (1, -1)}


class OperatorTargets(Targets):
    """ExecuTorch's operators, which a key names as any typed name does."""

    def __init__(
        self, names: Iterable[str], catalog: Catalog, reasons: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(names, "operator", reasons)
        self._resolver = Resolver(catalog, [])
        self._known = catalog.operator_names()
        self._by_bare: dict[str, list[str]] = defaultdict(list)
        for name in sorted(self.names):
            self._by_bare[OperatorName.split(name).bare].append(name)

    def named_by(self, key: str) -> Sequence[str]:
        if key in self.names:
            return (key,)
        resolved = self._resolved(key)
        found = [name for name in resolved if name in self.names]
        if "." not in key and key not in self._known:
            # A bare name also covers the overloads that only the model knows.
            found += self._by_bare.get(OperatorName.split(key).bare, [])
        return list(dict.fromkeys(found))

    def advice(self, key: str) -> str:
        if key in self._reasons:
            return self._reasons[key]
        resolved = self._resolved(key) or [key]
        name = OperatorName.split(resolved[0])
        if name.bare not in self._by_bare and self._known.intersection(resolved):
            return "It exists, but is not used here."
        # Whole names share "aten::" and ".out", which makes any two look alike.
        bases = {OperatorName.split(bare).base: names for bare, names in self._by_bare.items()}
        near = get_close_matches(name.base.lower()[: limits.NAME_LENGTH], bases, n=1)
        return f"Did you mean {' or '.join(bases[near[0]])}?" if near else ""

    def _resolved(self, key: str) -> list[str]:
        try:
            return self._resolver.resolve(key, allow_unknown=True)
        except OpselError:
            return []


class Matches(NamedTuple):
    rule_for: dict[str, Entry]
    problems: list[Problem]


def match_rules(rules: Iterable[Entry], targets: Targets) -> Matches:
    """Where two keys name one operator, its exact name wins, and otherwise the first."""
    rule_for: dict[str, Entry] = {}
    problems = []
    unmatched = 0
    for rule in sorted(rules, key=lambda rule: rule.key not in targets.names):
        names = targets.named_by(rule.key)
        for name in names:
            winner = rule_for.setdefault(name, rule)
            if winner is not rule:
                problems.append(assigned_twice(name, winner, rule))
        if not names:
            unmatched += 1
            advice = targets.advice(rule.key) if unmatched <= MOST_OF_A_KIND else ""
            message = f"the rule for {quoted(rule.key)} matches no {targets.noun}. {advice}"
            problems.append(Problem("unmatched-rule", message.rstrip(), rule.line))
    return Matches(rule_for, problems)
