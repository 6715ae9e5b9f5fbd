import importlib
import random
import struct

import flatbuffers
import pytest
import yaml

from opsel.errors import OpselError
from opsel.files.terminal import Style
from opsel.partition.graph import ModelFormat
from opsel.partition.graph_report import graph_inspection
from opsel.partition.loading import read_graph
from opsel.partition.tflite.names import OPCODE_NAMES, TYPE_NAMES
from opsel.partition.tflite.reader import read_tflite
from support import Result, need_package, need_shared
from support.partition_models import (
    BRANCHING_NETS,
    CONV_NET,
    Net,
    Op,
    chain,
    model_tables,
    packed,
    schema,
    write_model,
)


def names_in(enum):
    return {number: name for name, number in vars(enum).items() if name.isupper()}


def tflite_class(name):
    need_package("tflite")
    return getattr(importlib.import_module(f"tflite.{name}"), name)


def test_the_names_are_those_of_the_schemas():
    assert OPCODE_NAMES[ModelFormat.CIRCLE] == names_in(schema("BuiltinOperator"))
    assert TYPE_NAMES[ModelFormat.CIRCLE] == names_in(schema("TensorType"))
    opcodes, types = (names_in(tflite_class(name)) for name in ("BuiltinOperator", "TensorType"))
    assert opcodes.items() <= OPCODE_NAMES[ModelFormat.TFLITE].items()
    assert types.items() <= TYPE_NAMES[ModelFormat.TFLITE].items()


def listed(owner, field):
    return [getattr(owner, field)(at) for at in range(getattr(owner, f"{field}Length")())]


def assert_agrees_with_bindings(path, bindings):
    model = bindings("Model").GetRootAs(path.read_bytes(), 0)
    opcodes, types = names_in(bindings("BuiltinOperator")), names_in(bindings("TensorType"))
    for ours, theirs in zip(read_graph(path).subgraphs, listed(model, "Subgraphs"), strict=True):
        assert ours.name == (theirs.Name() or b"").decode()
        assert list(ours.inputs) == listed(theirs, "Inputs")
        assert list(ours.outputs) == listed(theirs, "Outputs")
        assert list(ours.tensors) == [
            (
                (tensor.Name() or b"(noname)").decode(),
                types[tensor.Type()],
                tuple(listed(tensor, "ShapeSignature") or listed(tensor, "Shape")),
            )
            for tensor in listed(theirs, "Tensors")
        ]
        for node, operator in zip(ours.nodes, listed(theirs, "Operators"), strict=True):
            code = model.OperatorCodes(operator.OpcodeIndex())
            assert node.opcode == opcodes[code.BuiltinCode() or code.DeprecatedBuiltinCode()]
            assert node.custom_code == (code.CustomCode() or b"").decode()
            assert list(node.inputs) == [
                index for index in listed(operator, "Inputs") if index != -1
            ]
            assert list(node.outputs) == listed(operator, "Outputs")


@pytest.mark.parametrize("bindings", [schema, tflite_class])
def test_agrees_with_the_generated_bindings_on_real_models(bindings):
    paths = sorted(need_shared("partition/models").iterdir())
    assert len(paths) == 10
    for path in paths:
        assert_agrees_with_bindings(path, bindings)


def test_agrees_with_the_generated_bindings_on_built_models(tmp_path):
    assert_agrees_with_bindings(write_model(tmp_path / "a.circle", *BRANCHING_NETS), schema)
    assert_agrees_with_bindings(write_model(tmp_path / "b.tflite", CONV_NET), tflite_class)


@pytest.mark.parametrize(
    ("identifier", "narrow", "wide", "name"),
    [
        (b"CIR0", -2, 0, "INSTANCE_NORM"),
        (b"CIR0", -6, -6, "RMS_NORM"),
        (b"CIR0", 127, 150, "GELU"),
        (b"CIR0", 3, 0, "CONV_2D"),
        (b"TFL3", 3, 0, "CONV_2D"),
        (b"TFL3", 0, 3, "CONV_2D"),
        (b"TFL3", 127, 150, "GELU"),
        (b"TFL3", 0, 0, "ADD"),
        (b"TFL3", 127, 900, "UNKNOWN_900"),
    ],
)
def test_old_and_new_opcode_fields(identifier, narrow, wide, name):
    model = model_tables(chain("y"))
    vars(model.operatorCodes[0]).update(deprecatedBuiltinCode=narrow, builtinCode=wide)
    assert read_tflite(packed(model, identifier), "m").subgraphs[0].nodes[0].opcode == name


def test_a_node_knows_the_subgraphs_that_it_calls():
    graph = read_tflite(packed(model_tables(*BRANCHING_NETS)), "m")
    assert [node.calls for node in graph.subgraphs[0].nodes] == [(), (1, 2)]


@pytest.mark.parametrize(
    ("field", "value", "reason"),
    [
        ("opcodeIndex", 9, "an opcode that is not listed"),
        ("inputs", [99], "a tensor that does not exist"),
        ("outputs", [-2], "a tensor that does not exist"),
    ],
)
def test_an_index_out_of_range_is_refused(field, value, reason):
    model = model_tables(CONV_NET)
    setattr(model.subgraphs[0].operators[0], field, value)
    with pytest.raises(OpselError, match=reason):
        read_tflite(packed(model), "m")


def test_a_call_to_no_subgraph_is_refused():
    with pytest.raises(OpselError, match="calls a subgraph that does not exist"):
        read_tflite(packed(model_tables(*BRANCHING_NETS[:2])), "m")


def test_weights_behind_the_flatbuffer_must_be_there():
    model = model_tables(CONV_NET)
    vars(model.buffers[1]).update(data=None, offset=4000, size=96)
    whole = packed(model).ljust(4096, b"\0")
    assert len(read_tflite(whole, "m").subgraphs[0].nodes) == 5
    with pytest.raises(OpselError, match="it has 4,095 bytes of at least 4,096"):
        read_tflite(whole[:-1], "m")


def assert_each_cut_is_refused_or_whole(data):
    whole = read_tflite(data, "m")
    for size in range(len(data)):
        try:
            graph = read_tflite(data[:size], "m")
        except OpselError as error:
            assert "cut short" in error.message
        else:
            assert graph == whole


@pytest.mark.parametrize("nets", [[CONV_NET], BRANCHING_NETS])
def test_every_cut_of_a_built_model(nets):
    assert_each_cut_is_refused_or_whole(packed(model_tables(*nets)))


@pytest.mark.parametrize("name", ["while_000.circle", "hello_world_int8.tflite"])
def test_every_cut_of_a_real_model(name):
    assert_each_cut_is_refused_or_whole(need_shared(f"partition/models/{name}").read_bytes())


def test_damaged_bytes_give_our_error_or_a_sound_graph():
    original = packed(model_tables(*BRANCHING_NETS))
    chance = random.Random(5)
    refused = 0
    for _ in range(1500):
        data = bytearray(original)
        for _ in range(chance.randint(1, 4)):
            data[chance.randrange(len(data))] = chance.choice([0, 255, chance.randrange(256)])
        try:
            graph = read_tflite(bytes(data), "m")
        except OpselError:
            refused += 1
            continue
        for subgraph in graph.subgraphs:
            used = [at for node in subgraph.nodes for at in node.inputs + node.outputs]
            assert all(0 <= at < len(subgraph.tensors) for at in used)
    assert 0 < refused < 1500


def test_many_offsets_to_one_huge_vector_are_refused():
    builder = flatbuffers.Builder()

    def table_with(slot, offset):
        builder.StartObject(slot + 1)
        builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        return builder.EndObject()

    def repeated(offset):
        builder.StartVector(4, 3000, 4)
        for _ in range(3000):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    tensor = table_with(3, builder.CreateString("t"))
    builder.Finish(table_with(2, repeated(table_with(0, repeated(tensor)))), b"TFL3")
    with pytest.raises(OpselError, match="far more data than the file holds"):
        read_tflite(bytes(builder.Output()), "m")


def test_one_huge_name_used_everywhere_is_refused():
    name = "n" * 100_000
    net = Net([name], [Op("ABS", [name], [f"y{at}"]) for at in range(500)], [])
    with pytest.raises(OpselError, match="far more data than the file holds"):
        read_tflite(packed(model_tables(net)), "m")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "the file is cut short (truncated): it has only 0 bytes"),
        (b"[partition]\nbackends=cpu\n", "this is text, not a model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "this is a Git LFS pointer"),
        (struct.pack("<4I", 8, 0, 0, 0), "bytes 4-7 are not CIR0, TFL3 or ET12"),
    ],
)
def test_other_files_are_named_for_what_they_are(tmp_path, content, message):
    (tmp_path / "m.circle").write_bytes(content)
    with pytest.raises(OpselError) as caught:
        read_graph("m.circle")
    assert caught.value.where == "m.circle"
    assert message in caught.value.message


def test_inspection_covers_every_subgraph_and_model(tmp_path, conv_model):
    other = write_model(tmp_path / "b.tflite", *BRANCHING_NETS)
    models = [("a", read_graph(conv_model)), ("b", read_graph(other))]
    assert graph_inspection(models, "list", Style()) == "ABS,CONV_2D,COS,IF,Mixer,RELU,SIN,SPLIT"
    report = Result(0, graph_inspection(models, "json", Style()), "").json("inspect")
    assert report["operators"]["CONV_2D"] == {
        "dtypes": ["FLOAT32"],
        "kernel_keys": [],
        "library": None,
        "selected_by": ["a"],
        "nodes": 2,
        "custom": False,
    }
    assert yaml.safe_load(graph_inspection(models, "yaml", Style())) == report
    rows = [line.split() for line in graph_inspection(models, "table", Style()).splitlines()]
    assert ["Mixer", "(custom)", "1", "FLOAT32", "a"] in rows


@pytest.mark.parametrize("output_format", ["table", "list", "json", "yaml"])
def test_a_custom_operator_s_name_is_no_terminal_escape(output_format):
    net = Net(["x"], [Op("CUSTOM", ["x"], ["y"], custom="a\x1b[2J\x9bb")], ["y"])
    graph = read_tflite(packed(model_tables(net)), "m")
    text = graph_inspection([("m", graph)], output_format, Style())
    assert "[2J" in text
    assert text.replace("\n", "").isprintable()
