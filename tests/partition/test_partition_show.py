import os

import pytest

from opsel.partition.loading import plan_partitions
from support import opsel, opsel_process
from support.partition_models import (
    BRANCHING_NETS,
    Net,
    Op,
    chain,
    groups,
    model_tables,
    packed,
    part_text,
    show,
    shown,
    write_model,
)


def test_the_table(conv_model):
    result = show(conv_model, part_text("conv\\;bias=npu", "relu=npu", comply="opname"))
    assert (result.status, result.stderr) == (0, "")
    assert result.stdout.splitlines() == [
        "Partition 1: npu (2 nodes)",
        "  in    x          FLOAT32 [1, 4]",
        "  node  conv;bias  CONV_2D",
        "  node  relu       RELU",
        "  out   relu       FLOAT32 [1, 4]",
        "",
        "Partition 2: cpu (3 nodes; after 1)",
        "  in    relu   FLOAT32 [1, 4]",
        "  node  conv2  CONV_2D",
        "  node  split  SPLIT",
        "  node  y      Mixer",
        "  out   y      FLOAT32 [1, 4]",
        "",
        "2 partitions: 3 nodes on cpu, 2 nodes on npu.",
    ]


def test_json_and_the_library_function(conv_model):
    report = shown(conv_model, part_text("CUSTOM=npu"))
    assert report["partitions"][1] == {
        "number": 2,
        "backend": "npu",
        "subgraph": "main",
        "nodes": ["y"],
        "operators": ["Mixer"],
        "node_indices": [4],
        "inputs": ["split", "split:1"],
        "outputs": ["y"],
        "waits_for": [1],
    }
    partitions = plan_partitions(conv_model, "model.part").partitions
    assert [
        (partition.backend, [node.name for node in partition.nodes]) for partition in partitions
    ] == groups(report)


@pytest.mark.parametrize(
    ("comply", "key", "advice"),
    [
        ("opcode", "CONV2D", "Did you mean CONV_2D?"),
        ("opcode", "relu6x", "Did you mean RELU?"),
        ("opcode", "SOFTMAX", "It exists, but is not used here."),
        ("opcode", "conv2", "That is a node's name, which needs comply=opname."),
        ("opcode", "Mixer", "To ONE every custom operator is CUSTOM."),
        ("opname", "conv", "Did you mean conv2"),
        ("opname", "split:1", "A node goes by its first output, here 'split'."),
        ("opname", "weights", "That is an input or a constant"),
        ("opname", "RELU", "That is an opcode, which needs comply=opcode"),
    ],
)
def test_a_rule_that_matches_nothing(conv_model, comply, key, advice):
    result = show(conv_model, part_text(f"{key}=npu", comply=comply))
    noun = "opcode" if comply == "opcode" else "node"
    assert result.status == 0
    assert result.stderr.startswith(
        f"opsel: warning: model.part:7: the rule for '{key}' matches no {noun}. {advice}"
    )


def test_a_typo_at_either_end_is_found_among_many_names(tmp_path):
    model = write_model(tmp_path / "m.circle", chain(*(f"layer{at}/relu" for at in range(300))))
    rules = ("layer217/rleu=npu", "ayer183/relu=npu")
    first, second = shown(model, part_text(*rules, comply="opname"))["problems"]
    assert "Did you mean layer217/relu" in first["message"]
    assert "Did you mean layer183/relu" in second["message"]


def test_rules_do_not_reach_into_bodies(tmp_path):
    model = write_model(tmp_path / "m.circle", *BRANCHING_NETS)
    report = shown(model, part_text("SIN=npu"))
    assert groups(report) == [("cpu", ["a", "y"])]
    assert "in another subgraph" in report["problems"][0]["message"]


def test_a_node_assigned_twice(conv_model):
    text = part_text("conv;bias=npu", "conv\\;bias=cpu", comply="opname")
    assert groups(shown(conv_model, text))[0] == ("npu", ["conv;bias"])
    result = show(conv_model, text, "--strict")
    assert result.status == 1
    assert result.stderr == (
        "opsel: warning: model.part:8: 'conv;bias' is assigned twice: 'npu' on line 7 wins\n"
    )


@pytest.mark.parametrize(
    ("text", "kind", "line"),
    [
        (part_text("[OP]", "RELU=npu"), "ignored", 7),
        (part_text().replace("\n\n", "\ndefault=npu\n"), "ignored", 5),
        (part_text().replace("\n\n", "\nRELU=npu\n"), "ignored", 5),
        (part_text() + part_text(), "ignored", 1),
        (part_text("[OPNAME]", "relu=npu"), "inactive-rules", 8),
        (part_text(backends="cpu,npu,cpu"), "repeated-backend", 2),
        (part_text(backends="cpu,npu,NPU"), "repeated-backend", 2),
    ],
)
def test_what_has_no_effect_is_reported(conv_model, text, kind, line):
    report = shown(conv_model, text)
    assert [(problem["kind"], problem["line"]) for problem in report["problems"]] == [(kind, line)]
    assert [backend for backend, _ in groups(report)] == ["cpu"]


def test_names_that_cannot_be_written(tmp_path):
    names = ["a=b", "[c", "#d", "_", "e\nf", "g\\;h"]
    model = write_model(tmp_path / "m.circle", chain(*names, ";fine", "fine#"))
    problems = shown(model, part_text(comply="opname"))["problems"]
    assert [problem["kind"] for problem in problems] == ["unwritable-name"] * len(names)
    assert problems[0]["message"] == "no rule can name the node 'a=b': a key cannot hold '='"
    assert shown(model, part_text())["problems"] == []


def test_unnamed_tensors(tmp_path):
    model = model_tables(chain("a", "b"))
    for tensor in model.subgraphs[0].tensors:
        tensor.name = None
    (tmp_path / "m.circle").write_bytes(packed(model))
    [problem] = shown("m.circle", part_text())["problems"]
    assert problem["message"].startswith("3 nodes, constants or inputs share the name '(noname)'")


def test_partitions_in_a_cycle(tmp_path):
    ops = [Op("ABS", ["x"], ["a"]), Op("ADD", ["a", "x"], ["b"]), Op("ADD", ["b", "a"], ["c"])]
    model = write_model(tmp_path / "m.circle", Net(["x"], ops, ["c"]))
    report = shown(model, part_text("ABS=npu", "ADD=npu"))
    assert groups(report) == [("npu", ["a", "c"]), ("npu", ["b"])]
    assert [problem["message"] for problem in report["problems"]] == [
        "partitions 1 and 2 wait on each other in a cycle, so none of them can run"
    ]


def test_a_flood_of_one_problem_is_counted(conv_model):
    problems = shown(conv_model, part_text(*(f"OP{at}=npu" for at in range(50))))["problems"]
    assert len(problems) == 21
    assert problems[-1]["message"] == "and 30 more of the kind unmatched-rule"


def test_a_name_that_is_not_utf_8_matches_by_its_bytes(tmp_path):
    model = write_model(tmp_path / "m.circle", chain("a", b"caf\xe9"))
    report = shown(model, part_text("café=npu", comply="opname").encode("cp1252"))
    assert [backend for backend, _ in groups(report)] == ["cpu", "npu"]
    assert [problem["kind"] for problem in report["problems"]] == ["not-utf-8"]


def test_no_name_becomes_a_terminal_escape(tmp_path):
    model = write_model(tmp_path / "m.circle", chain("a\x1b[31m", "b\r\x07"))
    text = part_text("a\x1b[32m=\x1b[2J", comply="opname", backends="\x1b[2J")
    result = show(model, text)
    assert "a\\x1b[31m" in result.stdout
    assert "Did you mean a\\x1b[31m" in result.stderr
    assert (result.stdout + result.stderr).replace("\n", "").isprintable()


def test_other_scripts_in_a_c_locale(tmp_path):
    model = write_model(tmp_path / "모델.circle", chain("a", "합성곱"))
    (tmp_path / "ü.part").write_bytes(part_text("합성곱=npu", comply="opname").encode())
    plain = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = opsel_process("partition", "show", model, "ü.part", env=plain)
    assert (result.status, result.stderr) == (0, "")
    assert "1 node on cpu, 1 node on npu" in result.stdout


def test_swapped_arguments(conv_model, tmp_path):
    (tmp_path / "m.part").write_text(part_text())
    result = opsel("partition", "show", "m.part", conv_model)
    assert result.status == 2
    assert "m.part: this is text, not a model\n  MODEL comes first" in result.stderr
