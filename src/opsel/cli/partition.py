"""`opsel partition show` and `opsel partition edit`."""

import os
from typing import Any

import click

from opsel.cli import console
from opsel.cli.console import Status
from opsel.cli.options import ANY_PATH, flags_for, format_option
from opsel.errors import OpselError
from opsel.partition.loading import plan_partitions, planner_for
from opsel.partition.report import partition_report
from opsel.selection.loading import load
from opsel.selection.options import declared_options

_LOAD_OPTIONS = declared_options(load)
_catalog_options = flags_for(
    {
        "kernels": _LOAD_OPTIONS["kernels"]._replace(
            help="For a .pte: the kernels of a backend that is not built in. Repeat it.",
            metavar="[NAME=]YAML",
        ),
        **{
            name: _LOAD_OPTIONS[name]
            for name in ("executorch_root", "executorch_version", "provided")
        },
    }
)


@click.group(invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """Assign operators to backends with a .part file.

    MODEL is a .circle, .tflite or .pte file. PART is in the format of Samsung ONE's
    circle-partitioner.

    \b
    Examples:
      opsel partition edit model.circle
      opsel partition show model.pte board.part
    """
    if context.invoked_subcommand is None:
        console.result(context.get_help())


@command.command()
@click.argument("model", type=ANY_PATH)
@click.argument("part", type=ANY_PATH)
@format_option()
@click.option("--strict", is_flag=True, help="Exit with 1 if there is any warning.")
@_catalog_options
def show(model: str, part: str, output_format: str, strict: bool, **options: Any) -> Status:
    """List the partitions that PART makes of MODEL.

    Each comes with its nodes and the tensors that cross its border, in ONE's order.
    """
    plan = plan_partitions(model, part, **options)
    console.result(partition_report(plan, output_format, console.style_for()))
    for problem in plan.problems:
        note = problem.as_note(part)
        if problem.severity == "error":
            console.error(OpselError(note.text))
        else:
            console.notes([note])
    failing = ("error", "warning") if strict else ("error",)
    return (
        Status.NO if any(problem.severity in failing for problem in plan.problems) else Status.FINE
    )


@command.command()
@click.argument("model", type=ANY_PATH)
@click.argument("part", type=ANY_PATH, required=False)
@click.option("--no-browser", is_flag=True, help="Only print the URL.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    help="Listen on this port of 127.0.0.1, not on the one that PART's path gives.",
)
@_catalog_options
def edit(
    model: str, part: str | None, no_browser: bool, port: int | None, **options: Any
) -> Status:
    """Edit PART in the browser, on a graph of MODEL.

    PART is created when you first save. Without it, model.circle pairs with model.part.
    """
    from opsel.partition.editor.server import EditorServer
    from opsel.partition.editor.workspace import Workspace

    part = part or os.path.splitext(model)[0] + ".part"
    workspace = Workspace(model, part, planner_for(model, part, **options))
    server = (
        EditorServer.on_usual_port(workspace) if port is None else EditorServer(workspace, port)
    )
    with server:
        try:
            console.result(server.url)
            console.status_line(f"editing {part}; save in the page, then stop with Ctrl-C")
            if not no_browser:
                server.open_browser()
            server.serve_forever()
        except KeyboardInterrupt:
            console.status_line("stopped")
    return Status.FINE
