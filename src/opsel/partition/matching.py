"""Finds what each rule names in a model, and explains a rule that names nothing."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple

from opsel.errors import OpselError, quoted
from opsel.executorch.catalog import Catalog
from opsel.executorch.names import OperatorName
from opsel.executorch.resolve import Resolver
from opsel.files import limits
from opsel.partition.problems import MOST_OF_A_KIND, Problem
from opsel.partition.rules import RuleEntry, assigned_twice

_NEIGHBOURS = 40


class RuleAdvice(NamedTuple):
    """What to tell the user about a word that names nothing."""

    text: str = ""
    suggestions: tuple[str, ...] = ()

    @classmethod
    def suggesting(cls, names: Sequence[str]) -> RuleAdvice:
        """Return a question that offers `names`, or no advice if there are none."""
        return cls(f"Did you mean {' or '.join(names)}?", tuple(names)) if names else cls()


def nearest(word: str, choices: Collection[str], count: int = 3) -> list[str]:
    """Return the choices that look most like `word`, in any letter case."""
    by_lower = {choice.lower(): choice for choice in choices}
    near = get_close_matches(word.lower()[: limits.NAME_LENGTH], by_lower, n=count)
    return [by_lower[name] for name in near]


class Targets:
    """The names that rules can assign. ONE matches them exactly."""

    def __init__(
        self, names: Iterable[str], noun: str, reasons: Mapping[str, str] | None = None
    ) -> None:
        """`reasons` has the advice for known near misses, such as the name of a constant."""
        self.names = frozenset(names)
        self.noun = noun
        self._reasons = reasons or {}
        self._advice: dict[str, RuleAdvice] = {}

    def named_by(self, key: str) -> Sequence[str]:
        """Return the names that a rule with this key assigns."""
        return (key,) if key in self.names else ()

    def advice(self, key: str) -> RuleAdvice:
        """Explain a key that names nothing. This is cached, as the editor asks at each edit."""
        if key in self._reasons:
            return RuleAdvice(self._reasons[key])
        if key not in self._advice:
            self._advice[key] = self._guess(key)
        return self._advice[key]

    def _guess(self, key: str) -> RuleAdvice:
        return RuleAdvice.suggesting(nearest(key, self._near(key)))

    def _near(self, key: str) -> list[str]:
        """Return the names that start or end as `key` does.

        Comparing with every name would take seconds, and a typo rarely touches both ends.
        """
        near = []
        for step, ordered in self._sorted.items():
            at = bisect_left(ordered, (key.lower()[::step], ""))
            near += [name for _, name in ordered[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS]]
        return near

    @cached_property
    def _sorted(self) -> dict[int, list[tuple[str, str]]]:
        return {
            step: sorted((name.lower()[::step], name) for name in self.names) for step in (1, -1)
        }


class OperatorTargets(Targets):
    """ExecuTorch's operators. A key goes through the same resolver as a name in a selector."""

    def __init__(
        self, names: Iterable[str], catalog: Catalog, reasons: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(names, "operator", reasons)
        self._resolver = Resolver(catalog, [], also_known=self.names)
        self._known = catalog.operator_names()
        self._resolutions: dict[str, list[str]] = {}
        self._by_bare: dict[str, list[str]] = defaultdict(list)
        for name in sorted(self.names):
            self._by_bare[OperatorName.split(name).bare].append(name)

    def named_by(self, key: str) -> Sequence[str]:
        if key in self.names:
            return (key,)
        return [name for name in self._resolved(key) if name in self.names]

    def _guess(self, key: str) -> RuleAdvice:
        resolved = self._resolved(key) or [key]
        name = OperatorName.split(resolved[0])
        if name.bare not in self._by_bare and self._known.intersection(resolved):
            return RuleAdvice("It exists, but is not used here.")
        # Whole names share "aten::" and ".out", which makes any two look alike.
        bases = {OperatorName.split(bare).base: names for bare, names in self._by_bare.items()}
        near = nearest(name.base, bases, count=1)
        return RuleAdvice.suggesting(bases[near[0]] if near else ())

    def _resolved(self, key: str) -> list[str]:
        if key not in self._resolutions:
            try:
                self._resolutions[key] = self._resolver.resolve(key, allow_unknown=True)
            except OpselError:
                self._resolutions[key] = []
        return self._resolutions[key]


class Matches(NamedTuple):
    """The rule in effect for each name, and what is wrong with the other rules."""

    rule_for: dict[str, RuleEntry]
    problems: list[Problem]


def match_rules(rules: Iterable[RuleEntry], targets: Targets) -> Matches:
    """Find each name's rule. Where two keys name it, the exact name wins, or else the first."""
    rule_for: dict[str, RuleEntry] = {}
    problems = []
    unmatched = 0
    for rule in sorted(rules, key=lambda rule: rule.key not in targets.names):
        names = targets.named_by(rule.key)
        lost = [name for name in names if rule_for.setdefault(name, rule) is not rule]
        for name in lost:
            problem = assigned_twice(name, rule_for[name], rule)
            if len(lost) < len(names):
                # An exception to a rule for several overloads is most likely meant.
                problem = problem._replace(severity="note", key=None)
            problems.append(problem)
        if not names:
            unmatched += 1
            advice = targets.advice(rule.key) if unmatched <= MOST_OF_A_KIND else RuleAdvice()
            problems.append(_unmatched(rule, targets.noun, advice))
    return Matches(rule_for, problems)


def _unmatched(rule: RuleEntry, noun: str, advice: RuleAdvice) -> Problem:
    message = f"the rule for {quoted(rule.key)} matches no {noun}. {advice.text}".rstrip()
    return Problem(
        "unmatched-rule", message, rule.line, key=rule.key, suggestions=advice.suggestions
    )
