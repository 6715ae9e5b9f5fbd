"""A .part file for ExecuTorch, where the backends are kernel libraries."""

from pathlib import Path

import pytest

from opsel.errors import OpselError
from opsel.executorch.catalog import load_catalog
from opsel.partition.loading import library_rules
from support import MODELS
from support.partition_models import groups, part_text, show, shown

BOTH = "portable,optimized"
OPERATORS = ["aten::add.out", "aten::add.Scalar_out", "aten::mean.out", "vendor::fft.out"]


def rules_for(*rules, comply="opcode"):
    Path("m.part").write_text(part_text(*rules, comply=comply, backends=BOTH))
    return library_rules("m.part", OPERATORS, load_catalog())


@pytest.mark.parametrize(
    ("key", "operators"),
    [
        ("aten::add.out", ["aten::add.out"]),
        ("add.out", ["aten::add.out"]),
        ("torch.ops.aten.add.Tensor", ["aten::add.out"]),
        ("aten::add", ["aten::add.out", "aten::add.Scalar_out"]),
        ("mean.dim", ["aten::mean.out"]),
        ("vendor::fft", ["vendor::fft.out"]),
    ],
)
def test_keys_resolve_as_typed_names_do(key, operators):
    by_operator = dict.fromkeys(operators, "optimized")
    assert rules_for(f"{key}=optimized") == (("portable", "optimized"), "portable", by_operator, ())


def test_an_exact_name_wins_over_a_bare_one():
    rules = rules_for("aten::add=optimized", "aten::add.out=portable", "_=optimized")
    assert rules.default == "optimized"
    assert rules.by_operator == {"aten::add.out": "portable", "aten::add.Scalar_out": "optimized"}
    [note] = rules.notes
    assert note.text == "m.part:7: 'aten::add.out' is assigned twice: 'portable' on line 8 wins"


@pytest.mark.parametrize(
    ("key", "advice"),
    [
        ("aten::maen.out", " Did you mean aten::mean.out?"),
        ("mean.dtype_out", " Did you mean aten::mean.out?"),
        ("MEAN", " Did you mean aten::mean.out?"),
        ("aten::relu.out", " It exists, but is not used here."),
        ("what ever!", ""),
    ],
)
def test_a_rule_that_matches_nothing(key, advice):
    assert rules_for(f"{key}=optimized").notes == (
        (f"m.part:7: the rule for '{key}' matches no operator.{advice}", True),
    )


def test_rules_for_single_nodes_are_more_than_a_build_can_do():
    with pytest.raises(OpselError, match=r"m\.part:4: .* holds one kernel for each operator"):
        rules_for("add_0=optimized", comply="opname")
    report = shown(MODELS / "add.pte", Path("m.part").read_bytes())
    assert groups(report) == [("optimized", ["add_0"])]
    assert [one["kind"] for one in report["problems"]] == ["per-node-rules"]


def test_rules_only_in_the_inactive_section_get_a_warning():
    assert rules_for("[OPCODE]", "add=optimized", comply="opname").notes == (
        ("m.part:8: the rules in [OPCODE] have no effect, since comply=opname", True),
    )


def test_a_library_without_the_kernel_is_an_error():
    result = show(MODELS / "resnet.pte", part_text("convolution=optimized", backends=BOTH))
    assert result.status == 1
    assert result.stderr.splitlines()[0] == (
        "opsel: error: model.part:7: optimized has no kernel for aten::convolution.out. "
        "It is in portable."
    )


def test_what_the_default_lacks_goes_to_the_next_library():
    report = shown(MODELS / "control_flow.pte", part_text(backends="optimized,portable"))
    assert [nodes for backend, nodes in groups(report) if backend == "optimized"] == [["sum_0"]]
    assert {one["kind"] for one in report["problems"]} == {"passed-on"}
    alone = show(MODELS / "control_flow.pte", part_text(backends="optimized"))
    assert alone.status == 1
    assert "no backend has a kernel for aten::sin.out. It is in portable." in alone.stderr


def test_a_library_of_one_s_own_is_checked_once_it_is_given():
    Path("npu.yaml").write_text("- op: add.out\n  kernels:\n    - kernel_name: npu::add_out\n")
    text = part_text("add=npu", "mul=npu", backends="portable,npu")
    unchecked = shown(MODELS / "add_mul.pte", text)["problems"]
    assert [one["kind"] for one in unchecked if one["line"]] == ["unknown-library"]
    checked = shown(MODELS / "add_mul.pte", text, "--kernels", "npu.yaml")["problems"]
    assert [(one["kind"], one["line"]) for one in checked if one["line"]] == [("missing-kernel", 8)]


def test_a_delegate_needs_no_library():
    model = MODELS / "linear_xnnpack.pte"
    assert shown(model, part_text(backends=BOTH))["problems"] == []
    [problem] = shown(model, part_text("XnnpackBackend=optimized", backends=BOTH))["problems"]
    assert problem["kind"] == "delegate-rule"


def test_rules_apply_to_every_method():
    report = shown(MODELS / "multi_method.pte", part_text("mul=optimized", backends=BOTH))
    assert [
        (one["subgraph"], one["backend"], one["waits_for"]) for one in report["partitions"]
    ] == [
        ("decode", "optimized", []),
        ("decode", "portable", [1]),
        ("encode", "portable", []),
        ("encode", "optimized", [3]),
    ]
