from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import click

from opsel.cli import console
from opsel.cli.options import (
    ANY_PATH,
    Command,
    load_selectors,
    selection_options,
    selectors_argument,
)
from opsel.common.terminal import counted
from opsel.errors import Note
from opsel.queries.inspection_report import summary
from opsel.selection import stored
from opsel.selection.loading import Loaded, StrPath
from opsel.selective.building import generate, write, write_texts

_BUILD_OPTIONS = ("partition", "kernel_sources", "linked_whole", "extra_slots", "prune_prims")


def _like_gen_oplist(
    name: str, help_text: str, metavar: str = "FILE"
) -> Callable[[Command], Command]:
    return click.option(f"--{name}", metavar=metavar, multiple=True, type=ANY_PATH, help=help_text)


@click.command("generate")
@selectors_argument(required=False)
@click.option("-o", "--output-dir", metavar="DIR", type=ANY_PATH, help="Where to write.")
@selection_options
@click.option(
    "--partition", metavar="FILE", type=ANY_PATH, help="A .part file: which library takes what."
)
@click.option(
    "--kernel-sources",
    metavar="PATH",
    multiple=True,
    type=ANY_PATH,
    help="Read dtype switches from this C++ file or folder too.",
)
@click.option(
    "--linked-whole",
    metavar="NAME|YAML",
    multiple=True,
    type=ANY_PATH,
    help="A library that registers all its kernels, and so needs registry slots for all.",
)
@click.option(
    "--extra-slots",
    metavar="N",
    type=click.IntRange(0, 1_000_000),
    default=0,
    help="Registry slots for kernels that you register yourself.",
)
@click.option(
    "--prune-prims",
    is_flag=True,
    help="The runtime is built with selected_prim_ops.h: count only the selected prims.",
)
@click.option("-q", "--quiet", is_flag=True, help="Leave out the closing summary.")
@click.option(
    "--output_path",
    metavar="PATH",
    type=ANY_PATH,
    help="As in gen_oplist.py: an existing folder, or the one YAML file to write.",
)
@_like_gen_oplist("model_file_path", "As in gen_oplist.py: a model.")
@_like_gen_oplist("ops_schema_yaml_path", "As in gen_oplist.py: a kernel-library YAML.")
@_like_gen_oplist("root_ops", "As in gen_oplist.py: operator names.", "NAMES")
@_like_gen_oplist("ops_dict", "As in gen_oplist.py: a JSON dict.", "JSON")
@click.option(
    "--include_all_operators",
    "--include-all-operators",
    is_flag=True,
    help="As in gen_oplist.py: the same as Y.",
)
def command(output_dir: str | None, output_path: str | None, quiet: bool, **options: Any) -> None:
    """Write the files of a selective build.

    DIR gets selected_operators.yaml, selected_operators.cmake and the headers that prune dtypes,
    prim operators and the registry. A file is replaced only when it changes.

    \b
    Examples:
      opsel generate model.pte aten::mul.out -o build/ops
      opsel generate models/ '{"aten::add.out": ["Half"]}' -o build/ops
      opsel generate model.pte --kernels cortex_m --kernels portable -o build/ops
    """
    if bool(output_dir) == bool(output_path):
        raise click.UsageError("say where to write, with -o DIR or with --output_path, not both")
    selectors = _all_selectors(options)
    if not selectors and output_dir:
        raise click.UsageError("no selector is given; to select nothing, pass N")
    target = output_dir or output_path or ""
    build_options = {name: options.pop(name) for name in _BUILD_OPTIONS}
    loaded = load_selectors(selectors, skip_folder=target, **options)
    build = generate(loaded, **build_options)
    if output_dir or os.path.isdir(target):
        changed = write(build, target)
    else:
        changed = write_texts({target: build.files[stored.FILE_NAME]})
    console.notes([*build.notes, *_nothing_selected(loaded, selectors)])
    if not quiet:
        written = f"{counted(len(changed), 'file')} written" if changed else "up to date"
        console.status_line(f"{summary(loaded.selection)}; {target}: {written}")


def _all_selectors(options: dict[str, Any]) -> list[StrPath]:
    """Takes the selectors, gen_oplist.py's included, out of `options`."""
    files = (*options.pop("model_file_path"), *options.pop("ops_schema_yaml_path"))
    return [
        *options.pop("selectors"),
        *options.pop("root_ops"),
        *options.pop("ops_dict"),
        *map(_as_path, files),
        *["Y"] * options.pop("include_all_operators"),
    ]


def _as_path(text: str) -> StrPath:
    """ExecuTorch's CMake puts quotes round the value, and passes an unset one as empty."""
    from pathlib import PurePath

    path = text.strip('"')
    return PurePath(path) if path else ""


def _nothing_selected(loaded: Loaded, selectors: list[StrPath]) -> list[Note]:
    """An unset CMake or shell variable looks like this."""
    if loaded.files or any(os.fspath(one).strip() for one in selectors):
        return []
    return [Note("every selector is empty, so no operator is selected", warning=True)]
