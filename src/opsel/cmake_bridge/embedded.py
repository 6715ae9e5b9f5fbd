"""Reads the keywords that `opsel_add_models` adds to a selection's request."""

import os
from collections.abc import Callable

from opsel.cmake_bridge.options import located, option_values
from opsel.cmake_bridge.request import Request
from opsel.emit.building import Build
from opsel.emit.embed.api import EMBED_OPTIONS
from opsel.emit.embed.arguments import NamedPath, models_in, named_path, read_models
from opsel.emit.embed.embedding import embedding
from opsel.emit.embed.interface import NamedModel
from opsel.emit.embed.names import check_model_name, default_name
from opsel.errors import OpselError
from opsel.executorch.catalog import named_libraries
from opsel.selection.assignment import assign
from opsel.selection.loading import Loaded

NO_WEIGHTS_READER = (
    "its weights are in a .ptd file, which this runtime cannot read. "
    "Set EXECUTORCH_BUILD_EXTENSION_FLAT_TENSOR"
)


def request_embedding(
    request: Request, loaded: Loaded, generate: Callable[[Loaded], Build]
) -> Build:
    def generate_here(loaded: Loaded) -> Build:
        for model in loaded.built_in:
            if model.weights and not request.one("reads_weights"):
                raise OpselError(NO_WEIGHTS_READER, where=model.name)
        if not request.one("wheel_kernels"):
            return generate(loaded)
        # Where there is an optimized kernel, the wheel has only that one.
        libraries = named_libraries(["optimized", "portable", "quantized"], loaded.catalog, "")
        placed = assign(loaded.selection, loaded.catalog, libraries).placed
        return generate(loaded)._replace(placed=placed)

    options = option_values(request, EMBED_OPTIONS)
    folder = request.one("output_dir")
    return embedding(loaded, generate_here, _arguments(request), folder, **options)


def request_models(request: Request) -> list[NamedModel]:
    weights = [named_path(text, request.base_dir) for text in request.items("WEIGHTS")]
    return read_models(_arguments(request), weights, request.base_dir)


def model_names(request: Request) -> list[str]:
    """Return the names of the models, also of those that the build has yet to make."""
    names = []
    for name, path in _arguments(request):
        is_folder = os.path.isdir(os.path.join(request.base_dir, path))
        for file in (
            [file for file, _ in models_in(path, request.base_dir)] if is_folder else [path]
        ):
            names.append(name or default_name(file))
            check_model_name(names[-1], file)
    return list(dict.fromkeys(names))


def _arguments(request: Request) -> list[NamedPath]:
    """CMake has spelled each as `NAME=PATH`, with an empty NAME if none was given."""
    pairs = (argument.partition("=") for argument in request.raw("MODELS"))
    return [NamedPath(name or None, located(path, request)) for name, _, path in pairs]
