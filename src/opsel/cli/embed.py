"""`opsel embed`."""

from typing import Any

import click

from opsel.cli import console
from opsel.cli.options import ANY_PATH, flags_for
from opsel.emit.embed.api import EMBED_OPTIONS, embed
from opsel.emit.options import BUILD_OPTIONS, LOAD_OPTIONS
from opsel.emit.writing import write
from opsel.files.terminal import counted


@click.command("embed")
@click.argument("models", metavar="[NAME=]MODEL...", nargs=-1, required=True, type=ANY_PATH)
@click.option(
    "-o", "--output-dir", metavar="DIR", required=True, type=ANY_PATH, help="Where to write."
)
@click.option(
    "--select",
    metavar="SELECTOR",
    multiple=True,
    type=ANY_PATH,
    help="More to select, such as the operators of a later update. Repeat it.",
)
@flags_for(EMBED_OPTIONS | LOAD_OPTIONS | BUILD_OPTIONS)
@click.option("--force", is_flag=True, help="Replace files that opsel did not write.")
@click.option("-q", "--quiet", is_flag=True, help="Leave out the closing summary.")
def command(
    models: tuple[str, ...], output_dir: str, *, force: bool, quiet: bool, **options: Any
) -> None:
    """Put models into a program, behind C functions.

    DIR gets all that `generate` writes, and NAME.h and NAME.cpp for each model. The source holds
    the model, its loader and its memory. NAME defaults to the file's stem.

    \b
    Examples:
      opsel embed kws.pte -o build/models
      opsel embed kws=v2/model.pte vad.pte --shared-arena -o build/models
      opsel embed kws.pte --headroom 25% --model-section .ext_flash -o build/models
    """
    build = embed(*models, directory=output_dir, **options)
    changed = write(build, output_dir, force=force)
    console.notes(build.notes)
    if not quiet:
        written = f"{counted(len(changed), 'file')} written" if changed else "up to date"
        console.status_line(f"{output_dir}: {written}")
