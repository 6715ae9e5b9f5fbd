"""Sets of one's own and limits files: what they mean, how they are saved, and what is refused."""

import json

import pytest

from opsel.files import limits
from support import MODELS, REPO, opsel
from support.opsets import CHROMIUM, chromium_limits, finding, report, write_json

ADD = MODELS / "add.pte"
TINY_NPU = REPO / "examples/opsets/tiny-npu.yaml"
SAVED = {
    "utf-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "PowerShell": lambda text: (text + "\n").replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-le"),
}


def chromium_without(tmp_path, *names):
    kept = {name: entry for name, entry in chromium_limits().items() if name not in names}
    return write_json(tmp_path / "limits.json", kept)


def test_a_composite_that_the_backend_lacks_is_expanded(tmp_path):
    path = chromium_without(tmp_path, "softmax")
    found = finding(report("keyword_spotting.pte", "webnn", "--limits", path), "aten::_softmax.out")
    assert (found["verdict"], found["rests_on"]) == ("decomposed", "statement")
    assert found["into"] == ["div", "exp", "reduceMax", "reduceSum", "sub"]


def test_the_primitives_still_missing_are_named(tmp_path):
    path = chromium_without(tmp_path, "softmax", "exp", "reduceMax")
    result = opsel(
        "coverage", MODELS / "keyword_spotting.pte", "--opset", "webnn", "--limits", path
    )
    assert result.status == 1
    assert "primitives still missing: exp, reduceMax\n" in result.stdout


def test_an_operator_without_dtypes_is_lacking(tmp_path):
    dump = chromium_limits()
    dump["add"]["a"]["dataTypes"] = []
    assert report(ADD, "webnn", "--limits", write_json(tmp_path / "l", dump))["lacks"] == ["add"]


def test_a_tensor_may_be_too_large(tmp_path):
    path = write_json(tmp_path / "l", {**chromium_limits(), "maxTensorByteLength": 3})
    found = finding(report(ADD, "webnn", "--limits", path), "aten::add.out")
    assert found["reasons"] == ["no tensor over 3 bytes in webnn"]


def test_a_dump_without_ranks_gets_the_minimum_and_a_warning(tmp_path):
    dump = {"add": {name: {"dataTypes": ["float32"]} for name in ("a", "b", "output")}}
    result = opsel(
        "coverage", ADD, "--opset", "webnn", "--limits", write_json(tmp_path / "l", dump)
    )
    assert result.status == 0
    assert "leaves out dtypes or ranks of 3 operands, such as add.a" in result.stderr


@pytest.mark.parametrize(
    "save",
    [
        *SAVED.values(),
        lambda text: f"'{text}'".encode(),
        lambda text: json.dumps(text).encode(),
    ],
    ids=[*SAVED, "copied with the console's quotes", "stringified twice"],
)
def test_limits_as_people_save_them(tmp_path, save):
    path = tmp_path / "größen.txt"
    path.write_bytes(save(CHROMIUM.read_text()))
    saved, clean = (
        report("llama_fp32.pte", "webnn", "--limits", limits) for limits in (path, CHROMIUM)
    )
    assert saved["findings"] == clean["findings"]


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_sets_as_people_save_them(tmp_path, save):
    (tmp_path / "set").write_bytes(save(TINY_NPU.read_text()))
    assert report("resnet.pte", tmp_path / "set") == report("resnet.pte", TINY_NPU)


def test_a_set_based_on_another_keeps_only_what_it_lists():
    found = report("keyword_spotting.pte", TINY_NPU)
    assert found["lacks"] == ["exp", "reduceMax", "reduceSum"]
    assert finding(found, "aten::relu.out")["into"] == ["max"]
    assert finding(report("add_int.pte", TINY_NPU), "aten::add.out")["verdict"] == "limited"


def test_a_set_of_aten_operators(tmp_path):
    operators = {"aten::add.Tensor": {"dtypes": ["Float"]}, "aten::permute": None}
    path = write_json(tmp_path / "set.json", {"name": "ours", "operators": operators})
    assert report("add.pte", path)["answer"] == "fits"
    assert report("add_half.pte", path)["findings"][0]["reasons"] == [
        "no float16 in aten::add.Tensor"
    ]
    found = report("resnet.pte", path)
    assert finding(found, "aten::permute_copy.out")["verdict"] == "direct"
    assert finding(found, "aten::relu.out")["verdict"] == "missing"


def test_a_set_with_names_and_lowerings_of_its_own(tmp_path):
    document = {
        "name": "ours",
        "complete": False,
        "operators": {"NEG": {}, "SUB": {"dtypes": ["float32"]}},
        "lowerings": {"aten::add.Tensor": [{"steps": ["NEG", "SUB"]}]},
    }
    path = write_json(tmp_path / "set.json", document)
    found = report("add_mul.pte", path)
    assert finding(found, "aten::add.out")["into"] == ["NEG", "SUB"]
    assert finding(found, "aten::mul.out")["verdict"] == "unknown"
    assert report("add_half.pte", path)["findings"][0]["reasons"] == ["no float16 in SUB"]


def test_repeated_keys_add_up(tmp_path):
    path = tmp_path / "set.yaml"
    path.write_text("name: a\noperators: [aten::add.out]\nname: a\noperators: [aten::mul.out]\n")
    assert report("add_mul.pte", path)["answer"] == "fits"


def test_a_deep_lattice_of_decompositions_is_expanded_once(tmp_path):
    levels = limits.NESTING_DEPTH - 2
    operators = {"a0": {}, "b0": {}}
    for level in range(1, levels):
        parts = {"decomposition": [f"a{level - 1}", f"b{level - 1}"], "dtypes": ["int8"]}
        operators |= {f"a{level}": parts, f"b{level}": parts}
    lowerings = {"aten::add.Tensor": [{"steps": [f"a{levels - 1}"]}]}
    path = write_json(tmp_path / "s", {"name": "s", "operators": operators, "lowerings": lowerings})
    assert report("add.pte", path)["findings"][0]["into"] == ["a0", "b0"]


def test_a_sets_text_cannot_drive_the_terminal(tmp_path):
    evil = "\x1b[2J\n"
    document = {
        **dict.fromkeys(("name", "version", "description", "limits", "measured_with"), evil),
        "sources": [{"name": evil, "licence": evil}],
        "operators": {"aten::mul.Tensor": {"operands": {evil: {}}}},
        "lowerings": {"aten::add.Tensor": [{"outcome": "missing", "note": evil}]},
    }
    path = write_json(tmp_path / "set.json", document)
    for command in (
        ["opsets", path],
        ["opsets", path, "--op", "mul"],
        ["opsets", "tosa", "--missing-from", path],
        ["coverage", ADD, "--opset", path],
        ["coverage", ADD, "--opset", path, "--opset", "edge"],
    ):
        shown = opsel(*command).stdout
        assert "\\x1b[2J" in shown
        assert "\x1b" not in shown


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("name: a", "the key 'operators' is missing"),
        ("name: a\noperator: [x]\noperators: [x]", "Did you mean operators?"),
        ("name: a\noperators: ['a b']", "'a b' is not allowed here"),
        ("name: a\nname: b\noperators: [x]", "the key 'name' comes twice"),
        ("name: a\noperators: [x]\n---\nname: b", "holds 2 YAML documents"),
        ("name: a\noperators: {x: {dtypes: [flaot32]}}", "unknown dtype 'flaot32'"),
        ("name: a\noperators: {x: {decomposition: [y]}}", "'y', which is not in the set"),
        ("name: a\noperators: {x: {decomposition: [x]}}", "does not end in core operators"),
        ("name: a\noperators: {x: {combinations: [a b, int8]}}", "one dtype for each"),
        ("name: a\nbased_on: webnn\noperators: [conv2D]", "Did you mean conv2d"),
        ("name: a\noperators: [aten::ad.Tensor]", "PyTorch has no operator 'aten::ad.Tensor'"),
        ("name: a\noperators: [x]\nlowerings: {aten::relu: [{}]}", "the key 'steps' is missing"),
        ('{"name": "a", "operators": ["x",]}', "no comma before a closing bracket"),
        ('{"conv2d": {}}', "--opset webnn --limits FILE"),
        ("[" * 100, "nesting is over the limit"),
    ],
)
def test_a_bad_set_is_refused(tmp_path, text, message):
    (tmp_path / "set.yaml").write_text(text)
    result = opsel("coverage", ADD, "--opset", tmp_path / "set.yaml")
    assert (result.status, result.stdout) == (2, "")
    assert "set.yaml: " in result.stderr
    assert message in result.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{}", "names no WebNN operator"),
        ("[object Object]", "invalid JSON"),
        ('// Chrome\n{"add": {}}', "JSON allows no comments"),
        ("undefined", "names no WebNN operator"),
        ('{"add": ["float32"]}', "at 'add': expected a mapping"),
        ('{"add": {"a": {"datatypes": []}}}', "the key 'dataTypes' is missing"),
        ('{"add": {"a": {"dataTypes": ["Float"]}}}', "like float32"),
        (CHROMIUM.read_text()[:5000], "invalid JSON"),
    ],
    ids=lambda text: text[:24],
)
def test_bad_limits_are_refused(tmp_path, text, message):
    (tmp_path / "l.json").write_text(text)
    result = opsel("coverage", ADD, "--opset", "webnn", "--limits", tmp_path / "l.json")
    assert (result.status, result.stdout) == (2, "")
    assert "l.json: " in result.stderr
    assert message in result.stderr


def test_limits_are_not_silently_ignored():
    result = opsel("coverage", ADD, "--opset", "tosa", "--limits", CHROMIUM)
    assert (result.status, "webnn is not among the sets" in result.stderr) == (2, True)
