"""Reads the `[NAME=]MODEL` arguments, and finds each model's weights."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from opsel.emit.embed.interface import NamedModel
from opsel.emit.embed.names import check_model_name, default_name
from opsel.errors import OpselError
from opsel.executorch.catalog import load_catalog
from opsel.files.identify import WEIGHTS_ID, identifier
from opsel.files.reading import Data, InMemory, Readable, StrPath, as_path, read_file
from opsel.pte.bundle import read_bundle
from opsel.pte.constants import read_named_tensors, read_tensor_data
from opsel.pte.model import Model
from opsel.pte.reader import read_model
from opsel.pte.state import needs_weights_file
from opsel.selection.loading import load_in
from opsel.selection.selectors.context import Context


class NamedPath(NamedTuple):
    name: str | None
    path: str


def named_path(argument: Readable, base_dir: str = "") -> NamedPath:
    """Split `kws=models/v2.pte`. The whole of it is the path if there is such a file."""
    text = as_path(argument)
    # kws=models/v2.pte, and not models/lr=0.1/kws.pte
    match = re.fullmatch(r"([^=/\\]+)=(.+)", text, re.DOTALL)
    if match and isinstance(argument, str) and not os.path.exists(os.path.join(base_dir, text)):
        return NamedPath(match[1], match[2])
    return NamedPath(None, text)


def read_models(
    arguments: Sequence[NamedPath], weights: Sequence[NamedPath], base_dir: str = ""
) -> list[NamedModel]:
    """Return each model with its name and its weights. Refuse weights that no model takes."""
    models, unused = [], dict.fromkeys(given.path for given in weights)
    for name, path in dict.fromkeys(arguments):
        for selector, data in models_in(path, base_dir):
            embedded = unnamed_model(selector, data)._replace(name=name or default_name(selector))
            check_model_name(embedded.name, selector)
            weights_file = weights_file_of(embedded, weights, base_dir)
            if weights_file:
                unused.pop(weights_file, None)
                embedded = with_weights(embedded, weights_file, base_dir)
            elif needs_weights_file(embedded.model):
                hint = f"Put it beside the model, or pass --weights {embedded.name}=FILE."
                raise OpselError("its weights are in a .ptd file", where=selector, hint=hint)
            models.append(embedded)
    for path in unused:
        hint = "Say whose it is, as in kws=weights.ptd."
        raise OpselError("no model takes these weights", where=path, hint=hint)
    return models


def models_in(path: str, base_dir: str = "") -> Iterator[tuple[str, Data]]:
    """Yield the selector and the bytes of each model in a file or a folder."""
    whole = os.path.join(base_dir, path)
    if os.path.exists(whole) and not os.path.isfile(whole) and not os.path.isdir(whole):
        raise OpselError("a model to embed must be a file", where=path, hint="Save it first.")
    found: list[tuple[str, Data]] = []
    context = Context(load_catalog(), on_program=lambda name, data: found.append((name, data)))
    load_in(context, [file_only(path)], base_dir)
    if not found:
        raise OpselError("this holds no model to run", where=path, hint="Pass a .pte file.")
    yield from found


def file_only(path: str) -> StrPath:
    """Return the selector for a file, which never passes for an operator's name."""
    return path if isinstance(path, InMemory) else PurePath(path)


def unnamed_model(selector: str, data: Data) -> NamedModel:
    bundle = read_bundle(data, selector)
    model = read_model(data, selector)
    if not model.methods:
        raise OpselError("the model has no method to run", where=selector)
    return NamedModel("", selector, model, bundle.program, None, bundle.cases)


def weights_file_of(
    embedded: NamedModel, given: Sequence[NamedPath], base_dir: str = ""
) -> str | None:
    """Prefer a file given under the model's name, then one beside it, then the only one given."""
    if not _may_need_weights(embedded.model):
        return None
    model = PurePath(embedded.selector)
    beside = str(model.with_suffix(".ptd"))
    unnamed = [path for name, path in given if name is None]
    candidates = [
        *(path for name, path in given if name == embedded.name),
        *(path for path in unnamed if PurePath(path).stem == model.stem),
        *([beside] if os.path.isfile(os.path.join(base_dir, beside)) else []),
        *(unnamed if len(unnamed) == 1 else []),
    ]
    return next(iter(candidates), None)


def with_weights(embedded: NamedModel, path: str, base_dir: str = "") -> NamedModel:
    """Add the .ptd file at `path`. Refuse one that lacks a tensor of the model."""
    data = read_file(path if isinstance(path, InMemory) else os.path.join(base_dir, path), path)
    if identifier(data) != WEIGHTS_ID:
        raise OpselError("this is not a weights file", where=path, hint="Pass the export's .ptd.")
    named = read_named_tensors(data, path)
    read_tensor_data(embedded.data, embedded.selector, embedded.model, named)
    return embedded._replace(weights=data)


def _may_need_weights(model: Model) -> bool:
    """A delegate looks its weights up by names that only its blob holds."""
    return needs_weights_file(model) or any(method.backends for method in model.methods)
