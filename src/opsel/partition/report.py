"""Formats the result of `opsel partition show`."""

from collections import Counter
from typing import Any

from opsel.files.terminal import Style, counted, json_report, printable
from opsel.partition.graph import GraphTensor, ModelFormat
from opsel.partition.plan import Partition, Plan

_WIDEST_COLUMN = 40


def partition_report(plan: Plan, output_format: str, style: Style) -> str:
    """Return the partitions as a table, or with the problems as JSON."""
    if output_format == "json":
        return json_report(_fields(plan))
    lines = [
        line for partition in plan.partitions for line in (*_block(partition, plan, style), "")
    ]
    return "\n".join([*lines, printable(_summary(plan))])


def _block(partition: Partition, plan: Plan, style: Style) -> list[str]:
    facts = [counted(len(partition.nodes), "node")]
    if len(plan.graph.assignable) > 1:
        facts.append(f"method {plan.graph.subgraphs[partition.subgraph].name}")
    if partition.waits_for:
        facts.append(f"after {', '.join(map(str, partition.waits_for))}")
    rows = [
        *(("in", tensor.name, _tensor_type(tensor)) for tensor in partition.inputs),
        *(("node", node.name, node.operator) for node in partition.nodes),
        *(("out", tensor.name, _tensor_type(tensor)) for tensor in partition.outputs),
    ]
    width = min(max(len(name) for _, name, _ in rows), _WIDEST_COLUMN)
    title = style.bold(f"Partition {partition.number}: {partition.backend}")
    return [
        f"{title} {style.dim('(' + '; '.join(facts) + ')')}",
        *(
            f"  {style.dim(role.ljust(4))}  {printable(name).ljust(width)}  {style.dim(detail)}"
            for role, name, detail in rows
        ),
    ]


def _tensor_type(tensor: GraphTensor) -> str:
    return f"{tensor.dtype} [{', '.join(map(str, tensor.shape))}]"


def _summary(plan: Plan) -> str:
    nodes = Counter(partition.backend for partition in plan.partitions for _ in partition.nodes)
    shares = [f"{counted(nodes[name], 'node')} on {name}" for name in plan.rules.backends]
    text = f"{counted(len(plan.partitions), 'partition')}: {', '.join(shares)}."
    if plan.graph.format is not ModelFormat.PTE and len(plan.graph.subgraphs) > 1:
        text += " Other subgraphs go with the nodes that call them."
    return text


def _fields(plan: Plan) -> dict[str, Any]:
    return {
        "model_format": plan.graph.format.value,
        "backends": plan.rules.backends,
        "default": plan.rules.default,
        "comply": plan.rules.mode.value,
        "partitions": [
            {
                "number": partition.number,
                "backend": partition.backend,
                "subgraph": plan.graph.subgraphs[partition.subgraph].name,
                "nodes": [node.name for node in partition.nodes],
                "operators": [node.operator for node in partition.nodes],
                "node_indices": partition.node_indices,
                "inputs": [tensor.name for tensor in partition.inputs],
                "outputs": [tensor.name for tensor in partition.outputs],
                "waits_for": partition.waits_for,
            }
            for partition in plan.partitions
        ],
        "problems": [
            {
                "severity": problem.severity,
                "kind": problem.kind,
                "line": problem.line,
                "message": problem.message,
            }
            for problem in plan.problems
        ],
    }
