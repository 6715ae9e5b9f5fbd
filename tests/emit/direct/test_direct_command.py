"""What `opsel embed --direct` writes and refuses."""

import re

import pytest

import opsel as library
from support import DATA, MODELS, opsel

CASES = DATA / "cases"


def files(model, **options):
    return library.embed({"m": model}, directory="out", **options).files


@pytest.mark.parametrize("model", [MODELS / "multi_method.pte", CASES / "external.pte"])
def test_the_header_is_the_interpreters(model):
    direct, interpreted = files(model, direct=True), files(model)
    assert direct["m.h"] == interpreted["m.h"]
    assert "opsel_loader.h" in interpreted and "opsel_loader.h" not in direct


@pytest.mark.parametrize(
    ("model", "place"),
    [
        ("dynamic_shapes", r"instruction \d+ \(\S+\): a dynamic shape"),
        ("control_flow", r"instruction \d+ \(.+\): a branch or a loop"),
        ("linear_xnnpack", r"instruction 0 \(XnnpackBackend\): a delegate"),
    ],
)
def test_what_needs_the_interpreter_exits_1_and_writes_nothing(model, place, tmp_path):
    done = opsel("embed", "--direct", MODELS / f"{model}.pte", "-o", tmp_path / "out")
    assert done.status == 1
    assert re.search(place, done.stderr) and "Leave out --direct (DIRECT" in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_yaml_whose_schema_is_not_the_models_is_refused(tmp_path):
    (tmp_path / "acme.yaml").write_text(
        "- func: acme::preemph.out(Tensor x, int by, *, Tensor(a!) out) -> Tensor(a!)\n"
        "  kernels: [{arg_meta: null, kernel_name: acme::preemph_out}]\n"
    )
    kernels = ("--kernels", tmp_path / "acme.yaml", "--kernels", "portable")
    done = opsel("embed", "--direct", CASES / "custom_op.pte", *kernels, "-o", tmp_path / "out")
    assert done.status == 2 and "do not fit its kernel's schema" in done.stderr


def test_a_deep_model_has_no_more_routines_than_a_shallow_one():
    def routines(name, **options):
        return files(MODELS / name, direct=True, **options)["m.cpp"].count(" int opsel_call")

    assert 10 < routines("llama_32_layers.pte") <= routines("llama_fp32.pte")
    assert routines("resnet.pte") < routines("resnet.pte", prefer_speed=True)


def test_a_linear_layers_weights_are_transposed_on_the_host():
    source = files(MODELS / "keyword_spotting.pte", direct=True)["m.cpp"]
    assert "addmm_out(" in source and "permute_copy" not in source


def test_a_model_in_memory_gives_the_files_of_its_file():
    model = CASES / "stream.pte"
    assert files(model.read_bytes(), direct=True)["m.cpp"] == files(model, direct=True)["m.cpp"]
    assert "model.h" in library.embed(model.read_bytes(), directory="out").files


def test_speed_is_not_an_option_of_the_interpreter(tmp_path):
    done = opsel("embed", "--prefer-speed", MODELS / "add.pte", "-o", tmp_path)
    assert done.status == 2 and "only for --direct" in done.stderr
