"""`opsel coverage` on freshly exported models, where an argument decides the verdict."""

import pytest

from support import need_package
from support.opsets import CHROMIUM, export, finding, report


@pytest.fixture
def torch():
    need_package("torch")
    import torch

    return torch


@pytest.fixture
def model(tmp_path):
    return lambda *args, **options: export(tmp_path / "model.pte", *args, **options)


def test_topk_is_missing_from_webnn(torch, model):
    path = model(lambda x: tuple(torch.topk(x, 2)), torch.ones(3, 4))
    assert finding(report(path, "webnn"), "aten::topk.values")["verdict"] == "missing"
    assert "sort" in finding(report(path, "stablehlo"), "aten::topk.values")["into"]


def test_a_3d_convolution_is_missing_from_webnn_only(torch, model):
    path = model(torch.nn.Conv3d(2, 3, 2), torch.ones(1, 2, 4, 4, 4))
    assert finding(report(path, "webnn"), "aten::convolution.out")["reasons"] == [
        "no known counterpart (3-D): WebNN has no 3-D convolution"
    ]
    assert "CONV3D" in finding(report(path, "tosa"), "aten::convolution.out")["into"]


@pytest.mark.parametrize(("padding", "answer"), [(0, "fits"), (1, "undecided")])
def test_a_transposed_convolution_depends_on_its_padding(torch, model, padding, answer):
    path = model(torch.nn.ConvTranspose2d(2, 3, 2, 2, padding), torch.ones(1, 2, 4, 4))
    assert report(path, "webnn")["answer"] == answer


@pytest.mark.parametrize(
    ("use", "verdict"),
    [
        (lambda values, indices: values, "direct"),
        (lambda values, indices: (values, indices), "missing"),
        # Export drops this view, so that no instruction names the indices themselves.
        (lambda values, indices: indices.view(-1).float(), "missing"),
    ],
    ids=["unused", "returned", "read through a view"],
)
def test_max_pool_indices_matter_only_if_they_are_read(torch, model, use, verdict):
    pool = torch.nn.functional.max_pool2d
    path = model(lambda x: use(*pool(x, 2, return_indices=True)), torch.ones(1, 2, 4, 4))
    found = finding(report(path, "webnn"), "aten::max_pool2d_with_indices.out")
    assert found["verdict"] == verdict


def test_a_rank_is_held_to_each_backends_range(torch, model):
    path = model(lambda x, y: x + y, torch.ones(2), torch.ones(1, 1, 1, 1, 1, 2))
    assert finding(report(path, "webnn"), "aten::add.out")["reasons"] == ["no rank 6 in add"]
    assert report(path, "webnn", "--limits", CHROMIUM)["answer"] == "fits"


def test_a_python_number_is_not_an_int64_tensor(torch, model):
    assert report(model(lambda x: x * 2, torch.ones(3)), "webnn")["answer"] == "fits"


def test_a_float_makes_an_integer_comparison_a_float_one(torch, model):
    path = model(lambda x: (x > 1, x > 1.0), torch.ones(3, dtype=torch.int32))
    found = report(path, "webnn")["findings"]
    assert [entry["into"] for entry in found] == [["cast", "greater"], ["greater"]]


def test_an_operator_that_export_kept_is_decomposed_for_core_aten(torch, model):
    kept = [torch.ops.aten.linear.default]
    path = model(torch.nn.Linear(4, 2), torch.ones(1, 3, 4), preserve_ops=kept)
    found = finding(report(path, "core-aten"), "aten::linear.out")
    assert (found["verdict"], found["rests_on"]) == ("decomposed", "run")
    assert "aten::addmm" in found["into"]


def test_edge_agrees_with_its_verifier_on_mixed_dtypes(torch, model):
    def join(*tensors):
        return torch.cat(tensors)

    floats, ints = torch.ones(2), torch.ones(2, dtype=torch.int32)
    assert report(model(join, floats, ints), "edge")["answer"] == "fits"
    with pytest.raises(Exception, match="mismatched dtypes"):
        model(join, ints, floats)
    unchecked = model(join, ints, floats, _check_ir_validity=False)
    assert finding(report(unchecked, "edge"), "aten::cat.out")["verdict"] == "limited"
