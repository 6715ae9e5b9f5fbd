"""Graphs of models, and what a `.part` file makes of them."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable

from opsel.common.files import Data, read_file
from opsel.common.identify import is_program, is_tflite_or_circle, known_mistake
from opsel.common.text import detect_encoding
from opsel.errors import OpselError
from opsel.executorch.catalog import Catalog, load_catalog
from opsel.executorch.pte import read_program
from opsel.executorch.pte_memory import read_places
from opsel.partition.graph import Graph
from opsel.partition.libraries import LibraryRules, rules_for_build
from opsel.partition.part import read_part
from opsel.partition.plan import Plan, Planner
from opsel.partition.program_graph import program_graph
from opsel.partition.rules import read_rules
from opsel.partition.tflite import read_tflite
from opsel.selection.loading import StrPath, path_list


def read_graph(path: StrPath) -> Graph:
    """The graph of a `.circle`, `.tflite`, `.pte` or `.bpte` file, told apart by content."""
    where = os.fspath(path)
    data = read_file(path)
    if is_tflite_or_circle(data):
        return read_tflite(data, where)
    if not is_program(data):
        raise _not_a_model(data, where)
    try:
        return program_graph(read_program(data, where), read_places(data, where))
    except OpselError as error:
        raise error.at(where) from None


def plan_partitions(
    model: StrPath,
    part: StrPath,
    *,
    kernels: Iterable[StrPath] = (),
    executorch_root: StrPath | None = None,
) -> Plan:
    """The partitions that the `.part` file gives, and its problems. Raises `OpselError`.

    For a `.pte`, `kernels` and `executorch_root` tell which kernels each backend has.
    """
    planner = planner_for(model, part, kernels, executorch_root)
    return planner.plan(planner.read(read_file(part)))


def planner_for(
    model: StrPath, part: StrPath, kernels: Iterable[StrPath], executorch_root: StrPath | None
) -> Planner:
    root = os.fspath(executorch_root) if executorch_root else None
    return Planner(read_graph(model), load_catalog(path_list(kernels), root), os.fspath(part))


def library_rules(
    path: str, operators: Collection[str], catalog: Catalog, base_dir: str = ""
) -> LibraryRules:
    """Which kernel library the `.part` file at `path` asks for, for each of `operators`."""
    part = read_part(read_file(os.path.join(base_dir, path), path), path)
    return rules_for_build(read_rules(part, path), operators, catalog, path)


def _not_a_model(data: Data, where: str) -> OpselError:
    hint = "MODEL comes first, and is a .circle, .tflite or .pte file."
    if len(data) < 8:
        message = f"the file is cut short (truncated): it has only {len(data)} bytes"
        return OpselError(message, where=where, hint=hint)
    if detect_encoding(data):
        message = "this is text, not a model"
    else:
        message = "this is not a model, or it is damaged: bytes 4-7 are not CIR0, TFL3 or ET12"
    return known_mistake(data, where) or OpselError(message, where=where, hint=hint)
