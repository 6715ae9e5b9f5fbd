"""Lists opsel's flags and JSON keys as plain data, so that a release can be stored and compared.

Run `python tests/support/surface.py` to print those of the installed opsel.
"""

import json
from pathlib import Path

import click

from opsel.cli import cli
from opsel.files.resources import resource_dir


def commands(command=cli, path="opsel"):
    """List each command's arguments, flags and choices."""
    words = []
    for parameter in command.params:
        if isinstance(parameter, click.Argument):
            words.append(f"argument {parameter.name} nargs={parameter.nargs}")
            continue
        shape = "flag" if parameter.is_flag else "repeated" if parameter.multiple else "value"
        words += [f"{flag} {shape}" for flag in parameter.opts]
        words += [f"{parameter.opts[0]}={one}" for one in getattr(parameter.type, "choices", ())]
    found = {path: sorted(words)}
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            found |= commands(command.get_command(context, name), f"{path} {name}")
    return found


def schema_keys(node):
    """Yield every key that a schema names, and every fixed value that it allows."""
    if isinstance(node, list):
        for item in node:
            yield from schema_keys(item)
    elif isinstance(node, dict):
        yield from node.get("properties", ())
        yield from (f"={value}" for value in node.get("enum", ()))
        for value in node.values():
            yield from schema_keys(value)


def schemas():
    return {
        path.name: sorted(set(schema_keys(json.loads(path.read_text(encoding="utf-8")))))
        for path in sorted(Path(resource_dir("schemas")).glob("*.json"))
    }


if __name__ == "__main__":
    parts = (commands, schemas)
    sections = (
        f'"{part.__name__}": {{\n'
        + ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in part().items())
        + "\n}"
        for part in parts
    )
    print("{" + ",\n".join(sections) + "}")
