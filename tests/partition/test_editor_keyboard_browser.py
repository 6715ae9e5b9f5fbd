"""The editor can be used from the keyboard, and its labels can be read."""

import pytest

from opsel.partition.loading import read_graph
from support import MODELS
from support.partition_editor import (
    PRESS_MILLISECONDS,
    answer,
    backends,
    button,
    centre_of,
    click,
    labels,
    press,
    question,
    search,
    selected,
)
from support.partition_models import BRANCHING_NETS, chain, part_text, write_model

RESNET = MODELS / "resnet.pte"

# Each text with its colour and the colour behind it: from the page's elements, and from the pixel
# under each text that the canvas paints.
_TEXTS = """async () => {
    const probe = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    const rgb = (...colours) => {
        for (const colour of colours) {
            probe.fillStyle = colour;
            probe.fillRect(0, 0, 1, 1);
        }
        return [...probe.getImageData(0, 0, 1, 1).data.slice(0, 3)];
    };
    const behind = (at) =>
        at ? [...behind(at.parentElement), getComputedStyle(at).backgroundColor] : [];
    const texts = [];
    for (const at of document.querySelectorAll("body *")) {
        if (!at.checkVisibility() || at.closest(":disabled")) continue;
        const own = [...at.childNodes].filter((node) => node instanceof Text && node.data.trim());
        const style = getComputedStyle(at, at.placeholder ? "::placeholder" : null);
        const text = own[0]?.data ?? at.placeholder;
        if (text) texts.push([text, rgb(style.color), rgb(...behind(at))]);
    }
    const { prototype } = CanvasRenderingContext2D, { fillText } = prototype;
    prototype.fillText = function (text, x, y) {
        const point = this.getTransform().transformPoint({ x: x + 2, y });
        const [red, green, blue, alpha] = this.getImageData(point.x, point.y, 1, 1).data;
        if (alpha) texts.push([`canvas: ${text}`, rgb(this.fillStyle), [red, green, blue]]);
    };
    (await import("./graph-view.js")).redraw();
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    prototype.fillText = fillText;
    return texts;
}"""


def contrast(*colours):
    """Return the ratio as WCAG 2 defines it."""

    def luminance(colour):
        parts = (value / 255 for value in colour)
        red, green, blue = (
            part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts
        )
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue

    darker, lighter = sorted(map(luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)


def test_slash_selects_the_old_text_and_escape_leaves_each_field(open_editor, conv_model):
    page = open_editor(conv_model)
    search(page, "split")
    search(page, "relu")
    assert (page.input_value("#filter"), selected(page)) == ("relu", ["relu"])
    for field, backend in (("#filter", 2), ("#new-backend", 1), ("#backends .name >> nth=1", 2)):
        page.click(field, delay=PRESS_MILLISECONDS)
        press(page, "End", "Space", "Escape", str(backend))
        assert labels(page) == [["cpu", "npu"][backend - 1]]
    page.get_by_label("Name of npu").fill("other")
    press(page, "Escape")
    assert backends(page) == ["cpu", "npu"]


def test_shortcuts_work_after_a_rename_and_from_the_method_chooser(open_editor):
    page = open_editor(MODELS / "multi_method.pte")
    page.click("#node-0", delay=PRESS_MILLISECONDS)
    page.get_by_label("Name of optimized").fill("npu")
    press(page, "Enter", "2")
    answer(page, "Move 1 node")
    assert labels(page) == ["npu", "portable"]
    press(page, "Control+z", "Control+z")
    assert backends(page) == ["portable", "optimized"]
    page.fill("#new-backend", "dsp")
    press(page, "Enter")
    press(page, "Control+z")
    assert backends(page) == ["portable", "optimized"]

    page.focus("#subgraph")
    press(page, "ArrowDown", "Control+a", "2")
    answer(page, "Move 1 node")
    assert (selected(page)[0], labels(page)) == ("encode/tanh_0", ["optimized"] * 2)
    press(page, "Control+z")
    assert labels(page) == ["portable"] * 2


def test_space_works_in_the_list_with_the_pointer_on_the_graph(open_editor, conv_model):
    page = open_editor(conv_model)
    page.click("#node-0", delay=PRESS_MILLISECONDS)
    x, y = centre_of(page, 0)
    page.mouse.move(x, y)
    press(page, "Control+ArrowDown", "Space")
    assert selected(page) == ["conv;bias", "relu"]

    page.keyboard.down("Space")
    page.mouse.down()
    page.mouse.move(x + 40, y, steps=2)
    page.mouse.up()
    page.keyboard.up("Space")
    assert centre_of(page, 0) == pytest.approx([x + 40, y], abs=1)
    assert selected(page) == ["conv;bias", "relu"]


def test_clearing_the_filter_keeps_the_current_row(open_editor):
    page = open_editor(RESNET, height=500)
    search(page, "relu_19")
    press(page, "/", "End", *["Backspace"] * len("relu_19"))
    assert (page.inner_text("#list-count"), selected(page)) == ("23 nodes", ["relu_19"])
    press(page, "Escape", "ArrowDown")
    assert selected(page) == ["mean_20"]


def test_names_differ_by_more_than_case_and_an_error_goes_with_success(open_editor, conv_model):
    page = open_editor(conv_model)
    for field in ("#new-backend", "#backends .name >> nth=0"):
        before = backends(page)
        page.fill(field, "NPU")
        press(page, "Enter")
        assert page.is_visible("#toast")
        assert "there is a backend 'npu' already" in page.inner_text("#toast")
        assert backends(page) == before
        page.fill(field, f"dsp{len(before)}")
        press(page, "Enter")
        assert page.is_hidden("#toast")
    assert backends(page) == ["dsp3", "npu", "dsp2"]


def test_labels_have_enough_contrast(open_editor):
    nodes = [node.name for node in read_graph(RESNET).subgraphs[0].nodes]
    names = [f"b{number}" for number in range(len(nodes) - 1)]
    rules = [f"{node}={name}" for node, name in zip(nodes, names, strict=False)]
    text = part_text(*rules, "typo=b1", comply="opname", backends=",".join(names))
    page = open_editor(RESNET, text, height=1200)
    search(page, "relu")
    page.fill("#filter", "")
    press(page, "Control+s", "Escape", "f")
    click(page, "Remove b1")
    question(page, "Remove b1 and its 2 rules?")
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        texts = page.evaluate(_TEXTS)
        assert {"canvas: relu_2", "canvas: !", "New backend", "b21"} <= {row[0] for row in texts}
        assert [row for row in texts if contrast(*row[1:]) < 4.5] == [], scheme


def test_a_digit_in_the_subgraph_chooser_chooses_a_subgraph(open_editor, tmp_path):
    page = open_editor(write_model(tmp_path / "m.circle", *BRANCHING_NETS), part_text())
    page.click("#node-0")
    page.focus("#subgraph")
    press(page, "2")
    assert page.inner_text("#save-state") == "Saved"
    assert page.input_value("#subgraph").startswith("2: else")


@pytest.mark.parametrize(("start", "step", "left"), [(0, "Down", "de"), (4, "Up", "ab")])
def test_no_row_is_skipped_as_rows_leave_the_filter(open_editor, tmp_path, start, step, left):
    model = write_model(tmp_path / "m.circle", chain(*"abcde"))
    page = open_editor(model, part_text(comply="opname"))
    page.fill("#filter", "cpu")
    page.click(f"#node-{start}")
    for key in ("2", f"Arrow{step}", "2", f"Arrow{step}", "2"):
        press(page, key)
    assert page.locator("[role=option] .muted").all_inner_texts() == list(left)


def test_the_focus_stays_near_what_is_removed(open_editor, conv_model):
    page = open_editor(conv_model, part_text("RELU=cpu", backends="cpu,npu,dsp"))
    page.click("#node-1")
    for control, panel in (("Remove npu", "#backends"), ("Clear rule 0", "#selection-bar")):
        button(page, control).focus()
        press(page, "Enter")
        assert page.locator(f"{panel}:focus-within").count() == 1
