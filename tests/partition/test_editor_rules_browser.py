"""The editor changes no rule that the user does not see. Each click is at a person's speed."""

import pytest

from support import DATA, MODELS, need_shared
from support.partition_editor import (
    PRESS_MILLISECONDS,
    backends,
    button,
    centre_of,
    click,
    click_and_settle,
    labels,
    press,
    question,
    saved,
    search,
    selected,
    settle,
)
from support.partition_models import chain, model_tables, packed, part_text

RESNET = MODELS / "resnet.pte"
BOTH = "portable,optimized"


def fault(name):
    return (DATA / "faults" / name).read_text()


def double_click(page, x, y):
    """The page has drawn the first click's result when the second comes."""
    page.mouse.move(x, y)
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.wait_for_timeout(PRESS_MILLISECONDS / 2)
        page.mouse.up(click_count=count)
        settle(page)


def middle_of(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_removing_a_backend_asks_about_every_rule_and_can_move_them(open_editor):
    page = open_editor(RESNET, part_text("typo=npu", backends=f"{BOTH},npu"))
    click_and_settle(page, "Node name")
    page.click("#node-0", delay=PRESS_MILLISECONDS)
    page.click("#node-3", delay=PRESS_MILLISECONDS, modifiers=["Shift"])
    click_and_settle(page, "Assign to npu", "Opcode", "Move 4 nodes")
    before = saved(page)
    assert before.count("=npu") == 5

    click(page, "Remove npu")
    text = question(page, "Remove npu and its 5 rules?").inner_text()
    assert (text.count("inactive"), text.count("matches nothing")) == (4, 1)
    click_and_settle(page, "Cancel")
    assert saved(page) == before

    click(page, "Remove npu")
    page.get_by_label("Move to").select_option("optimized")
    click_and_settle(page, "Move 5 rules")
    assert saved(page) == before.replace(",npu", "").replace("=npu", "=optimized")

    click_and_settle(page, "Undo")
    click(page, "Remove npu")
    click_and_settle(page, "Delete 5 rules")
    assert saved(page) == part_text("", "[OPNAME]", backends=BOTH)


def test_a_double_click_removes_one_backend(open_editor):
    page = open_editor(RESNET, fault("double_click.part"))
    double_click(page, *middle_of(button(page, "Remove spare")))
    assert page.is_hidden("#question")
    assert saved(page) == fault("double_click.part").replace("spare,", "")


def test_a_double_click_removes_one_rule(open_editor, conv_model):
    page = open_editor(conv_model, part_text("first=npu", "other=npu"))
    double_click(page, *middle_of(button(page, "Remove the rule").first))
    assert saved(page) == part_text("other=npu")


def test_rename_tab_enter_only_renames(open_editor):
    page = open_editor(RESNET, fault("double_click.part"))
    page.get_by_label("Name of spare").fill("extra")
    press(page, "Tab")
    press(page, "Enter")
    assert saved(page) == fault("double_click.part").replace("spare", "extra")


def test_a_change_of_mode_rewrites_no_default(open_editor):
    page = open_editor(RESNET, fault("underscore.part"))
    click_and_settle(page, "Node name", "Move 22 nodes")
    assert "The default in this mode is quantized, not optimized" in page.inner_text("#toast")
    assert saved(page) == fault("underscore.part").replace("=opcode", "=opname")
    click_and_settle(page, "Opcode", "Move 22 nodes")
    assert saved(page) == fault("underscore.part")


def test_one_overload_of_a_bare_rule_gets_one_added_line(open_editor):
    page = open_editor(MODELS / "llama_fp32.pte", fault("bare_rule.part"))
    search(page, "mul.Scalar_out")
    click_and_settle(page, "Assign to portable")
    assert saved(page) == fault("bare_rule.part") + "aten::mul.Scalar_out=portable\n"
    assert (set(labels(page)), page.inner_text("#tab-problems .tag")) == ({"portable"}, "0")
    click_and_settle(page, "Clear rule 0")
    assert saved(page) == fault("bare_rule.part")

    click(page, "Clear rule 0")
    text = question(page, "Change 1 other rule too?").inner_text()
    assert "mul=optimized  line 8, becomes aten::mul.out=optimized" in text
    click_and_settle(page, "Cancel")
    assert saved(page) == fault("bare_rule.part")


def assert_reach_comes_first(page, text):
    for width in (1400, 1024, 600, 360):
        page.set_viewport_size({"width": width, "height": 700})
        page.evaluate("scrollTo(document.body.scrollWidth, 0)")
        settle(page)
        assert page.inner_text("#selection-bar").startswith(text)
        box = page.locator("#reach").bounding_box()
        assert box["x"] >= 0 and box["x"] + box["width"] <= width
        assert page.locator("#reach").evaluate("(tag) => tag.scrollWidth <= tag.clientWidth")


@pytest.mark.parametrize("source", ["written", "public"])
def test_the_bar_counts_the_nodes_that_share_a_name(open_editor, tmp_path, source):
    if source == "public":
        model = need_shared("partition/models/keyword_scrambled_8bit.tflite")
    else:
        tables = model_tables(chain(*"abcdefghijklmno"))
        for tensor in tables.subgraphs[0].tensors:
            tensor.name = None
        model = tmp_path / "m.circle"
        model.write_bytes(packed(tables))
    page = open_editor(model, part_text(comply="opname"))
    page.click("#node-1", delay=PRESS_MILLISECONDS)
    click_and_settle(page, "Assign to npu", "Move 14 nodes")
    assert page.locator("#backends .count").all_inner_texts() == ["0 nodes", "15 nodes"]
    assert_reach_comes_first(page, "Applies to 15 nodes")


def test_the_bar_counts_the_nodes_of_other_methods(open_editor):
    page = open_editor(MODELS / "multi_method.pte")
    page.click("#node-1", delay=PRESS_MILLISECONDS)
    assert page.inner_text("#selection-bar").startswith("1 selected")
    page.click("#node-0", delay=PRESS_MILLISECONDS)
    assert "1 in decode, 1 in encode" in page.inner_text("#selection-bar")
    assert_reach_comes_first(page, "Applies to 2 nodes in 2 methods")


def test_a_box_dragged_past_the_edge_takes_only_nodes_in_sight(open_editor):
    page = open_editor(RESNET, height=1200)
    for _ in range(3):
        click_and_settle(page, "Zoom in")
    view = page.locator("#graph").bounding_box()
    left, top = view["x"], view["y"]
    right, bottom = left + view["width"], top + view["height"]
    page.mouse.move(left + 1, top + 1)
    page.mouse.down()
    page.mouse.move(right + 300, bottom + 70, steps=3)
    page.mouse.up()
    names = page.locator("[role=option] .muted").evaluate_all(
        "(all) => all.map((row) => row.title)"
    )
    centres = {name: centre_of(page, index) for index, name in enumerate(names)}
    in_box = [name for name, (x, y) in centres.items() if left < x < right + 300 and top < y]
    in_sight = [name for name, (x, y) in centres.items() if left < x < right and top < y < bottom]
    assert selected(page) == in_sight
    assert 0 < len(in_sight) < len(in_box)


def test_a_double_click_under_the_list_selects_nothing(open_editor, conv_model):
    page = open_editor(conv_model)
    page.click("#node-0", delay=PRESS_MILLISECONDS)
    double_click(page, *middle_of(page.locator("#list")))
    assert selected(page) == ["conv;bias"]


def type_name_then_click(page, name, control):
    """The server answers the rename while the button is down, as it does for a person."""
    field = page.locator("#backends .name").nth(1)
    field.fill(name)
    page.mouse.move(*middle_of(control))
    with page.expect_response("**/edit") as answer:
        page.mouse.down()
    answer.value.finished()
    page.wait_for_timeout(PRESS_MILLISECONDS)
    page.mouse.up()


def test_a_new_name_and_the_click_that_ends_it_both_take_effect(open_editor, conv_model):
    page = open_editor(conv_model, part_text("RELO=cpu", backends="cpu,npu,dsp,spare"))
    page.click("#node-1")
    type_name_then_click(page, "a_much_longer_name", button(page, "Assign to dsp"))
    assert (backends(page)[1], labels(page)[1]) == ("a_much_longer_name", "dsp")
    type_name_then_click(page, "b", button(page, "Assign to a_much_longer_name"))
    assert labels(page)[1] == "b"
    type_name_then_click(page, "c", button(page, "Remove spare"))
    assert backends(page) == ["cpu", "c", "dsp"]
    type_name_then_click(page, "d", button(page, "Remove the rule"))
    settle(page)
    assert page.inner_text("#tab-problems .tag") == "0"
    click_and_settle(page, "Partitions 3")
    type_name_then_click(page, "e", page.locator("#results .item").first)
    assert (backends(page)[1], selected(page)) == ("e", ["conv;bias"])
    type_name_then_click(page, "f", page.get_by_label("Name of dsp"))
    page.keyboard.press("End")
    page.keyboard.type("2")
    press(page, "Enter")
    type_name_then_click(page, "g", page.get_by_label("Make f the default"))
    click_and_settle(page, "Move 4 nodes")
    type_name_then_click(page, "h", button(page, "Save"))
    settle(page)
    assert page.inner_text("#save-state") == "Saved"
    assert saved(page) == part_text("RELU=h", backends="cpu,h,dsp2").replace("t=cpu", "t=h")


def test_a_refused_name_stays_on_view_after_the_click(open_editor, conv_model):
    page = open_editor(conv_model)
    page.click("#node-1")
    type_name_then_click(page, "a b", button(page, "Assign to npu"))
    assert (backends(page), labels(page)[1]) == (["cpu", "npu"], "npu")
    assert page.is_visible("#toast") and "'a b' cannot be" in page.inner_text("#toast")


def begin_a_box(page, index):
    """Press beside a node, and drag over it."""
    x, y = centre_of(page, index)
    page.mouse.move(x - 150, y - 10)
    page.mouse.down()
    page.mouse.move(x, y + 10, steps=2)
    return x, y + 10


def test_a_box_keeps_the_nodes_that_scroll_out_of_view(open_editor, conv_model):
    page = open_editor(conv_model)
    x, y = begin_a_box(page, 0)
    top = page.locator("#graph").bounding_box()["y"]
    page.mouse.wheel(0, y - top + 30)
    settle(page)
    page.mouse.move(x + 1, y)
    page.mouse.up()
    assert centre_of(page, 0)[1] < top
    assert selected(page)[:3] == ["conv;bias", "relu", "conv2"]


def test_escape_cancels_a_drag(open_editor, conv_model):
    page = open_editor(conv_model)
    page.click("#node-3")
    x, y = begin_a_box(page, 0)
    press(page, "Escape")
    page.mouse.move(x, y + 70)
    page.mouse.up()
    assert selected(page) == ["split"]
