"""`opsel coverage` on models whose shapes vary at run time."""

import pytest

from support import DATA, need_package, opsel
from support.opsets import export, finding, report, write_json

DYNAMIC_BATCH = DATA / "faults/dynamic_batch.pte"


def unfit(found):
    fitting = ("direct", "decomposed")
    return [entry["operator"] for entry in found["findings"] if entry["verdict"] not in fitting]


@pytest.mark.parametrize("opset", ["webnn", "tosa", "tosa-fp"])
def test_static_shapes_are_one_finding_and_the_calls_are_judged_at_the_bounds(opset):
    found = report(DYNAMIC_BATCH, opset)
    assert (found["answer"], unfit(found)) == ("does not fit", ["dynamic shapes"])
    [cause] = found["causes"]
    [entry] = cause["comes_in_through"]
    assert (entry["input"], entry["tensor"]["shape"]) == (0, [4, 1, 49, 10])


def test_one_line_says_that_shapes_must_be_static():
    assert opsel("coverage", DYNAMIC_BATCH, "--opset", "webnn").stdout.count("must be static") == 1


@pytest.mark.parametrize("opset", ["tosa-int", "prims"])
def test_other_faults_still_show(opset):
    found = report(DYNAMIC_BATCH, opset)
    assert "aten::convolution.out" in unfit(found)
    assert "unknown" not in {entry["verdict"] for entry in found["findings"]}


@pytest.mark.parametrize("opset", ["core-aten", "edge", "stablehlo"])
@pytest.mark.parametrize("model", [DYNAMIC_BATCH, "dynamic_shapes.pte"], ids=["batch", "length"])
def test_some_sets_allow_dynamic_shapes(model, opset):
    assert report(model, opset)["answer"] == "fits"


def test_stablehlo_uses_its_dynamic_operators():
    view = finding(report(DYNAMIC_BATCH, "stablehlo"), "executorch_prim::et_view.default")
    assert (view["into"], view["rests_on"]) == (["dynamic_reshape"], "statement")


@pytest.mark.parametrize(
    ("says", "answer"),
    [
        ({}, "undecided"),
        ({"dynamic_shapes": True}, "fits"),
        ({"dynamic_shapes": False}, "does not fit"),
    ],
)
def test_a_set_of_ones_own_says_what_it_allows(tmp_path, says, answer):
    operators = opsel("opsets", "stablehlo", "--format", "json").json("opsets")["operators"]
    own = {"name": "own", "based_on": "stablehlo", "operators": list(operators), **says}
    assert report(DYNAMIC_BATCH, write_json(tmp_path / "own.json", own))["answer"] == answer


def test_a_shape_that_depends_on_the_data_is_traced_to_its_call(tmp_path):
    need_package("torch")
    import torch

    found = report(export(tmp_path / "m.pte", lambda x: x.nonzero(), torch.ones(3)), "webnn")
    [cause] = [cause for cause in found["causes"] if cause["operators"] == ["dynamic shapes"]]
    [entry] = cause["comes_in_through"]
    assert entry["call"]["operator"] == "aten::nonzero.out"
