"""`opsel coverage` on the committed models, and on selections by name."""

import json
import random
import subprocess
import sys
import zipfile

import pytest

from opsel.opsets.api import coverage
from opsel.opsets.shipped import SET_NAMES
from opsel.selection.loading import load
from support import DATA, MODELS, opsel
from support.opsets import CHROMIUM, finding, report

EXPECTED = json.loads((MODELS / "expected.json").read_text())
EVERY_SET = [word for name in SET_NAMES for word in ("--opset", name)]


@pytest.fixture(scope="module")
def single_ops(tmp_path_factory):
    folder = tmp_path_factory.mktemp("single-ops")
    with zipfile.ZipFile(DATA / "single-op-programs.zip") as archive:
        archive.extractall(folder)
    return folder


@pytest.mark.parametrize("model", ["keyword_spotting.pte", "resnet.pte"])
def test_convolutional_models_fit_webnn(model):
    result = opsel("coverage", MODELS / model, "--opset", "webnn")
    assert result.status == 0
    assert "(the specification's minimum): fits by table" in result.stdout


def test_llama_needs_int64_which_chromium_has():
    arguments = ["coverage", MODELS / "llama_fp32.pte", "--opset", "webnn"]
    minimum, chromium = opsel(*arguments), opsel(*arguments, "--limits", CHROMIUM)
    assert (minimum.status, chromium.status) == (1, 0)
    assert "no int64 in gather" in minimum.stdout
    assert "int64" not in chromium.stdout


def test_calls_of_one_operator_are_judged_apart():
    found = report("llama_fp32.pte", "webnn")["findings"]
    adds = [
        (entry["verdict"], entry["dtypes"])
        for entry in found
        if entry["operator"] == "aten::add.out"
    ]
    assert adds == [("limited", ["Long"]), ("direct", ["Float"])]


@pytest.mark.parametrize("opset", SET_NAMES)
def test_a_delegate_is_undecided_and_named(opset):
    found = report("linear_xnnpack.pte", opset)
    assert found["answer"] == "undecided"
    assert finding(found, "XnnpackBackend")["verdict"] == "unknown"


@pytest.mark.parametrize("opset", SET_NAMES)
def test_a_vendors_operator_never_fits(opset):
    found = report(DATA / "faults/custom_op.pte", opset)
    [vendor] = [entry for entry in found["findings"] if "aten::" not in entry["operator"]]
    assert (vendor["verdict"], vendor["rests_on"]) == ("unknown", None)
    assert found["answer"] != "fits"


def test_what_chromium_refused_does_not_fit_though_its_limits_allow_it():
    found = report("bert.pte", "webnn", "--limits", CHROMIUM)
    assert found["answer"] == "undecided"
    assert "Chromium refused" in finding(found, "aten::gather.out")["reasons"][0]


def test_only_the_sampled_dtype_rests_on_a_run():
    assert finding(report("add.pte", "webnn"), "aten::add.out")["rests_on"] == "run"
    assert finding(report("add_half.pte", "webnn"), "aten::add.out")["rests_on"] == "statement"


@pytest.mark.parametrize(
    ("opset", "verdict"), [("webnn", "missing"), ("stablehlo", "unknown"), ("edge", "direct")]
)
def test_control_flow_gets_a_verdict(opset, verdict):
    assert finding(report("control_flow.pte", opset), "control flow")["verdict"] == verdict


@pytest.mark.slow
def test_every_operator_of_every_model_gets_a_verdict_for_every_set():
    whole = opsel("coverage", MODELS, *EVERY_SET, "--format", "json").json("coverage")
    assert [opset["name"] for opset in whole["opsets"]] == list(SET_NAMES)
    for found in whole["opsets"]:
        judged = {
            (selector.replace("\\", "/").rpartition("/")[2], entry["operator"])
            for entry in found["findings"]
            for selector in entry["selected_by"]
        }
        for model, facts in EXPECTED.items():
            names = facts["operators"] + facts.get("backends", [])
            assert {(model, name) for name in names} <= judged


@pytest.mark.parametrize(
    ("program", "opset", "verdict", "detail"),
    [
        ("add.b-i16", "webnn", "limited", "no int16 in add"),
        ("cat.i32-f32", "stablehlo", "decomposed", "convert"),
        ("add.bf16", "tosa", "limited", "no bfloat16 in ADD"),
        ("abs.i32", "webnn", "direct", "abs"),
        ("ceil.i32", "webnn", "direct", "identity"),
        ("addmm.i32", "webnn", "limited", "no int32 in gemm"),
        ("addmm.i32", "stablehlo", "unknown", "not sampled with int32"),
        ("cdist.f32", "webnn", "unknown", "not sampled"),
        ("max_all.f32", "core-aten", "direct", "aten::amax"),
    ],
)
def test_single_calls(single_ops, program, opset, verdict, detail):
    worst = report(single_ops / f"{program}.pte", opset)["findings"][0]
    assert worst["verdict"] == verdict
    assert detail in worst["into"] + worst["reasons"]


@pytest.mark.slow
def test_every_single_call_is_read_by_its_schema(single_ops):
    for found in coverage(load(single_ops, keep_programs=True), *SET_NAMES).sets:
        assert sum(entry.calls for entry in found.findings) >= 479
        assert not [entry for entry in found.findings if "schema" in str(entry.judgement.reasons)]


def test_several_sets_stand_side_by_side():
    result = opsel("coverage", MODELS / "add.pte", "--opset", "webnn", "--opset", "core-aten")
    assert result.stdout.splitlines()[:2] == [
        "OPERATOR       CALLS  webnn    core-aten",
        "aten::add.out  1      direct*  direct",
    ]


def test_the_worst_set_decides_the_status():
    model = MODELS / "control_flow.pte"
    assert opsel("coverage", model, "--opset", "edge").status == 0
    assert opsel("coverage", model, "--opset", "edge", "--opset", "stablehlo").status == 3
    assert opsel("coverage", model, "--opset", "stablehlo", "--opset", "webnn").status == 1


@pytest.mark.parametrize(
    ("selector", "verdict"),
    [
        ("aten::relu", "direct"),
        ("aten::rsqrt.out", "decomposed"),
        ("aten::topk", "missing"),
        ("aten::convolution.out", "unknown"),
        ("aten::argmax.out", "unknown"),
        ("aten::bitwise_and.Tensor_out", "unknown"),
        ('{"aten::bitwise_and.Tensor_out": ["Bool"]}', "direct"),
        ('{"aten::add.out": ["Float", "Long"]}', "limited"),
        ('{"aten::embedding.out": ["Float", "Int"]}', "direct"),
        ('{"aten::full.out": ["Long"]}', "limited"),
        ("Y", "unknown"),
    ],
)
def test_a_name_is_judged_as_a_name(selector, verdict):
    [only] = report(selector, "webnn")["findings"]
    assert (only["verdict"], only["names_only"]) == (verdict, True)
    assert only["rests_on"] != "run"


def test_a_fit_by_name_says_so():
    result = opsel("coverage", "aten::add.out", "--opset", "webnn")
    assert "fits by table (names only)" in result.stdout


def test_a_name_beside_a_model_is_judged_too():
    found = report("resnet.pte", "webnn", "aten::max_pool2d_with_indices.out")
    pools = [entry for entry in found["findings"] if "max_pool" in entry["operator"]]
    assert [(entry["verdict"], entry["names_only"]) for entry in pools] == [
        ("unknown", True),
        ("direct", False),
    ]


def test_a_model_loaded_without_its_program_is_judged_by_name():
    [found] = coverage(load(MODELS / "llama_fp32.pte"), "webnn").sets
    assert found.fit == "does not fit"
    assert {entry.calls for entry in found.findings} == {None}


def test_a_repeated_model_counts_once():
    found = report("add.pte", "webnn", MODELS / "add.pte")
    assert finding(found, "aten::add.out")["calls"] == 1


def test_an_empty_selection_warns():
    result = opsel("coverage", "N", "--opset", "webnn")
    assert (result.status, "holds no operator" in result.stderr) == (0, True)


def test_a_delegates_id_cannot_drive_the_terminal(tmp_path):
    data = (MODELS / "linear_xnnpack.pte").read_bytes()
    (tmp_path / "m.pte").write_bytes(data.replace(b"XnnpackBackend", b"\x1b[2JackBackend"))
    for sets in (["--opset", "webnn"], EVERY_SET):
        shown = opsel("coverage", tmp_path / "m.pte", *sets).stdout
        assert "\\x1b[2J" in shown
        assert "\x1b" not in shown


def test_a_call_that_does_not_match_its_schema_is_unknown(tmp_path):
    (tmp_path / "m.pte").write_bytes((MODELS / "add.pte").read_bytes().replace(b"::add", b"::abs"))
    for opset in ("webnn", "core-aten"):
        [only] = report(tmp_path / "m.pte", opset)["findings"]
        assert only["reasons"] == ["its arguments do not match the schema that opsel knows"]


@pytest.mark.parametrize("model", ["keyword_spotting.pte", "mixed_dtypes.pte"])
def test_arguments_of_any_type_get_a_verdict(model):
    """A damaged model may pass any value for any argument."""
    loaded = load(MODELS / model, keep_programs=True)
    [(selector, program)] = loaded.programs
    method, chance = program.methods[0], random.Random(0)

    def scrambled(args):
        others = range(len(method.values))
        return tuple(chance.choice(others) if chance.random() < 0.3 else index for index in args)

    calls = tuple(call._replace(args=scrambled(call.args)) for call in method.instructions * 20)
    damaged = program._replace(methods=(method._replace(instructions=calls),))
    for found in coverage(loaded._replace(programs=((selector, damaged),)), *SET_NAMES).sets:
        assert sum(entry.calls for entry in found.findings) == len(calls)


def test_only_the_set_that_is_asked_for_is_loaded():
    script = f"""
import os, sys
opened = set()
sys.addaudithook(lambda event, args: event == "open" and opened.add(str(args[0])))
def tables():
    folder = os.path.join("opsets", "data")
    return sorted(name for home, name in map(os.path.split, opened) if home.endswith(folder))
from opsel.cli import run
run(["inspect", {str(MODELS / "add.pte")!r}])
run(["coverage", "--help"])
before = tables()
run(["coverage", {str(MODELS / "add.pte")!r}, "--opset", "tosa"])
print(before, tables(), "jsonschema" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.splitlines()[-1] == "[] ['tosa.json'] False", done.stderr
