import os

import click

from opsel.cli import console
from opsel.files.resources import resource_dir


@click.command("cmake-dir")
def command() -> None:
    """Print the folder that holds the CMake package.

    \b
    Example:
      cmake -B build -Dopsel_DIR="$(opsel cmake-dir)"
    """
    console.path_result(resource_dir("cmake").replace(os.sep, "/"))
