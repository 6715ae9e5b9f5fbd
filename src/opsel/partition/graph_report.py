"""`opsel inspect` for `.circle` and `.tflite` models."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from opsel.files.terminal import (
    SCHEMA_VERSION,
    Style,
    counted,
    json_report,
    printable,
    some_of,
    table,
)
from opsel.partition.graph import Graph, Node, Subgraph


class _Use(NamedTuple):
    dtypes: list[str]
    models: list[str]
    nodes: int
    custom: bool


def graph_inspection(models: Sequence[tuple[str, Graph]], output_format: str, style: Style) -> str:
    """Return the operators of all subgraphs of `models`, as a table, a list, JSON or YAML."""
    uses = _uses(models)
    if output_format == "list":
        return printable(",".join(uses))
    if output_format == "json":
        return json_report(_fields(uses))
    if output_format == "yaml":
        import yaml

        return yaml.safe_dump({"schema_version": SCHEMA_VERSION, **_fields(uses)}, sort_keys=False)
    rows = [
        (
            f"{name} (custom)" if use.custom else name,
            f"{use.nodes:,}",
            " ".join(use.dtypes),
            some_of(use.models),
        )
        for name, use in uses.items()
    ]
    nodes = counted(sum(use.nodes for use in uses.values()), "node")
    summary = f"{counted(len(uses), 'operator')} in {nodes}. These are not ExecuTorch operators."
    return "\n".join([*table(("OPERATOR", "NODES", "DTYPES", "SELECTED BY"), rows, style), summary])


def _uses(models: Sequence[tuple[str, Graph]]) -> dict[str, _Use]:
    places: dict[str, list[tuple[str, Subgraph, Node]]] = defaultdict(list)
    for model, graph in dict(models).items():
        for subgraph in graph.subgraphs:
            for node in subgraph.nodes:
                places[node.operator].append((model, subgraph, node))
    return {name: _use(places[name]) for name in sorted(places)}


def _use(places: list[tuple[str, Subgraph, Node]]) -> _Use:
    dtypes = {
        subgraph.tensors[tensor].dtype
        for _, subgraph, node in places
        for tensor in node.inputs + node.outputs
    }
    models = {model for model, _, _ in places}
    custom = any(node.custom_code for _, _, node in places)
    return _Use(sorted(dtypes), sorted(models), len(places), custom)


def _fields(uses: dict[str, _Use]) -> dict[str, Any]:
    operators = {
        name: {
            "dtypes": use.dtypes,
            "kernel_keys": [],
            "library": None,
            "selected_by": use.models,
            "nodes": use.nodes,
            "custom": use.custom,
        }
        for name, use in uses.items()
    }
    return {"include_all_operators": False, "backends": [], "operators": operators}
