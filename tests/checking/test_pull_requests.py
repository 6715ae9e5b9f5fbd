"""`check` and `diff` with `--format markdown` and `--format github`."""

import runpy
import shutil

import pytest

from opsel.files.terminal import printable
from support import DATA, MODELS, need_package, opsel
from support.markup import HOSTILE, annotations, shown

ADD = MODELS / "add.pte"
NET = """import torch

class Net(torch.nn.Module):
    def forward(self, x):
        x = x + x
        return torch.sin(x)
"""


@pytest.fixture(autouse=True)
def _checkout(here, monkeypatch):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(here))
    shutil.copy(MODELS / "add_mul.pte", here)


@pytest.mark.parametrize(
    ("build", "status", "levels"),
    [
        (MODELS / "add_mul.pte", 0, ["notice"]),
        (MODELS / "add_half.pte", 1, ["error", "error"]),
        (DATA / "cases/own_string.elf", 3, ["error", "warning"]),
    ],
)
def test_each_format_has_the_answer_of_the_text(build, status, levels):
    model = ADD if status != 1 else "relu.out"
    text, summary, github = (
        opsel("check", model, "--against", build, "--format", name)
        for name in ("table", "markdown", "github")
    )
    answer = text.stdout.splitlines()[0]
    assert (text.status, summary.status, github.status) == (status,) * 3
    assert shown(summary.stdout)[0] == f"opsel check: {answer}"
    found = annotations(github.stdout)
    assert [level for level, *_ in found] == levels and found[0][2].splitlines()[0] == answer


def test_a_gap_is_a_row_and_an_annotation_on_its_model():
    args = ("check", "add_mul.pte", "--against", ADD, "--format")
    assert shown(opsel(*args, "markdown").stdout)[5:] == [
        "missing aten::mul.out",
        "not in the build",
        "add_mul.pte",
        "Rebuild with it selected; portable has its kernel.",
    ]
    _, (level, properties, message) = annotations(opsel(*args, "github").stdout)
    assert (level, properties["file"], "line" in properties) == ("error", "add_mul.pte", False)
    assert message.startswith("missing aten::mul.out: not in the build\nRebuild")


def test_a_change_is_a_row_and_an_annotation():
    args = ("diff", MODELS / "add_half.pte", "add_mul.pte", "--format")
    assert shown(opsel(*args, "markdown").stdout)[4:] == [
        *("added", "aten::mul.out", ""),
        *("changed", "aten::add.out", "Half -> Float"),
    ]
    found = annotations(opsel(*args, "github").stdout)
    assert [(level, at["file"]) for level, at, _ in found] == [("warning", "add_mul.pte")] * 2


def test_an_annotation_stands_at_the_pytorch_source_line(here, tmp_path_factory):
    need_package("executorch")
    import torch
    from executorch.exir import ExecutorchBackendConfig, to_edge

    # The model is exported in another checkout than the one that CI has.
    elsewhere = tmp_path_factory.mktemp("exporter")
    for root in (here, elsewhere):
        (root / "nets").mkdir()
        (root / "nets/net.py").write_text(NET)
    net = runpy.run_path(str(elsewhere / "nets/net.py"))["Net"]()
    edge = to_edge(torch.export.export(net, (torch.ones(2, 2),)))
    manager = edge.to_executorch(ExecutorchBackendConfig(emit_stacktrace=True))
    (here / "net.pte").write_bytes(manager.buffer)

    for args in (("check", "net.pte", "--against", ADD), ("diff", ADD, "net.pte")):
        _, properties, message = annotations(opsel(*args, "--format=github").stdout)[-1]
        assert (properties["file"], properties["line"]) == ("nets/net.py", "6")
        assert "aten::sin.out" in message
    summary = opsel("check", "net.pte", "--against", ADD, "--format=markdown").stdout
    assert shown(summary)[7].endswith("nets/net.py:6")


@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_names_stay_text(text, here):
    name = text.replace("/", "") + ".pte"
    shutil.copy("add_mul.pte", here / name)
    shutil.copy(ADD, here / f"old {name}")
    (here / "run.log").write_text(f"E executorch:method.cpp:9] odd {text.splitlines()[0]}\n")
    args = ("check", f"./{name}", "run.log", "--against", f"./old {name}", "--format")
    wanted = printable(name).replace("`", "")

    cells = [cell.replace("`", "") for cell in shown(opsel(*args, "markdown").stdout)]
    assert len(cells) == 1 + 3 * 4 and wanted in cells[0] and cells[-2] == f"./{wanted}"
    found = annotations(opsel(*args, "github").stdout)
    assert [set(at) - {"file"} for _, at, _ in found] == [{"title"}] * 3
    assert printable(name) in found[-1][2]
