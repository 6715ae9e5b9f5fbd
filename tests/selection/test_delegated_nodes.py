"""The nodes inside XNNPACK, through the union, the stored forms and the commands that show them."""

import json
import re

import pytest

from support import opsel
from support.delegates import CNN, CNN_INT8, MLP_F16, XNNPACK, delegating, xnnpack_blob

EXPECTED = json.loads((XNNPACK / "expected.json").read_text())
BACKEND = "XnnpackBackend"


def delegated(*selectors):
    return opsel("inspect", *selectors, "--format", "json").json("inspect")["delegated"]


def model(path, *nodes, **options):
    path.write_bytes(delegating(xnnpack_blob(*nodes, **options)))
    return path


def stored(path, *selectors, form="yaml"):
    path.write_text(opsel("inspect", *selectors, "--format", form).stdout)
    return path


def as_first_released(path):
    path.write_text(re.sub(".*opsel.nodes=.*\n", "", path.read_text()))
    return path


@pytest.mark.parametrize("name", EXPECTED)
def test_inspect_gives_what_flatc_finds(name):
    nodes = delegated(XNNPACK / name)[BACKEND]
    assert list(nodes) == EXPECTED[name]["nodes"]
    assert sorted(set().union(*nodes.values())) == EXPECTED[name]["datatypes"]


def test_models_and_their_blobs_add_up(tmp_path):
    (two := tmp_path / "two.pte").write_bytes(
        delegating(xnnpack_blob(("Add", "fp32")), xnnpack_blob(("Abs", "fp32")))
    )
    half = model(tmp_path / "half.pte", ("Add", "fp16"))
    assert delegated(two, half, "aten::mul.out") == {
        BACKEND: {"Abs": ["fp32"], "Add": ["fp16", "fp32"]}
    }
    assert re.search(r"Add +fp16, fp32 +\S*half.pte.*two.pte", opsel("inspect", two, half).stdout)
    assert delegated("aten::mul.out") == {}


@pytest.mark.parametrize("form", ["yaml", "json"])
def test_a_stored_selection_keeps_them(tmp_path, form):
    path = stored(tmp_path / f"stored.{form}", CNN_INT8, form=form)
    assert delegated(path, MLP_F16) == delegated(CNN_INT8, MLP_F16)
    assert delegated(stored(path, CNN, BACKEND, form=form), MLP_F16) == {BACKEND: None}


def test_a_selector_that_names_no_node_needs_them_all(tmp_path):
    (log := tmp_path / "device.log").write_text(
        f"E 00:00:00.1 executorch:method.cpp:110] Backend {BACKEND} is not registered.\n"
    )
    newer = model(tmp_path / "newer.pte", ("Add", "fp32"), identifier=b"XN02")
    for selector in (BACKEND, f"aten::mul.out,{BACKEND}", log, newer):
        assert delegated(CNN, selector) == {BACKEND: None}
    assert re.search("every node +any +XnnpackBackend", opsel("inspect", CNN, BACKEND).stdout)


def test_a_selection_of_the_first_release_claims_no_nodes_even_when_joined(tmp_path):
    old = as_first_released(stored(tmp_path / "old.yaml", MLP_F16))
    (joined := tmp_path / "joined.yaml").write_text(
        old.read_text() + stored(tmp_path / "new.yaml", CNN).read_text()
    )
    assert delegated(old, CNN) == delegated(joined) == {}
    for pair in ((old, MLP_F16), (MLP_F16, old)):
        compared = opsel("diff", *pair)
        assert compared.status == 0 and "not compared" in compared.stderr


@pytest.mark.parametrize("damage", ["Conv2d", "Conv2d:", "Conv2d:fp32 *", "Conv2d:fp32);"])
def test_a_damaged_list_is_an_error(tmp_path, damage):
    path = stored(tmp_path / "stored.yaml", CNN)
    path.write_text(path.read_text().replace("Conv2d:fp32", damage))
    result = opsel("inspect", path)
    assert result.status == 2 and "list of nodes" in result.stderr


def test_diff_sees_inside(tmp_path):
    old = model(tmp_path / "old.pte", ("Add", "fp32"), ("Abs", "fp32"), ("Exp", "fp32"))
    new = model(tmp_path / "new.pte", ("Add", "fp16"), ("Sin", "fp32"), ("Exp", "fp32"))
    assert opsel("diff", old, new)[:2] == (
        1,
        f"- {BACKEND} node Abs: fp32\n~ {BACKEND} node Add: fp32 -> fp16\n"
        f"+ {BACKEND} node Sin: fp32\n",
    )
    changes = opsel("diff", old, new, "--format", "json").json("diff")["nodes"][BACKEND]
    assert changes["Sin"] == {"old": [], "new": ["fp32"]}
    levels = re.findall(r"^::(\w+)", opsel("diff", old, new, "--format", "github").stdout, re.M)
    assert levels == ["notice", "warning", "warning"]
    assert opsel("diff", old, BACKEND)[:2] == (1, f"+ every node of {BACKEND}\n")
    assert opsel("diff", old, stored(tmp_path / "old.yaml", old)).status == 0


def test_why_answers_for_a_node_and_for_the_delegate():
    found = opsel("why", "Conv2d", CNN, CNN_INT8, MLP_F16, "--format", "json").json("why")
    assert found["nodes"] == {
        "Conv2d": {str(CNN): ["fp32"], str(CNN_INT8): ["qcint32", "qcint8", "qint8"]}
    }
    assert opsel("why", "Conv2d", MLP_F16)[:2] == (1, f"{BACKEND} node Conv2d is not selected\n")
    assert f"selected by {BACKEND}: any" in opsel("why", "Conv2d", MLP_F16, BACKEND).stdout
    everything = opsel("why", BACKEND, MLP_F16)
    assert everything.status == 0
    assert re.findall(r"node (\w+)", everything.stdout) == EXPECTED[MLP_F16.name]["nodes"]
    assert opsel("why", BACKEND, "aten::mul.out").status == 1
