"""What a `.part` file means for ExecuTorch, where a backend is a kernel library.

`generate --partition`, `partition show` and the editor all decide through these functions.
"""

from collections.abc import Collection, Container, Iterable, Mapping
from typing import NamedTuple

from opsel.errors import Note, OpselError, quoted
from opsel.executorch.catalog import MACRO, PRIM, PROVIDED, Catalog
from opsel.executorch.library import KernelLibrary
from opsel.partition.matching import OperatorTargets, RuleAdvice, match_rules, nearest
from opsel.partition.problems import digest
from opsel.partition.rules import Mode, Rules
from opsel.selection.assignment import Assignment

ONE_KERNEL_EACH = (
    "comply=opname assigns single nodes, but ExecuTorch's registry holds one kernel for each "
    "operator, so all calls of an operator use the same library"
)


class LibraryRules(NamedTuple):
    """A file's rules, matched against the operators of one build."""

    libraries: tuple[str, ...]
    """The file's backends, in its order."""
    default: str
    by_operator: Mapping[str, str]
    """The library of each operator that a rule names, by its name in the registry."""
    notes: tuple[Note, ...]


def rules_for_build(
    rules: Rules, operators: Collection[str], catalog: Catalog, where: str
) -> LibraryRules:
    """Match the rules against `operators`. Raise `OpselError` for rules on single nodes."""
    if has_node_rules(rules):
        raise OpselError(
            ONE_KERNEL_EACH,
            where=f"{where}:{rules.settings['comply'].line}",
            hint="Write comply=opcode, and rules such as aten::add.out=optimized under [OPCODE].",
        )
    rule_for, problems = match_rules(rules.active, OperatorTargets(operators, catalog))
    return LibraryRules(
        rules.backends,
        rules.default,
        {operator: rule.value for operator, rule in sorted(rule_for.items())},
        tuple(problem.as_note(where) for problem in digest([*rules.problems, *problems])),
    )


def has_node_rules(rules: Rules) -> bool:
    """Return whether a rule in effect names a single node, which no build can follow."""
    return rules.mode is Mode.OPNAME and bool(rules.active)


def libraries_by_name(catalog: Catalog) -> dict[str, KernelLibrary]:
    """Return the libraries that a backend can be: the built-in ones and those of `--kernels`."""
    return {library.name: library for library in (*catalog.built_in, *catalog.chosen)}


def unknown_library(name: str, catalog: Catalog) -> tuple[str, RuleAdvice]:
    """Return what is wrong with a backend that is no library, and what to do about it."""
    known = libraries_by_name(catalog)
    advice = RuleAdvice.suggesting(nearest(name, known, count=1))
    general = RuleAdvice(f"Use one of {', '.join(known)}, or pass --kernels NAME=YAML.")
    return f"the backend {quoted(name)} is not a kernel library", advice if advice.text else general


def with_backends(catalog: Catalog, default: str, backends: Iterable[str]) -> Catalog:
    """Return the catalog with its libraries in order: default, backends, other `--kernels`."""
    known = libraries_by_name(catalog)
    order = dict.fromkeys((default, *backends, *(library.name for library in catalog.chosen)))
    return catalog._replace(chosen=tuple(known[name] for name in order if name in known))


def passed_on(assignment: Assignment, default: str, ruled: Container[str]) -> dict[str, str]:
    """Return the library of each operator that has no rule, and that the default cannot run."""
    return {
        operator: placement.library.name
        for operator, placement in assignment.placed.items()
        if operator not in ruled and placement.library.name not in (default, PRIM, MACRO, PROVIDED)
    }
