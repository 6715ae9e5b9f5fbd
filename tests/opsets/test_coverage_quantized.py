"""`opsel coverage` on quantized models: which calls are integer ones, and which stay in float."""

from importlib import import_module

import pytest

from opsel.opsets.shipped import SET_NAMES
from support import DATA, need_package, opsel
from support.opsets import export, finding, report, write_json

QUANTIZED = DATA / "quantized"
DS_CNN = QUANTIZED / "ds_cnn_int8.pte"
QUANTIZE = "quantized_decomposed::quantize_per_tensor.out"
DEQUANTIZE = "quantized_decomposed::dequantize_per_tensor.out"


def float_calls(found):
    return [call["operator"] for call in found["float_calls"]]


@pytest.mark.parametrize("opset", SET_NAMES)
def test_no_call_of_a_quantized_program_is_unknown(opset):
    found = report(QUANTIZED, opset)
    models = {model for entry in found["findings"] for model in entry["selected_by"]}
    assert len(models) == len(list(QUANTIZED.glob("*.pte")))
    assert not [entry for entry in found["findings"] if entry["verdict"] == "unknown"]


@pytest.mark.parametrize(
    ("opset", "answer"),
    [("webnn", "fits"), ("stablehlo", "fits"), ("tosa", "fits"), ("tosa-int", "does not fit")],
)
def test_the_keyword_spotter_is_int8_but_for_its_softmax(opset, answer):
    found = report(DS_CNN, opset)
    assert found["answer"] == answer
    assert float_calls(found) == ["aten::_softmax.out"]


def test_only_the_float_call_keeps_it_out_of_the_integer_profile():
    found = report(DS_CNN, "tosa-int")
    [cause] = found["causes"]
    assert cause["change"].startswith("Quantize the inputs and results of aten::_softmax.out")
    assert [site["instruction"] for site in cause["sites"]] == [37]
    assert {"CONV2D", "RESCALE"} <= set(finding(found, "aten::convolution.out")["into"])


def test_the_float_profile_computes_a_quantized_model_in_float():
    found = report(DS_CNN, "tosa-fp")
    assert found["answer"] == "fits"
    assert not any("RESCALE" in entry["into"] for entry in found["findings"])
    assert "CAST" in finding(found, DEQUANTIZE)["into"]


def test_webnn_has_operators_that_quantize():
    found = report(QUANTIZED / "round_trip_i8.pte", "webnn")
    assert finding(found, QUANTIZE)["into"] == ["quantizeLinear"]
    assert finding(found, DEQUANTIZE)["into"] == ["dequantizeLinear"]
    assert report(QUANTIZED / "round_trip_i16.pte", "webnn")["answer"] == "does not fit"


def test_a_float_model_fits_only_the_float_profile():
    assert report("resnet.pte", "tosa-fp")["answer"] == "fits"
    found = report("resnet.pte", "tosa-int")
    assert found["answer"] == "does not fit"
    assert [cause["change"] for cause in found["causes"]] == ["Quantize the model to int8"]


def test_dynamic_quantization_needs_floats():
    model = QUANTIZED / "mlp_dynamic.pte"
    assert report(model, "webnn")["answer"] == "fits"
    assert report(model, "tosa-int")["causes"][0]["change"].startswith("Quantize statically")


def test_names_alone_cannot_show_that_a_call_is_quantized():
    result = opsel("coverage", "aten::relu.out", QUANTIZE, DEQUANTIZE, "--opset", "tosa-int")
    assert result.status == 3


def test_a_set_based_on_the_integer_profile_lacks_what_it_leaves_out(tmp_path):
    operators = ["CONV2D", "RESCALE", "RESHAPE", "TRANSPOSE", "CLAMP", "REDUCE_SUM", "MUL", "SLICE"]
    npu = {"name": "npu", "based_on": "tosa-int", "operators": operators}
    assert "DEPTHWISE_CONV2D" in report(DS_CNN, write_json(tmp_path / "npu.json", npu))["lacks"]


class Graphs:
    """Exports functions that quantize by hand, as a quantizer would."""

    def __init__(self, folder):
        need_package("executorch")
        import_module("executorch.extension.pybindings.portable_lib")
        import_module("executorch.kernels.quantized")
        self.torch = import_module("torch")
        self._ops = self.torch.ops.quantized_decomposed
        self._path = folder / "model.pte"

    def rounded(self, data, scale=0.1, dtype="int8"):
        """Quantize and dequantize."""
        dtype = getattr(self.torch, dtype)
        parameters = (scale, 0, self.torch.iinfo(dtype).min, self.torch.iinfo(dtype).max, dtype)
        integers = self._ops.quantize_per_tensor(data, *parameters)
        return self._ops.dequantize_per_tensor(integers, *parameters)

    def linear(self, axis, lowest):
        """Return a layer whose int8 weights have a scale for each index along `axis`."""
        torch = self.torch
        weights = torch.ones(4, 4, dtype=torch.int8), torch.ones(4), torch.zeros(4).long()

        def layer(data):
            weight = self._ops.dequantize_per_channel(*weights, axis, lowest, 127, torch.int8)
            return self.rounded(torch.nn.functional.linear(self.rounded(data), weight), 0.2)

        return layer

    def judged(self, function, inputs=1):
        """Return the report on the function in TOSA's integer profile."""
        tensors = (self.torch.ones(4, 4) for _ in range(inputs))
        return report(export(self._path, function, *tensors), "tosa-int")


@pytest.fixture
def graphs(tmp_path):
    return Graphs(tmp_path)


def test_a_call_between_dequantize_and_quantize_is_an_integer_one(graphs):
    rounded = graphs.rounded
    found = graphs.judged(lambda x, y: rounded(rounded(x) * rounded(y), 0.2), inputs=2)
    assert (found["answer"], float_calls(found)) == ("fits", [])
    product = finding(found, "aten::mul.out")
    assert (product["into"], product["rests_on"]) == (["MUL", "RESCALE"], "run")


def test_one_float_input_leaves_the_call_in_float(graphs):
    found = graphs.judged(lambda x, y: graphs.rounded(graphs.rounded(x) * y), inputs=2)
    assert (found["answer"], float_calls(found)) == ("does not fit", ["aten::mul.out"])


def test_a_result_that_is_also_returned_in_float_leaves_the_call_in_float(graphs):
    def function(data):
        result = graphs.rounded(data).tanh()
        return graphs.rounded(result), result

    found = graphs.judged(function)
    assert (found["answer"], float_calls(found)) == ("does not fit", ["aten::tanh.out"])


def test_elementwise_calls_on_one_tensor_are_a_lookup_table(graphs):
    def silu(data):
        data = graphs.rounded(data)
        return graphs.rounded(data * data.sigmoid())

    found = graphs.judged(silu)
    assert (found["answer"], finding(found, "aten::mul.out")["into"]) == ("fits", ["TABLE"])


def test_elementwise_calls_on_two_tensors_are_no_lookup_table(graphs):
    rounded = graphs.rounded
    found = graphs.judged(lambda x, y: rounded(rounded(x) * rounded(y).sigmoid()), inputs=2)
    assert found["answer"] == "does not fit"


def test_int16_tables_need_an_extension(graphs):
    rounded = graphs.rounded
    found = graphs.judged(lambda x: rounded(rounded(x, dtype="int16").tanh(), dtype="int16"))
    assert finding(found, "aten::tanh.out")["reasons"] == ["no int16 in TABLE"]


@pytest.mark.parametrize(
    ("axis", "lowest", "answer"),
    [(0, -127, "fits"), (1, -127, "does not fit"), (0, -128, "undecided")],
    ids=["output channels", "input channels", "zero points"],
)
def test_weights_may_have_a_scale_for_each_output_channel(graphs, axis, lowest, answer):
    assert graphs.judged(graphs.linear(axis, lowest))["answer"] == answer


@pytest.mark.parametrize("model", ["ds_cnn", "resnet", "mobilenet", "transformer"])
def test_a_model_that_ran_whole_in_the_integer_profile_fits_it(model):
    found = report(DATA / f"networks/{model}_int8.pte", "tosa-int")
    assert (found["answer"], float_calls(found)) == ("fits", [])
