"""Does a delegate that `PRUNE_DELEGATES` pruned still run every node of the models?"""

from collections.abc import Iterator

from opsel.checking.question import Question
from opsel.checking.result import Doubt, Finding, Gap
from opsel.files.terminal import some_of
from opsel.selection.delegated import DelegateUse, Nodes

_REBUILD = "Rebuild with the model selected."


def node_findings(question: Question) -> Iterator[Finding]:
    """Compare the nodes that the models need with those that each pruned delegate kept."""
    uses = question.loaded.selection.delegated
    for backend, nodes in question.build.pruned_delegates:
        if backend in uses and nodes is not None:
            yield from _lacking(backend, uses[backend], nodes)


def _lacking(backend: str, use: DelegateUse, kept: Nodes) -> Iterator[Finding]:
    for node, datatypes in use.known_nodes.items():
        if absent := [datatype for datatype in datatypes if datatype not in kept.get(node, ())]:
            what = f"{node} in {', '.join(absent)}" if node in kept else node
            needed_by = sorted({name for one in absent for name in use.selected_by[node, one]})
            problem = f"it was pruned, and lacks the node {what}"
            yield Gap("node", backend, problem, _REBUILD, tuple(needed_by), dtypes=tuple(absent))
    if use.whole_for:
        problem = f"it was pruned, and {some_of(sorted(use.whole_for))} may need any node"
        fix = "Check the model itself. If that was the model, rebuild with it selected."
        yield Doubt("node", problem, fix, (backend,))
