"""The command line. Each command is the `command` of its own module, imported on demand."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import click

from opsel import __version__
from opsel.cli import console
from opsel.cli.console import Status
from opsel.errors import MissingKernelsError, OpselError, did_you_mean, quoted
from opsel.files.startup import own_the_process

_COMMANDS = (
    "embed",
    "generate",
    "inspect",
    "why",
    "diff",
    "check",
    "size",
    "opsets",
    "coverage",
    "partition",
    "cmake-dir",
    "completion",
)
_HIDDEN_COMMANDS = ("cmake-bridge", "cmake-link")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS + _HIDDEN_COMMANDS:
            return None
        command: click.Command = import_module(f"opsel.cli.{cmd_name.replace('-', '_')}").command
        # click would cut the first sentence at the end of the line. This way it wraps.
        command.short_help = command.get_short_help_str(limit=200)
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        own = (*_COMMANDS, *_HIDDEN_COMMANDS, "-h", "--help", "--version")
        if args and args[0] not in own and not ctx.resilient_parsing:
            raise OpselError(f"{quoted(args[0])} is not a command", hint=_probable_command(args))
        return super().parse_args(ctx, args)


def _probable_command(args: Sequence[str]) -> str:
    import shlex

    if args[0].replace("-", "").isalpha() and len(args[0]) > 2 and not args[0].startswith("-"):
        return did_you_mean(args[0], _COMMANDS) or "`opsel --help` lists the commands."
    if any(arg.startswith(("-o", "--output")) for arg in args):
        command = "generate"
    elif any(arg.endswith(".part") for arg in args):
        command = "partition show"
    else:
        command = "inspect"
    return f"Did you mean `opsel {command} {shlex.join(args)}`?"


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="opsel", message="%(prog)s %(version)s")
def cli() -> None:
    """Build the smallest ExecuTorch runtime that is certain to run your models.

    A SELECTOR is a .pte model, a folder of models, a list of operator names, a JSON dict, a YAML
    file, a device log, @FILE, or Y or N. Mix them freely: opsel detects each and takes the union.

    \b
    Examples:
      opsel inspect model.pte
      opsel generate model.pte aten::mul.out -o build/ops
      opsel check new_model.pte --against build/ops/selected_operators.yaml

    Exit status: 0 fine, 1 the answer is no, 2 bad usage or input, 3 undecided.
    """


def run(args: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    own_the_process()
    try:
        return _invoke(list(sys.argv[1:] if args is None else args))
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.ClickException as problem:
        context = getattr(problem, "ctx", None)
        usage = f"`{context.command_path if context else 'opsel'} --help` shows the usage."
        console.error(OpselError(problem.format_message(), hint=usage))
        return Status.BAD_INPUT
    except OpselError as problem:
        console.error(problem)
        return Status.NO if isinstance(problem, MissingKernelsError) else Status.BAD_INPUT
    except (KeyboardInterrupt, click.Abort):
        console.status_line("interrupted")
        return Status.INTERRUPTED
    except MemoryError:
        console.error(OpselError("out of memory"))
        return Status.BAD_INPUT
    except OSError as problem:
        # Python flushes stdout once more at exit, and would report the same fault as a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if isinstance(problem, BrokenPipeError):
            return Status.CLOSED_PIPE
        console.error(OpselError(problem.strerror or str(problem), where=problem.filename))
        return Status.BAD_INPUT


def _invoke(args: list[str]) -> int:
    if "_OPSEL_COMPLETE" in os.environ:
        cli.main(args, prog_name="opsel")
    with cli.make_context("opsel", args or ["--help"]) as context:
        return int(cli.invoke(context) or Status.FINE)


def main() -> NoReturn:
    console.prepare_streams()
    sys.exit(run())
