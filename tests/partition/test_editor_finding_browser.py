"""The editor leads to problems and to nodes, also in a small window and a large graph."""

import pytest

from support import DATA, MODELS, opsel
from support.partition_editor import (
    PART,
    PRESS_MILLISECONDS,
    centre_of,
    click_and_settle,
    press,
    saved,
    search,
    selected,
    settle,
)
from support.partition_models import Net, Op, chain, part_text, write_model

RESNET = MODELS / "resnet.pte"
LONG_BACKENDS = [f"a_vendor_s_neural_accelerator_with_a_long_name_{number}" for number in range(5)]


def corner_of(page, index):
    """Return the colour of the graph where a node with a problem has its mark."""
    script = """async (index) => {
        const { view: { layout, camera } } = await import("./graph-view.js");
        const { x, y, width, height } = layout.nodes[index];
        const left = camera.x + (x + width / 2 + 2) * camera.scale;
        const top = camera.y + (y - height / 2 - 1) * camera.scale;
        const pen = document.getElementById("graph").getContext("2d");
        return [...pen.getImageData(left, top, 1, 1).data];
    }"""
    return page.evaluate(script, index)


def test_an_unknown_library_is_counted_marked_and_mentioned_on_save(open_editor):
    page = open_editor(RESNET, (DATA / "faults/unknown_library.part").read_text())
    assert page.inner_text("#tab-problems .tag") == "1"
    assert "Did you mean optimized?" in page.inner_text("#results")
    marked = page.locator("[role=option]:has(.fault) .muted").all_text_contents()
    assert marked[:2] == ["relu_2", "relu_6"] and all(name.startswith("relu") for name in marked)
    assert corner_of(page, 2)[3] > 200 > corner_of(page, 1)[3]
    click_and_settle(page, "Save")
    assert "Saved, with 1 problem" in page.inner_text("#toast")

    click_and_settle(page, "5 nodes")
    assert page.inner_text("#selection-count") == "5 selected"
    click_and_settle(page, "Rename to optimized")
    assert "optimized has no kernel for aten::relu.out" in page.inner_text("#results")
    click_and_settle(page, "Clear rule 0", "Save")
    assert page.is_hidden("#toast") and page.locator(".fault").count() == 0
    assert opsel("generate", RESNET, "--partition", PART, "-o", "out").status == 0


def test_a_rule_that_matches_nothing_is_corrected_or_removed(open_editor, conv_model):
    page = open_editor(conv_model, part_text("RELO=npu", "# why", "first=npu", "other=npu"))
    click_and_settle(page, "Change to RELU", "Move 1 node")
    field = page.get_by_label("Key of the rule on line 9")
    field.fill("RELU")
    press(page, "Enter")
    assert "has a rule already, on line 7" in page.inner_text("#toast")
    field.fill("SPLIT")
    press(page, "Enter")
    click_and_settle(page, "Move 1 node", "Remove the rule")
    assert saved(page) == part_text("RELU=npu", "# why", "SPLIT=npu")
    assert page.inner_text("#tab-problems .tag") == "0"


def test_the_file_tab_numbers_its_lines_and_shows_a_problem_s(open_editor, conv_model):
    text = part_text(*["# note"] * 80, *(f"OP{number}=npu" for number in range(30)))
    page = open_editor(conv_model, text)
    assert page.inner_text("#tab-problems .tag") == "30"
    click_and_settle(page, "line 90")
    numbers, lines = (page.inner_text(at).split("\n") for at in ("#line-numbers", "#file-text"))
    assert list(zip(map(int, numbers), lines, strict=True)) == list(enumerate(text.splitlines(), 1))
    mark, column, view = (
        page.locator(at).bounding_box() for at in ("#line-pointed-at", "#file-text", "#results")
    )
    assert mark["y"] - column["y"] == pytest.approx(89 * column["height"] / len(lines))
    assert view["y"] < mark["y"] < view["y"] + view["height"]


def assert_readable_and_uncovered(page, index):
    assert int(page.inner_text("#zoom-reset").rstrip("%")) >= 80
    x, y = centre_of(page, index)
    corners = [(x + across, y + down) for across in (-80, 80) for down in (-17, 17)]
    script = "(points) => points.map((point) => document.elementFromPoint(...point)?.id)"
    assert page.evaluate(script, corners) == ["graph"] * 4


def test_an_exact_match_wins_and_comes_into_view(open_editor):
    page = open_editor(MODELS / "llama_32_layers.pte", width=1024, height=700)
    search(page, "add_2")
    assert (page.inner_text("#selection-count"), selected(page)) == ("1 selected", ["add_2"])
    assert page.inner_text("#list-count") == "1 exact, 63 more"
    assert_readable_and_uncovered(page, 2)

    search(page, "le")
    [name] = selected(page)
    assert (page.inner_text("#selection-count"), name[:3]) == ("1 selected", "le_")
    search(page, "bmm")
    assert page.inner_text("#selection-count") == "64 selected"
    first = page.locator("[role=option]").first.get_attribute("id")
    assert_readable_and_uncovered(page, int(first.removeprefix("node-")))


def test_partitions_are_grouped_by_method_and_search_reaches_each(open_editor):
    page = open_editor(MODELS / "multi_method.pte", part_text("mul=npu", backends="portable,npu"))
    page.click("#tab-partitions", delay=PRESS_MILLISECONDS)
    rows = page.locator("#results :is(h3, strong)").all_inner_texts()
    assert rows == ["decode", "1", "2", "encode", "3", "4"]
    search(page, "tanh_0")
    assert selected(page) == ["encode/tanh_0"]
    assert page.input_value("#subgraph").startswith("encode")


def test_the_node_tab_links_to_what_feeds_a_node_and_what_reads_it(open_editor):
    page = open_editor(RESNET)
    click_and_settle(page, "Node")
    search(page, "relu_10")
    page.fill("#filter", "")
    outline = page.locator("#results :is(h3, button)").all_text_contents()
    links = ["Fed by", "add_9", "Read by", "convolution_11", "convolution_16"]
    assert outline == ["Node", *links, "Inputs", "Outputs"]
    click_and_settle(page, "convolution_16")
    assert selected(page) == ["convolution_16"]
    assert_readable_and_uncovered(page, 16)
    click_and_settle(page, "relu_10")
    assert selected(page) == ["relu_10"]


def assert_cut_in_the_middle(shown, name):
    """How much is left depends on the machine's fonts, so only a few characters are required."""
    start, end = shown.split("…")
    assert name.startswith(start) and name.endswith(end)
    assert min(len(start), len(end)) >= 4


def test_long_names_are_cut_in_the_middle_and_have_a_tooltip(open_editor, tmp_path):
    names = [f"model/{'sequential/' * 9}conv_{number}" for number in range(2)]
    model = tmp_path / f"{'a_model_with_a_long_name_' * 8}v2.circle"
    page = open_editor(write_model(model, chain(*names)))
    assert_cut_in_the_middle(page.inner_text("#model-name"), f"for {model.name}")
    assert page.inner_text("#part-name") == PART.name
    page.evaluate("""() => {
        const { prototype } = CanvasRenderingContext2D, { fillText } = prototype;
        window.painted = [];
        prototype.fillText = function (...args) {
            painted.push(args[0]);
            fillText.apply(this, args);
        };
    }""")
    page.mouse.click(*centre_of(page, 1), delay=PRESS_MILLISECONDS)
    settle(page)
    row = page.locator("#node-1 .muted")
    painted = next(text for text in page.evaluate("painted") if text.endswith("_1"))
    for shown in (row.inner_text(), painted):
        assert_cut_in_the_middle(shown, names[1])
    assert row.get_attribute("title") == names[1]
    assert names[1] in page.get_attribute("#graph", "title")


def covered_controls(page, panels):
    """Return the controls of these panels that are off screen, or behind something."""
    return page.locator(panels).evaluate_all(
        """(panels) => panels.flatMap((panel) => [...panel.querySelectorAll("button, input")])
        .filter((control) => {
            const { left, right, top, bottom } = control.getBoundingClientRect();
            const corners = [[left + 4, top + 4], [right - 4, bottom - 4]];
            return !corners.every((at) => control.contains(document.elementFromPoint(...at)));
        }).map((control) => control.outerHTML)"""
    )


def test_five_long_backends_fit_in_a_small_window(open_editor):
    text = part_text(f"relu={LONG_BACKENDS[1]}", backends=",".join(LONG_BACKENDS))
    page = open_editor(RESNET, text, width=1024, height=700)
    page.click("#node-2", delay=PRESS_MILLISECONDS)
    settle(page)
    assert covered_controls(page, "header, #backends, #add-backend, #tabs, #selection-bar") == []
    for labels in ("#backends .cover", ".choices .clip"):
        shown = page.locator(labels).all_inner_texts()
        for label, name in zip(shown, LONG_BACKENDS, strict=True):
            assert_cut_in_the_middle(label, name)
    assert page.locator("#results").bounding_box()["height"] > 250


def test_search_prefers_operators_and_the_bar_names_them(open_editor, tmp_path):
    names = {"Cast": "CAST", "b": "CAST", "c": "CONV_2D", "d": "DEPTHWISE_CONV_2D"}
    net = chain(*names, "expanded_conv_1/add")
    opcodes = [*names.values(), "ADD"]
    ops = [op._replace(opcode=opcode) for op, opcode in zip(net.ops, opcodes, strict=True)]
    page = open_editor(write_model(tmp_path / "m.tflite", net._replace(ops=ops)))
    for text, found in (("CAST", ["Cast", "b"]), ("Cast", ["Cast"]), ("conv", ["c", "d"])):
        search(page, text)
        assert selected(page) == found
    assert page.inner_text("#list-count") == "2 by operator, 1 more"
    click_and_settle(page, "Select these")
    assert "CONV_2D, DEPTHWISE_CONV_2D, ADD" in page.inner_text("#selection-bar")


@pytest.mark.parametrize(
    ("text", "found"), [("input_0", ["add_0"]), ("mul.Tensor", ["mul_1"]), (" ", [])]
)
def test_search_for_an_input_a_functional_name_and_nothing(open_editor, text, found):
    page = open_editor(MODELS / "add_mul.pte")
    search(page, text)
    assert selected(page) == found


@pytest.fixture
def llama(open_editor):
    text = part_text("mm=optimized", backends="portable,optimized")
    page = open_editor(MODELS / "llama_32_layers.pte", text, width=1280, height=600)
    search(page, "mm_1227")
    return page


def test_the_node_tab_shows_the_shape_that_the_call_gets(llama):
    click_and_settle(llama, "Node")
    assert "permute_copy_1225 Float [8, 16], a view of [1, 8, 4, 4]" in llama.inner_text("#results")


def test_the_node_tab_shows_backend_and_partition_and_starts_at_its_top(open_editor, conv_model):
    page = open_editor(conv_model, part_text("RELU=npu"), height=480)
    page.click("#node-3")
    click_and_settle(page, "Node")
    assert page.locator("#results").evaluate("(tab) => (tab.scrollTop = 99, tab.scrollTop)") > 0
    page.click("#node-1")
    assert page.locator("#results").evaluate("(tab) => tab.scrollTop") == 0
    assert "npu\nby a rule, in partition 2" in page.inner_text("#results")


def test_the_selected_node_s_partition_is_marked_and_in_view(llama):
    marked = llama.locator("#results [aria-current=true]")
    assert marked.count() == 1 and "out: mm_1227" in marked.inner_text()
    box, view = marked.bounding_box(), llama.locator("#results").bounding_box()
    assert view["y"] - 1 <= box["y"] <= view["y"] + view["height"] - box["height"] + 1
    llama.locator("#results .item").nth(1).click()
    assert marked.locator("strong").all_inner_texts() == ["2"]


def test_a_list_of_names_is_cut_between_names(open_editor, tmp_path):
    names = [f"input_number_{number}" for number in range(6)]
    net = Net(names, [Op("ADD_N", names, ["sum"])], ["sum"])
    page = open_editor(write_model(tmp_path / "m.circle", net))
    *shown, rest = page.locator("#results .item > .muted").first.inner_text()[4:].split(", ")
    assert (shown, rest) == (names[: len(shown)], f"and {6 - len(shown)} more")


def test_every_control_is_on_screen_at_700_pixels(open_editor):
    page = open_editor(MODELS / "multi_method.pte", width=700, height=800)
    page.click("#node-0")
    assert covered_controls(page, "body > header, main") == []
    assert page.evaluate("document.documentElement.scrollWidth") == 700
