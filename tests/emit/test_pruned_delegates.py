"""`generate --prune-delegates`, and `check` against what it made. CMake's tests compile it."""

import pytest

from opsel.emit.xnnpack_headers import CONFIGS_FILE, NODES_FILE, WHOLE
from support import opsel
from support.delegates import CNN, CNN_INT8, MLP_F16, delegating, xnnpack_blob


def generate(folder, *arguments):
    done = opsel("generate", *arguments, "--prune-delegates", "-o", folder)
    assert done.status == 0
    return done.stderr


def test_without_a_tree_only_node_types_go(tmp_path):
    assert "keeps all its microkernels" in generate(tmp_path, CNN)
    assert (tmp_path / CONFIGS_FILE).read_text() == WHOLE
    header = (tmp_path / NODES_FILE).read_text()
    assert "#define defineSinNode" in header and "#define defineConv2dNode" not in header


def test_headers_for_other_models_do_not_stay_behind(tmp_path):
    generate(tmp_path, CNN)
    opsel("generate", MLP_F16, "-o", tmp_path)
    assert not list(tmp_path.glob("opsel_xnnpack*"))


@pytest.mark.parametrize("other", ["Y", "XnnpackBackend", "newer.pte", "newer.yaml"])
def test_a_selector_that_may_need_any_node_keeps_it_whole(here, other):
    (here / "newer.pte").write_bytes(delegating(xnnpack_blob((200, "fp32"))))
    stored = opsel("inspect", CNN, "--format", "yaml").stdout
    (here / "newer.yaml").write_text(stored.replace("Conv2d:fp32", "Conv2d:fp8"))
    assert f"XNNPACK stays whole: {other} may" in generate("ops", CNN, other)
    assert {(here / "ops" / name).read_text() for name in (NODES_FILE, CONFIGS_FILE)} == {WHOLE}
    assert opsel("check", MLP_F16, "--against", "ops", "--assume", "enough-memory").status == 0


def test_check_names_each_node_and_datatype_that_is_lacking(here):
    generate("ops", CNN)
    assert opsel("check", CNN, "--against", "ops").status == 0
    checked = opsel("check", CNN, CNN_INT8, "--against", "ops", "--format", "json")
    gaps = {gap["problem"].partition("node ")[2]: gap for gap in checked.json("check")["gaps"]}
    assert checked.status == 1
    assert {"Convert", "Conv2d in qcint32, qcint8, qint8"} <= gaps.keys()
    assert gaps["Convert"]["needed_by"] == [str(CNN_INT8)]
    undecided = opsel("check", "XnnpackBackend", "--against", "ops", "--format", "json")
    assert (undecided.status, undecided.json("check")["undecided"][0]["kind"]) == (3, "node")

    opsel("generate", CNN, "-o", "ops")
    assert opsel("check", CNN_INT8, "--against", "ops", "--assume", "enough-memory").status == 0
