"""Assigns a model's operators as `generate --partition` does, and reports what it refuses."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from opsel.errors import quoted
from opsel.executorch.catalog import Catalog
from opsel.partition.graph import Graph
from opsel.partition.libraries import (
    ONE_KERNEL_EACH,
    has_node_rules,
    libraries_by_name,
    passed_on,
    unknown_library,
    with_backends,
)
from opsel.partition.problems import NodePlace, Problem
from opsel.partition.rules import Mode, RuleEntry, Rules
from opsel.selection.assignment import Assignment, Unplaced, assign
from opsel.selection.selection import Selection


class KernelOutcome(NamedTuple):
    """The result of checking a file's rules against the kernel libraries."""

    passed_on: dict[str, str]
    """The backend of each operator that has no rule and that the default cannot run."""
    problems: list[Problem]


class KernelCheck:
    """Holds one model's operators, to check any number of files against them."""

    def __init__(self, graph: Graph, selection: Selection, catalog: Catalog) -> None:
        self._selection = selection
        self._catalog = catalog
        self._known = libraries_by_name(catalog)
        self._nodes: dict[str, list[NodePlace]] = defaultdict(list)
        for number, subgraph in enumerate(graph.subgraphs):
            for index, node in enumerate(subgraph.nodes):
                self._nodes[node.opcode].append((number, index))

    def check(self, rules: Rules, rule_for: Mapping[str, RuleEntry]) -> KernelOutcome:
        """Assign the operators to libraries. `rule_for` maps each key to its rule in effect."""
        outcome = KernelOutcome({}, [])
        if rules.mode is Mode.OPNAME:
            message = f"{ONE_KERNEL_EACH}. `opsel generate` refuses such rules."
            line, refused = rules.settings["comply"].line, has_node_rules(rules)
            outcome.problems.append(
                Problem("per-node-rules", message, line, "warning" if refused else "note")
            )
            if refused:
                return outcome
        outcome.problems.extend(self._delegate_rules(rule_for))
        assignment = self._assign(rules, rule_for)
        for operator, library in passed_on(assignment, rules.default, rule_for).items():
            self._pass_on(operator, library, rules, outcome)
        unknown = [name for name in rules.backends if name not in self._known]
        for gap in assignment.unplaced:
            if unknown and gap.operator not in rule_for:
                self._pass_on(gap.operator, unknown[0], rules, outcome)
            else:
                outcome.problems.append(self._missing(gap, rule_for.get(gap.operator), rules))
        for refusal in assignment.refusals:
            if refusal.certain:
                rule, nodes = rule_for.get(refusal.operator), self._calls(refusal.operator)
                at = rule.line if rule else None
                outcome.problems.append(Problem("refused-call", refusal.text, at, "error", nodes))
        return outcome

    def unknown_libraries(self, rules: Rules, backends: list[list[str]]) -> Iterator[Problem]:
        """Yield a warning for each backend that is no library. `backends` has each node's."""
        for name in rules.backends:
            if name not in self._known:
                fault, advice = unknown_library(name, self._catalog)
                nodes = tuple(
                    (number, index)
                    for number, of_nodes in enumerate(backends)
                    for index, backend in enumerate(of_nodes)
                    if backend == name
                )
                yield Problem(
                    "unknown-library",
                    f"{fault}, so `opsel generate` refuses the file. {advice.text}",
                    rules.settings["backends"].line,
                    nodes=nodes,
                    suggestions=advice.suggestions,
                    backend=name,
                )

    def _assign(self, rules: Rules, rule_for: Mapping[str, RuleEntry]) -> Assignment:
        """Assign each operator, except those of a backend whose kernels are not known."""
        forced = {operator: rule.value for operator, rule in rule_for.items()}
        operators = {
            operator: use
            for operator, use in self._selection.operators.items()
            if forced.get(operator, rules.default) in self._known
        }
        catalog = with_backends(self._catalog, rules.default, rules.backends)
        return assign(self._selection._replace(operators=operators), catalog, forced=forced)

    def _pass_on(self, operator: str, library: str, rules: Rules, outcome: KernelOutcome) -> None:
        message = f"{operator} goes to {library}, since {rules.default} lacks it"
        if library not in self._known:
            message += f". Whether {library} has it is not known."
        if library in rules.backends:
            outcome.passed_on[operator] = library
        else:
            message += ". That library is not a backend here, so its nodes show as the default's."
        outcome.problems.append(Problem("passed-on", message, None, "note", self._calls(operator)))

    def _delegate_rules(self, rule_for: Mapping[str, RuleEntry]) -> Iterator[Problem]:
        for name in self._selection.backends:
            if rule := rule_for.get(name):
                message = f"{quoted(name)} is a delegate, so the rule has no effect on a build"
                nodes = self._calls(name)
                yield Problem("delegate-rule", message, rule.line, nodes=nodes, key=rule.key)

    def _missing(self, gap: Unplaced, rule: RuleEntry | None, rules: Rules) -> Problem:
        who = f"{rule.value} has no" if rule else "no backend has a"
        message = f"{who} kernel for {gap.operator}"
        tried = [rule.value] if rule else rules.backends
        if any(gap.operator in self._known[name].kernels for name in tried):
            message += f" as the model calls it: {gap.problem}"
        problem = Problem(
            "missing-kernel",
            message,
            rule.line if rule else None,
            "error",
            self._calls(gap.operator),
        )
        if gap.operator in self._catalog.prims.kernels:
            message += ". The runtime itself has it, so it needs no rule."
            return problem._replace(message=message, key=rule.key if rule else None)
        advice = f"It is in {' and '.join(gap.available_in)}." if gap.available_in else gap.fix
        libraries = tuple(name for name in gap.available_in if name in self._known)
        return problem._replace(
            message=f"{message}. {advice}", operator=gap.operator, suggestions=libraries
        )

    def _calls(self, operator: str) -> tuple[NodePlace, ...]:
        return tuple(self._nodes.get(operator, ()))
