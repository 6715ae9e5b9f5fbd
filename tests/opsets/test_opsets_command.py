"""`opsel opsets`."""

import pytest

from opsel.executorch.signatures import signature_of
from opsel.opsets.shipped import SET_NAMES
from opsel.selection.loading import load
from support import REPO, opsel


def opsets(*args):
    result = opsel("opsets", *args, "--format", "json")
    assert result.status == 0, result.stderr
    return result.json("opsets")


def test_each_set_is_listed_with_its_source_and_licence():
    listed = opsets()["opsets"]
    assert [opset["name"] for opset in listed] == list(SET_NAMES)
    assert all(opset["version"] and opset["sources"][0]["licence"] for opset in listed)


@pytest.mark.parametrize("name", SET_NAMES)
def test_the_table_of_a_set_has_each_operator(name):
    first_words = {line.split()[0] for line in opsel("opsets", name).stdout.splitlines() if line}
    assert set(opsets(name)["operators"]) <= first_words


def test_a_composite_shows_its_decomposition_and_its_limits():
    operator = opsets("WebNN")["operators"]["gruCell"]
    assert operator["kind"] == "composite"
    assert "sigmoid" in operator["decomposition"]
    assert "sigmoid" not in operator["primitives"]
    assert operator["operands"]["input"] == {
        "dtypes": ["float16", "float32"],
        "min_rank": 2,
        "max_rank": 2,
    }


def test_an_operator_has_counterparts_in_the_other_sets():
    [match] = opsets("webnn", "--op", "conv2d")["matches"]
    assert match["counterparts"]["core-aten"]["into"] == ["aten::convolution"]
    assert "CONV2D" in match["counterparts"]["tosa"]["into"]
    assert match["counterparts"]["prims"]["verdict"] == "missing"


@pytest.mark.parametrize(
    "typed", ["aten::mean.dim", "mean.dim", "torch.ops.aten.mean.dim", "aten::mean.out"]
)
def test_an_aten_operator_is_found_by_any_spelling(typed):
    [match] = opsets("--op", typed)["matches"]
    assert match["name"] == "aten::mean.dim"
    assert match["counterparts"]["webnn"]["into"] == ["reduceMean"]


@pytest.mark.parametrize("name", ["tosa", "tosa-int", "tosa-fp"])
def test_a_counterpart_is_found_through_the_operator_of_the_nearest_name(name):
    [match] = opsets(name, "--op", "CONV2D")["matches"]
    assert match["counterparts"]["webnn"]["into"] == ["conv2d"]


def test_an_aten_operator_of_no_set_has_counterparts_too():
    [match] = opsets("--op", "aten::tril")["matches"]
    assert match["opset"] is None
    assert match["counterparts"]["webnn"]["into"] == ["triangular"]


def test_missing_from_tells_missing_from_unknown():
    missing = opsets("core-aten", "--missing-from", "webnn")["missing"]
    assert missing["aten::topk"]["verdict"] == "missing"
    assert missing["aten::_fft_r2c"]["verdict"] == "unknown"
    assert not {"aten::relu", "aten::rsqrt", "aten::permute"} & set(missing)


def test_a_composite_has_a_counterpart_if_its_parts_have():
    [match] = opsets("webnn", "--op", "hardSwish")["matches"]
    assert match["counterparts"]["stablehlo"]["via"] == "its decomposition"


def test_a_set_based_on_another_is_compared_by_name():
    missing = opsets("webnn", "--missing-from", REPO / "examples/opsets/tiny-npu.yaml")["missing"]
    assert missing["softmax"]["lacks"] == ["exp", "reduceMax", "reduceSum"]
    assert not {"relu", "gemm", "conv2d"} & set(missing)


@pytest.mark.parametrize("name", SET_NAMES)
def test_a_set_lacks_nothing_of_its_own(name):
    assert opsets(name, "--missing-from", name)["missing"] == {}


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["webn"], "Did you mean webnn?"),
        (["ours.json"], "ours.json: no such file"),
        (["webnn", "--op", "conv2"], "Did you mean conv2d"),
        (["--op", "aten::hardswish"], "export usually decomposes it"),
        (["--missing-from", "webnn"], "takes a set's NAME"),
    ],
)
def test_bad_usage(args, message):
    result = opsel("opsets", *args)
    assert (result.status, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    "typed",
    [
        "exir_ops.edge.aten.add.Tensor",
        "executorch.exir.dialects.edge._ops.aten._softmax.default",
        "torch.ops.aten.convolution.default",
        "aten.mul.Scalar",
        "ATEN::relu.out",
        "exir_ops.edge.dim_order_ops._to_dim_order_copy.default",
        "torch.ops.quantized_decomposed.quantize_per_tensor.default",
        "quantized_decomposed.embedding_byte",
    ],
)
def test_a_name_means_the_kernels_that_it_selects(typed):
    matched = {match["name"] for match in opsets("--op", typed)["matches"]}
    kernels = load(typed).selection.operators
    assert kernels
    for kernel in kernels:
        assert matched & set(signature_of(kernel).names), kernel
