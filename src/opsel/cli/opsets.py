"""`opsel opsets`."""

import click

from opsel.cli import console
from opsel.cli.console import Status
from opsel.cli.options import ANY_PATH, format_option
from opsel.errors import OpselError


@click.command("opsets")
@click.argument("name", required=False, type=ANY_PATH)
@click.option("--op", metavar="OP", help="Show this operator, and its counterparts in other sets.")
@click.option(
    "--missing-from",
    "other",
    metavar="OTHER",
    type=ANY_PATH,
    help="List the operators of NAME for which the set OTHER has no known counterpart.",
)
@format_option()
def command(name: str | None, op: str | None, other: str | None, output_format: str) -> Status:
    """List the operator sets, show one, or compare two.

    NAME is core-aten, edge, webnn, tosa, tosa-int, tosa-fp, stablehlo, prims, or a JSON or YAML
    file with a set of your own.

    \b
    Examples:
      opsel opsets
      opsel opsets webnn
      opsel opsets --op aten::gelu
      opsel opsets core-aten --missing-from webnn
    """
    # `opsel --help` imports every command, and should not pay for these.
    from opsel.opsets import api, report

    as_json, style = output_format == "json", console.style_for()
    if other is not None:
        if name is None or op is not None:
            raise OpselError(
                "--missing-from takes a set's NAME, and no --op",
                hint="For example: opsel opsets core-aten --missing-from webnn",
            )
        pair = api.operator_set(name), api.operator_set(other)
        found = (*pair, api.missing_from(*pair))
        text = report.missing_json(*found) if as_json else report.missing_text(*found, style)
    elif op is not None:
        views = api.find_operator(op, name)
        text = report.views_json(views) if as_json else report.views_text(views, style)
    elif name is not None:
        opset = api.operator_set(name)
        text = report.set_json(opset) if as_json else report.set_text(opset, style)
    else:
        sets = api.operator_sets()
        text = report.sets_json(sets) if as_json else report.sets_text(sets, style)
    console.result(text)
    return Status.FINE
