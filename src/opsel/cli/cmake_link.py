import click

from opsel.cmake_bridge.registry import check_registry, link
from opsel.cmake_bridge.request import Request


@click.command("cmake-link", hidden=True)
@click.option("--archives", is_flag=True, help="ARGUMENTS are files to judge, and not a command.")
@click.argument("request_file")
@click.argument("arguments", nargs=-1)
def command(request_file: str, arguments: tuple[str, ...], *, archives: bool) -> None:
    """Run a link for opsel's CMake package, and stop if the kernel registry is too small."""
    if archives:
        check_registry(Request(request_file), arguments)
    else:
        raise click.exceptions.Exit(link(Request(request_file), arguments))
