"""The page asks before an edit moves a node that is not selected, or changes another line."""

import random

from support import MODELS, opsel
from support.partition_editor import (
    PART,
    answer,
    backends,
    click,
    click_and_settle,
    labels,
    listed,
    press,
    question,
    saved,
    settle,
)
from support.partition_models import chain, part_text, write_model

CONVOLUTIONS = part_text("CONV_2D=npu")
QUANTIZED = MODELS / "keyword_spotting_int8.pte"


def test_a_change_of_mode_names_the_nodes_that_it_moves_and_can_keep_them(open_editor, conv_model):
    page = open_editor(conv_model, CONVOLUTIONS)
    click(page, "Node name")
    assert listed(question(page, "Move 2 nodes?")) == ["2 CONV_2D, npu → cpu: conv;bias, conv2"]
    answer(page, "Cancel")
    assert saved(page) == CONVOLUTIONS

    click(page, "Node name")
    answer(page, "Keep them where they are")
    page.click("#node-1")
    press(page, "2")
    assert labels(page) == ["npu", "npu", "npu", "cpu", "cpu"]
    assert saved(page).endswith("[OPNAME]\nconv\\;bias=npu\nconv2=npu\nrelu=npu\n")

    click(page, "Opcode")
    assert listed(question(page, "Move 1 node?")) == ["1 RELU, npu → cpu: relu"]
    answer(page, "Move 1 node")
    assert labels(page) == ["npu", "cpu", "npu", "cpu", "cpu"]


def test_only_these_carries_every_assignment_over(open_editor, conv_model):
    page = open_editor(conv_model, part_text("CONV_2D=npu", "SPLIT=npu"))
    before = labels(page)
    page.click("#node-2")
    assert page.inner_text("#reach") == "Applies to 2 nodes"
    click_and_settle(page, "Only these")
    assert (labels(page), page.get_attribute("#mode-opname", "aria-pressed")) == (before, "true")
    press(page, "1")
    assert labels(page) == ["npu", "cpu", "cpu", "npu", "cpu"]
    by_the_bar = saved(page)

    press(page, "Control+z", "Control+z")
    page.keyboard.press("1")
    assert listed(question(page, "Move 1 other node too?")) == ["1 CONV_2D, npu → cpu: conv;bias"]
    answer(page, "Only the selected")
    assert saved(page) == by_the_bar
    press(page, "Control+z")
    assert (labels(page), page.get_attribute("#mode-opcode", "aria-pressed")) == (before, "true")


def test_only_these_is_not_offered_where_no_name_can_single_the_node_out(open_editor, tmp_path):
    page = open_editor(write_model(tmp_path / "m.circle", chain("a=b", "c")))
    for node, offered in ((0, 0), (1, 1)):
        page.click(f"#node-{node}")
        assert page.inner_text("#reach") == "Applies to 2 nodes"
        assert page.get_by_role("button", name="Only these").count() == offered


def test_only_these_says_that_no_build_can_follow_it(open_editor):
    page = open_editor(QUANTIZED, part_text(backends="portable,quantized"))
    before = labels(page)
    page.click("#node-0")
    click_and_settle(page, "Only these")
    assert labels(page) == before
    assert "`opsel generate` refuses" in page.inner_text("#toast")


def test_lines_are_mended_only_after_a_question(open_editor, conv_model):
    typed = part_text("CONV_2D=npu  # why", "RELU=npu")
    mends = ["CONV_2D=npu  # why  line 7, becomes '# why' and 'CONV_2D=npu', which ONE can read"]
    page = open_editor(conv_model, typed)
    click(page, "Save")
    assert listed(question(page, "Change 1 line?")) == mends
    answer(page, "Cancel")
    assert PART.read_text() == typed

    page.click("#node-1")
    page.keyboard.press("1")
    assert listed(question(page, "Change 1 other line too?")) == mends
    answer(page, "Change it")
    assert saved(page) == part_text("# why", "CONV_2D=npu", "RELU=cpu")


def test_removing_a_library_that_runs_nodes_without_a_rule(open_editor):
    page = open_editor(QUANTIZED, part_text(backends="portable,quantized"))
    click(page, "Remove quantized")
    text = page.inner_text("#question[open]")
    assert "quantized → portable" in text and "2 new errors" in text
    answer(page, "Cancel")
    assert backends(page) == ["portable", "quantized"]


def test_a_missing_kernel_has_a_button_that_mends_it(open_editor):
    page = open_editor(QUANTIZED, part_text("relu=optimized", backends="portable,optimized"))
    assert page.inner_text("#tab-problems .tag") == "3"
    click_and_settle(page, "Take it from portable")
    page.get_by_role("button", name="Take it from quantized").first.click()
    # The operator of the other error has no rule, so it goes to the new library too.
    page.locator("#question[open] #answers button").last.click()
    settle(page)
    assert page.inner_text("#tab-problems .tag") == "0"
    saved(page)
    assert opsel("generate", QUANTIZED, "--partition", PART, "-o", "out").status == 0


def test_no_edit_moves_an_unselected_node_without_a_question(open_editor, conv_model):
    """A seeded walk over the page's controls. Each question must count the nodes that then move."""
    page = open_editor(conv_model, part_text("CONV_2D=npu", "RELO=dsp", backends="cpu,npu,dsp"))
    controls = page.locator(
        ":is([id^=mode-], .backend :is(button, [type=radio]), #selection-bar *, .remedies *)"
        ":is(button, input[type=radio]):enabled"
    )
    chance, questions = random.Random(25), 0
    for _ in range(30):
        chosen = chance.randrange(5)
        page.dispatch_event("#list", "keydown", {"key": "Home"})
        for _ in range(chosen):
            page.dispatch_event("#list", "keydown", {"key": "ArrowDown"})
        before = labels(page)
        controls.nth(chance.randrange(controls.count())).dispatch_event("click")
        settle(page)
        announced = 0
        if page.is_visible("#question"):
            assert labels(page) == before
            rows = [row for row in listed(page.locator("#question")) if "→" in row]
            announced, questions = sum(int(row.split()[0]) for row in rows), questions + 1
            page.locator("#answers button").last.dispatch_event("click")
            page.locator("#question").wait_for(state="hidden")
        moved = {at for at, label in enumerate(labels(page)) if label != before[at]}
        assert len(moved - {chosen}) <= announced <= len(moved)
    assert questions >= 5
