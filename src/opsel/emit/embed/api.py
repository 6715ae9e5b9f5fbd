"""`opsel.embed`: the files of `generate`, with a header and a source for each model."""

from __future__ import annotations

import os
from pathlib import PurePath
from typing import Any

from opsel.emit.building import Build, generate
from opsel.emit.embed.arguments import named_path
from opsel.emit.embed.embedding import Embedding, embedding
from opsel.emit.options import BUILD_OPTIONS, LOAD_OPTIONS
from opsel.errors import OpselError
from opsel.files.reading import StrPath, path_list
from opsel.selection.loading import load
from opsel.selection.options import declared_options

EMBED_OPTIONS = declared_options(embedding)


def embed(*models: StrPath, directory: StrPath, select: Any = (), **options: Any) -> Build:
    """Return the files that put these models, each a path or `NAME=path`, into a binary.

        opsel.write(opsel.embed("kws.pte", directory="build/models"), "build/models")

    A large model's source names a file in `directory`, so write them there. `select` adds
    selectors, and the other keywords are the options of `opsel embed`.
    """
    if unknown := options.keys() - {*LOAD_OPTIONS, *BUILD_OPTIONS, *EMBED_OPTIONS}:
        raise TypeError(f"embed() got an unexpected keyword argument {min(unknown)!r}")
    if not models:
        raise OpselError("no model is given")

    def among(declared: Any) -> dict[str, Any]:
        return {name: value for name, value in options.items() if name in declared}

    arguments, folder = [named_path(model) for model in models], os.fspath(directory)
    paths = (PurePath(path) for _, path in arguments)
    loaded = load(*paths, *path_list(select), skip_folder=folder, **among(LOAD_OPTIONS))
    embedded = embedding(loaded, arguments, folder, **among(EMBED_OPTIONS))
    build = with_models(generate(loaded, **among(BUILD_OPTIONS)), embedded)
    return build._replace(notes=(*loaded.notes, *build.notes))


def with_models(build: Build, embedded: Embedding) -> Build:
    return build._replace(
        files={**build.files, **embedded.files},
        blobs=embedded.blobs,
        inputs=tuple(sorted(embedded.inputs.union(build.inputs))),
    )
