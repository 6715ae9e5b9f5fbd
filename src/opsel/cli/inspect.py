import os
from typing import Any

import click

from opsel.cli import console
from opsel.cli.console import Status
from opsel.cli.options import (
    describe_arguments,
    format_option,
    selection_options,
    selectors_argument,
)
from opsel.errors import Note
from opsel.explain.inspection import inspect
from opsel.explain.inspection_report import inspection_json, inspection_table
from opsel.files.identify import FileKind, kind_of
from opsel.files.reading import read_file
from opsel.selection.stored.writer import selection_yaml


@click.command("inspect")
@selectors_argument()
@format_option("list", "yaml")
@selection_options
def command(selectors: tuple[str, ...], output_format: str, **options: Any) -> Status:
    """Show the operators and dtypes that the selectors add up to.

    `list` is one comma-separated line, fit for EXECUTORCH_SELECT_OPS_LIST, and `yaml` is
    selected_operators.yaml. For .tflite and .circle models it lists their own operators. Given
    a binary, a firmware image or an app, it shows what that registers, with its recorded dtypes.

    \b
    Examples:
      opsel inspect model.pte
      opsel inspect firmware.elf
      opsel inspect models/ aten::mul.out --format json
      opsel inspect model.pte --kernels optimized --kernels portable
    """
    if all(
        os.path.isfile(path) and kind_of(read_file(path), path) is FileKind.TFLITE
        for path in selectors
    ):
        from opsel.partition.graph_report import graph_inspection
        from opsel.partition.loading import read_graph

        models = [(path, read_graph(path)) for path in dict.fromkeys(selectors)]
        console.result(graph_inspection(models, output_format, console.style_for()))
        return Status.FINE
    described = describe_arguments(selectors, **options)
    if described.holdings and output_format == "yaml":
        raise click.UsageError("a binary has no selected_operators.yaml; use --format json")
    release = described.loaded.catalog.release
    found = inspect(described)
    console.notes(found.notes)
    if output_format == "json":
        console.result(inspection_json(found))
    elif output_format == "yaml":
        console.result(selection_yaml(found.selection, found.record))
    elif output_format == "list":
        console.result(",".join(found.operator_list))
        if found.selection.include_all_operators:
            console.notes(
                [Note(f"Y is listed as every operator of the known libraries of {release.label}")]
            )
    else:
        console.result(inspection_table(found, console.style_for()))
    return Status.NO if found.missing else Status.FINE
