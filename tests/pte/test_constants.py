import pytest

from opsel import OpselError
from opsel.pte.constants import read_named_tensors, read_tensor_data
from opsel.pte.model import Tensor, tensor_bytes
from opsel.pte.reader import read_model
from support import DATA, MODELS


def stored(model_file, weights_file=None):
    data = model_file.read_bytes()
    model = read_model(data, "model")
    named = read_named_tensors(weights_file.read_bytes(), "weights") if weights_file else {}
    return model.methods[0], read_tensor_data(data, "model", model, named)[0]


@pytest.mark.parametrize(
    "files", [["keyword_spotting.pte"], ["external_weights.pte", "external_weights.ptd"]]
)
def test_each_constant_has_as_many_bytes_as_its_shape_says(files):
    method, found = stored(*(MODELS / name for name in files))
    assert found
    assert {index: len(data) for index, data in found.items()} == {
        index: tensor_bytes(value.dtype, value.shape)
        for index, value in enumerate(method.values)
        if isinstance(value, Tensor) and value.constant
    }


def test_the_weights_of_another_model_are_refused():
    with pytest.raises(OpselError, match="its weight"):
        stored(MODELS / "external_weights.pte", DATA / "cases/training.ptd")


def test_a_weights_file_that_is_cut_short_is_refused():
    with pytest.raises(OpselError, match="cut short"):
        read_named_tensors((MODELS / "external_weights.ptd").read_bytes()[:-200], "weights")
