"""A .part file for ExecuTorch, where the backends are kernel libraries."""

import random
from pathlib import Path

import pytest
import yaml

from opsel.errors import OpselError
from opsel.executorch.catalog import load_catalog
from opsel.partition.loading import library_rules
from support import DATA, MODELS, opsel
from support.partition_models import groups, part_text, show, shown

FAULTS = DATA / "faults"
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
    assert [problem["kind"] for problem in report["problems"]] == ["per-node-rules"]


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
    assert {problem["kind"] for problem in report["problems"]} == {"passed-on"}
    alone = show(MODELS / "control_flow.pte", part_text(backends="optimized"))
    assert alone.status == 1
    assert "no backend has a kernel for aten::sin.out. It is in portable." in alone.stderr


def test_a_library_of_one_s_own_is_checked_once_it_is_given():
    Path("npu.yaml").write_text("- op: add.out\n  kernels:\n    - kernel_name: npu::add_out\n")
    text = part_text("add=npu", "mul=npu", backends="portable,npu")
    unchecked = shown(MODELS / "add_mul.pte", text)["problems"]
    assert [problem["kind"] for problem in unchecked if problem["line"]] == ["unknown-library"]
    checked = shown(MODELS / "add_mul.pte", text, "--kernels", "npu.yaml")["problems"]
    assert [(problem["kind"], problem["line"]) for problem in checked if problem["line"]] == [
        ("missing-kernel", 8)
    ]


def test_the_release_decides_which_kernels_a_backend_has():
    model, text = MODELS / "control_flow.pte", part_text("sum=optimized", backends=BOTH)
    for version, status in (("1.4.1", 0), ("1.0.1", 1)):
        release = ["--executorch-version", version]
        assert show(model, text, *release).status == status
        built = opsel("generate", model, "--partition", "model.part", "-o", version, *release)
        assert built.status == status


def test_a_tree_s_version_wins_with_a_warning():
    tree = Path("tree/kernels/portable")
    tree.mkdir(parents=True)
    (tree / "functions.yaml").write_text("- op: add.out\n  kernels:\n    - kernel_name: add_out\n")
    Path("tree/version.txt").write_text("1.4.1\n")
    options = ["--executorch-root", "tree", "--executorch-version", "1.6.0"]
    [problem] = shown(MODELS / "add.pte", part_text(backends="portable"), *options)["problems"]
    assert (problem["kind"], problem["severity"]) == ("option", "warning")
    assert "'1.6.0' is not used" in problem["message"]


def test_an_operator_that_one_s_own_code_registers_needs_no_library():
    model, text = FAULTS / "custom_op.pte", part_text(backends=BOTH)
    [problem] = shown(model, text)["problems"]
    assert "no backend has a kernel for acme::preemph.out" in problem["message"]
    provided = ["--provided", "acme::preemph.out"]
    assert shown(model, text, *provided)["problems"] == []
    assert opsel("generate", model, "--partition", "model.part", "-o", "out", *provided).status == 0


def test_a_delegate_needs_no_library():
    model = MODELS / "linear_xnnpack.pte"
    assert shown(model, part_text(backends=BOTH))["problems"] == []
    [problem] = shown(model, part_text("XnnpackBackend=optimized", backends=BOTH))["problems"]
    assert problem["kind"] == "delegate-rule"


def test_rules_apply_to_every_method():
    report = shown(MODELS / "multi_method.pte", part_text("mul=optimized", backends=BOTH))
    assert [
        (partition["subgraph"], partition["backend"], partition["waits_for"])
        for partition in report["partitions"]
    ] == [
        ("decode", "optimized", []),
        ("decode", "portable", [1]),
        ("encode", "portable", []),
        ("encode", "optimized", [3]),
    ]


def test_show_refuses_a_kernel_that_is_specialised_for_other_calls():
    arguments = [FAULTS / "half_only.part", "--kernels", FAULTS / "half_only.yaml"]
    result = opsel("partition", "show", FAULTS / "add2d.pte", *arguments)
    assert result.status == 1
    assert "half_only has no kernel for aten::add.out as the model calls it" in result.stderr
    built = opsel("generate", FAULTS / "add2d.pte", "-o", "out", "--partition", *arguments)
    assert built.status == 1


def test_an_unknown_library_is_a_warning_with_a_suggestion():
    model, part = MODELS / "resnet.pte", FAULTS / "unknown_library.part"
    result = opsel("partition", "show", model, part, "--strict")
    built = opsel("generate", model, "--partition", part, "-o", "out")
    assert (result.status, built.status) == (1, 2)
    for message in (result.stderr, built.stderr):
        assert "the backend 'optimised' is not a kernel library" in message
        assert "Did you mean optimized?" in message


def test_an_exception_to_a_bare_rule_passes_strict():
    text = part_text("mul=optimized", "aten::mul.Scalar_out=portable", backends=BOTH)
    assert show(MODELS / "llama_fp32.pte", text, "--strict").status == 0
    dead = part_text("aten::mul.out=portable", "mul=optimized", backends=BOTH)
    assert show(MODELS / "add_mul.pte", dead, "--strict").status == 1


def libraries_in(folder):
    """Return the library of each operator, as the files of a build have it."""
    return {
        operator: path.parent.name
        for path in Path(folder).glob("*/selected_operators.yaml")
        for operator in yaml.safe_load(path.read_bytes())["operators"] or ()
    }


@pytest.mark.parametrize(
    "model",
    [
        MODELS / "add_mul.pte",
        MODELS / "add_half.pte",
        MODELS / "control_flow.pte",
        MODELS / "keyword_spotting_int8.pte",
        FAULTS / "log_softmax_double.pte",
    ],
    ids=lambda path: path.stem,
)
def test_show_and_generate_agree_on_any_file(model):
    chance = random.Random(model.name)
    kernels = ["--kernels", FAULTS / "half_only.yaml"]
    operators = opsel("inspect", model, "--format", "list").stdout.strip().split(",")
    outcomes = set()
    for number in range(16):
        backends = chance.sample(["portable", "optimized", "quantized", "half_only"], 3)
        if number % 8 == 7:
            backends.append("npu")
        keys = chance.sample(operators, chance.randrange(2))
        rules = [f"{key}={chance.choice(backends)}" for key in keys]
        report = shown(model, part_text(*rules, backends=",".join(backends)), *kernels)
        built = opsel("generate", model, "--partition", "model.part", "-o", number, *kernels)
        kinds = {problem["kind"] for problem in report["problems"]}
        refused = bool(kinds & {"missing-kernel", "refused-call", "unknown-library"})
        assert refused == (built.status != 0), (backends, rules)
        outcomes.add(refused)
        if not refused:
            previewed = {
                operator: partition["backend"]
                for partition in report["partitions"]
                for operator in partition["operators"]
            }
            for operator, library in libraries_in(str(number)).items():
                assert library not in backends or previewed[operator] == library
    assert outcomes == {True, False}
