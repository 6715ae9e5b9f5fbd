"""Direct calls give the interpreter's bytes, on the kernels of ExecuTorch's wheel."""

import json
import random
import shutil
import struct

import pytest

from support import DATA, MODELS
from support.cmake import run, sdk_flags
from support.direct import BothForms

OWN, CASES = DATA / "embedding", DATA / "cases"
# Each of these has something that few others have.
CHOSEN = [
    *(OWN / f"{name}.pte" for name in ("own_state", "shared_state", "scalars")),
    *(CASES / f"{name}.pte" for name in ("stream", "top5", "external", "two_inputs_int8")),
    *(
        MODELS / f"{name}.pte"
        for name in ("multi_method", "conv_channels_last", "identity", "lstm")
    ),
    DATA / "quantized/ds_cnn_int8.pte",
]
WITH_GAPS_IN_A_LIST, WITH_AN_EMPTY_WEIGHT = "cl_bgr_index", "kv_hf_empty_cat"
READS_PAST_ITS_END = "q_emb_4bit_plain_f16"
KERNEL = """
#include <executorch/runtime/kernel/kernel_includes.h>
#include <executorch/runtime/kernel/operator_registry.h>
using namespace executorch::runtime;
namespace acme::native {
etensor::Tensor& preemph_out(KernelRuntimeContext& context, const etensor::Tensor& in, double by,
                             etensor::Tensor& out) {
  if (in.const_data_ptr<float>()[0] < 0) context.fail(Error::NotImplemented);
  for (int at = 0; at < in.numel(); ++at)
    out.mutable_data_ptr<float>()[at] = in.const_data_ptr<float>()[at] * by;
  return out;
}
}
const Error registered = register_kernel(Kernel("acme::preemph.out", [](auto& context, auto args) {
  acme::native::preemph_out(context, args[0]->toTensor(), args[1]->toDouble(), args[2]->toTensor());
}));
"""
YAML = """
- func: acme::preemph.out(Tensor x, float by, *, Tensor(a!) out) -> Tensor(a!)
  kernels:
    - {arg_meta: null, kernel_name: acme::preemph_out}
"""


def differences(both, paths):
    """Return the models whose forms disagree, and how many of them ran."""
    outcomes = {
        name: both.outcomes(name, both.recorded_inputs(path.parent.glob(f"inputs/{path.stem}.*")))
        for name, path in paths.items()
    }
    wrong = [name for name, (direct, interpreted) in outcomes.items() if direct != interpreted]
    return wrong, sum(status == 0 and bool(output) for (status, output), _ in outcomes.values())


def test_a_sample_of_every_kind_of_program_gives_the_same_bytes(tmp_path):
    whole, single = tmp_path / "whole", tmp_path / "single"
    shutil.unpack_archive(DATA / "run-programs.zip", whole)
    shutil.unpack_archive(DATA / "single-op-programs.zip", single)
    expected = json.loads((whole / "expected.json").read_text())
    static = {
        name.removesuffix(".pte") for name, it in expected.items() if it["static"] and it["runs"]
    }
    numbers = random.Random(1)
    names = numbers.sample(sorted(static - {READS_PAST_ITS_END}), 25)
    paths = [
        *CHOSEN,
        *(whole / f"{name}.pte" for name in (*names, WITH_GAPS_IN_A_LIST, WITH_AN_EMPTY_WEIGHT)),
        *numbers.sample(
            sorted(path for path in single.rglob("*.pte") if "rand" not in path.name), 40
        ),
    ]
    named = {f"m{number}": path for number, path in enumerate(paths)}
    wrong, ran = differences(BothForms(tmp_path, named), named)
    assert [named[name].name for name in wrong] == []
    assert ran > 70


def test_code_for_speed_gives_them_too_when_it_is_optimised(tmp_path):
    named = {"kws": MODELS / "keyword_spotting.pte"}
    both = BothForms(tmp_path, named, flags=["-O2"], prefer_speed=True)
    assert differences(both, named) == ([], 1)


@pytest.fixture(scope="module")
def own_kernel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    (folder / "acme.yaml").write_text(YAML)
    (folder / "acme.cpp").write_text(KERNEL)
    run("g++", *sdk_flags(), "-w", "-c", folder / "acme.cpp", "-o", folder / "acme.o")
    kernels = {"kernels": [folder / "acme.yaml", "portable"]}
    paths = {"own": CASES / "custom_op.pte"}
    return BothForms(folder, paths, folder / "acme.o", interpreter=kernels, **kernels)


def test_the_users_kernel_is_called_by_its_yaml(own_kernel):
    direct, interpreted = own_kernel.outcomes("own", struct.pack("f", 0.5) * 3000)
    assert direct == interpreted and direct[0] == 0 and direct[1]


def test_a_kernels_failure_is_the_runs_error_code(own_kernel):
    assert own_kernel.outcomes("own", struct.pack("f", -1) * 3000) == [(0x11, b"")] * 2
