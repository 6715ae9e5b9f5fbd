"""`opsel coverage`."""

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


@click.command("coverage")
@selectors_argument()
@click.option(
    "--opset",
    "names",
    metavar="NAME|FILE",
    multiple=True,
    required=True,
    type=ANY_PATH,
    help="core-aten, edge, webnn, tosa, tosa-int, tosa-fp, stablehlo, prims, or a file with a set "
    "of your own. Repeat it for a table with the sets side by side.",
)
@click.option(
    "--limits",
    metavar="FILE",
    type=ANY_PATH,
    help="A WebNN backend's opSupportLimits(), as JSON, in place of the specification's minimum.",
)
@format_option()
@selection_options
def command(
    selectors: tuple[str, ...],
    names: tuple[str, ...],
    limits: str | None,
    output_format: str,
    **options: Any,
) -> Status:
    """Say whether models fit an operator set, and what to change if they do not.

    Each kernel call is judged by its dtypes, its ranks and its arguments: it is direct,
    decomposed, limited, missing or unknown. The answer comes from tables; nothing is run.

    \b
    Examples:
      opsel coverage model.pte --opset webnn
      opsel coverage model.pte --opset webnn --limits chromium.json
      opsel coverage model_int8.pte --opset tosa-int
      opsel coverage models/ --opset webnn --opset tosa --opset stablehlo

    Exit status: 0 fits by table, 1 does not fit, 2 bad usage or input, 3 undecided.
    """
    # `opsel --help` imports every command, and should not pay for these.
    from opsel.opsets.api import coverage, operator_set
    from opsel.opsets.coverage.json_report import coverage_json
    from opsel.opsets.coverage.report import coverage_text
    from opsel.opsets.coverage.results import Fit

    sets = [operator_set(name) for name in names]
    loaded = load_selectors(selectors, keep_programs=True, **options)
    result = coverage(loaded, *sets, limits=limits)
    console.notes(result.notes)
    as_json = output_format == "json"
    console.result(coverage_json(result) if as_json else coverage_text(result, console.style_for()))
    statuses = {Fit.FITS: Status.FINE, Fit.DOES_NOT_FIT: Status.NO, Fit.UNDECIDED: Status.UNDECIDED}
    return statuses[result.fit]
