"""The editor's main jobs, in a real headless Chromium."""

from itertools import pairwise
from pathlib import Path

import pytest
import yaml

from support import MODELS, opsel
from support.partition_editor import PART, answer, centre_of, click, labels, press, selected, settle
from support.partition_models import BRANCHING_NETS, chain, part_text, write_model
from support.partition_reference import read_as_one


def colour_of(page, index):
    """Return the colour of a pixel inside the node's box, clear of its text."""
    settle(page)
    script = """([x, y]) => {
        const canvas = document.getElementById("graph"), box = canvas.getBoundingClientRect();
        const pen = canvas.getContext("2d");
        return [...pen.getImageData(x - box.left + 80, y - box.top - 12, 1, 1).data];
    }"""
    return page.evaluate(script, centre_of(page, index))


def test_select_assign_save_reopen_and_generate(open_editor):
    model = MODELS / "add_mul.pte"
    page = open_editor(model, command=True)
    assert page.inner_text("#save-state") == "New file"
    mul = page.locator("[role=option] .muted").all_text_contents().index("mul_1")
    page.mouse.click(*centre_of(page, mul))
    click(page, "Assign to optimized")
    click(page, "Save")
    settle(page)
    assert page.inner_text("#save-state") == "Saved"
    assert read_as_one(PART.read_bytes())[3] == {"aten::mul.out": "optimized"}
    assert labels(open_editor(model)) == labels(page)
    assert labels(page)[mul] == "optimized"

    assert opsel("generate", model, "--partition", PART, "-o", "out").status == 0
    for library, operator in (("optimized", "aten::mul.out"), ("portable", "aten::add.out")):
        written = yaml.safe_load(Path(f"out/{library}/selected_operators.yaml").read_bytes())
        assert list(written["operators"]) == [operator]


def test_selection_is_mirrored(open_editor, conv_model):
    page = open_editor(conv_model)
    page.mouse.click(*centre_of(page, 0))
    click(page, "All of this opcode")
    assert selected(page) == ["conv;bias", "conv2"]
    page.keyboard.down("Control")
    page.mouse.click(*centre_of(page, 0))
    page.mouse.click(*centre_of(page, 4))
    page.keyboard.up("Control")
    assert selected(page) == ["conv2", "y"]

    (x, top), (_, bottom) = centre_of(page, 1), centre_of(page, 3)
    page.mouse.move(x - 200, top)
    page.mouse.down()
    page.mouse.move(x, bottom, steps=3)
    page.mouse.up()
    assert selected(page) == ["relu", "conv2", "split"]

    press(page, "Escape")
    before = page.locator("#graph").screenshot()
    page.click("#node-1")
    page.click("#node-3", modifiers=["Control"])
    assert selected(page) == ["relu", "split"]
    assert page.locator("#graph").screenshot() != before
    page.dblclick("#node-2")
    assert selected(page) == ["conv;bias", "conv2"]


def test_pan_zoom_and_fit(open_editor, conv_model):
    page = open_editor(conv_model)

    def pitch():
        return centre_of(page, 1)[1] - centre_of(page, 0)[1]

    (x, y), fitted = centre_of(page, 0), pitch()
    click(page, "Pan")
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 50, y + 30, steps=2)
    page.mouse.up()
    assert centre_of(page, 0) == pytest.approx([x + 50, y + 30], abs=1)
    assert selected(page) == []
    click(page, "Zoom in")
    assert pitch() > fitted
    press(page, "f")
    assert (centre_of(page, 0), pitch()) == ([x, y], fitted)


def test_keys_alone_with_both_modes_and_undo(open_editor, conv_model):
    page = open_editor(conv_model)
    press(page, "/", *"conv_2d")
    assert page.inner_text("#list-count") == "2 of 5 nodes"
    press(page, "ArrowDown", "2")
    answer(page, "Move 1 node")
    assert labels(page) == ["npu", "npu"]
    assert colour_of(page, 0) == colour_of(page, 2) != colour_of(page, 1)
    press(page, "Control+z")
    assert labels(page) == ["cpu", "cpu"]
    assert colour_of(page, 0) == colour_of(page, 1)
    press(page, "Control+Shift+z")
    assert labels(page) == ["npu", "npu"]
    page.press("#mode-opname", "Enter")
    answer(page, "Move 2 nodes")
    press(page, "2", "Control+s")
    assert labels(page) == ["npu", "cpu"]
    assert PART.read_text().endswith("[OPCODE]\nCONV_2D=npu\n\n[OPNAME]\nconv\\;bias=npu\n")
    press(page, "0")
    assert labels(page) == ["cpu", "cpu"]


def test_backends_and_live_results(open_editor, conv_model):
    PART.write_text("# mine\n" + part_text("RELU=npu", "RELO=npu"))
    page = open_editor(conv_model)
    assert "Did you mean RELU?" in page.inner_text("#results")
    page.fill("#new-backend", "a,b")
    press(page, "Enter")
    assert "cannot be a backend's name" in page.inner_text("#toast")
    page.fill("#new-backend", "dsp")
    press(page, "Enter")
    page.get_by_label("Make dsp the default").check()
    answer(page, "Move 4 nodes")
    assert labels(page) == ["dsp", "npu", "dsp", "dsp", "dsp"]
    page.get_by_label("Name of npu").fill("ethos")
    press(page, "Control+s")
    assert PART.read_text() == "# mine\n" + part_text(
        "RELU=ethos", "RELO=ethos", backends="cpu,ethos,dsp"
    ).replace("default=cpu", "default=dsp")

    page.click("#tab-partitions")
    report = opsel("partition", "show", conv_model, PART, "--format", "json").json()
    backends = page.locator("#results .chip").all_text_contents()
    assert (
        backends
        == [partition["backend"] for partition in report["partitions"]]
        == ["dsp", "ethos", "dsp"]
    )
    page.locator("#results .item").last.click()
    assert selected(page) == report["partitions"][-1]["nodes"]
    click(page, "Remove ethos")
    click(page, "Delete 2 rules")
    assert labels(page) == ["dsp"] * 5
    assert page.inner_text("#tab-problems .tag") == "0"


def test_a_body_shows_its_caller_s_backend(open_editor, tmp_path):
    PART.write_text(part_text("IF=npu"))
    page = open_editor(write_model(tmp_path / "m.tflite", *BRANCHING_NETS))
    page.click("#node-0")
    page.select_option("#subgraph", index=2)
    page.click("#node-0")
    press(page, "1")
    assert (selected(page), labels(page)) == (["cosine"], ["npu"])
    assert page.inner_text("#save-state") == "Saved"
    page.select_option("#subgraph", index=0)
    assert selected(page) == ["a"]


def test_a_file_that_changed_on_disk(open_editor, conv_model):
    page = open_editor(conv_model)
    press(page, "Control+a", "2")
    theirs = part_text("RELU=npu")
    PART.write_text(theirs)
    for label in ("Cancel", "Load that version"):
        click(page, "Save")
        answer(page, label)
        assert PART.read_text() == theirs
    assert labels(page) == ["cpu", "npu", "cpu", "cpu", "cpu"]
    press(page, "Control+z")
    PART.write_text(theirs + "# again\n")
    page.evaluate("dispatchEvent(new Event('focus'))")
    page.locator("#disk-banner").wait_for()
    click(page, "Save")
    click(page, "Overwrite it")
    settle(page)
    assert len(read_as_one(PART.read_bytes())[3]) == 4
    assert page.is_hidden("#disk-banner")


def test_unsaved_work_survives_a_reload_and_a_stopped_server(open_editor, conv_model):
    page = open_editor(conv_model, command=True)
    page.click("#node-1")
    press(page, "2")
    with page.expect_event("dialog") as question:
        page.evaluate("setTimeout(() => location.reload())")
    assert question.value.type == "beforeunload"
    question.value.dismiss()
    page.server.kill()
    page.server.wait()
    click(page, "Save")
    with page.expect_download() as download:
        click(page, "Download a copy")
    assert Path(download.value.path()).read_text() == part_text("RELU=npu")


def test_names_stay_text(open_editor, tmp_path):
    names = ["<img src=x onerror=alert(1)>", "</script><b>&amp;", "__proto__"]
    PART.write_text(part_text("<u>=<i>", comply="opname", backends='cpu,<i>,"],constructor'))
    page = open_editor(write_model(tmp_path / "m.circle", chain(*names)))
    press(page, "Control+a", "2")
    assert "no rule can name '<img src=x" in page.inner_text("#toast")
    assert selected(page) == names
    page.click("#node-1")
    click(page, 'Assign to "]')
    assert labels(page) == ["cpu", '"]', "cpu"]
    for tab in ("partitions", "problems", "node", "file"):
        page.click(f"#tab-{tab}")
        assert "<" in page.inner_text("#results")
        assert page.locator("main :is(img, b, i, u, script)").count() == 0


def test_a_large_model_is_laid_out_in_view_without_overlaps(open_editor):
    page = open_editor(MODELS / "llama_32_layers.pte")
    boxes = page.evaluate("""async () => (await import("./graph-view.js")).view.layout.nodes
        .map(({ x, y, width }) => [y, x, width])""")
    assert len(boxes) == 2615
    boxes.sort()
    for (y, x, width), (next_y, next_x, _) in pairwise(boxes):
        assert y != next_y or next_x - x >= width
    page.mouse.click(*centre_of(page, 2614))
    assert page.get_attribute("#node-2614", "aria-selected") == "true"
    assert page.locator("[role=option]").count() < 40
