"""`opsel generate`, which also takes the flags of ExecuTorch's gen_oplist.py."""

import os
from collections.abc import Callable
from typing import Any

import click

from opsel.cli import console
from opsel.cli.options import (
    ANY_PATH,
    Command,
    flags_for,
    selectors_argument,
)
from opsel.emit.options import BUILD_OPTIONS, LOAD_OPTIONS, Options, file_selector
from opsel.emit.writing import write, write_selection
from opsel.files.reading import StrPath
from opsel.files.terminal import counted
from opsel.files.writing import is_stdout

_GEN_OPLIST_SELECTORS = (
    "model_file_path",
    "ops_schema_yaml_path",
    "root_ops",
    "ops_dict",
    "include_all_operators",
)


def _like_gen_oplist(
    name: str, help_text: str, metavar: str = "FILE"
) -> Callable[[Command], Command]:
    return click.option(f"--{name}", metavar=metavar, multiple=True, type=ANY_PATH, help=help_text)


@click.command("generate")
@selectors_argument(required=False)
@click.option("-o", "--output-dir", metavar="DIR", type=ANY_PATH, help="Where to write.")
@flags_for(LOAD_OPTIONS | BUILD_OPTIONS)
@click.option("--force", is_flag=True, help="Replace files that opsel did not write.")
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
def command(
    output_dir: str | None, output_path: str | None, *, force: bool, quiet: bool, **options: Any
) -> None:
    """Write the files of a selective build.

    DIR gets selected_operators.yaml, selected_operators.cmake and the headers that prune dtypes,
    prim operators and the registry. A file is replaced only when it changes, and only if opsel or
    ExecuTorch's scripts wrote it. With gen_oplist.py's flags, the operators are printed on stdout.

    \b
    Examples:
      opsel generate model.pte aten::mul.out -o build/ops
      opsel generate models/ '{"aten::add.out": ["Half"]}' -o build/ops
      opsel generate model.pte --kernels cortex_m --kernels portable -o build/ops
    """
    if output_dir and output_path:
        raise click.UsageError("give -o or --output_path, not both")
    if not (output_dir or output_path):
        raise click.UsageError("say where to write, with -o DIR")
    stands_in = bool(output_path) or any(options[name] for name in _GEN_OPLIST_SELECTORS)
    selectors = _all_selectors(options)
    if not selectors and output_dir:
        raise click.UsageError("no selector is given; to select nothing, pass N")
    target = output_dir or output_path or ""
    request = Options(tuple(selectors), options)
    if stands_in:
        request = request.like_gen_oplist()
    with console.Progress() as progress:
        loaded = request.load(skip_folder=target, progress=progress)
    console.notes(loaded.notes)
    build = request.generate(loaded)
    if output_dir or os.path.isdir(target):
        changed = write(build, target, force=force)
    else:
        changed = write_selection(build, target, force=force)
    console.notes(build.notes)
    # The Arm runner and the Zephyr samples build kernels only if they find a name on stdout.
    if stands_in and loaded.selection.operators and not is_stdout(target):
        console.result("\n".join(loaded.selection.operators))
    if not quiet:
        written = f"{counted(len(changed), 'file')} written" if changed else "up to date"
        console.status_line(f"{loaded.selection.summary}; {target}: {written}")


def _all_selectors(options: dict[str, Any]) -> list[StrPath]:
    """Take the selectors, gen_oplist.py's included, out of `options`."""
    files = (*options.pop("model_file_path"), *options.pop("ops_schema_yaml_path"))
    return [
        *options.pop("selectors"),
        *options.pop("root_ops"),
        *options.pop("ops_dict"),
        *map(file_selector, files),
        *(["Y"] if options.pop("include_all_operators") else []),
    ]
