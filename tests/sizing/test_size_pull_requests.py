"""`opsel size --format markdown` and `--format github`."""

import pytest

from opsel.files.terminal import printable
from support import MODELS, REPO, need_package, opsel
from support.firmware import binutils_size
from support.markup import HOSTILE, annotations, shown
from support.programs import program


def test_the_summary_has_the_verdict_and_then_the_changes(linker):
    old, new = linker.link(without="relu"), linker.link()
    result = opsel("size", new, "--baseline", old, "--max-growth=1K", "--format=markdown")
    before, after = (binutils_size(path)[0] for path in (old, new))
    blocks = shown(result.stdout)
    assert result.status == 1 and blocks[1].startswith(f"Over budget: {new}: flash grew by")
    at = blocks.index("flash")
    assert blocks[at + 1 : at + 4] == [f"+{after - before:,}", f"{before:,}", f"{after:,}"]
    assert at < blocks.index("aten::relu.out") < blocks.index("file")
    assert "no embedded model uses" in blocks[blocks.index(f"Advice for {new}") + 1]


@pytest.mark.parametrize(
    ("model", "limit", "status", "level"),
    [("add", "1M", 0, "notice"), ("add", "1", 1, "error"), ("linear_xnnpack", "1M", 3, "warning")],
)
def test_each_verdict_has_its_level(model, limit, status, level):
    result = opsel("size", MODELS / f"{model}.pte", "--max-ram", limit, "--format=github")
    assert (result.status, annotations(result.stdout)[0][0]) == (status, level)


def test_a_new_operator_is_marked_at_the_line_that_calls_it(linker, here, monkeypatch):
    need_package("executorch")
    import torch
    from executorch.exir import ExecutorchBackendConfig, to_edge

    class Net(torch.nn.Module):
        def forward(self, x):
            return torch.tanh(x)

    edge = to_edge(torch.export.export(Net(), (torch.ones(2),)))
    config = ExecutorchBackendConfig(emit_stacktrace=True)
    (here / "net.pte").write_bytes(edge.to_executorch(config).buffer)
    monkeypatch.setenv("GITHUB_WORKSPACE", str(REPO))
    args = (linker.link(), "net.pte", "--baseline", linker.link(without="tanh"), "--format=github")
    assert annotations(opsel("size", *args).stdout)[-1][1] == {
        "title": "aten::tanh.out",
        "file": "tests/sizing/test_size_pull_requests.py",
        "line": str(Net.forward.__code__.co_firstlineno + 1),
    }


@pytest.mark.parametrize("name", HOSTILE)
def test_names_stay_text(here, name):
    file = f"{name.replace('/', '')}.pte"
    (here / "old.pte").write_bytes(program())
    (here / file).write_bytes(program(method=name, backends=[name]))
    args = ("size", file, "--baseline=old.pte", "--max-ram=1M")
    text = "".join(shown(opsel(*args, "--format=markdown").stdout))
    assert printable(name).replace("`", "") in text.replace("`", "")
    found = annotations(opsel(*args, "--format=github").stdout)
    assert [[*properties] for _, properties, _ in found] == [["title"]] * 3
    assert printable(name) in found[0][2]
