"""Turns models into their headers and sources."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated

from opsel.emit.building import Build
from opsel.emit.embed.arguments import NamedPath, named_path, read_models
from opsel.emit.embed.header import header
from opsel.emit.embed.interface import NamedModel
from opsel.emit.embed.interpreter import LOADER_FILE, InterpreterForm
from opsel.emit.embed.names import refuse_collisions
from opsel.emit.embed.pools import needed_pools, with_room
from opsel.emit.embed.recording import direct_record, loader_record
from opsel.emit.embed.source import SourceForm, source, support_files
from opsel.emit.embed.storage import Storage
from opsel.errors import Note, OpselError, quoted
from opsel.files.amounts import byte_count
from opsel.files.reading import StrPath, path_list, recording
from opsel.pte.state import has_state
from opsel.selection.loading import Loaded
from opsel.selection.options import Option

_DELEGATE_MEMORY = "1K"
_NO_UPDATES = Note("direct calls take no update, so the headroom is left out", warning=True)


def embedding(
    loaded: Loaded,
    generate: Callable[[Loaded], Build],
    arguments: Sequence[NamedPath],
    folder: str,
    *,
    direct: Annotated[
        bool, Option("Call the kernels with no interpreter: far smaller, for static models.")
    ] = False,
    prefer_speed: Annotated[
        bool, Option("With --direct, give each shape its own code, compiled with -O2.")
    ] = False,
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
) -> Build:
    """Return what `generate` makes, with the models' files for `folder`.

    Each keyword is the option of `opsel embed` with that name.
    """
    if prefer_speed and not direct:
        raise OpselError("--prefer-speed (PREFER_SPEED) is only for --direct (DIRECT)")
    with recording() as record:
        given = [named_path(path, loaded.base_dir) for path in path_list(weights)]
        models = read_models(arguments, given, loaded.base_dir)
    refuse_collisions(models)
    versions = loaded.catalog.release.versions
    storage = Storage(
        folder,
        incbin=not no_incbin,
        model_section=_section(model_section),
        memory_section=_section(memory_section),
    )
    per_delegate, more_scratch = map(
        byte_count, (delegate_memory or _DELEGATE_MEMORY, scratch or "0")
    )
    if shared_arena:
        _refuse_state(models)
    spare = "0" if direct else headroom or "0"
    pools = [
        with_room(needed_pools(one.model, versions), spare, per_delegate, more_scratch)
        for one in models
    ]
    records = tuple(
        direct_record(one) if direct else loader_record(one, own, per_delegate, shared_arena)
        for one, own in zip(models, pools, strict=True)
    )
    build = generate(loaded._replace(built_in=records))
    forms: Sequence[SourceForm]
    if direct:
        from opsel.emit.direct.building import direct_forms, with_direct_files

        forms = direct_forms(models, pools, build, prefer_speed=prefer_speed)
        build = with_direct_files(build, folder, prefer_speed=prefer_speed)
        build = build._replace(notes=(*build.notes, *[_NO_UPDATES] * bool(headroom)))
    else:
        forms = list(map(InterpreterForm, models, pools))
    if shared_arena:
        sizes = zip(models, forms, strict=True)
        storage.share_arena({embedded.name: form.working_bytes for embedded, form in sizes})
    files = {**build.files, **({} if direct else support_files(LOADER_FILE))}
    for embedded, form in zip(models, forms, strict=True):
        files[f"{embedded.name}.h"] = header(embedded)
        files[f"{embedded.name}.cpp"] = source(embedded, form, storage)
    inputs = tuple(sorted(record.files.union(build.inputs)))
    return build._replace(files=files, blobs=storage.blobs, inputs=inputs)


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
