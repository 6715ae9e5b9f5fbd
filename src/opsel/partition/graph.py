"""A model as nodes joined by tensors, whichever format it came in."""

from enum import Enum
from typing import NamedTuple

UNNAMED = "(noname)"
"""What ONE calls a tensor that has no name."""


class ModelFormat(Enum):
    """The kind of file that a graph was read from."""

    CIRCLE = "circle"
    TFLITE = "tflite"
    PTE = "pte"


class GraphTensor(NamedTuple):
    """An edge of the graph: an input, a constant, or what a node writes."""

    name: str
    dtype: str
    """The dtype is spelt as in the model's own format: `FLOAT32` or `Float`."""
    shape: tuple[int, ...]


class Node(NamedTuple):
    """One call of an operator or a delegate."""

    name: str
    """A node has the name of its first output."""
    opcode: str
    """What an `[OPCODE]` rule names: `CONV_2D`, `CUSTOM`, `aten::add.out` or a delegate's id."""
    inputs: tuple[int, ...]
    """Indices into the subgraph's tensors, without omitted optional ones."""
    outputs: tuple[int, ...]
    custom_code: str = ""
    calls: tuple[int, ...] = ()
    """The subgraphs that it runs, such as the branches of an `IF`."""
    delegate: bool = False
    input_shapes: tuple[tuple[int, ...], ...] = ()
    """In a `.pte`, each input's shape as this node sees it: a view changes it without a node."""

    @property
    def operator(self) -> str:
        """The name to show: a custom operator's own, or else the opcode."""
        return self.custom_code or self.opcode


class Subgraph(NamedTuple):
    """A subgraph of a `.circle` or `.tflite` model, or a method of a `.pte`."""

    name: str
    tensors: tuple[GraphTensor, ...]
    nodes: tuple[Node, ...]
    """The nodes stand in the file's order, which is the order of execution."""
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]

    def producers(self) -> dict[int, int]:
        """Return the node that writes each tensor. Inputs, constants and state have none."""
        return {tensor: index for index, node in enumerate(self.nodes) for tensor in node.outputs}


class Graph(NamedTuple):
    """A whole model."""

    format: ModelFormat
    subgraphs: tuple[Subgraph, ...]

    @property
    def assignable(self) -> tuple[Subgraph, ...]:
        """The subgraphs that rules reach: every method of a `.pte`, or else only the first."""
        return self.subgraphs if self.format is ModelFormat.PTE else self.subgraphs[:1]
