"""`opsel size` on models: weights, inputs and outputs, and what cannot be known."""

import io
import shutil
from types import SimpleNamespace

import pytest

import opsel as library
from support import DATA, MODELS, need_package, opsel
from support.firmware import size_report
from support.programs import as_c_array, program
from support.selections import refusal


def model_report(path, *args):
    return size_report(path, *args)["models"][str(path)]


def test_the_figures_of_one_model():
    report = model_report(MODELS / "keyword_spotting.pte", "--pointer-size=4")
    assert (report["file_bytes"], report["weight_bytes"]) == (7288, 1344)
    method = report["methods"]["forward"]
    assert (method["planned_bytes"], method["method_pool_bytes"]) == (2560, 4136)
    assert method["method_pool_bytes_by_pointer_size"] == {"4": 4136, "8": 6160}
    assert [(port["shape"], port["bytes"]) for port in method["inputs"] + method["outputs"]] == [
        ([1, 1, 16, 10], 640),
        ([1, 4], 16),
    ]


def test_the_text_says_what_cannot_be_known():
    text = opsel("size", MODELS / "linear_xnnpack.pte").stdout
    assert "what XnnpackBackend takes" in text and "Not counted" in text
    assert "in a .ptd file" in opsel("size", MODELS / "external_weights.pte").stdout
    assert "Float[<=8,6], 192 bytes" in opsel("size", MODELS / "dynamic_shapes.pte").stdout


@pytest.mark.parametrize(
    ("name", "weights"), [("xnn_external", 4 * (4 * 4 + 4)), ("training", 4 * (3 * 3 + 3))]
)
def test_the_weights_of_a_delegate_or_of_training_in_a_ptd_file(name, weights):
    path = DATA / f"cases/{name}.pte"
    assert f"{weights} more bytes of weights are in a .ptd file" in opsel("size", path).stdout
    assert size_report(path)["total"]["flash_bytes"] == path.stat().st_size + weights


@pytest.mark.parametrize(("name", "scratch"), [("npu_one", 300_000), ("top5", 1600)])
def test_scratch_memory_counts_as_ram(name, scratch):
    path = DATA / f"cases/{name}.pte"
    result = opsel("size", path, f"--max-ram={scratch}")
    assert result.status == 1 and f"takes {scratch:,} of scratch memory" in result.stdout
    assert model_report(path)["methods"]["forward"]["scratch_bytes"] == scratch


def test_an_unusual_dim_order_is_shown():
    path = DATA / "cases/channels_last_input.pte"
    assert "Float[1,2,4,4] in dim order 0,2,3,1 (channels-last)" in opsel("size", path).stdout
    assert model_report(path)["methods"]["forward"]["inputs"][0]["dim_order"] == [0, 2, 3, 1]
    assert "dim order" not in opsel("size", MODELS / "keyword_spotting.pte").stdout


def test_the_library_takes_a_model_that_is_in_no_file():
    path = MODELS / "keyword_spotting.pte"
    data, expected = path.read_bytes(), library.size(path).total
    for model in (data, bytearray(data), io.BytesIO(data), SimpleNamespace(buffer=data)):
        found = library.size(model, baseline=(MODELS / "add.pte").read_bytes(), max_growth=100)
        assert (found.total, found.files) == (expected, ())
        assert [budget.within for budget in found.budgets] == [False, False]
    for wrong in (data[:5000], b"\xff" * 5000, 7, ["add.out"]):
        with pytest.raises(library.OpselError) as raised:
            library.size(wrong)
        assert len(str(raised.value)) < 300


def test_a_fresh_export_with_state_and_unplanned_inputs(here):
    need_package("executorch")
    import torch
    from executorch.exir import ExecutorchBackendConfig, to_edge
    from executorch.exir.passes import MemoryPlanningPass

    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(30, 20)
            self.register_buffer("total", torch.zeros(2, 20))

        def forward(self, x):
            self.total.add_(self.layer(x))
            return self.total * self.total

    config = ExecutorchBackendConfig(
        memory_planning_pass=MemoryPlanningPass(alloc_graph_input=False)
    )
    exported = to_edge(
        torch.export.export(Net().requires_grad_(False), (torch.ones(2, 30),))
    ).to_executorch(config)
    (here / "net.pte").write_bytes(exported.buffer)
    report = model_report("net.pte")
    assert library.size(exported).total == library.size("net.pte").total
    method = report["methods"]["forward"]
    assert report["weight_bytes"] == 4 * (30 * 20 + 20)
    plan = exported.executorch_program.execution_plan[0]
    assert method["planned_buffers"] == plan.non_const_buffer_sizes[1:]
    assert [port["caller_allocates"] for port in method["inputs"]] == [True]
    assert not any(port["caller_allocates"] for port in method["outputs"])
    known = method["planned_bytes"] + method["method_pool_bytes"] + method["load_temp_bytes"]
    assert size_report("net.pte", "--max-ram=1M")["budgets"][0]["used"] == known + 4 * 2 * 30


def test_a_folder_a_c_array_and_a_bundle(here):
    expected = model_report(MODELS / "add_mul.pte")
    (here / "models/deep").mkdir(parents=True)
    shutil.copy(MODELS / "add_mul.pte", "models/deep/m.pte")
    (here / "model.h").write_text(as_c_array((MODELS / "add_mul.pte").read_bytes()))
    models = size_report("models", "model.h")["models"]
    assert models == {"models/deep/m.pte": expected, "model.h": expected}
    assert model_report(MODELS / "add_mul.bpte")["methods"] == expected["methods"]


def test_two_models_in_one_array_each_have_their_own_size(here):
    first, second = ((MODELS / name).read_bytes() for name in ("keyword_spotting.pte", "add.pte"))
    (here / "both.h").write_text(as_c_array(first + second))
    sizes = {name: model["file_bytes"] for name, model in size_report("both.h")["models"].items()}
    assert sizes == {"both.h#1": len(first), "both.h#2": len(second)}


def test_what_is_no_model_is_refused(here):
    (here / "empty").mkdir()
    (here / "ops.txt").write_text("aten::add.out\n")
    (here / "cut.pte").write_bytes((MODELS / "keyword_spotting.pte").read_bytes()[:5000])
    assert "holds no model" in refusal("size", "empty")
    assert "reads models, ELF files and archives" in refusal("size", "ops.txt")
    assert "cut short" in refusal("size", "cut.pte")
    assert "empty" in refusal("size", "")
    assert "absent.pte" in refusal("size", "absent.pte")


def test_a_name_cannot_act_on_the_terminal(here):
    (here / "m.pte").write_bytes(program(method="a\x1b[2Jb", backends=["c\x1b[2Jd"]))
    result = opsel("size", "m.pte", "--max-ram=1M")
    assert "a\\x1b[2Jb" in result.stdout and "\x1b" not in result.stdout
