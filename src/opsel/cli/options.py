"""Options that several commands share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from opsel.cli import console
from opsel.files.reading import StrPath
from opsel.selection.loading import Loaded, load
from opsel.selection.options import MOST_OF_A_COUNT, Option, Shape, declared_options

if TYPE_CHECKING:
    from opsel.explain.subjects import Described

Command = TypeVar("Command", bound=Callable[..., Any])

# A path type gives the shell's file completion; opsel itself decides what the text is.
ANY_PATH = click.Path(readable=False)
_SETTINGS: dict[Shape, dict[str, Any]] = {
    Shape.VALUE: {"type": ANY_PATH},
    Shape.LIST: {"type": ANY_PATH, "multiple": True},
    Shape.FLAG: {"is_flag": True},
    Shape.COUNT: {"type": click.IntRange(0, MOST_OF_A_COUNT), "default": 0},
}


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


def flags_for(options: Mapping[str, Option]) -> Callable[[Command], Command]:
    """Give a command one flag for each of the declared options."""

    def add_flags(command: Command) -> Command:
        for name, option in reversed(list(options.items())):
            flag = "--" + name.replace("_", "-")
            settings: dict[str, Any] = {
                "help": option.help,
                "metavar": option.metavar,
                **_SETTINGS[option.shape],
            }
            command = click.option(flag, **settings)(command)
        return command

    return add_flags


def selection_options(command: Command) -> Command:
    """Add the options that `load_selectors` takes as keywords."""
    return flags_for(declared_options(load))(command)


def load_selectors(selectors: Iterable[StrPath], **options: Any) -> Loaded:
    """`opsel.load`, with progress and notes on stderr."""
    with console.Progress() as progress:
        loaded = load(*selectors, progress=progress, **options)
    console.notes(loaded.notes)
    return loaded


def describe_arguments(arguments: Sequence[str], **options: Any) -> Described:
    """Do as `load_selectors` does, and read a binary, an image or an app as the build it is."""
    from opsel.explain.subjects import describe

    with console.Progress() as progress:
        described = describe(arguments, progress=progress, **options)
    console.notes(described.loaded.notes)
    return described
