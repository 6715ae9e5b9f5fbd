"""`opsel check`."""

from typing import Any

import click

from opsel.checking.api import check, is_empty
from opsel.checking.explained_logs import other_notes
from opsel.checking.question import ASSUMPTIONS
from opsel.checking.report import check_github, check_json, check_markdown, check_text
from opsel.cli import console
from opsel.cli.console import Status
from opsel.cli.options import ANY_PATH, format_option, selection_options, selectors_argument
from opsel.errors import Note, OpselError
from opsel.selection.loading import load
from opsel.selection.selectors.detect import FALSE_WORDS

_REPORTS = {"json": check_json, "markdown": check_markdown, "github": check_github}


@click.command("check")
@selectors_argument()
@click.option(
    "--against",
    metavar="BUILD",
    multiple=True,
    type=ANY_PATH,
    help="A build already made: its selected_operators.yaml, an executable, a library, a firmware "
    "image, an app or a folder. Repeat it for a build in several files.",
)
@click.option(
    "--assume",
    multiple=True,
    type=click.Choice(ASSUMPTIONS),
    help="Vouch for what opsel cannot see: that it is a stock build with every dtype, that the "
    "application has the memory, or that the kernels take the calls.",
)
@format_option("markdown", "github")
@selection_options
def command(
    selectors: tuple[str, ...],
    against: tuple[str, ...],
    assume: tuple[str, ...],
    output_format: str,
    **options: Any,
) -> Status:
    """Will these run on those kernel libraries, or on a shipped build?

    Exits 0 if they will, 1 with every gap and its fix, or 3 if it cannot tell, with what would
    decide it. Given a device's log, it explains each error.

    \b
    Examples:
      opsel check model.pte --kernels portable
      opsel check model.pte --against release/selected_operators.yaml
      opsel check model.pte --against firmware.elf
      opsel check device.log --against app.apk
    """
    with console.Progress() as progress:
        loaded = load(*selectors, progress=progress, keep_programs=True, **options)
    console.notes(other_notes(loaded))
    if is_empty(loaded) and FALSE_WORDS.isdisjoint(word.strip().upper() for word in selectors):
        raise OpselError(
            "the selection is empty, so there is nothing to check",
            hint="Pass the models or operators that must run. Is a variable unset?",
        )
    found = check(loaded, against, assume=assume)
    console.notes(Note(text, warning=True) for text in found.warnings)
    report = _REPORTS.get(output_format)
    console.result(report(found) if report else check_text(found, console.style_for()))
    return {"ok": Status.FINE, "gap": Status.NO, "undecided": Status.UNDECIDED}[found.answer]
