"""Lists the opcodes or node names that rules can name in a model, and the common mistakes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from opsel.errors import quoted
from opsel.executorch.catalog import Catalog
from opsel.partition.graph import Graph, ModelFormat, Node
from opsel.partition.matching import OperatorTargets, Targets
from opsel.partition.part import why_unwritable
from opsel.partition.problems import Problem
from opsel.partition.rules import Mode
from opsel.partition.tflite.names import OPCODE_NAMES

_IN_A_BODY = "That is in another subgraph, which goes with the node that calls it."


def key_of(node: Node, mode: Mode) -> str:
    """Return the key by which a rule of `mode` names the node."""
    return node.opcode if mode is Mode.OPCODE else node.name


def targets_in(graph: Graph, mode: Mode, catalog: Catalog, listed: Iterable[str]) -> Targets:
    """Return what rules can name. `listed` has a `.pte`'s operators, the uncalled ones too."""
    nodes = [node for subgraph in graph.assignable for node in subgraph.nodes]
    keys = [key_of(node, mode) for node in nodes]
    others = graph.subgraphs[len(graph.assignable) :]
    reasons = {key_of(node, mode): _IN_A_BODY for subgraph in others for node in subgraph.nodes}
    if mode is Mode.OPNAME:
        return Targets(keys, "node", reasons | _not_node_names(graph))
    reasons |= {node.name: "That is a node's name, which needs comply=opname." for node in nodes}
    if graph.format is ModelFormat.PTE:
        return OperatorTargets([*keys, *listed], catalog, reasons)
    unused = dict.fromkeys(OPCODE_NAMES[graph.format].values(), "It exists, but is not used here.")
    for code in {node.custom_code for node in nodes} - {""}:
        reason = "To ONE every custom operator is CUSTOM. Single one out with comply=opname."
        reasons[code] = reasons[f"CUSTOM({code})"] = reason
    return Targets(keys, "opcode", unused | reasons)


def _not_node_names(graph: Graph) -> dict[str, str]:
    reasons = {}
    for subgraph in graph.assignable:
        for tensor in subgraph.tensors:
            reasons[tensor.name] = "That is an input or a constant, and only nodes have a backend."
        for node in subgraph.nodes:
            reasons[node.opcode] = "That is an opcode, which needs comply=opcode and [OPCODE]."
            for output in node.outputs[1:]:
                reason = f"A node goes by its first output, here {quoted(node.name)}."
                reasons[subgraph.tensors[output].name] = reason
    return reasons


def unwritable_names(graph: Graph) -> Iterator[Problem]:
    """Yield a problem for each node whose name cannot be a key."""
    for number, subgraph in enumerate(graph.assignable):
        for index, node in enumerate(subgraph.nodes):
            if reason := why_unwritable(node.name):
                message = f"no rule can name the node {quoted(node.name)}: {reason}"
                yield Problem("unwritable-name", message, nodes=((number, index),))


def shared_names(graph: Graph) -> Iterator[Problem]:
    """Yield a problem for each name that nodes, constants or inputs share, which ONE refuses."""
    for number, subgraph in enumerate(graph.subgraphs):
        holders: dict[str, list[int | None]] = defaultdict(list)
        read = {tensor for node in subgraph.nodes for tensor in node.inputs}
        for tensor in sorted(read.union(subgraph.inputs).difference(subgraph.producers())):
            holders[subgraph.tensors[tensor].name].append(None)
        for index, node in enumerate(subgraph.nodes):
            holders[node.name].append(index)
        for name, indices in holders.items():
            if len(indices) > 1:
                message = (
                    f"{len(indices):,} nodes, constants or inputs share the name {quoted(name)}. "
                    "A rule cannot tell them apart, and circle-partitioner refuses such a model."
                )
                nodes = tuple((number, index) for index in indices if index is not None)
                yield Problem("shared-name", message, nodes=nodes)
