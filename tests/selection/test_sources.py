"""C, C++ and assembly that hold models are read whole, or refused at the line."""

import os
import random
import shutil
import struct
import subprocess

import pytest

import opsel as library
from opsel.files import limits
from support import MODELS, need_program, opsel
from support.programs import as_c_array
from support.selections import ADD, ADD_HALF, ADD_MUL, dtypes_of, inspected, refusal

FIRST = as_c_array(ADD_HALF.read_bytes(), "const unsigned char first[] = {")
SECOND = ADD_MUL.read_bytes()
BOTH = {"aten::add.out": ["Float", "Half"], "aten::mul.out": ["Float"]}
TFLITE = b"\x1c\0\0\0TFL3" + bytes(40)


def items(data, form="0x{:02x}"):
    rows = (data[at : at + 12] for at in range(0, len(data), 12))
    return ",\n".join(", ".join(map(form.format, row)) for row in rows)


def signed(data):
    return struct.unpack(f"{len(data)}b", data)


def words(data, code):
    data += bytes(-len(data) % 8)
    return struct.unpack(f"<{len(data) // struct.calcsize(code)}{code}", data)


def characters(data):
    return ", ".join(f"'{chr(b)}'" if chr(b) in 'ET12,"{/' else f"'\\x{b:02x}'" for b in data)


def strings(data):
    spelt = [chr(b) if chr(b) in "ET/*;" else '\\"' if b == 34 else f"\\{b:03o}" for b in data]
    return "\n".join(f'"{"".join(spelt[at : at + 20])}"' for at in range(0, len(data), 20))


def lines(directive, data, form="0x{:02x}"):
    return "".join(f"  {directive} {row.rstrip(',')}\n" for row in items(data, form).split("\n"))


FORMS = {
    "typedef": lambda m: f"const u8 b[] = {{{items(m)}}};",
    "macro attribute": lambda m: f"const MODEL_T b[] DATA_ALIGN(16) = {{\n{items(m)}\n}};",
    "decimal": lambda m: f"char b[] = {{{items(m, '{}')},}};",
    "signed": lambda m: f"int8_t b[] = {{{items(signed(m), '{}')}}};",
    "octal": lambda m: f"char b[] = {{{items(m, '0{:o}')}}};",
    "suffix": lambda m: f"char b[] = {{{items(m, '0X{:02X}U')}}};",
    "cast": lambda m: f"char b[] = {{{items(m, '(char)0x{:02x}')}}};",
    "static_cast": lambda m: f"char b[] = {{{items(m, 'static_cast<char>({})')}}};",
    "std::byte": lambda m: f"std::byte b[] = {{{items(m, 'std::byte{{{}}}')}}};",
    "std::array": lambda m: f"std::array<uint8_t, {len(m)}> b{{{{{items(m)}}}}};",
    "vector": lambda m: f"const std::vector<uint8_t> b = {{{items(m)}}};",
    "characters": lambda m: f"char b[] = {{{characters(m)}}};",
    "string": lambda m: f"const char b[] =\n{strings(m)};",
    "two declarators": lambda m: f"char a[] = {{1, 2}}, b[] = {{{items(m)}}};",
    "rows": lambda m: f"char b[2][2000] = {{{{1, 2, 3}}, {{{items(m)}}}}};",
    "struct": lambda m: f'struct model b[] = {{{{"b", {len(m)}, {{{items(m)}}}, 1000}}}};',
    "ifdef": lambda m: f"char b[] = {{\n#ifdef A\n1, 2\n#else\n{items(m)}\n#endif\n}};",
    "define": lambda m: "#define B " + items(m).replace("\n", " \\\n") + "\nchar b[] = {B};",
    "comments": lambda m: "char b[] = {" + items(m).replace("\n", " // }; '\"\n/* 0, */") + "};",
    "16 bits": lambda m: f"uint16_t b[] = {{{items(words(m, 'H'), '0x{:04x}')}}};",
    "32 bits": lambda m: f"uint32_t b[] = {{{items(words(m, 'I'), '0x{:08x}u')}}};",
    "64 bits": lambda m: f"uint64_t b[] = {{{items(words(m, 'Q'), '0x{:016x}ULL')}}};",
    ".byte": lambda m: f".section .rodata\nb:\n{lines('.byte', m)}",
    ".word": lambda m: f"b: @ the model's words\n{lines('.word', words(m, 'I'))}",
    "armasm": lambda m: f"  AREA model, DATA\nb\n{lines('DCB', m)}",
}
REFERENCES = [
    'char b[] = {\n#embed "data/b.pte"\n};',
    'char b[] = {\n  # embed "data/b.pte" suffix(, 0)\n};',
    '#define PATH "data/b.pte"\nchar b[] = {\n#embed PATH\n};',
    'char b[] = {\n#include "data/b.inc"\n};',
    '#include "data/outer.h"',
    'b: .incbin "data/b.pte"',
    '.incbin "data\\\\b.pte"',
    "  INCBIN data/b.pte",
    'INCBIN(b, "data/b.pte");',
    '__asm__(".section .rodata\\n"\n  "b: .incbin \\"data/b.pte\\"\\n");',
    '#define BIN(f) asm(".incbin \\"" f "\\"")\nBIN("data/b.pte");',
    '.incbin "data/padded.bin", 16',
]


@pytest.mark.parametrize("form", FORMS)
def test_a_model_in_any_form_is_read_alone_and_as_the_second(form, here):
    (here / "alone").write_text(FORMS[form](SECOND))
    (here / "both").write_text(FIRST + FORMS[form](SECOND))
    assert dtypes_of("alone") == dtypes_of(ADD_MUL)
    assert dtypes_of("both") == BOTH


def test_adding_a_model_to_a_source_never_makes_the_selection_smaller(here):
    generator = random.Random(14)
    models = [ADD, ADD_HALF, ADD_MUL, MODELS / "add_mul.bpte", MODELS / "multi_method.pte"]
    for _ in range(30):
        chosen = generator.sample(models, 3)
        parts = [generator.choice(list(FORMS.values()))(model.read_bytes()) for model in chosen]
        for count in (1, 2, 3):
            text = "\n".join(generator.sample(parts[:count], count))
            (here / "models.c").write_text(text)
            found, wanted = library.load("models.c"), library.load(*chosen[:count])
            assert library.diff(found, wanted).same, text


@pytest.mark.parametrize("text", REFERENCES)
def test_a_file_that_the_source_pulls_in_is_read_and_recorded(text, here):
    (here / "src/data").mkdir(parents=True)
    (here / "src/data/b.pte").write_bytes(SECOND)
    (here / "src/data/padded.bin").write_bytes(bytes(16) + SECOND)
    (here / "src/data/b.inc").write_text(items(SECOND))
    (here / "src/data/outer.h").write_text('#include "outer.h"\nchar b[] = {\n#include "b.inc"\n};')
    (here / "src/alone").write_text(text)
    (here / "src/both.c").write_text(f"{FIRST}{text}\n")
    assert dtypes_of("src/alone") == dtypes_of(ADD_MUL)
    assert dtypes_of("src/both.c") == BOTH
    recorded = {os.path.basename(path) for path in library.load("src/both.c").files}
    assert recorded & {"b.pte", "b.inc", "padded.bin"}


def test_what_a_compiler_makes_of_an_array_is_read(here):
    (here / "m.c").write_text(FIRST + as_c_array(SECOND))
    subprocess.run([need_program("gcc"), "-S", "m.c"], check=True)
    assert dtypes_of("m.s") == BOTH


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ('char b[] = {\n#embed "absent.pte"\n};', "m.c:2: #embed names 'absent.pte'"),
        ('char b[] = {\n#include "absent.h"\n};', "m.c:2: #include names 'absent.h'"),
        ('#include "absent.inc"', "m.c:1: #include names 'absent.inc'"),
        (".incbin MODEL_PATH", "m.c:1: .incbin takes its file's name from a macro"),
        ('.incbin "empty.pte"', "empty.pte: the file is empty"),
        (as_c_array(SECOND.replace(b"ET12", b"ET13")), "m.c:2: this program has the format ET13"),
        (as_c_array(SECOND[:600]), "m.c:2: "),
        (
            f"char b[] = {{{items(SECOND[:24])},\n#if A\n1,\n#endif\n{items(SECOND[24:])}}};",
            "m.c:3: '#if A' stands inside a model's bytes",
        ),
        (
            f"char b[] = {{{items(SECOND[:24])},\nSIZE, {items(SECOND[25:])}}};",
            "m.c:3: the C array holds 'SIZE'",
        ),
        (f"char b[] = {{ROOT, {items(SECOND[1:])}}};", "m.c:1: a model starts here"),
        (
            "char b[] = {" + ", ".join(f"[{at}] = 0x{b:02x}" for at, b in enumerate(SECOND)) + "};",
            "m.c:1: a model starts here",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_a_second_model_that_cannot_be_read_is_refused_at_its_line(second, cause, here):
    (here / "empty.pte").touch()
    (here / "m.c").write_text(f"{second}\n{FIRST}")
    assert cause in refusal("inspect", "m.c")


def test_a_header_that_is_not_beside_the_source_is_a_warning(here):
    (here / "m.c").write_text(f'#include <stdint.h>\n#include "app/models.h"\n{FIRST}')
    result = opsel("inspect", "m.c")
    assert result.status == 0 and result.stderr.count("warning") == 1
    assert "m.c:2: #include names 'app/models.h'" in result.stderr


def test_a_tflite_model_in_an_array_is_named(here):
    array = as_c_array(TFLITE, "const unsigned char g_model[] DATA_ALIGN_ATTRIBUTE = {")
    (here / "alone.cc").write_text(f"char longer[] = {{{items(bytes(999))}}};\n{array}")
    assert "this is a .tflite" in refusal("inspect", "alone.cc")
    (here / "both.cc").write_text(array + FIRST)
    assert "warning: both.cc:2: this is a .tflite" in opsel("inspect", "both.cc").stderr


def test_a_bundles_program_counts_once(here):
    (here / "m.h").write_text(as_c_array((MODELS / "add_mul.bpte").read_bytes()))
    assert len(library.load("m.h", keep_programs=True).programs) == 1


def test_sources_past_a_limit_are_refused(here, monkeypatch):
    monkeypatch.setattr(limits, "INCLUDED_FILES", 2)
    monkeypatch.setattr(limits, "MODELS_IN_A_SOURCE", 2)
    for number in range(5):
        (here / f"{number}.h").write_text(f'#include "{number + 1}.h"\n')
    assert "limit of 2 files" in refusal("inspect", "0.h")
    (here / "many.h").write_text(as_c_array(SECOND * 3))
    assert "limit of 2 models" in refusal("inspect", "many.h")


@pytest.mark.parametrize("form", ["decimal", "string", "32 bits", ".byte"])
@pytest.mark.parametrize("name", ["model.cxx", "model.S", "model"])
def test_a_folder_takes_every_source_that_works_when_named(form, name, here):
    (here / "all").mkdir()
    shutil.copy(ADD_HALF, "all")
    (here / "all" / name).write_text("// " + "x" * 70_000 + "\n" + FORMS[form](SECOND))
    (here / "all/main.c").write_text('#include "tables.def"\nchar lut[] = {1, 2, 300};\n/* ')
    assert dtypes_of("all") == BOTH


def test_a_folder_follows_a_source_to_a_model_outside_it(here):
    (here / "all").mkdir()
    (here / "first.h").write_text(FIRST)
    shutil.copy(ADD_MUL, here)
    (here / "all/main.c").write_text('#include "../first.h"\n')
    (here / "all/blob.S").write_text('.incbin "../add_mul.pte"\n')
    assert dtypes_of("all") == BOTH
    os.unlink("add_mul.pte")
    assert "blob.S:1: .incbin names '../add_mul.pte'" in refusal("inspect", "all")


@pytest.mark.parametrize("name", ["b.pte", "more_models", "model.h"])
def test_a_dangling_link_in_a_folder_is_named(name, here):
    shutil.copy(ADD, here)
    os.symlink("gone.txt", "notes.txt")
    assert "warning: ./notes.txt is a dangling link" in opsel("inspect", ".").stderr
    os.symlink("gone", name)
    assert f"{name}: this is a dangling link" in refusal("inspect", ".")


def test_a_newer_program_in_a_folder_is_not_passed_over(here):
    shutil.copy(ADD, here)
    (here / "new.bin").write_bytes(SECOND.replace(b"ET12", b"ET13"))
    assert "the format ET13" in refusal("inspect", ".")


def test_a_folder_leaves_out_what_opsel_wrote_for_cmake(here):
    shutil.copy(ADD, here)
    opsel("generate", "mul.out", "--kernels=portable", "-o", "build/my_ops")
    shutil.copytree("build/my_ops/portable", "build/my_ops_portable")
    (here / "build/my_ops/CMakeFiles").mkdir()
    (here / "build/my_ops/CMakeFiles/select.json").write_text("{}")
    assert list(inspected(".")["operators"]) == ["aten::add.out"]
    assert list(inspected("build/my_ops")["operators"]) == ["aten::mul.out"]
