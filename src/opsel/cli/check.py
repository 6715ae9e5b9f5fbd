from __future__ import annotations

from typing import Any

import click

from opsel.cli import console
from opsel.cli.console import Status
from opsel.cli.options import (
    ANY_PATH,
    format_option,
    load_selectors,
    selection_options,
    selectors_argument,
)
from opsel.queries.check.api import check
from opsel.queries.check.report import check_json, check_text


@click.command("check")
@selectors_argument()
@click.option(
    "--against",
    metavar="BUILD",
    multiple=True,
    type=ANY_PATH,
    help="A build already made: a selector, usually its selected_operators.yaml, or a linked "
    "program or firmware image. Repeat it for a build in several files.",
)
@format_option()
@selection_options
def command(
    selectors: tuple[str, ...], against: tuple[str, ...], output_format: str, **options: Any
) -> Status:
    """Will these run on those kernel libraries, or on a shipped build?

    Lists every gap with its fix, and exits 1 if there is one.

    \b
    Examples:
      opsel check model.pte --kernels portable
      opsel check model.pte --against release/selected_operators.yaml
      opsel check model.pte --against firmware.elf
    """
    found = check(load_selectors(selectors, **options), against)
    as_json = output_format == "json"
    console.result(check_json(found) if as_json else check_text(found, console.style_for()))
    return Status.FINE if found.ok else Status.NO
