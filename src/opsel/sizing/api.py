"""`opsel.size`: sizes models and binaries, and compares them with a baseline and with limits."""

import os
from collections.abc import Iterable

from opsel.errors import Note, OpselError
from opsel.executorch.catalog import load_catalog
from opsel.files.reading import Readable, StrPath, as_path, path_list, recording
from opsel.pte.memory import POINTER_SIZES
from opsel.sizing.budgets import growth_budgets, size_budgets
from opsel.sizing.growth import baseline_files, compare
from opsel.sizing.reading import SizedFiles
from opsel.sizing.results import Size


def size(
    *files: Readable,
    pointer_size: int | None = None,
    linker_map: StrPath | None = None,
    baseline: Readable | None = None,
    max_flash: int | None = None,
    max_ram: int | None = None,
    max_growth: int | str | None = None,
    separately: bool = False,
    kernels: Iterable[StrPath] = (),
    executorch_root: StrPath | None = None,
    executorch_version: str | None = None,
) -> Size:
    """Size models (.pte) and binaries (ELF, .a, .apk, .aar). Raises `OpselError` for bad input.

    `pointer_size` defaults to that of the binaries, or else 8. Models that are given with a binary
    are those that it must run: the baseline and the limits then apply to the binary. Otherwise the
    limits apply to each model and, unless `separately` is set, to their total. `max_growth` is a
    number of bytes, or text such as `"4K"` or `"5%"`.
    """
    if pointer_size not in (None, *POINTER_SIZES):
        raise OpselError(f"the pointer size is {pointer_size}", hint="Give 4 or 8.")
    if max_growth is not None and baseline is None:
        raise OpselError("a limit on growth needs a baseline", hint="Add --baseline OLD.")
    notes: list[Note] = []
    with recording() as record:
        root = os.fspath(executorch_root) if executorch_root else None
        catalog = load_catalog(path_list(kernels), root, "", executorch_version)
        paths = path_list(files)
        new = SizedFiles(paths, None if linker_map is None else as_path(linker_map), catalog, notes)
        pointer = pointer_size or max(new.pointer_sizes, default=8)
        new.use_pointer_size(pointer)
        found = Size(new.models, new.programs)
        if baseline is not None:
            old_path = as_path(baseline)
            old = SizedFiles(baseline_files(old_path, new), None, catalog, notes)
            old.use_pointer_size(pointer)
            found = compare(old, old_path, new, paths)
    budgets = list(size_budgets(found, max_flash, max_ram, separately=separately))
    if max_growth is not None:
        budgets += growth_budgets(found, str(max_growth), separately=separately)
    files_read = tuple(sorted(record.files))
    return found._replace(budgets=tuple(budgets), notes=tuple(notes), files=files_read)
