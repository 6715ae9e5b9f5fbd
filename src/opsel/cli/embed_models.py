"""`opsel embed-models`, a build step of the CMake package. It is not public."""

from __future__ import annotations

import click

from opsel.emit.model_tests.embedding import embed_models


@click.command("embed-models", hidden=True)
@click.argument("source")
@click.argument("models", nargs=-1)
@click.option("--weights", multiple=True)
@click.option("--incbin", is_flag=True)
def command(source: str, models: tuple[str, ...], weights: tuple[str, ...], incbin: bool) -> None:
    """Write the C++ source that holds these models for their test."""
    embed_models(source, models, weights, incbin)
