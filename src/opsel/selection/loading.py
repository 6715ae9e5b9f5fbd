"""Selectors in, one selection out."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import NamedTuple

from opsel.errors import Note
from opsel.executorch.catalog import Catalog, load_catalog
from opsel.executorch.dtypes import DType, parse_dtype
from opsel.executorch.program import Program
from opsel.selection.model import Selection
from opsel.selection.selectors.arguments import load_arguments
from opsel.selection.selectors.context import Context

StrPath = str | os.PathLike[str]


class Loaded(NamedTuple):
    """What `load` found. Pass it to the other functions."""

    selection: Selection
    catalog: Catalog
    notes: tuple[Note, ...]
    files: tuple[str, ...]
    """The absolute path of every file that was read."""
    folders: tuple[str, ...]
    programs: tuple[tuple[str, Program], ...]
    """Each model with its selector, if `keep_programs` was set."""
    base_dir: str = ""
    declared: frozenset[str] = frozenset()
    """The operators of kernel-library YAMLs that were given as selectors."""


def load(
    *selectors: StrPath,
    kernels: Iterable[StrPath] = (),
    executorch_root: StrPath | None = None,
    dtypes: Iterable[str | DType] = (),
    allow_unknown: bool = False,
    base_dir: StrPath = "",
    skip_folder: StrPath | None = None,
    keep_programs: bool = False,
    progress: Callable[[int, str], None] | None = None,
) -> Loaded:
    """Detects each selector, reads it, and takes the union. Raises `OpselError` for bad input.

    `kernels` are library names or YAML paths, strongest first. `dtypes` limits the operators that
    are selected without dtypes of their own. Relative paths start at `base_dir`. A folder selector
    does not descend into `skip_folder`. `progress` gets the count and name of each file read.
    """
    base = os.fspath(base_dir)
    root = os.fspath(executorch_root) if executorch_root else None
    context = Context(
        load_catalog(path_list(kernels), root, base),
        allow_unknown=allow_unknown,
        dtypes=_parse_dtypes([dtypes] if isinstance(dtypes, str) else dtypes),
        keep_programs=keep_programs,
        skip_folder=os.fspath(skip_folder) if skip_folder else None,
        progress=progress,
    )
    return load_in(context, selectors, base)


def load_in(context: Context, selectors: Iterable[StrPath], base_dir: str = "") -> Loaded:
    selection = load_arguments(selectors, base_dir, context)
    return Loaded(
        selection,
        context.catalog,
        tuple(dict.fromkeys(context.notes)),
        tuple(sorted({*context.files, *context.catalog.files})),
        tuple(sorted(context.folders)),
        tuple(context.programs),
        base_dir,
        frozenset(context.declared),
    )


def path_list(paths: Iterable[StrPath] | StrPath) -> list[str]:
    """A lone string is one item, not a list of letters."""
    return [os.fspath(one) for one in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def _parse_dtypes(dtypes: Iterable[str | DType]) -> list[DType]:
    names = (one.name if isinstance(one, DType) else one for one in dtypes)
    words = (word for name in names for word in name.replace(";", ",").replace(",", " ").split())
    return [parse_dtype(word) for word in words]
