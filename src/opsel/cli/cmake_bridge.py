from importlib import import_module

import click

from opsel.cli import console
from opsel.cmake_bridge import watch
from opsel.cmake_bridge.request import Request

_JOBS = {
    "select": "jobs",
    "plan": "jobs",
    "refresh": "jobs",
    "prune": "jobs",
    "plan-tests": "model_tests",
    "write-tests": "model_tests",
}
"""The module of each job. Its function has the job's name."""


@click.command("cmake-bridge", hidden=True)
@click.argument("job", type=click.Choice([*_JOBS, "verify"]))
@click.argument("request_file")
def command(job: str, request_file: str) -> None:
    """Serve one request of opsel's CMake package."""
    request = Request(request_file)
    if job == "verify":
        # Every build runs this job, so it imports none of the others.
        if not all(map(watch.is_current, request.raw("requests"))):
            click.echo("changed")
        return
    module = import_module(f"opsel.cmake_bridge.{_JOBS[job]}")
    console.notes(getattr(module, job.replace("-", "_"))(request))
