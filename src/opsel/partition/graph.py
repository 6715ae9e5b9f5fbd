"""A model as nodes joined by tensors, whichever format it came in."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

UNNAMED = "(noname)"
"""What ONE calls a tensor that has no name."""


class ModelFormat(Enum):
    CIRCLE = "circle"
    TFLITE = "tflite"
    PTE = "pte"


class GraphTensor(NamedTuple):
    name: str
    dtype: str
    """As the model's own format spells it: `FLOAT32` or `Float`."""
    shape: tuple[int, ...]


class Node(NamedTuple):
    name: str
    """That of its first output."""
    opcode: str
    """What an `[OPCODE]` rule names: `CONV_2D`, `CUSTOM`, `aten::add.out` or a delegate's id."""
    inputs: tuple[int, ...]
    """Indices into the subgraph's tensors, without omitted optional ones."""
    outputs: tuple[int, ...]
    custom_code: str = ""
    calls: tuple[int, ...] = ()
    """The subgraphs that it runs, such as the branches of an `IF`."""
    delegate: bool = False

    @property
    def operator(self) -> str:
        return self.custom_code or self.opcode


class Subgraph(NamedTuple):
    """A subgraph of a `.circle` or `.tflite` model, or a method of a `.pte`."""

    name: str
    tensors: tuple[GraphTensor, ...]
    nodes: tuple[Node, ...]
    """In the file's order, which is the order of execution."""
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]

    def producers(self) -> dict[int, int]:
        """Each computed tensor's node. The others are inputs, constants and state."""
        return {tensor: index for index, node in enumerate(self.nodes) for tensor in node.outputs}


class Graph(NamedTuple):
    format: ModelFormat
    subgraphs: tuple[Subgraph, ...]

    @property
    def assignable(self) -> tuple[Subgraph, ...]:
        """Where rules apply: every method of a program, but only the first of ONE's subgraphs."""
        return self.subgraphs if self.format is ModelFormat.PTE else self.subgraphs[:1]
