"""Reads models and their weights, and writes the source of their test."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import PurePath

from opsel.emit.cmake_files import depfile
from opsel.emit.model_tests.cases import cases_of
from opsel.emit.model_tests.source import TestedModel, needs_weights, source_files
from opsel.errors import OpselError
from opsel.executorch.catalog import load_catalog
from opsel.files.reading import Data, read_file, recording
from opsel.files.writing import replace_files
from opsel.pte.bundle import read_bundle
from opsel.pte.reader import read_model
from opsel.selection.loading import load_in
from opsel.selection.selectors.context import Context


def embed_models(source: str, paths: Sequence[str], weights: Sequence[str], incbin: bool) -> None:
    """Write `source` for the models in `paths`, and beside it a depfile of all that was read."""
    with recording() as record:
        models = [
            _embedded(name, data, weights) for path in paths for name, data in _programs_in(path)
        ]
    files = source_files(source, models, incbin)
    replace_files({**files, f"{source}.d": os.fsencode(depfile(source, sorted(record.files)))})


def _programs_in(path: str) -> list[tuple[str, Data]]:
    """Return each program of a file. C source may hold several."""
    found: list[tuple[str, Data]] = []
    context = Context(load_catalog(), on_program=lambda name, data: found.append((name, data)))
    load_in(context, [PurePath(path)])
    if not found:
        raise OpselError("this holds no model to run", where=path, hint="Pass a .pte file.")
    return found


def _embedded(name: str, data: Data, weights: Sequence[str]) -> TestedModel:
    program, bundle = read_model(data, name), read_bundle(data, name)
    weights_file = _weights_file(name, weights) if needs_weights(program) else None
    return TestedModel(
        name,
        program,
        bytes(bundle.program),
        bytes(read_file(weights_file)) if weights_file else b"",
        tuple(case for method in program.methods for case in cases_of(method, bundle.cases)),
    )


def _weights_file(model: str, given: Sequence[str]) -> str | None:
    """Prefer a given file of the model's name, then one beside it, then the only one given."""
    beside = str(PurePath(model).with_suffix(".ptd"))
    named_alike = [path for path in given if PurePath(path).stem == PurePath(model).stem]
    if named_alike or os.path.isfile(beside):
        return next(iter(named_alike), beside)
    return given[0] if len(given) == 1 else None
