"""Options that several commands share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import click

from opsel.cli import console
from opsel.selection.loading import Loaded, StrPath, load

Command = TypeVar("Command", bound=Callable[..., Any])

# A path type gives the shell's file completion; opsel itself decides what the text is.
ANY_PATH = click.Path(readable=False)


def selectors_argument(required: bool = True) -> Callable[[Command], Command]:
    return click.argument(
        "selectors", metavar="SELECTOR...", nargs=-1, required=required, type=ANY_PATH
    )


def format_option(*others: str) -> Callable[[Command], Command]:
    """`--format`, passed as `output_format`. `table` is for people and `json` for programs."""
    return click.option(
        "--format",
        "output_format",
        type=click.Choice(["table", *others, "json"], case_sensitive=False),
        default="table",
        help="How to print the result.",
    )


def selection_options(command: Command) -> Command:
    """The options that `load_selectors` takes as keywords."""
    options = (
        click.option(
            "--kernels",
            metavar="NAME|YAML",
            multiple=True,
            type=ANY_PATH,
            help="A kernel library to draw on: portable, optimized, quantized, cortex_m, a YAML "
            "file, or NAME=YAML. Repeat it, strongest first.",
        ),
        click.option(
            "--executorch-root",
            metavar="DIR",
            type=ANY_PATH,
            help="Read the built-in libraries from this ExecuTorch tree.",
        ),
        click.option(
            "--dtypes",
            metavar="LIST",
            multiple=True,
            help="Limit operators that are selected by name to these dtypes, such as Float,Long.",
        ),
        click.option(
            "--allow-unknown", is_flag=True, help="Accept aten:: names that PyTorch does not have."
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command


def load_selectors(selectors: Iterable[StrPath], **options: Any) -> Loaded:
    """`opsel.load`, with progress and notes on stderr."""
    with console.Progress() as progress:
        loaded = load(*selectors, progress=progress, **options)
    console.notes(loaded.notes)
    return loaded
