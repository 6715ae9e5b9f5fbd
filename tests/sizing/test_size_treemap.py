"""The page of `opsel size --html`, in a real headless Chromium."""

import shutil
from itertools import combinations

import pytest

from support import MODELS, opsel
from support.firmware import copy_without_map, program_report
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
    with browser.new_page(viewport={"width": 1300, "height": 900}) as page:
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: request.url == url or faults.append(request.url))

        def start(*args):
            assert opsel("size", *args, "--html=size.html").status == 0
            page.goto(url)
            return page

        yield start
    assert faults == []


def rows(page):
    cells = (text.split("\t") for text in page.locator("#rows tr").all_inner_texts())
    return {name: int(figure.replace(",", "")) for name, figure, _ in cells}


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
    page.select_option("#view", index=1)
    assert sum(rows(page).values()) == report["ram_bytes"]


def test_going_into_an_operator_and_back(open_treemap, linker):
    path = linker.link()
    page, operators = open_treemap(path), program_report(path)["operators"]
    page.locator(".tile[title^='kernels: ']").click(position={"x": 8, "y": 8})
    assert rows(page)["aten::relu.out"] == operators["aten::relu.out"]["bytes"]
    page.get_by_role("button", name="aten::relu.out").press("Enter")
    assert next(iter(rows(page))) == "torch::executor::lookup"
    page.locator(".tile").first.hover()
    assert "lookup: 2,016 bytes" in page.inner_text("#status")
    page.keyboard.press("Escape")
    page.keyboard.press("Escape")
    assert "runtime" in rows(page)
    page.fill("#search", "BROADCAST")
    (found,) = page.locator(".found").all()
    assert "torch::executor::broadcast" in found.get_attribute("title")


def test_a_models_page_keeps_names_as_text(open_treemap, here):
    name = "</script><img src=x><!--/* data */"
    (here / "a<b>&.pte").write_bytes(program(method=name))
    page = open_treemap("a<b>&.pte", MODELS / "keyword_spotting.pte")
    assert page.locator("option").nth(1).text_content() == f"a<b>&.pte: RAM of {name}"
    page.select_option("#view", index=1)
    assert name in page.inner_text("#path") and page.locator("img").count() == 0
    page.select_option("#view", index=3)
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
