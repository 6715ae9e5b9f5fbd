"""`opsel.embed`: the files of `generate`, with a header and a source for each model."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any

from opsel.emit.building import Build, generate
from opsel.emit.embed.arguments import NamedPath, file_only, named_path
from opsel.emit.embed.embedding import embedding
from opsel.emit.options import BUILD_OPTIONS, LOAD_OPTIONS
from opsel.errors import OpselError
from opsel.files.reading import Readable, StrPath, as_path
from opsel.selection.loading import load
from opsel.selection.options import declared_options

EMBED_OPTIONS = declared_options(embedding)


def embed(
    *models: Readable | Mapping[str, Readable], directory: StrPath, select: Any = (), **options: Any
) -> Build:
    """Return the files that put these models into a binary. A dict or `NAME=path` names them.

        opsel.write(opsel.embed("kws.pte", {"vad": exported}, directory="models"), "models")

    A large model's source names a file in `directory`, so write them there. `select` adds
    selectors, and the other keywords are the options of `opsel embed`.
    """
    if unknown := options.keys() - {*LOAD_OPTIONS, *BUILD_OPTIONS, *EMBED_OPTIONS}:
        raise TypeError(f"embed() got an unexpected keyword argument {min(unknown)!r}")
    if not models:
        raise OpselError("no model is given")

    def among(declared: Any) -> dict[str, Any]:
        return {name: value for name, value in options.items() if name in declared}

    arguments, folder = [named for given in models for named in _named(given)], os.fspath(directory)
    paths = (file_only(path) for _, path in arguments)
    loaded = load(*paths, select, skip_folder=folder, **among(LOAD_OPTIONS))
    generating = partial(generate, **among(BUILD_OPTIONS))
    build = embedding(loaded, generating, arguments, folder, **among(EMBED_OPTIONS))
    return build._replace(notes=(*loaded.notes, *build.notes))


def _named(given: Readable | Mapping[str, Readable]) -> list[NamedPath]:
    if isinstance(given, Mapping):
        return [NamedPath(name, as_path(model)) for name, model in given.items()]
    return [named_path(given)]
