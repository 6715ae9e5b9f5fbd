"""The jobs of `opsel_add_model_tests`: name the tests, and write their sources."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from opsel.cmake_bridge import watch
from opsel.cmake_bridge.embedded import NO_WEIGHTS_READER, model_names, request_models
from opsel.cmake_bridge.options import load_for, request_options, request_selectors
from opsel.cmake_bridge.request import Request
from opsel.emit import cmake_files as cmake
from opsel.emit.embed.arguments import (
    models_in,
    named_path,
    unnamed_model,
    weights_file_of,
    with_weights,
)
from opsel.emit.embed.interface import NamedModel
from opsel.emit.embed.storage import Storage
from opsel.emit.model_tests.source import TestedModel, model_test_files
from opsel.emit.writing import write_blobs, write_texts
from opsel.errors import Note, OpselError
from opsel.files.reading import recording
from opsel.pte.state import needs_weights_file
from opsel.selection.loading import Loaded


class _Test(NamedTuple):
    """One program. It runs a shipped model, or else the models of some files."""

    stem: str
    shipped: str | None = None
    paths: Sequence[str] = ()


def plan_tests(request: Request) -> list[Note]:
    """Answer the label of each test."""
    selected = Request(request.one("select_request"))
    others = [] if selected.one("at_build_time") else _selected_models(selected)[2]
    labels = list(_tests(request, selected, others))
    if not labels:
        raise OpselError(
            "opsel_add_model_tests: no selector is a model, so there is nothing to run",
            hint="Name the models after MODELS.",
        )
    write_texts({f"{request.path}.cmake": cmake.cmake_variables({"answer_labels": labels})})
    return []


def write_tests(request: Request) -> list[Note]:
    """Write each test's sources, unless nothing has changed. The build asks this every time."""
    if watch.is_current(request.path):
        return []
    selected = Request(request.one("select_request"))
    outputs: list[str] = []
    with recording() as record:
        loaded, shipped, others = _selected_models(selected)
        for label, test in _tests(request, selected, others).items():
            models = [model for path in test.paths for model in _unshipped(path, request)]
            if test.shipped:
                own, has_twin = shipped[test.shipped], bool(selected.raw("DIRECT"))
                is_unreadable = own.weights is not None and not request.one("reads_weights")
                problem = NO_WEIGHTS_READER if is_unreadable else None
                models.append(TestedModel(own, True, has_twin, problem))
            folder = f"{request.one('output_dir')}/{label}"
            storage = Storage(folder, incbin=not request.one("NO_INCBIN"))
            files = model_test_files(models, storage, loaded.catalog.release.versions)
            texts = {f"{folder}/{name}": text for name, text in files.items()}
            write_blobs(folder, storage.blobs)
            write_texts(texts)
            outputs += [*texts, *(f"{folder}/{name}" for name in storage.blobs)]
    selection = f"{selected.one('output_dir')}/{cmake.FILE_NAME}"
    read = [*record.files, *loaded.files, request.path, selected.path, selection]
    watch.remember(request.path, read, outputs=outputs)
    return []


def _selected_models(selected: Request) -> tuple[Loaded, dict[str, NamedModel], list[str]]:
    """Return the selection, its shipped models by name, and the paths of its other models."""
    loaded = load_for(selected, request_options(selected, request_selectors(selected)))
    shipped = {model.name: model for model in request_models(selected)}
    others = {_absolute(selector, selected) for selector, _ in loaded.memory}
    others -= {_absolute(model.selector, selected) for model in shipped.values()}
    return loaded, shipped, sorted(others)


def _absolute(path: str, request: Request) -> str:
    return os.path.abspath(os.path.join(request.base_dir, path))


def _tests(request: Request, selected: Request, others: Sequence[str]) -> dict[str, _Test]:
    """Return the tests by their labels. `others` are the selected models that are not shipped."""
    tests = [_Test(name, shipped=name) for name in model_names(selected)]
    paths = [_absolute(path, request) for path in request.items("MODELS")]
    if selected.one("at_build_time"):
        # The configure does not know which those are, so one test runs them all.
        tests[:1] = [next(iter(tests), _Test("models"))._replace(paths=others)]
    else:
        paths = [*others, *paths]
    tests += [_Test(PurePath(path).stem, paths=[path]) for path in dict.fromkeys(paths)]
    by_label: dict[str, _Test] = {}
    for test in tests:
        by_label[next(label for label in _labels(test.stem) if label not in by_label)] = test
    return by_label


def _labels(stem: str) -> Iterator[str]:
    """Yield `my_model`, `my_model_2` and so on, for `my model`."""
    label = re.sub(r"[^A-Za-z0-9_+-]", "_", stem)
    yield label
    yield from (f"{label}_{number}" for number in range(2, 1 << 30))


def _unshipped(path: str, request: Request) -> Iterator[TestedModel]:
    """Yield the file's models. One without its weights fails its test, and not the build."""
    given = [named_path(text, request.base_dir) for text in request.items("WEIGHTS")]
    for selector, data in models_in(path):
        embedded = unnamed_model(selector, data)._replace(name=PurePath(selector).stem)
        problem = None
        weights = weights_file_of(embedded, given)
        if weights:
            problem = None if request.one("reads_weights") else NO_WEIGHTS_READER
            try:
                embedded = with_weights(embedded, weights, request.base_dir)
            except OpselError as error:
                problem = error.message
        elif needs_weights_file(embedded.model):
            problem = "its weights are in a .ptd file; pass that after WEIGHTS"
        yield TestedModel(embedded, problem=problem)
