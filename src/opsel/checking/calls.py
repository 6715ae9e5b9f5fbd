"""Has each operator a kernel, and does that kernel take the model's calls?"""

from collections.abc import Collection, Iterator

from opsel.checking.question import CALLS_ASSUMED, Question, operator_gap
from opsel.checking.result import Doubt, Finding, Gap
from opsel.executorch.catalog import Catalog
from opsel.executorch.names import ATEN, OperatorName
from opsel.selection.assignment import Assignment, Unplaced
from opsel.selection.loading import Loaded
from opsel.selection.refusals import judge

_NAME_THE_LIBRARIES = "Pass the build's --kernels."
_IF_IT_RUNS = f"If the model runs on these kernels, pass --assume {CALLS_ASSUMED}."


def library_findings(
    loaded: Loaded, assignment: Assignment, assumed: Collection[str]
) -> Iterator[Finding]:
    """Judge the selection on kernel libraries, with no build."""
    yield from (_no_kernel(loaded, unplaced) for unplaced in assignment.unplaced)
    yield from _refusals(loaded, assignment, assumed)


def kernel_findings(question: Question) -> Iterator[Finding]:
    """Find the selected operators that had no kernel, which codegen drops in silence."""
    build, loaded = question.build, question.loaded
    for assignment, catalog in question.assignments:
        for unplaced in assignment.unplaced:
            name = unplaced.operator
            # A specialised kernel is registered under its operator's name, and serves few calls.
            is_specialised = any(name in library.kernels for library in catalog.chosen)
            if name in build.registered and not is_specialised:
                continue
            if not build.describing(name):
                yield from [_no_kernel(loaded, unplaced)] if is_specialised else ()
            elif catalog.chosen or OperatorName.split(name).namespace == ATEN:
                yield _no_kernel(loaded, unplaced, "selected, but ")
            elif not build.binaries:
                problem = "selected, but no known library has a kernel for it"
                yield Doubt("operator", problem, unplaced.fix, (name,))


def call_findings(question: Question) -> Iterator[Finding]:
    """Judge each call by the library that the build took its operator from."""
    for assignment, catalog in question.assignments:
        if catalog.chosen:
            yield from _refusals(question.loaded, assignment, question.assumed)
        else:
            own_kernel = " If the build has a kernel of its own, pass that YAML to --kernels."
            yield from _refusals(question.loaded, assignment, question.assumed, own_kernel)
            if CALLS_ASSUMED not in question.assumed:
                yield from _refused_by_another(assignment, catalog)


def _no_kernel(loaded: Loaded, unplaced: Unplaced, prefix: str = "") -> Gap:
    problem = prefix + unplaced.problem
    gap = operator_gap(loaded, "operator", unplaced.operator, problem, unplaced.fix)
    return gap._replace(available_in=unplaced.available_in)


def _refusals(
    loaded: Loaded, assignment: Assignment, assumed: Collection[str], hint: str = ""
) -> Iterator[Finding]:
    for refusal in (*assignment.refusals, *assignment.unswept):
        problem = f"{refusal.cause} ({refusal.call})"
        if refusal.certain:
            fix = refusal.fix + hint
            yield operator_gap(loaded, "refused", refusal.operator, problem, fix, [refusal.key])
        elif CALLS_ASSUMED not in assumed:
            fix = f"{refusal.fix} {_IF_IT_RUNS}".lstrip()
            yield Doubt("refused", problem, fix, (refusal.operator,))


def _refused_by_another(assignment: Assignment, catalog: Catalog) -> Iterator[Doubt]:
    """Where a build does not name its libraries, any that has the operator may be the one."""
    judged = {refusal.operator for refusal in assignment.refusals}
    for name, placement in assignment.placed.items():
        if name not in judged and placement.library in catalog.built_in:
            having = (library for library in catalog.built_in if name in library.kernels)
            for library in having:
                for refusal in judge(library, name, placement.use, catalog).refusals[:1]:
                    problem = f"the build does not name its libraries, and {refusal.cause}"
                    yield Doubt("refused", problem, _NAME_THE_LIBRARIES, (name,))
