"""`check --against` a program that carries its selection in an ELF note."""

import pytest

import opsel as library
from opsel.emit.note import NOTE_FILE, note_source
from support import DATA, need_program, opsel
from support.binaries import (
    ANDROID,
    CORTEX_M,
    HOST,
    compile_object,
    converted,
    link,
    registration,
    static_library,
    zipped,
)
from support.checks import checked, gaps
from support.cmake import run
from support.selections import ADD, ADD_INT, ADD_MUL, refusal

pytestmark = pytest.mark.usefixtures("here")

NO_INT = ["dtype aten::add.out Int"]
ADD_ONLY = registration("aten::add.out")
BOTH = registration("aten::add.out", "aten::mul.out")


def note(*selectors, kernels=("portable",)):
    return library.generate(library.load(*selectors, kernels=kernels)).files[NOTE_FILE]


@pytest.mark.parametrize("compiler", [HOST, CORTEX_M], ids=["host", "cortex-m"])
def test_the_note_gives_the_dtypes(compiler):
    link("app", ADD_ONLY + note(ADD), compiler, "-s")
    assert gaps(ADD_INT, "--against=app") == NO_INT
    report = checked(ADD, "--against=app")
    assert report["dtypes_checked"] and "its ELF note" in report["rests_on"]
    assert not report["warnings"] and not report["notes"]


def test_the_note_is_read_in_a_static_library_and_for_each_abi():
    static_library("libops.a", compile_object("ops.o", ADD_ONLY + note(ADD)))
    assert gaps(ADD_INT, "--against=libops.a") == NO_INT
    members = {
        f"lib/{abi}/libapp.so": link(abi, ADD_ONLY + note(model), ANDROID[abi], "-shared")
        for abi, model in (("arm64-v8a", ADD), ("x86_64", ADD_INT))
    }
    assert gaps(ADD_INT, "--against", zipped("app.apk", members)) == [f"{NO_INT[0]} arm64-v8a"]


def test_without_the_note_only_names_are_judged_and_the_report_says_so():
    converted(link("app", ADD_ONLY + note(ADD), CORTEX_M), "app.hex", "ihex")
    report = checked(ADD_INT, "--against=app.hex")
    assert report["ok"] and not report["dtypes_checked"] and "dtypes" in report["not_checked"]
    assert "ELF note" in report["notes"][0]


def test_a_note_does_not_prove_that_the_registrations_were_linked():
    link("app", ADD_ONLY + note(ADD_MUL), HOST)
    (gap,) = checked(ADD_MUL, "--against=app")["gaps"]
    assert "the linker dropped" in gap["problem"] and "--whole-archive" in gap["fix"]
    report = checked(ADD, "--against=app")
    assert not report["dtypes_checked"] and "aten::mul.out" in report["warnings"][0]


def test_a_note_vouches_only_for_its_own_operators():
    link("app", BOTH + note(ADD), HOST)
    report = checked(ADD_MUL, "--against=app")
    assert report["ok"] and not report["dtypes_checked"]
    assert "the dtypes of aten::mul.out" in report["not_checked"]


def test_each_of_two_notes_counts():
    static_library(
        "lib.a", compile_object("a.o", note("mul.out")), compile_object("b.o", note(ADD))
    )
    link("app", BOTH, HOST, "-Wl,--whole-archive", "lib.a")
    assert checked(ADD_MUL, "--against=app")["dtypes_checked"]
    assert gaps(ADD_INT, "--against=app") == NO_INT


def test_a_wider_selection_beside_the_program_does_not_outvote_its_note():
    opsel("generate", ADD, ADD_INT, "-o", "release")
    link("release/app", ADD_ONLY + note(ADD), HOST)
    assert gaps(ADD_INT, "--against=release") == NO_INT


def test_the_note_gives_the_kernel_library():
    model = DATA / "faults/log_softmax_double.pte"
    source = registration("aten::_log_softmax.out")
    link("app", source + note("_log_softmax.out", kernels=["optimized"]), HOST)
    assert gaps(model, "--against=app") == ["refused aten::_log_softmax.out"]


def test_a_damaged_note_is_no_answer():
    link("app", ADD_ONLY + note_source("just: words\n"), HOST)
    assert "the note in app" in refusal("check", ADD, "--against=app")


def test_split_debug_information_has_the_note_and_is_no_build():
    link("out/app", ADD_ONLY + note(ADD), HOST, "-g")
    run(need_program("objcopy"), "--only-keep-debug", "out/app", "out/app.sym")
    assert "only debug information" in refusal("check", ADD, "--against=out/app.sym")
    assert gaps(ADD, "--against=out") == []


def test_a_log_tells_not_selected_from_dropped_by_the_linker(here):
    names = ("aten::add.out", "aten::mul.out", "aten::sub.out")
    (here / "uart.log").write_text("".join(f"Missing operator: [0] {name}\n" for name in names))
    link("app", ADD_ONLY + note(ADD_MUL), HOST)
    linked, dropped, unselected = checked("uart.log", "--against=app")["log_errors"]
    assert "is in app" in linked["cause"] and "not selected" in unselected["cause"]
    assert "the linker dropped" in dropped["cause"]
    for flag in ("--whole-archive", "-force_load", "/WHOLEARCHIVE"):
        assert flag in dropped["fix"]
