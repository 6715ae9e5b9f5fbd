"""`check --against` a binary that carries the record of its build."""

import zlib

import pytest

import opsel as library
from opsel.emit.note import record_source
from opsel.executorch.dtypes import DType
from opsel.pruning import widening
from opsel.selection.stored import packed
from support import DATA, need_program, opsel
from support.binaries import (
    ANDROID,
    CORTEX_M,
    HOST,
    compile_object,
    converted,
    link,
    logs,
    registration,
    static_library,
    zipped,
)
from support.checks import ALL_DTYPES, checked, gaps, record
from support.cmake import run
from support.programs import program
from support.selections import ADD, ADD_HALF, ADD_INT, ADD_MUL, library_yaml, refusal

pytestmark = pytest.mark.usefixtures("here")

NO_INT, NO_HALF = ["dtype aten::add.out Int"], ["dtype aten::add.out Half"]
NO_MUL = ["operator aten::mul.out"]
ADD_ONLY = registration("aten::add.out")
BOTH = registration("aten::add.out", "aten::mul.out")
RELEASED = DATA / "released/ffd992e"


def test_every_image_of_firmware_is_judged_as_its_elf_file_is():
    link("app", ADD_ONLY + record(ADD), CORTEX_M, "-Wl,--gc-sections,-Ttext=0x08000000")
    for form in ("ihex", "srec", "binary"):
        converted("app", form, form)
    for build in ("app", "ihex", "srec", "binary"):
        assert gaps(ADD_HALF, "--against", build) == NO_HALF
        assert gaps(ADD_HALF, "--against", build, ALL_DTYPES) == NO_HALF
        assert gaps(ADD_MUL, "--against", build) == NO_MUL
        report = checked(ADD, "--against", build)
        assert report["ok"] and report["dtypes_checked"]
        assert not report["warnings"] and not report["notes"]


def test_each_stripped_library_of_an_app_is_judged_by_its_own_record():
    members = {}
    for abi, model in (("arm64-v8a", ADD), ("x86_64", ADD_INT)):
        members[f"jni/{abi}/libapp.so"] = link(
            abi, ADD_ONLY + record(model), ANDROID[abi], "-shared", "-Wl,--gc-sections"
        )
        run(need_program("llvm-strip"), abi)
    assert gaps(ADD_INT, "--against=arm64-v8a") == NO_INT
    assert gaps(ADD_INT, "--against", zipped("app.aar", members)) == [f"{NO_INT[0]} arm64-v8a"]


def test_the_record_is_read_in_a_static_library():
    static_library("libops.a", compile_object("ops.o", ADD_ONLY + record(ADD)))
    assert gaps(ADD_INT, "--against=libops.a") == NO_INT


def test_a_binary_with_no_record_is_undecided_on_dtypes():
    link("app", ADD_ONLY, CORTEX_M)
    report = checked(ADD_INT, "--against=app")
    assert gaps(ADD_INT, "--against=app") == ["? dtype aten::add.out"]
    assert not report["dtypes_checked"] and "--assume all-dtypes" in report["undecided"][0]["fix"]
    result = opsel("check", ADD_INT, "--against=app", ALL_DTYPES)
    assert result.status == 0
    assert result.stdout.startswith("OK: 1 operator found in app, assuming all-dtypes\n")
    opsel("generate", ADD, "-o", "ops")
    assert gaps(ADD_INT, "--against=app", "--against=ops") == NO_INT
    assert gaps(ADD, "--against=app", "--against=ops") == []


def test_the_table_that_was_compiled_counts_and_not_todays_rules(monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(widening, "REDUCED_FLOATS", frozenset())
        opsel("generate", ADD_HALF, "-o", "ops")
        link("app", ADD_ONLY + record(ADD_HALF), HOST)
    for build in ("ops", "app"):
        assert gaps(ADD_HALF, "--against", build) == ["dtype aten::add.out Float"]


def test_a_users_kernel_for_a_known_operator_keeps_its_unknown_switches(here):
    (here / "acme.yaml").write_text(library_yaml("add.out"))
    (here / "int.pte").write_bytes(program(["aten::add.out"], dtype=DType.Int))
    (here / "mul.pte").write_bytes(program(["aten::mul.out"], dtype=DType.Double))
    kernels = ["acme.yaml", "portable"]
    link("app", BOTH + record("int.pte", "mul.pte", kernels=kernels), HOST)
    assert gaps("int.pte", "mul.pte", "--against=app") == []
    loaded = library.load("int.pte", kernels=kernels)
    assert library.generate(loaded).record.scanned["aten::add.out"].any_tag


def test_a_record_outranks_a_name_that_the_application_holds():
    link("app", ADD_ONLY + logs("aten::mul.out") + record(ADD), HOST)
    assert gaps(ADD_MUL, "--against=app", ALL_DTYPES) == NO_MUL
    link("app", ADD_ONLY + logs("aten::mul.out") + record(ADD_MUL), HOST)
    assert gaps(ADD_MUL, "--against=app") == ["? operator aten::mul.out"]


def test_a_delegates_name_is_no_proof_even_if_a_model_of_the_build_needed_it():
    model = DATA / "cases/linear_xnnpack.pte"
    link("app", registration() + logs("XnnpackBackend") + record(model), HOST)
    assert gaps(model, "--against=app") == ["? backend XnnpackBackend"]
    assert gaps(model, "--against=app", "--provided=XnnpackBackend") == []


def test_a_record_does_not_prove_that_the_registrations_were_linked():
    link("app", ADD_ONLY + record(ADD_MUL), HOST)
    (gap,) = checked(ADD_MUL, "--against=app")["gaps"]
    assert "the linker dropped" in gap["problem"] and "--whole-archive" in gap["fix"]
    (doubt,) = checked(ADD, "--against=app")["undecided"]
    assert doubt["kind"] == "dtype" and "lacks aten::mul.out" in doubt["problem"]


def test_a_record_vouches_only_for_its_own_operators():
    link("app", BOTH + record(ADD), HOST)
    assert gaps(ADD_MUL, "--against=app") == ["? dtype aten::mul.out"]


def test_each_of_two_records_counts():
    objects = (compile_object("a.o", record("mul.out")), compile_object("b.o", record(ADD)))
    link("app", BOTH, HOST, *objects)
    assert gaps(ADD_MUL, "--against=app") == []
    assert gaps(ADD_INT, "--against=app") == NO_INT


def test_a_wider_selection_beside_the_binary_does_not_outvote_its_record():
    opsel("generate", ADD, ADD_INT, "-o", "release")
    link("release/app", ADD_ONLY + record(ADD), HOST)
    assert gaps(ADD_INT, "--against=release") == NO_INT


def test_the_record_gives_the_kernel_library():
    model = DATA / "faults/log_softmax_double.pte"
    source = registration("aten::_log_softmax.out")
    link("app", source + record("_log_softmax.out", kernels=["optimized"]), HOST)
    assert gaps(model, "--against=app") == ["refused aten::_log_softmax.out"]


def test_a_record_that_was_changed_or_cut_is_no_answer(here):
    image = converted(
        link("app", ADD_ONLY + record(ADD), CORTEX_M), "fw.bin", "binary"
    ).read_bytes()
    start = image.index(packed.MAGIC) + len(packed.MAGIC)
    for at in range(start + 1, start + 40, 3):
        for damaged in (image[:at], image[:at] + bytes([image[at] ^ 0x10]) + image[at + 1 :]):
            (here / "bad.bin").write_bytes(damaged)
            assert "cut short or damaged" in refusal("check", ADD, "--against=bad.bin")


def test_a_fact_that_this_version_does_not_know_is_never_passed_over(here):
    link("app", ADD_ONLY + record_source(["opsel.release=1.4", "opsel.only=these"]), HOST)
    (here / "fw.bin").write_bytes(packed.MAGIC + bytes([packed.VERSION + 1]) + bytes(99))
    for build in ("app", "fw.bin"):
        assert "Update opsel" in refusal("check", ADD, "--against", build)


def test_a_record_that_unpacks_hugely_is_refused(here):
    deflate = zlib.compressobj(wbits=-15)
    huge = deflate.compress(bytes(2 * packed.RECORD_BYTES)) + deflate.flush()
    (here / "fw.bin").write_bytes(packed.MAGIC + bytes([packed.VERSION]) + huge)
    assert "damaged" in refusal("check", ADD, "--against=fw.bin")


def test_a_released_note_proves_only_what_it_recorded(here):
    build = RELEASED / "add_half_with_note.elf"
    assert gaps(ADD_HALF, "--against", build) == gaps(ADD, "--against", build) == []
    assert gaps(ADD_INT, "--against", build) == NO_INT
    assert "memory" in checked(ADD_HALF, "--against", build)["not_checked"]
    damaged = build.read_bytes().replace(b"operators:", b"operators ")
    (here / "app").write_bytes(damaged)
    assert "the note in app" in refusal("check", ADD, "--against=app")


def test_a_released_selection_is_undecided_on_a_dtype_that_only_a_rule_would_add(here):
    """Byte with Char promotes to Short, so the rules allow it. The file does not say so."""
    text = (RELEASED / "add_half.yaml").read_text().replace("[Half]", "[Byte, Char, Half]")
    (here / "old.yaml").write_text(text)
    for dtype in (DType.Char, DType.Short, DType.Int):
        (here / f"{dtype.name}.pte").write_bytes(program(["aten::add.out"], dtype=dtype))
    assert gaps("Char.pte", "--against=old.yaml") == []
    assert gaps("Short.pte", "--against=old.yaml") == ["? dtype aten::add.out"]
    assert gaps("Int.pte", "--against=old.yaml") == NO_INT


def test_split_debug_information_is_no_build():
    link("out/app", ADD_ONLY + record(ADD), HOST, "-g")
    run(need_program("objcopy"), "--only-keep-debug", "out/app", "out/app.sym")
    assert "only debug information" in refusal("check", ADD, "--against=out/app.sym")
    assert gaps(ADD, "--against=out") == []


def test_the_prims_of_a_shared_runtime_that_was_not_given_are_undecided(here):
    view = "executorch_prim::et_view.default"
    link("libexecutorch.so", registration(view), HOST, "-shared")
    loading = (HOST, "-Wl,--no-as-needed", "-L.", "-lexecutorch")
    link("app", ADD_ONLY, *loading)
    assert gaps(view, "--against=app") == [f"? operator {view}"]
    assert gaps(view, "--against=app", "--against=libexecutorch.so") == []
    assert gaps(view, "--against=app", ALL_DTYPES) == []


def test_a_log_tells_not_selected_from_dropped_by_the_linker(here):
    names = ("aten::add.out", "aten::mul.out", "aten::sub.out")
    (here / "uart.log").write_text("".join(f"Missing operator: [0] {name}\n" for name in names))
    link("app", ADD_ONLY + record(ADD_MUL), HOST)
    linked, dropped, unselected = checked("uart.log", "--against=app")["log_errors"]
    assert "is in app" in linked["cause"] and "not selected" in unselected["cause"]
    assert "the linker dropped" in dropped["cause"]
    for flag in ("--whole-archive", "-force_load", "/WHOLEARCHIVE"):
        assert flag in dropped["fix"]
