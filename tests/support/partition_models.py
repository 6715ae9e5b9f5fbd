"""Builds small `.circle` and `.tflite` models with circle-schema's generated code."""

import importlib
from typing import NamedTuple

import flatbuffers

from support import need_package, opsel


class Op(NamedTuple):
    """Inputs and outputs are tensor names. None is an omitted input."""

    opcode: str
    inputs: list
    outputs: list
    custom: str | None = None
    calls: tuple = ()


class Net(NamedTuple):
    """A tensor that is neither an input nor an operator's output is a constant."""

    inputs: list
    ops: list
    outputs: list
    name: str = "main"


def schema(name):
    need_package("circle_schema")
    module = importlib.import_module(f"circle_schema.v0_10.circle.{name.removesuffix('T')}")
    return getattr(module, name)


def table(kind, **fields):
    made = schema(f"{kind}T")()
    vars(made).update(fields)
    return made


def model_tables(*nets):
    """Return the model as objects, for a test to change before `packed`."""
    model = table("Model", operatorCodes=[], subgraphs=[], buffers=[table("Buffer")])
    codes = {}
    for net in nets:
        computed = {*net.inputs, *(name for op in net.ops for name in op.outputs)}
        mentioned = [name for op in net.ops for name in (*op.inputs, *op.outputs)]
        names = [name for name in dict.fromkeys([*net.inputs, *mentioned]) if name is not None]
        index = {name: at for at, name in enumerate(names)} | {None: -1}
        tensors = [table("Tensor", name=name, shape=[1, 4]) for name in names]
        for tensor in tensors:
            if tensor.name not in computed:
                tensor.buffer = len(model.buffers)
                model.buffers.append(table("Buffer", data=[1] * 16))
        subgraph = table("SubGraph", name=net.name, tensors=tensors)
        subgraph.operators = [_operator(op, codes, index) for op in net.ops]
        subgraph.inputs = [index[name] for name in net.inputs]
        subgraph.outputs = [index[name] for name in net.outputs]
        model.subgraphs.append(subgraph)
    for opcode, custom in codes:
        code = getattr(schema("BuiltinOperator"), opcode)
        fields = {"builtinCode": code, "deprecatedBuiltinCode": min(code, 127)}
        model.operatorCodes.append(table("OperatorCode", customCode=custom, **fields))
    return model


def _operator(op, codes, index):
    operator = table("Operator", opcodeIndex=codes.setdefault((op.opcode, op.custom), len(codes)))
    operator.inputs = [index[name] for name in op.inputs]
    operator.outputs = [index[name] for name in op.outputs]
    if op.calls:
        operator.builtinOptionsType = schema("BuiltinOptions").IfOptions
        then, otherwise = op.calls
        operator.builtinOptions = table(
            "IfOptions", thenSubgraphIndex=then, elseSubgraphIndex=otherwise
        )
    return operator


def packed(model, identifier=b"CIR0"):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), identifier)
    return bytes(builder.Output())


def write_model(path, *nets):
    path.write_bytes(packed(model_tables(*nets), b"TFL3" if path.suffix == ".tflite" else b"CIR0"))
    return path


def chain(*names):
    """Return a net with a RELU for each name, where each reads the one before."""
    ops = [Op("RELU", [source], [name]) for source, name in zip(("x", *names), names, strict=False)]
    return Net(["x"], ops, [names[-1]])


def part_text(*rules, comply="opcode", backends="cpu,npu"):
    """Return a .part file whose default is the first backend, and whose first rule is on line 7."""
    settings = [f"backends={backends}", f"default={backends.split(',')[0]}", f"comply={comply}"]
    return "\n".join(["[partition]", *settings, "", f"[{comply.upper()}]", *rules, ""])


def show(model, part, *options):
    """Run `partition show` on this content, saved as model.part in the current folder."""
    with open("model.part", "wb") as file:
        file.write(part.encode() if isinstance(part, str) else part)
    return opsel("partition", "show", model, "model.part", *options)


def shown(model, part, *options):
    result = show(model, part, "--format", "json", *options)
    assert result.stdout, result.stderr
    return result.json("partition")


def groups(report):
    return [(partition["backend"], partition["nodes"]) for partition in report["partitions"]]


CONV_NET = Net(
    ["x"],
    [
        Op("CONV_2D", ["x", "weights", None], ["conv;bias"]),
        Op("RELU", ["conv;bias"], ["relu"]),
        Op("CONV_2D", ["relu", "weights", None], ["conv2"]),
        Op("SPLIT", ["axis", "conv2"], ["split", "split:1"]),
        Op("CUSTOM", ["split", "split:1"], ["y"], custom="Mixer"),
    ],
    ["y"],
)
BRANCHING_NETS = (
    Net(["x"], [Op("ABS", ["x"], ["a"]), Op("IF", ["a", "x"], ["y"], calls=(1, 2))], ["y"]),
    Net(["x"], [Op("SIN", ["x"], ["sine"])], ["sine"], "then"),
    Net(["x"], [Op("COS", ["x"], ["cosine"])], ["cosine"], "else"),
)
