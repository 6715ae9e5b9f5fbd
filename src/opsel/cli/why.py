"""`opsel why`."""

from typing import Any

import click

from opsel.cli import console
from opsel.cli.console import Status
from opsel.cli.options import format_option, load_selectors, selection_options, selectors_argument
from opsel.explain.why import why
from opsel.explain.why_report import why_json, why_text


@click.command("why")
@click.argument("operator", metavar="OP")
@selectors_argument()
@format_option()
@selection_options
def command(
    operator: str, selectors: tuple[str, ...], output_format: str, **options: Any
) -> Status:
    """Show who selected an operator, each call of it, and each of its dtypes.

    A call has its PyTorch source line if the model was exported with emit_stacktrace=True.
    OP may also be XnnpackBackend, or one of its node types, such as Conv2d.
    Exits 1 if the operator is not selected.

    \b
    Examples:
      opsel why aten::add.out models/
      opsel why convolution @app.ops --format json
    """
    found = why(operator, load_selectors(selectors, keep_programs=True, **options))
    as_json = output_format == "json"
    console.result(why_json(found) if as_json else why_text(found, console.style_for()))
    return Status.FINE if found.selected else Status.NO
