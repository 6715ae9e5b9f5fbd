"""`opsel size`."""

import sys
from typing import Any

import click

from opsel.cli import console
from opsel.cli.console import Status
from opsel.cli.options import ANY_PATH, flags_for, format_option
from opsel.errors import OpselError
from opsel.files.amounts import byte_count
from opsel.files.writing import write_outputs
from opsel.selection.loading import load
from opsel.selection.options import declared_options
from opsel.sizing.api import size
from opsel.sizing.json_report import size_json
from opsel.sizing.pull_request import size_github, size_markdown
from opsel.sizing.report import size_text

_CATALOG_OPTIONS = ("kernels", "executorch_root", "executorch_version")


def _amount(context: click.Context, option: click.Parameter, text: str | None) -> int | None:
    try:
        return None if text is None else byte_count(text)
    except OpselError as error:
        raise click.BadParameter(error.message) from None


@click.command("size")
@click.argument("files", metavar="MODEL|BINARY...", nargs=-1, required=True, type=ANY_PATH)
@click.option(
    "--pointer-size",
    type=click.Choice(["4", "8"]),
    help="The target's pointer size in bytes. By default the binary's, or else 8.",
)
@click.option(
    "--map",
    "linker_map",
    metavar="FILE",
    type=ANY_PATH,
    help="The binary's linker map, if it is not BINARY.map or beside it with that suffix.",
)
@click.option("--baseline", metavar="OLD", type=ANY_PATH, help="Show what changed since OLD.")
@click.option("--max-flash", metavar="N", callback=_amount, help="Exit 1 past N bytes of flash.")
@click.option("--max-ram", metavar="N", callback=_amount, help="Exit 1 past N bytes of RAM.")
@click.option("--max-growth", metavar="N|P%", help="Exit 1 if flash or RAM grew by more since OLD.")
@click.option("--separately", is_flag=True, help="Judge each model alone, and not their total.")
@click.option("--html", metavar="FILE", type=ANY_PATH, help="Also write a treemap, as one page.")
@click.option("--force", is_flag=True, help="Let --html replace a file that opsel did not write.")
@format_option("markdown", "github")
@flags_for({name: declared_options(load)[name] for name in _CATALOG_OPTIONS})
def command(
    files: tuple[str, ...],
    pointer_size: str | None,
    html: str | None,
    force: bool,
    output_format: str,
    **options: Any,
) -> Status:
    """Show what a model needs, or where a binary's flash and RAM went.

    A MODEL is a .pte file, a C array of one, or a folder of them. A BINARY is a linked ELF file,
    a static library, an .apk or an .aar. With both, the advice names the operators and delegates
    that the models do not use. N may end in K or M, for 1,024 or 1,048,576. Exits 1 past a limit,
    and 3 if a delegate's memory decides it.

    \b
    Examples:
      opsel size model.pte --pointer-size 4
      opsel size app.elf model.pte --html size.html
      opsel size app.elf --baseline old.elf --max-flash 64K --max-growth 5%
    """
    found = size(*files, pointer_size=int(pointer_size) if pointer_size else None, **options)
    console.notes(found.notes)
    if html is not None:
        from opsel.sizing.treemap import treemap_page

        write_outputs({html: treemap_page(found).encode()}, found.files, force=force)
    reports = {"json": size_json, "markdown": size_markdown, "github": size_github}
    if output_format in reports:
        console.result(reports[output_format](found))
    else:
        has_blocks = (
            sys.stdout and sys.stdout.isatty() and "utf" in (sys.stdout.encoding or "").lower()
        )
        console.result(size_text(found, console.style_for(), bar="\u2588" if has_blocks else "#"))
    verdicts = {budget.within for budget in found.budgets}
    return Status.NO if False in verdicts else Status.UNDECIDED if None in verdicts else Status.FINE
