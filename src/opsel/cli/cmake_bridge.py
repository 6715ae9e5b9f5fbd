from __future__ import annotations

import click

from opsel.cli import console
from opsel.selective.cmake_bridge import prune, select
from opsel.selective.cmake_request import Request


@click.command("cmake-bridge", hidden=True)
@click.argument("job", type=click.Choice(["select", "plan", "prune"]))
@click.argument("request_file")
def command(job: str, request_file: str) -> None:
    """Serve one request of opsel's CMake package."""
    request = Request(request_file)
    console.notes(prune(request) if job == "prune" else select(request, plan_only=job == "plan"))
