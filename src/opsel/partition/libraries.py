"""A `.part` file for ExecuTorch, where a backend is a kernel library."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from opsel.errors import Note, OpselError
from opsel.executorch.catalog import Catalog
from opsel.partition.matching import OperatorTargets, match_rules
from opsel.partition.problems import digest
from opsel.partition.rules import Mode, Rules

ONE_KERNEL_EACH = (
    "comply=opname assigns single nodes, but ExecuTorch's registry holds one kernel for each "
    "operator, so all calls of an operator use the same library"
)


class LibraryRules(NamedTuple):
    libraries: tuple[str, ...]
    """The file's backends, in its order."""
    default: str
    by_operator: Mapping[str, str]
    """The library of each operator that a rule names, by its name in the registry."""
    notes: tuple[Note, ...]


def rules_for_build(
    rules: Rules, operators: Collection[str], catalog: Catalog, where: str
) -> LibraryRules:
    if rules.mode is Mode.OPNAME and rules.active:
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
