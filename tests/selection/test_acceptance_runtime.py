"""`check` and the table of what kernels accept, held against the runtime in ExecuTorch's wheel."""

import subprocess
from importlib.metadata import version

import pytest

from support import need_package, need_program, opsel

# For each kind of input, calls of `acceptance.exports.CALLS`, of which some run and some do not.
EXPORTS = {
    "float32": "conv3d conv1d cat_empty",
    "channels_last": "conv2d batch_norm layer_norm max_pool2d softmax cat add_row sigmoid split",
    "complex64": "abs neg sqrt matmul cat transpose mul_scalar gather",
    "uint16": "clone eq flatten to_float index_select",
    "bool": "logical_not add_scalar",
    "float64": "log_softmax gelu",
    "int32": "floor_divide",
}


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    need_package("torch")
    need_program("g++")
    from acceptance.runners import build_for_wheel

    return build_for_wheel(need_package("executorch"), tmp_path_factory.mktemp("wheel") / "runner")


def refused_by_check(model):
    """The wheel takes an operator from the optimized library, whether or not it accepts it."""
    release = f"--executorch-version={version('executorch')}"
    result = opsel("check", model, release, "--kernels=optimized,portable")
    assert result.status in (0, 1, 3), result.stderr
    return result.status == 1 or "goes to portable: optimized refuses" in result.stdout


def test_check_and_the_runtime_agree_on_fresh_exports(runner, tmp_path):
    from acceptance.exports import export

    models = []
    for kind, calls in EXPORTS.items():
        for call in calls.split():
            models.append(tmp_path / f"{call}-{kind}.pte")
            models[-1].write_bytes(export(call, kind))
    lines = subprocess.run([runner, *models], capture_output=True, text=True, check=True).stdout
    outcomes = dict(zip(models, lines.splitlines(), strict=True))
    failing = {model.stem for model, outcome in outcomes.items() if not outcome.startswith("r")}
    assert 8 <= len(failing) <= len(models) - 8
    assert {model.stem for model in models if refused_by_check(model)} == failing


def test_check_and_the_runtime_agree_on_the_modes_of_fresh_exports(runner, tmp_path):
    import torch
    from executorch.exir import to_edge

    pad, x = torch.nn.functional.pad, torch.ones(2, 3)
    calls = {
        "crop": lambda x: pad(x, (-1, 1)),
        "pad": lambda x: pad(x, (1, 1), value=1e9),
        "pad_half": lambda x: pad(x.half(), (1, 1), value=float("-inf")),
        "mask_half": lambda x: x.half().masked_fill(x > 0, -1e9),
        "mask_lowest": lambda x: x.half().masked_fill(x > 0, -65504.0),
        "wrap": lambda x: torch.full_like(x, -1, dtype=torch.uint8),
        "non_blocking": lambda x: x.to(torch.half, non_blocking=True),
    }
    for name, call in calls.items():
        module = type("Call", (torch.nn.Module,), {"forward": lambda _, x, call=call: call(x)})
        exported = to_edge(torch.export.export(module(), (x,))).to_executorch()
        (tmp_path / name).write_bytes(exported.buffer)
    lines = subprocess.run([runner, *calls], capture_output=True, text=True, cwd=tmp_path).stdout
    outcomes = zip(calls, lines.splitlines(), strict=True)
    failing = {name for name, outcome in outcomes if not outcome.startswith("r")}
    assert failing >= {"crop", "mask_half"}
    assert {name for name in calls if refused_by_check(tmp_path / name)} == failing


def test_a_new_sweep_gives_the_shipped_table(runner, tmp_path):
    from acceptance.__main__ import main
    from acceptance.table import SHIPPED, Table

    operators = ["aten::gelu.out", "aten::cat.out", "aten::fill.*", "*::quantize_per_tensor.out"]
    subject = [version("executorch"), "optimized,portable,quantized", str(runner)]
    main(["--runner", *subject, "--table", str(tmp_path / "new.json"), "--only", *operators])
    measured = Table(tmp_path / "new.json").entries
    assert len(measured) == 5
    assert measured.items() <= Table(SHIPPED).entries.items()
