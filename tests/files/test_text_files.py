"""Selectors as people, editors and shells really save them."""

import os
import shutil

import pytest

from opsel.pte.embedded.source_files import models_in_source
from support import opsel_process
from support.programs import as_c_array
from support.selections import ADD, ADD_MUL, dtypes_of, library_yaml, refusal

BOTH = {"aten::add.out": None, "aten::mul.out": None}
SAMPLES = {
    "list": "# café\naten::add.out\naten::mul.out\n",
    "json": '{\n  "aten::add.out": [],\n  "aten::mul.out": null\n}\n',
    "yaml list": "# café\n- aten::add.out\n- aten::mul.out\n",
    "yaml dict": "aten::add.out: []\naten::mul.out:\n",
    "library": library_yaml("add.out", "mul.out"),
    "log": "I boot\nE 00:01 method.cpp:822] Missing operator: [3] aten::add.out\n"
    "\x1b[31mE kernel 'aten::mul.out' not found.\x1b[0m\n",
}
SAVES = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 bare": lambda text: text.encode("utf-16-le"),
    "utf-16 big": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "ansi": lambda text: text.encode("cp1252"),
    "loose": lambda text: ("\n\n" + text.replace("\n", "  \n\n")).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "pasted": lambda text: text.replace("add.out", "add.out\u200b").encode(),
    "from a page": lambda text: f"```\n{text}```\n".replace(": ", ":\u00a0").encode(),
    "ctrl-z": lambda text: text.encode() + b"\x1a",
}


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize("sample", SAMPLES)
def test_however_it_is_saved(sample, save, here):
    (here / "ops").write_bytes(SAVES[save](SAMPLES[sample]))
    if (sample, save) == ("yaml list", "ansi"):
        assert "ops:1: the byte 0xe9 is not valid UTF-8" in refusal("inspect", "ops")
    else:
        assert dtypes_of("ops") == BOTH


@pytest.mark.parametrize("save", [name for name in SAVES if name not in ("from a page", "ansi")])
def test_an_argument_file_however_it_is_saved(save, here):
    (here / "app/modèles").mkdir(parents=True)
    shutil.copy(ADD, "app/modèles/a #1.pte")
    shutil.copy(ADD, "app/modèles/b.pte")
    (here / "app/more").write_text("mul.out # gain\n")
    text = '# all\nmodèles/a #1.pte\n  "modèles\\b.pte"  # old\n@more\n{"add.out": "Int"}\n'
    (here / "app/list").write_bytes(SAVES[save](text))
    assert dtypes_of("@app/list") == {"aten::add.out": ["Float", "Int"], "aten::mul.out": None}


@pytest.mark.parametrize(
    "text",
    [
        '{"aten::add.out": ["Int"], "aten::add.out": ["Float"]}',
        "aten::add.out: [Int]\nadd.out: Float\naten::add.out: [Int]\n",
        "aten::add.out: [Int]\n---\naten::add.out: [Float]\n",
        "- aten::add.out: Int\n- aten::add.out: [Float]\n",
        "aten::add.out: Int, Float\n",
        "{'aten::add.out': ['Int', 'Float'],}\n",
        "et_kernel_metadata: {aten::add.out: ['v1/3;'], aten::add.out: ['v1/6;']}\n",
        "et_kernel_metadata: {aten::add.out: ['v1/3;']}\n"
        "et_kernel_metadata: {aten::add.out: ['v1/6;']}",
    ],
)
def test_repeated_keys_add_up(text, here):
    (here / "ops").write_text(text)
    assert dtypes_of("ops") == {"aten::add.out": ["Float", "Int"]}


@pytest.mark.parametrize(
    "text",
    [
        "- op: add.out\n  op: mul.out\n",
        "# Missing operator: [3] aten::add.out\naten::add.out\nmul.out\n",
        "mul.out  # kernel 'aten::mul.out' not found.\nadd.out\n",
        "aten::mul.out\nMissing operator: [0] aten::add.out\n",
        "[ERROR] Missing operator: [0] aten::add.out\n[ERROR] kernel 'aten::mul.out' not found.\n",
        "\0\xff\0\0Missing operator: [0] aten::add.out\r\nMissing operator: [1] aten::mul.out\r\n",
        "[aten::add.out, aten::mul.out]\n",
        '"aten::add.out";"aten::mul.out"\n',
    ],
)
def test_no_operator_is_lost(text, here):
    (here / "ops").write_bytes(text.encode("latin-1"))
    assert dtypes_of("ops") == BOTH


def test_a_path_in_an_argument_file_is_its_bytes_and_never_a_guess(here):
    shutil.copy(ADD, "modèle.pte")
    (here / "list").write_bytes("# café\nmodèle.pte\n".encode("cp1252"))
    assert "list:2: the byte 0xe8 is not valid UTF-8" in refusal("inspect", "@list")


@pytest.mark.parametrize("noise", [b"\0", b"\xff\xfe", b"\xfe\xff\0", b"x\0", b"\0\0\x80"])
def test_serial_noise_does_not_choose_the_encoding_of_a_log(noise, here):
    for end in (b"", b"\n"):
        (here / "ops").write_bytes(noise + SAMPLES["log"].encode() + end)
        assert dtypes_of("ops") == BOTH


@pytest.mark.parametrize("codecs", [("utf-16", "utf-8"), ("utf-8", "utf-16")])
def test_text_appended_in_another_encoding_is_read_or_refused(codecs, here):
    def save(*parts):
        (here / "ops").write_bytes(b"".join(map(str.encode, parts, codecs)))

    save("boot\n" * 2000 + "Missing operator: aten::add.out\n", "Missing operator: aten::mul.out\n")
    assert dtypes_of("ops") == BOTH
    first, second = (as_c_array(model.read_bytes()) for model in (ADD, ADD_MUL))
    save(first, second + " " * (len(second) % 2))
    assert "mix of encodings" in refusal("inspect", "ops")


def test_raw_bytes_in_a_c_string_are_the_models_bytes(here):
    data = ADD_MUL.read_bytes()
    literal = b"".join(bytes([byte]) if byte > 127 else b"\\%03o" % byte for byte in data)
    (here / "m.c").write_bytes(b'const char model[] = "' + literal + b'";\n')
    assert models_in_source((here / "m.c").read_bytes(), "", "", [])[0].data == data + b"\0"


def test_quotes_that_cmd_exe_leaves_are_dropped():
    assert dtypes_of("""'{"aten::add.out": ["Int"]}'""") == {"aten::add.out": ["Int"]}


def test_stdin_holds_a_selectors_content():
    for content in (ADD.read_bytes(), "add.out".encode("utf-16")):
        assert (
            opsel_process("inspect", "-", "-", "--format=list", input=content).stdout
            == "aten::add.out\n"
        )


def test_non_ascii_paths_in_the_c_locale(here):
    shutil.copy(ADD, "模型.pte")
    (here / "list").write_text("模型.pte\n", encoding="utf-8")
    locale = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert opsel_process("generate", "模型.pte", "@list", "-o", "出", env=locale).status == 0
    assert "模型.pte" in (here / "出/selected_operators.cmake").read_text(encoding="utf-8")
    assert opsel_process("inspect", "模型.pte", env=locale).status == 0
