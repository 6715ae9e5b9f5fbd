"""`opsel size`."""

from __future__ import annotations

import re
import sys
from fractions import Fraction
from typing import Any

import click

from opsel.cli import console
from opsel.cli.console import Status
from opsel.cli.options import ANY_PATH, flags_for, format_option
from opsel.errors import quoted
from opsel.files.writing import write_outputs
from opsel.selection.loading import load
from opsel.selection.options import declared_options
from opsel.sizing.api import size
from opsel.sizing.json_report import size_json
from opsel.sizing.report import size_text

_AMOUNT = (
    r"(?i)\s*(0x[0-9a-f]{1,16}|[0-9]{1,3}(?:,[0-9]{3}){1,5}|[0-9][0-9_]{0,20}(?:\.[0-9]{1,9})?)"
)
_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}
_CATALOG_OPTIONS = ("kernels", "executorch_root", "executorch_version")


def _amount(context: click.Context, option: click.Parameter, text: str | None) -> int | None:
    """Read a number of bytes as a linker script gives it: `65536`, `0x10000` or `64K`."""
    if text is None:
        return None
    match = re.fullmatch(_AMOUNT + r"\s*(?:([kmg])i?)?b?\s*", text)
    # Without a unit, "32.000" is more likely to mean thousands than a fraction of a byte.
    if match is None or ("." in match[1] and not match[2]):
        raise click.BadParameter(f"{quoted(text)} is not a size, such as 40000, 64K or 1.5M")
    digits = re.sub("[,_]", "", match[1].lower())
    number = int(digits, 16) if digits.startswith("0x") else Fraction(digits)
    return int(number * _UNITS[(match[2] or "").lower()])


@click.command("size")
@click.argument("files", metavar="MODEL|PROGRAM...", nargs=-1, required=True, type=ANY_PATH)
@click.option(
    "--pointer-size",
    type=click.Choice(["4", "8"]),
    help="The target's pointer size in bytes. By default the program's, or else 8.",
)
@click.option(
    "--map",
    "linker_map",
    metavar="FILE",
    type=ANY_PATH,
    help="The program's linker map, if it is not PROGRAM.map or beside it with that suffix.",
)
@click.option("--baseline", metavar="OLD", type=ANY_PATH, help="Show what changed since this file.")
@click.option("--max-flash", metavar="N", callback=_amount, help="Exit 1 past N bytes of flash.")
@click.option("--max-ram", metavar="N", callback=_amount, help="Exit 1 past N bytes of RAM.")
@click.option("--html", metavar="FILE", type=ANY_PATH, help="Also write a treemap, as one page.")
@click.option("--force", is_flag=True, help="Let --html replace a file that opsel did not write.")
@format_option()
@flags_for({name: declared_options(load)[name] for name in _CATALOG_OPTIONS})
def command(
    files: tuple[str, ...],
    pointer_size: str | None,
    html: str | None,
    force: bool,
    output_format: str,
    **options: Any,
) -> Status:
    """Show what a model needs, or where a program's flash and RAM went.

    A MODEL is a .pte file, a C array of one, or a folder of them. A PROGRAM is a linked ELF file.
    With both, the advice names the operators that the models do not use. N may end in K or M,
    for 1,024 or 1,048,576. Exits 1 past a limit, and 3 if a delegate's memory decides it.

    \b
    Examples:
      opsel size model.pte --pointer-size 4
      opsel size app.elf model.pte --html size.html
      opsel size app.elf --baseline old.elf --max-flash 64K --max-ram 32K
    """
    found = size(*files, pointer_size=int(pointer_size) if pointer_size else None, **options)
    console.notes(found.notes)
    if html is not None:
        from opsel.sizing.treemap import treemap_page

        write_outputs({html: treemap_page(found).encode()}, found.files, force=force)
    if output_format == "json":
        console.result(size_json(found))
    else:
        has_blocks = (
            sys.stdout and sys.stdout.isatty() and "utf" in (sys.stdout.encoding or "").lower()
        )
        console.result(size_text(found, console.style_for(), bar="\u2588" if has_blocks else "#"))
    verdicts = {budget.within for budget in found.budgets}
    return Status.NO if False in verdicts else Status.UNDECIDED if None in verdicts else Status.FINE
