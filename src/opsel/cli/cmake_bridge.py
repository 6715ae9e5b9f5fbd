from __future__ import annotations

import click

from opsel.cli import console
from opsel.cmake_bridge import watch
from opsel.cmake_bridge.request import Request


@click.command("cmake-bridge", hidden=True)
@click.argument("job", type=click.Choice(["select", "plan", "refresh", "prune", "verify"]))
@click.argument("request_file")
def command(job: str, request_file: str) -> None:
    """Serve one request of opsel's CMake package."""
    request = Request(request_file)
    if job == "verify":
        # Every build runs this job, so it imports none of the others.
        if not all(map(watch.is_current, request.raw("requests"))):
            click.echo("changed")
        return
    from opsel.cmake_bridge.jobs import plan, prune, refresh, select

    jobs = {"select": select, "plan": plan, "refresh": refresh, "prune": prune}
    console.notes(jobs[job](request))
