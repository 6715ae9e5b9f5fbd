"""Describes opsel's public surface as plain data, so that a release can be stored and compared.

Run `python tests/support/surface.py` to print the surface of the installed opsel.
"""

import enum
import inspect
import json
import typing
from pathlib import Path

import click

import opsel
from opsel.cli import cli
from opsel.files.resources import resource_dir


def parameters(function):
    return [
        [parameter.name, parameter.kind.name, repr(parameter.default)]
        for parameter in inspect.signature(function).parameters.values()
    ]


def functions():
    exported = {name: getattr(opsel, name) for name in opsel.__all__}
    found = {name: value for name, value in exported.items() if inspect.isfunction(value)}
    found["OpselError"] = opsel.OpselError.__init__
    return {name: parameters(function) for name, function in found.items()}


def classes():
    """Describe the exported classes, and those that their fields hold."""
    pending = [value for name in opsel.__all__ if inspect.isclass(value := getattr(opsel, name))]
    pending += [typing.get_type_hints(opsel.find_operator)["return"]]
    pending += [typing.get_type_hints(opsel.missing_from)["return"]]
    found = {}
    while pending:
        kind = pending.pop()
        pending += typing.get_args(kind)
        ours = inspect.isclass(kind) and kind.__module__.startswith("opsel")
        if not ours or kind.__name__ in found:
            continue
        found[kind.__name__] = {
            "fields": list(getattr(kind, "_fields", ())),
            "required": len(getattr(kind, "_fields", ()))
            - len(getattr(kind, "_field_defaults", ())),
            "exported": kind.__name__ in opsel.__all__,
            "attributes": sorted(name for name in vars(kind) if not name.startswith("_")),
            "members": {one.name: one.value for one in kind} if issubclass(kind, enum.Enum) else {},
        }
        if hasattr(kind, "_fields"):
            pending += typing.get_type_hints(kind).values()
    return dict(sorted(found.items()))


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
    parts = (functions, classes, commands, schemas)
    sections = (
        f'"{part.__name__}": {{\n'
        + ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in part().items())
        + "\n}"
        for part in parts
    )
    print("{" + ",\n".join(sections) + "}")
