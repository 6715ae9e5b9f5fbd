"""ONE's rules, to the letter and with no thought for speed. It shares no code with opsel."""

import re
from dataclasses import dataclass


def read_as_one(data):
    """Return the backends, the default, the mode and the rules, as ONE's reader finds them."""
    sections = []
    for line in filter(None, re.split(rb"[\r\n]", data)):
        if line.startswith(b"["):
            sections.append((line[1 : line.index(b"]")], {}))
        elif not line.startswith((b"#", b";")):
            key, value = line.split(b"=", 1)
            while b"\\;" in key:
                key = key.replace(b"\\;", b";")
            key, value = (text.decode("utf-8", "surrogateescape") for text in (key, value))
            sections[-1][1].setdefault(key, value)
    settings = [entries for name, entries in sections if name == b"partition"][-1]
    default, rules = settings["default"], {}
    active = {"opcode": b"OPCODE", "opname": b"OPNAME"}[settings["comply"]]
    for entries in (entries for name, entries in sections if name == active):
        default = entries.pop("_", default)
        rules = entries | rules
    backends = [label for label in dict.fromkeys(settings["backends"].split(",")) if label]
    return backends, default, settings["comply"], rules


@dataclass(eq=False)
class Group:
    backend: str
    nodes: list
    inputs: list
    outputs: list


def group_as_one(net, backends, default):
    """`net` is a `partition_models.Net`, and `backends` has one for each of its operators."""
    backend_of = dict.fromkeys(net.inputs, default)
    for op, backend in zip(net.ops, backends, strict=True):
        backend_of.update(dict.fromkeys(op.outputs, backend))
    groups = [
        Group(
            backend,
            [at],
            [tensor for tensor in op.inputs if tensor in backend_of],
            list(op.outputs),
        )
        for at, (op, backend) in enumerate(zip(net.ops, backends, strict=True))
    ]

    def absorbs(first, second):
        readers = [group for group in groups if set(group.inputs) & set(first.outputs)]
        return (
            first is not second
            and first.backend == second.backend
            and second in readers
            and len({backend_of[tensor] for tensor in second.inputs}) == 1
            and all(reader.backend == first.backend for reader in readers)
        )

    while pair := next(
        ((first, second) for first in groups for second in groups if absorbs(first, second)), None
    ):
        first, second = pair
        groups.remove(second)
        first.nodes += second.nodes
        first.outputs += second.outputs
        first.inputs = [
            tensor for tensor in first.inputs + second.inputs if tensor not in first.outputs
        ]
    crossing = {*net.outputs, *(tensor for group in groups for tensor in group.inputs)}
    for group in groups:
        group.inputs = list(dict.fromkeys(group.inputs))
        group.outputs = [tensor for tensor in group.outputs if tensor in crossing]
    return groups
