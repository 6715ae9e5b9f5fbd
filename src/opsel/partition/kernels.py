"""Checks a program's assignment against the kernel libraries, as a build will."""

from __future__ import annotations

from collections import defaultdict

from opsel.errors import quoted
from opsel.executorch.catalog import Catalog
from opsel.partition.graph import Graph
from opsel.partition.libraries import ONE_KERNEL_EACH
from opsel.partition.problems import Problem
from opsel.partition.rules import Entry, Mode, Rules


class KernelCheck:
    def __init__(self, graph: Graph, catalog: Catalog) -> None:
        self._catalog = catalog
        self._known = {library.name for library in catalog.libraries}
        self._calls: dict[str, list[tuple[int, int]]] = defaultdict(list)
        self._delegates = set()
        for number, subgraph in enumerate(graph.subgraphs):
            for index, node in enumerate(subgraph.nodes):
                self._calls[node.opcode].append((number, index))
                if node.delegate:
                    self._delegates.add(node.opcode)

    def check(
        self, rules: Rules, rule_for: dict[str, Entry]
    ) -> tuple[dict[str, str], list[Problem]]:
        """The operators that pass from the default library to another, and the problems."""
        if rules.mode is Mode.OPNAME:
            message = f"{ONE_KERNEL_EACH}. `opsel generate` refuses such rules."
            return {}, [Problem("per-node-rules", message, rules.settings["comply"].line)]
        problems = [
            Problem(
                "unknown-library",
                f"{quoted(name)} is not a built-in kernel library, so its kernels are not checked. "
                "Pass its YAML with --kernels NAME=PATH.",
                rules.settings["backends"].line,
                "note",
            )
            for name in rules.backends
            if name not in self._known
        ]
        passed_on = {}
        for operator in self._calls:
            if rule := rule_for.get(operator):
                problems += self._check_rule(operator, rule)
            elif self._needs_library(operator) and self._lacks(rules.default, operator):
                having = (name for name in rules.backends if not self._lacks(name, operator))
                if library := next(having, None):
                    passed_on[operator] = library
                    message = f"{operator} goes to {library}, since {rules.default} lacks it"
                    nodes = tuple(self._calls[operator])
                    problems.append(Problem("passed-on", message, None, "note", nodes))
                elif not any(operator in library.kernels for library in self._catalog.chosen):
                    problems.append(self._missing(operator, "no backend has a", None))
        return passed_on, problems

    def _check_rule(self, operator: str, rule: Entry) -> list[Problem]:
        if operator in self._delegates:
            message = f"{quoted(operator)} is a delegate, so the rule has no effect on a build"
            nodes = tuple(self._calls[operator])
            return [Problem("delegate-rule", message, rule.line, nodes=nodes)]
        if self._lacks(rule.value, operator):
            return [self._missing(operator, f"{rule.value} has no", rule.line)]
        return []

    def _needs_library(self, operator: str) -> bool:
        own = (self._delegates, self._catalog.prims.kernels, self._catalog.macro.kernels)
        return not any(operator in names for names in own)

    def _lacks(self, library: str, operator: str) -> bool:
        return library in self._known and library not in self._catalog.providers(operator)

    def _missing(self, operator: str, who: str, line: int | None) -> Problem:
        if operator in self._catalog.prims.kernels:
            advice = "The runtime itself has it, so it needs no rule."
        elif providers := self._catalog.providers(operator):
            advice = f"It is in {' and '.join(providers)}."
        else:
            advice = "Pass its library's YAML with --kernels."
        message = f"{who} kernel for {operator}. {advice}"
        return Problem("missing-kernel", message, line, "error", tuple(self._calls[operator]))
