from typing import Any

import click

from opsel.cli import console
from opsel.cli.console import Status
from opsel.cli.options import ANY_PATH, describe_arguments, format_option, selection_options
from opsel.errors import Note
from opsel.explain.diff import diff
from opsel.explain.diff_report import diff_github, diff_json, diff_markdown, diff_text
from opsel.files.terminal import some_of


@click.command("diff")
@click.argument("old", type=ANY_PATH)
@click.argument("new", type=ANY_PATH)
@format_option("markdown", "github")
@selection_options
def command(old: str, new: str, output_format: str, **options: Any) -> Status:
    """Show what changed between two selectors or builds.

    Lists the operators, dtypes, delegates and XNNPACK's nodes that were added and removed, and
    exits 1 if there are any.

    \b
    Examples:
      opsel diff v1/model.pte v2/model.pte
      opsel diff v1/firmware.hex v2/firmware.elf
      opsel diff release/selected_operators.yaml @app.ops --format markdown
    """
    before = describe_arguments([old], **options)
    after = describe_arguments([new], keep_programs=output_format == "github", **options)
    found = diff(before, after)
    if found.not_compared:
        text = f"the dtypes of {some_of(found.not_compared)} are not compared: not recorded"
        console.notes([Note(text)])
    if output_format == "github":
        console.result(diff_github(found, after.loaded))
    elif output_format == "table":
        console.result(diff_text(found, console.style_for()))
    else:
        console.result(diff_json(found) if output_format == "json" else diff_markdown(found))
    return Status.FINE if found.same else Status.NO
