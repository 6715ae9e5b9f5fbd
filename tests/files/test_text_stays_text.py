"""No name, id or path can become CMake, C++, YAML, another path or a terminal escape."""

import shutil

import pytest
import yaml

from support import need_program, opsel
from support.cmake import run
from support.programs import program
from support.selections import ADD, inspected, library_yaml, refusal

ODD = [
    'x")\nmessage(FATAL_ERROR "ran',
    "${CMAKE_VERSION} @CMAKE_VERSION@ $ENV{HOME}",
    "]=] ]==]) message(FATAL_ERROR ran",
    "a;b",
    "\x1b]0;title\x07\x9b2J\u202e",
    "yes: [no, '\U0001f600'] # \\",
]


@pytest.mark.parametrize("text", ODD)
def test_an_operator_name_with_such_text_is_refused(text, here):
    (here / "m.pte").write_bytes(program([f"acme::{text}"]))
    message = refusal("generate", "m.pte", "-o", "out")
    assert "is not an operator name" in message and message.replace("\n", "").isprintable()


@pytest.mark.parametrize("text", ODD)
def test_a_backend_id_and_a_path_come_through_as_text(text, here):
    (here / f"m{text}.pte").write_bytes(program(backends=[text], method=text))
    assert opsel("generate", f"m{text}.pte", "-o", "out").status == 0
    assert inspected("out")["backends"] == [text]
    document = yaml.safe_load((here / "out/selected_operators.yaml").read_text())
    assert document["debug_info"][1] == f"opsel.backend={text}"
    (here / "read.cmake").write_text(
        'include(out/selected_operators.cmake)\nfile(WRITE got "${OPSEL_BACKENDS}|${OPSEL_INPUTS}")'
    )
    run(need_program("cmake"), "-P", "read.cmake")
    expected = f"{text}|{here}/m{text}.pte".replace(";", "\\;")
    assert (here / "got").read_text(encoding="utf-8") == expected
    for command in (["inspect"], ["why", "add"], ["check", "--against", ADD], ["diff", ADD]):
        result = opsel(*command, f"m{text}.pte")
        assert result.stdout and (result.stdout + result.stderr).replace("\n", "").isprintable()


def test_a_librarys_name_cannot_leave_the_output_folder(here):
    (here / "...yaml").write_text(library_yaml("add.out"))
    assert opsel("generate", ADD, "--kernels", "...yaml", "-o", "a/out").status == 0
    assert [path.name for path in (here / "a").iterdir()] == ["out"]
    assert "no such file" in refusal("generate", ADD, "--kernels", "../x=...yaml", "-o", "a/out")
    shutil.copy("...yaml", "executorch.yaml")
    assert "is taken" in refusal("generate", ADD, "--kernels", "executorch.yaml", "-o", "a/out")
