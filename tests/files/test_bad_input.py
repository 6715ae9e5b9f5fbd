"""Bad input gets exit 2 and one message that names the cause, and past a limit it gets it early."""

import os
import sys

import pytest

from support import MODELS, opsel, opsel_process
from support.selections import ADD, refusal

LAUGHS = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{name}: &{name} [{', '.join(['*' + before] * 9)}]\n"
    for before, name in zip("abcdefghijk", "bcdefghijkl", strict=True)
)
SPECIALISED = (
    "- op: add.out\n  type_alias: {%s}\n  dim_order_alias: {D: [0]}\n  kernels: [{arg_meta: {%s}}]"
)
EXPLOSION = SPECIALISED % (
    ", ".join(f"T{n}: [Float, Int, Long, Bool]" for n in range(30)),
    ", ".join(f"a{n}: [T{n}, D]" for n in range(30)),
)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the file is empty"),
        (b" \r\n", "the file is empty"),
        (ADD.read_bytes()[:500], "cut short"),
        (b"PK\x03\x04" + bytes(40), ".pt2 or .pt model that is not yet lowered"),
        ((MODELS / "external_weights.ptd").read_bytes(), "weights file"),
        (ADD.read_bytes().replace(b"ET12", b"ET13"), "the format ET13"),
        (b"\x1c\0\0\0TFL3" + bytes(40), "not ExecuTorch operators"),
        (b"\x7fELF" + bytes(60), "--against"),
        (b"\x1f\x8b\x08\0", "compressed"),
        (b"<!DOCTYPE html><title>404</title>", "web page"),
        (b"alignas(16) const uint8_t model[] = {};", "the C array is empty"),
        (b"char m[] = {0x1, 0x200};", "'0x200', which is not a byte"),
        (b"#ifndef MODEL_H\n#define MODEL_H\n#endif\n", "holds no array of bytes"),
        (b"#include <stdint.h>\n", "holds no array of bytes"),
        (b"[partition]\nbackends=a\n", "--partition"),
        (b"aten::add.out\nmodels/a.pte\n", "input:2: 'models/a.pte' looks like a path"),
        (b"add.out\n\naddd.out\n", "input:3: PyTorch has no operator"),
        (b'{"add.out": [6]}', "at 'add.out' > item 1: expected text, but found 6"),
        (b'{"add.out": {"a": 1}, "add.out": []}', "expected a list or text or nothing"),
        (b'{"add.out": ["v2/6;0"]}', "'v2/6;0' is not a kernel key"),
        (b'{"add.out": [] // one\n}', "JSON allows no comments"),
        (b'// one\n{"add.out": []}', "JSON allows no comments"),
        (b'/* one */\n{"add.out": []}', "JSON allows no comments"),
        (b'/* one */ // two\n["add.out"]', "JSON allows no comments"),
        (b"/* one */\nadd.out\n", "start a comment with #"),
        ("{\u201cadd.out\u201d: []}".encode(), "typographic quotes"),
        (b"a:\n\t- b\n", "never tabs"),
        (b"operators:\n- aten::add.out\n", "leave the `operators:` line out"),
        (b"operators: {}\net_kernel_metdata: {}\n", "Did you mean et_kernel_metadata"),
        (b"operators: {}\ndebug_info: [opsel.format=2]\n", "a newer opsel"),
        (b"- op: add.out\n- kernels: []\n", "entry 2: the entry has neither"),
        (b"- func: add.Tensor\n  inherits: aten::add.Tensor\n", "Edge dialect"),
        (b"- !!python/object/apply:os.getcwd []\n", "expected text"),
        (b"a: &a [*a]\n", "no finished anchor"),
        (b"[" * 100_000, "limit of 32 levels"),
        (b"- " * 1000 + b"x", "limit of 32 levels"),
        (LAUGHS.encode(), "limit of 200,000 values"),
        (EXPLOSION.encode(), "limit of 4,096 kernels"),
        (b"acme::" + b"x" * 300, "limit of 256 characters"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_and_earlier_outputs_stay(content, cause, here):
    opsel("generate", ADD, "-o", "out")
    before = {path: path.read_bytes() for path in here.glob("out/**/*.*")}
    (here / "input").write_bytes(content)
    message = refusal("generate", "mul.out", "input", "-o", "out")
    assert cause in message and "input" in message
    assert {path: path.read_bytes() for path in here.glob("out/**/*.*")} == before


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["inspect", "{aten::add.out:[Float]}"], "the shell or CMake probably removed them"),
        (["inspect", "a.pte,b.pte"], "an argument of its own"),
        (["inspect", "models/add"], "There is no folder models"),
        (["inspect", "."], "holds no model"),
        (["inspect", "@absent"], "absent: no such file"),
        (["inspect", "aten:add.out"], "Did you mean aten::add.out"),
        (["inspect", "Y", "--dtypes", "flot"], "Did you mean Float"),
        (["inspect", "Y", "--kernels", "portible"], "Did you mean portable"),
        (["inspect", "Y", "--executorch-root", "."], "not an ExecuTorch tree"),
        (["inspect", "Y", "--formt", "json"], "opsel inspect --help"),
        (["generate", "-o", "out"], "to select nothing, pass N"),
        (["generate", "Y"], "-o DIR"),
        (["generate", "--model_file_path", "Y", "-o", "out"], "Y: no such file"),
        (["model.pte"], "Did you mean `opsel inspect model.pte`?"),
        (["model.pte", "-o", "out"], "Did you mean `opsel generate model.pte -o out`?"),
        (["genrate"], "Did you mean generate?"),
    ],
)
def test_a_bad_command_line_is_named(args, cause, here):
    assert cause in refusal(*args)
    assert not os.listdir(here)


def test_an_error_in_an_argument_file_has_its_line(here):
    (here / "list").write_text("add.out\n\nabsent.pte\n")
    assert "list:3: absent.pte: no such file" in refusal("inspect", "@list")


def test_argument_files_neither_loop_nor_multiply(here):
    (here / "a").write_text("@b")
    (here / "b").write_text("@a")
    assert "includes itself" in refusal("inspect", "@a")
    for level in range(20):
        (here / f"l{level}").write_text(f"@l{level + 1}\n" * 50)
    (here / "l20").write_text("add.out")
    assert opsel("inspect", "@l6", "--format=list").stdout == "aten::add.out\n"
    assert "limit of 16 levels" in refusal("inspect", "@l0")


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_DATA and /dev/zero")
@pytest.mark.parametrize(("selector", "limit"), [("huge", "16 MiB"), ("/dev/zero", "128 MiB")])
def test_oversized_input_is_refused_under_a_memory_cap(selector, limit, here):
    import resource

    with open("huge", "wb") as file:
        file.write(b"aten::add.out\n" * 10_000)
        file.truncate(3 << 30)
    result = opsel_process(
        "check",
        selector,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (200 << 20,) * 2),
    )
    assert result.status == 2 and f"limit of {limit}" in result.stderr
