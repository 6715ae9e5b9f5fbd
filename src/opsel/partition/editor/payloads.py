"""Turns a graph and a plan into the JSON that the page draws."""

from typing import Any

from opsel.partition.graph import Graph, Node, Subgraph
from opsel.partition.part import why_unwritable
from opsel.partition.plan import Plan
from opsel.partition.targets import key_of

Json = dict[str, Any]


def graph_payload(graph: Graph) -> Json:
    """Return what the page needs once: it does not change with an edit."""
    return {
        "format": graph.format.value,
        "subgraphs": [
            _subgraph(subgraph, assignable=index < len(graph.assignable))
            for index, subgraph in enumerate(graph.subgraphs)
        ],
    }


def _subgraph(subgraph: Subgraph, *, assignable: bool) -> Json:
    return {
        "name": subgraph.name,
        "assignable": assignable,
        "inputs": subgraph.inputs,
        "outputs": subgraph.outputs,
        "tensors": [tensor._asdict() for tensor in subgraph.tensors],
        "nodes": [
            {
                "name": node.name,
                "opcode": node.opcode,
                "operator": node.operator,
                "inputs": node.inputs,
                "outputs": node.outputs,
                "views": _views(node, subgraph),
                "calls": node.calls,
                "unwritable": why_unwritable(node.name),
            }
            for node in subgraph.nodes
        ],
    }


def _views(node: Node, subgraph: Subgraph) -> dict[int, tuple[int, ...]]:
    """Return the shape that the node gets, by the input's position, where a view changes it."""
    pairs = enumerate(zip(node.inputs, node.input_shapes, strict=False))
    return {at: shape for at, (tensor, shape) in pairs if shape != subgraph.tensors[tensor].shape}


def plan_payload(plan: Plan) -> Json:
    """Return what the page needs after each edit."""
    graph, rules = plan.graph, plan.rules
    return {
        "backends": rules.backends,
        "default": rules.default,
        "mode": rules.mode.value,
        "partitionOf": _partition_of_each_node(plan),
        "ruled": [
            [int(key_of(node, rules.mode) in plan.ruled) for node in subgraph.nodes]
            for subgraph in graph.assignable
        ],
        "partitions": [
            {
                "backend": partition.backend,
                "subgraph": partition.subgraph,
                "nodes": partition.node_indices,
                "inputs": [tensor.name for tensor in partition.inputs],
                "outputs": [tensor.name for tensor in partition.outputs],
            }
            for partition in plan.partitions
        ],
        "problems": [problem._asdict() for problem in plan.problems],
    }


def _partition_of_each_node(plan: Plan) -> list[list[int]]:
    """Return the index of each node's partition, by subgraph.

    The body of an `IF` or a `WHILE` takes its first caller's, or -1 if nothing calls it.
    """
    subgraphs = plan.graph.subgraphs
    places = [[-1] * len(subgraph.nodes) for subgraph in subgraphs]
    reached = set(range(len(plan.graph.assignable)))
    for number, partition in enumerate(plan.partitions):
        for index in partition.node_indices:
            places[partition.subgraph][index] = number
        called = [body for node in partition.nodes for body in node.calls]
        while called:
            body = called.pop()
            if body not in reached:
                reached.add(body)
                places[body] = [number] * len(places[body])
                called += [inner for node in subgraphs[body].nodes for inner in node.calls]
    return places
