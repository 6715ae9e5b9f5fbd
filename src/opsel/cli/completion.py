import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from opsel.cli import cli, console

_SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command("completion")
@click.argument("shell", type=click.Choice(list(_SHELLS)))
def command(shell: str) -> None:
    """Print the tab-completion script for a shell.

    \b
    Examples:
      eval "$(opsel completion bash)"      # in ~/.bashrc
      opsel completion fish > ~/.config/fish/completions/opsel.fish
    """
    console.result(_SHELLS[shell](cli, {}, "opsel", "_OPSEL_COMPLETE").source())
