"""Users' text stays text in Markdown and in workflow annotations."""

import random

import pytest

from opsel.files.markup import annotation, in_checkout, markdown, markdown_table
from opsel.files.terminal import printable
from support.markup import HOSTILE, annotations, shown


def texts():
    chance = random.Random(1)
    pieces = [*"`|\\ *_<>[]()!@#:.,-+&~$1a", "``", "www.", "b "]
    return HOSTILE + ["a" + "".join(chance.choices(pieces, k=8)) + "z" for _ in range(500)]


def test_any_text_is_one_cell_and_one_paragraph():
    for text in texts():
        wanted = printable(text).replace("`", "")
        table = shown("\n".join(markdown_table(["name", "size"], [[text, "1"]])))
        assert [cell.replace("`", "") for cell in table] == ["name", "size", wanted, "1"], text
        assert [block.replace("`", "") for block in shown(markdown(text))] == [wanted], text


def test_plain_words_stay_plain():
    text = "Run `opsel size MODEL`: aten::add.out isn't there (+1,024 bytes, 5.2%)."
    assert markdown(text) == text.replace("aten::add.out", "`aten::add.out`")


@pytest.mark.parametrize("text", HOSTILE)
def test_any_text_is_one_annotation(text, here):
    (here / "a,b.py").touch()
    line = annotation("error", text, text, "more", file="a,b.py", line=3)
    properties = {"title": printable(text), "file": "a,b.py", "line": "3"}
    assert annotations(line) == [("error", properties, f"{printable(text)}\nmore")]


def test_a_source_file_is_found_from_the_root_of_the_checkout(here, monkeypatch):
    (here / "repo/nets").mkdir(parents=True)
    for path in ("repo/nets/kws.py", "repo/kws.py", "outside.py"):
        (here / path).touch()
    monkeypatch.setenv("GITHUB_WORKSPACE", str(here / "repo"))
    monkeypatch.chdir("repo/nets")
    for path in ("/home/ann/app/nets/kws.py", r"C:\app\nets\kws.py", "kws.py"):
        assert in_checkout(path) == "nets/kws.py"
    assert in_checkout("../../outside.py") is in_checkout("../outside.py") is None
