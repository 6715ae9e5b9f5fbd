"""The page of `opsel size --html`, in a real headless Chromium."""

import re
import shutil
from itertools import combinations

import pytest

from support import MODELS, opsel
from support.firmware import copy_without_map, program_report, size_report
from support.programs import program
from support.selections import refusal

TILES = """() => [...document.querySelectorAll(".tile")].map((tile) => {
    const { x, y, width, height } = tile.getBoundingClientRect();
    return { name: tile.title.split(": ")[0], x, y, width, height };
})"""


@pytest.fixture
def open_treemap(browser, here):
    """Any script error, or any request but that for the page, fails the test."""
    faults, url = [], (here / "size.html").as_uri()
    with browser.new_page() as page:
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: request.url == url or faults.append(request.url))

        def start(*args, width=1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert opsel("size", *args, "--html=size.html").status == 0
            page.goto(url)
            return page

        yield start
    assert faults == []


def rows(page, table="contents", column=1):
    """Return a column's figures by name. Below a name may stand its place."""
    listed = page.locator(f"#{table} tbody tr").all_inner_texts()
    cells = (text.split("\t") for text in listed)
    return {row[0].split("\n")[0]: int(row[column].replace(",", "") or 0) for row in cells}


def go(page, name, action):
    """Act, and wait until the box of this name is open."""
    action()
    page.locator("#path b").filter(has_text=name).wait_for()


def follow(page, table, name, box=None):
    link = page.locator(f"#{table}").get_by_role("link", name=name, exact=True)
    go(page, box or name, lambda: link.press("Enter"))


def choose(page, view):
    go(page, view, lambda: page.select_option("#view", label=view))


def overlap(first, second):
    def along(start, length):
        end = min(first[start] + first[length], second[start] + second[length])
        return max(0, end - max(first[start], second[start]))

    return min(along("x", "width"), along("y", "height"))


def test_each_groups_area_is_its_share_of_the_flash(open_treemap, linker):
    path = linker.link(flags=("-DLOGGING",))
    page, report = open_treemap(path), program_report(path)
    sizes = rows(page)
    assert sorted(sizes.values()) == sorted(filter(None, report["groups"].values()))
    whole = page.locator("#map").bounding_box()
    tiles = [tile for tile in page.evaluate(TILES) if tile["name"] in sizes]
    assert len(tiles) >= 6
    for tile in tiles:
        share = tile["width"] * tile["height"] / (whole["width"] * whole["height"])
        assert share == pytest.approx(sizes[tile["name"]] / report["flash_bytes"], abs=0.001)
    assert all(overlap(*pair) < 0.1 for pair in combinations(tiles, 2))
    assert "EXECUTORCH_PAL_DEFAULT=minimal" in page.inner_text("#notes")
    choose(page, "app.elf: RAM")
    assert sum(rows(page).values()) == report["ram_bytes"]


def test_going_into_an_operator_and_back(open_treemap, linker):
    path = linker.link()
    page, operators = open_treemap(path), program_report(path)["operators"]
    kernels = page.locator(".tile[title^='kernels: ']")
    go(page, "kernels", lambda: kernels.click(position={"x": 8, "y": 8}))
    assert rows(page)["aten::relu.out"] == operators["aten::relu.out"]["bytes"]
    follow(page, "contents", "aten::relu.out")
    assert next(iter(rows(page))) == "torch::executor::lookup"
    page.locator(".tile").first.hover()
    assert re.search(r"lookup: 2,016 bytes, [\d.]+% of the total", page.inner_text("#status"))
    go(page, "aten::relu.out", page.reload)
    go(page, "kernels", page.go_back)
    go(page, "app.elf: flash", lambda: page.keyboard.press("Escape"))
    assert "runtime" in rows(page)


def test_a_baseline_colours_and_lists_what_grew_and_shrank(open_treemap, linker):
    old, new = linker.link(without="mul", flags=("-DLOGGING",)), linker.link()
    page = open_treemap(new, "--baseline", old)
    growth = size_report(new, "--baseline", old)["growth"]
    assert f"({growth['totals']['flash_bytes']['growth']:,})" in page.inner_text("#path")
    assert rows(page, column=2)["C library"] == growth["groups"]["c_library"]["growth"] < 0

    def colour(name):
        tile = page.locator(f".tile[title*='{name}: ']")
        return tile.evaluate("(tile) => getComputedStyle(tile).backgroundColor")

    grew, shrank, same = page.locator("#legend span").evaluate_all(
        "(keys) => keys.map((key) => getComputedStyle(key).backgroundColor)"
    )
    assert colour("mul_out") == grew != shrank != same
    assert colour("lookup") == colour("broadcast") not in (grew, shrank)
    largest, change = min(growth["largest"].items(), key=lambda item: item[1]["growth"])
    assert next(iter(rows(page, "changes", 2).items())) == (largest, change["growth"])
    shown = len(rows(page, "changes"))
    page.locator("#changes button").click()
    assert len(rows(page, "changes")) > shown
    follow(page, "contents", "kernels")
    changes = rows(page, "changes", 2)
    assert changes["torch::executor::native::mul_out"] > 0
    assert "torch::executor::broadcast" not in changes  # It has only become shared.
    follow(page, "contents", "aten::add.out")
    assert "shrank" in page.locator(".tile[title*='add_out: ']").get_attribute("class")


def test_a_folders_baseline_lists_the_model_that_is_gone(open_treemap, here):
    for folder, names in (("old", ["add", "add_mul"]), ("new", ["add", "keyword_spotting"])):
        (here / folder).mkdir()
        for name in names:
            shutil.copy(MODELS / f"{name}.pte", folder)
    assert rows(open_treemap("new", "--baseline=old"), "changes", 2) == {
        "keyword_spotting.pte": 7288,
        "add_mul.pte (removed)": -(MODELS / "add_mul.pte").stat().st_size,
    }


def test_a_kernel_that_was_inlined_is_named_after_its_operator(open_treemap, linker):
    page = open_treemap(linker.link(flags=("-flto",)))
    follow(page, "contents", "kernels")
    follow(page, "contents", "aten::mul.out")
    assert next(iter(rows(page))) == "aten::mul.out (kernel)"


def test_a_search_counts_and_lists_even_the_smallest(open_treemap, linker, here):
    sizes = {f"needle_{number}": 4 for number in (1, 2)} | {f"hay_{n}": 200 for n in range(400)}
    arrays = (f".type {n}, %object\n{n}: .space {s}\n.size {n}, {s}\n" for n, s in sizes.items())
    (here / "hay.s").write_text(f".section .rodata\n.global needle_1\n{''.join(arrays)}")
    page = open_treemap(linker.link(link=(here / "hay.s", "-Wl,--undefined=needle_1")))
    page.fill("#search", " NEEDLE")
    assert page.inner_text("#count") == "2 matches, 8 bytes"
    assert rows(page, "matches") == {"needle_1": 4, "needle_2": 4}
    (found,) = page.locator(".holds").all()
    assert "smaller" in found.get_attribute("title")
    follow(page, "matches", "needle_2", box="application")
    page.fill("#search", "nothing of this name")
    assert (page.inner_text("#count"), rows(page, "matches")) == ("0 matches, 0 bytes", {})


@pytest.mark.parametrize("width", [1280, 700, 380])
def test_labels_and_the_header_can_be_read(open_treemap, linker, here, width):
    folder = here / ("a_long_folder/" * 12)
    folder.mkdir(parents=True)
    page = open_treemap(copy_without_map(linker.link(), folder), width=width)
    assert page.locator("#map").bounding_box()["y"] < 90
    assert page.evaluate("document.documentElement.scrollWidth") == width
    labels = page.locator(".tile:not(:empty)").evaluate_all(
        """(tiles) => tiles.map((tile) => [tile.textContent, tile.title,
            tile.scrollWidth > tile.clientWidth || tile.scrollHeight > tile.clientHeight])"""
    )
    for text, title, is_cut in labels:
        assert not is_cut and "executor" not in text, text
        assert re.findall(r"\s([\d,]+)$", text) in ([], re.findall(r": ([\d,]+) bytes", title))
    assert {"lookup\n2,016", "the_model\n1,072"} <= {text for text, _, _ in labels}


def test_a_models_page_keeps_names_as_text(open_treemap, here):
    name = "</script><img src=x><!--/* data */"
    (here / "a<b>&.pte").write_bytes(program(method=name))
    page = open_treemap("a<b>&.pte", MODELS / "keyword_spotting.pte")
    assert rows(page).keys() == {"a<b>&.pte", "keyword_spotting.pte"}
    choose(page, f"a<b>&.pte: RAM of {name}")
    assert page.locator("img").count() == 0
    choose(page, "keyword_spotting.pte: RAM of forward")
    assert rows(page)["planned buffers"] == 2560


def test_the_page_replaces_only_an_earlier_page(linker, here):
    path = linker.link()
    copy_without_map(path, here)
    shutil.copy(f"{path}.map", here)
    (here / "index.html").write_text("<p>Mine</p>")
    before = {file: file.read_bytes() for file in here.iterdir()}
    for output in ("app.elf", "app.elf.map", "index.html"):
        assert output in refusal("size", "app.elf", "--html", output)
    refusal("size", "app.elf", "--html=app.elf", "--force")
    assert before == {file: file.read_bytes() for file in here.iterdir()}
    assert opsel("size", "app.elf", "--html=index.html", "--force").status == 0
    assert opsel("size", MODELS / "add.pte", "--html=index.html").status == 0
    assert "add.pte" in (here / "index.html").read_text()
