"""Turns models into their headers and sources."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, NamedTuple

from opsel.emit.embed.arguments import NamedPath, named_path, read_models
from opsel.emit.embed.header import header
from opsel.emit.embed.interface import NamedModel
from opsel.emit.embed.interpreter import LOADER_FILE, InterpreterForm, loader_text
from opsel.emit.embed.names import refuse_collisions
from opsel.emit.embed.pools import needed_pools, with_room
from opsel.emit.embed.source import SourceForm, source
from opsel.emit.embed.storage import Storage
from opsel.errors import OpselError, quoted
from opsel.files.amounts import byte_count
from opsel.files.reading import Data, StrPath, path_list, recording
from opsel.pte.state import has_state
from opsel.selection.loading import Loaded
from opsel.selection.options import Option

_DELEGATE_MEMORY = "1K"


class Embedding(NamedTuple):
    models: tuple[NamedModel, ...]
    forms: tuple[SourceForm, ...]
    """How each of the models runs."""
    files: Mapping[str, str]
    blobs: Mapping[str, Data]
    """The files that the sources include with `.incbin`."""
    inputs: frozenset[str]


def embedding(
    loaded: Loaded,
    arguments: Sequence[NamedPath],
    folder: str,
    *,
    weights: Annotated[
        Iterable[StrPath], Option("A .ptd file that is not beside its model.", "[NAME=]FILE")
    ] = (),
    model_section: Annotated[
        str | None, Option("The linker section for the models' bytes.", "NAME")
    ] = None,
    memory_section: Annotated[
        str | None, Option("The linker section for their memory.", "NAME")
    ] = None,
    shared_arena: Annotated[
        bool, Option("The models never run together, so give them one working memory.")
    ] = False,
    headroom: Annotated[
        str | None, Option("More memory, for a larger update: 25% or 4K.", "AMOUNT")
    ] = None,
    delegate_memory: Annotated[
        str | None,
        Option(
            f"Method pool for each call of a delegate. The default is {_DELEGATE_MEMORY}.", "SIZE"
        ),
    ] = None,
    scratch: Annotated[
        str | None, Option("Scratch memory for kernels and delegates that do not state it.", "SIZE")
    ] = None,
    no_incbin: Annotated[
        bool, Option("Spell large models out too, so that any compiler takes the source.")
    ] = False,
) -> Embedding:
    """Return the files for `folder`. Each keyword is the option of `opsel embed` with that name."""
    with recording() as record:
        given = [named_path(path, loaded.base_dir) for path in path_list(weights)]
        models = read_models(arguments, given, loaded.base_dir)
    refuse_collisions(models)
    storage = Storage(
        folder,
        incbin=not no_incbin,
        model_section=_section(model_section),
        memory_section=_section(memory_section),
    )
    per_delegate, more_scratch = map(
        byte_count, (delegate_memory or _DELEGATE_MEMORY, scratch or "0")
    )
    forms: list[SourceForm] = []
    for embedded in models:
        delegates = sum(len(method.backends) for method in embedded.model.methods)
        needs = needed_pools(embedded.model, loaded.catalog.release.versions)
        pools = with_room(needs, headroom or "0", delegates * per_delegate, more_scratch)
        forms.append(InterpreterForm(embedded, pools))
    if shared_arena:
        _refuse_state(models)
        sizes = zip(models, forms, strict=True)
        storage.share_arena({embedded.name: form.working_bytes for embedded, form in sizes})
    files = {LOADER_FILE: loader_text()}
    for embedded, form in zip(models, forms, strict=True):
        files[f"{embedded.name}.h"] = header(embedded)
        files[f"{embedded.name}.cpp"] = source(embedded, form, storage)
    return Embedding(tuple(models), tuple(forms), files, storage.blobs, frozenset(record.files))


def _section(name: str | None) -> str | None:
    # .ext_flash.models, or Mach-O's __TEXT,__models
    if name is not None and not re.fullmatch(r"[\w.$-]+|__\w+,\w+", name, re.ASCII):
        raise OpselError(f"{quoted(name)} is not a section's name, such as .ext_flash")
    return name


def _refuse_state(models: Iterable[NamedModel]) -> None:
    for embedded in models:
        if has_state(embedded.model):
            raise OpselError(
                "this model keeps state between runs, which a shared arena would overwrite",
                where=embedded.selector,
                hint="Leave out --shared-arena (SHARED_ARENA in CMake).",
            )
