"""ONE's rules, to the letter and with no thought for speed. It shares no code with opsel."""

import re
from dataclasses import dataclass


def read_as_one(data):
    """The backends, the default, the mode and the rules that ONE's reader takes from the bytes."""
    sections = []
    for line in filter(None, re.split(rb"[\r\n]", data)):
        if line.startswith(b"["):
            sections.append((line[1 : line.index(b"]")], {}))
        elif not line.startswith((b"#", b";")):
            key, value = line.split(b"=", 1)
            while b"\\;" in key:
                key = key.replace(b"\\;", b";")
            key, value = (one.decode("utf-8", "surrogateescape") for one in (key, value))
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
        Group(backend, [at], [one for one in op.inputs if one in backend_of], list(op.outputs))
        for at, (op, backend) in enumerate(zip(net.ops, backends, strict=True))
    ]

    def absorbs(a, b):
        readers = [one for one in groups if set(one.inputs) & set(a.outputs)]
        return (
            a is not b
            and a.backend == b.backend
            and b in readers
            and len({backend_of[tensor] for tensor in b.inputs}) == 1
            and all(reader.backend == a.backend for reader in readers)
        )

    while pair := next(((a, b) for a in groups for b in groups if absorbs(a, b)), None):
        a, b = pair
        groups.remove(b)
        a.nodes += b.nodes
        a.outputs += b.outputs
        a.inputs = [one for one in a.inputs + b.inputs if one not in a.outputs]
    crossing = {*net.outputs, *(tensor for group in groups for tensor in group.inputs)}
    for group in groups:
        group.inputs = list(dict.fromkeys(group.inputs))
        group.outputs = [tensor for tensor in group.outputs if tensor in crossing]
    return groups
