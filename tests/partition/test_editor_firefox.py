"""The editor's main flow in Firefox. The other browser tests use Chromium."""

import pytest

from support import DATA, MODELS, need_program, opsel
from support.firefox import CONTROL, ENTER, ESCAPE, TAB, firefox
from support.partition_editor import PART, PATIENCE, PRESS_MILLISECONDS, editor_thread

RESNET = MODELS / "resnet.pte"
START = (DATA / "faults/double_click.part").read_text()


@pytest.fixture
def page(tmp_path):
    PART.write_text(START)
    program = need_program("firefox-esr")
    with editor_thread(RESNET, PART) as server, firefox(program, tmp_path / "profile") as window:
        window.send("Navigate", url=server.url)
        window.find("#node-0")
        window.evaluate(f"""() => {{
            {PATIENCE}
            window.faults = [];
            addEventListener("error", (event) => faults.push(event.message));
            addEventListener("unhandledrejection", (event) => faults.push(String(event.reason)));
        }}""")
        yield window
        assert window.evaluate("() => faults") == []


def test_find_assign_rename_remove_undo_and_save(page):
    def click(selector):
        page.click(selector, PRESS_MILLISECONDS)

    def type_name(old, keys):
        click(f"[aria-label='Name of {old}']")
        page.type("a", holding=CONTROL)
        page.type(keys)

    click("#tab-file")
    page.type(f"/mean{ENTER}1")
    page.expect_text("#file-text", "aten::mean.out=portable")
    page.type(f"/relu_10{ENTER}{ESCAPE}")
    page.expect_text("#selection-bar", "Click, Ctrl-click or drag")
    # The search has put the node in the middle of the graph.
    click("#graph")
    page.expect_text("#reach", "Applies to 5 nodes")

    type_name("spare", "npu")
    click("[aria-label='Assign to spare']")
    page.expect_text("#question[open] h2", "Move 4 other nodes too?")
    click("#answers button:last-child")
    page.expect_text("#file-text", "aten::relu.out=npu")
    page.expect_text("#tab-problems .tag", "1")
    page.type("z", holding=CONTROL)
    page.expect_text("#node-10 .chip", "portable")

    type_name("npu", f"dsp{TAB}{ENTER}")
    click("[aria-label='Remove dsp']")
    page.expect_text("#file-text", "backends=portable,optimized,quantized")
    click("[aria-label='Remove optimized']")
    page.expect_text("#question[open] h2", "Remove optimized and its 1 rule?")
    click("#answers button")

    click("#save")
    page.expect_text("#save-state", "Saved")
    assert PART.read_text() == START.replace("spare,", "") + "aten::mean.out=portable\n"
    assert opsel("generate", RESNET, "--partition", PART, "-o", "out").status == 0
