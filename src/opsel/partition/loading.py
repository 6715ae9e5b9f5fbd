"""Reads a model and a `.part` file from disk, for the commands and the library."""

import os
from collections.abc import Collection, Iterable
from typing import Any

from opsel.errors import OpselError
from opsel.executorch.catalog import Catalog
from opsel.files.identify import TEXT_KINDS, FileKind, kind_of, known_mistake
from opsel.files.reading import Data, Readable, StrPath, as_path, read_file
from opsel.partition.graph import Graph
from opsel.partition.libraries import LibraryRules, rules_for_build
from opsel.partition.part import read_part
from opsel.partition.plan import Plan, Planner
from opsel.partition.pte_graph import pte_graph
from opsel.partition.rules import read_rules
from opsel.partition.tflite.reader import read_tflite
from opsel.pte.reader import read_model
from opsel.selection.loading import load
from opsel.selection.selection import Selection
from opsel.selection.selectors.model import program_selection


def read_graph(path: StrPath) -> Graph:
    """Return the graph of a `.circle`, `.tflite`, `.pte` or `.bpte` file."""
    return _read_model(path)[0]


def _read_model(model: Readable) -> tuple[Graph, Selection | None]:
    """Return the graph, and for a `.pte` the selection that `generate` would take from it."""
    where = as_path(model)
    data = read_file(where)
    kind = kind_of(data)
    if kind is FileKind.TFLITE:
        return read_tflite(data, where), None
    if kind is not FileKind.PROGRAM:
        raise _not_a_model(data, kind, where)
    try:
        program = read_model(data, where)
        return pte_graph(program), program_selection(program, where)
    except OpselError as error:
        raise error.at(where) from None


def plan_partitions(
    model: Readable,
    part: Readable,
    *,
    kernels: Iterable[StrPath] = (),
    executorch_root: StrPath | None = None,
    executorch_version: str | None = None,
    provided: Iterable[str] = (),
) -> Plan:
    """Return the partitions that the `.part` file gives, and its problems. Raises `OpselError`.

    For a `.pte`, the keywords tell which kernels exist, as they do for `opsel.load`.
    """
    part = as_path(part)
    planner = planner_for(
        model,
        part,
        kernels=kernels,
        executorch_root=executorch_root,
        executorch_version=executorch_version,
        provided=provided,
    )
    return planner.plan(planner.read(read_file(part)))


def planner_for(model: Readable, part: StrPath, **catalog_options: Any) -> Planner:
    """Return a planner for the model. `part` only names the file in messages."""
    graph, selection = _read_model(model)
    # With no selectors this reads only the options, exactly as it does for `generate`.
    loaded = load(**catalog_options)
    return Planner(graph, selection, loaded.catalog, os.fspath(part), loaded.notes)


def library_rules(
    path: str, operators: Collection[str], catalog: Catalog, base_dir: str = ""
) -> LibraryRules:
    """Return the library that the `.part` file at `path` asks for, for each of `operators`."""
    part = read_part(read_file(os.path.join(base_dir, path), path), path)
    return rules_for_build(read_rules(part, path), operators, catalog, path)


def _not_a_model(data: Data, kind: FileKind, where: str) -> OpselError:
    hint = "MODEL comes first, and is a .circle, .tflite or .pte file."
    if len(data) < 8:
        message = f"the file is cut short (truncated): it has only {len(data)} bytes"
        return OpselError(message, where=where, hint=hint)
    if kind in TEXT_KINDS:
        message = "this is text, not a model"
    else:
        message = "this is not a model, or it is damaged: bytes 4-7 are not CIR0, TFL3 or ET12"
    return known_mistake(data, where) or OpselError(message, where=where, hint=hint)
