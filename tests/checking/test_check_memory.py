"""A model that outgrows `opsel_memory.h`: a gap, no matter, or undecided."""

import pytest

import opsel as library
from support import DATA, MODELS, opsel
from support.binaries import ANDROID, CORTEX_M, HOST, compile_object, converted, link, zipped
from support.binaries import registration as registering
from support.checks import ENOUGH_MEMORY, checked, gaps, generated, record
from support.selections import ADD

pytestmark = pytest.mark.usefixtures("here")

STREAM, RETRAINED, WIDE = (DATA / f"cases/stream{end}.pte" for end in ("", "_retrained", "_wide"))
TOO_LARGE, UNDECIDED = [f"memory {WIDE}"], [f"? memory {WIDE}"]
GC = "-Wl,--gc-sections"


@pytest.fixture(scope="module")
def ops():
    return registering(*library.load(STREAM).selection.operators) + record(STREAM)


def application(compiler, *flags, model=STREAM):
    """An object that takes only a size from the header, so that no code refers to its mark."""
    header = generated("opsel_memory.h", model).replace("#pragma once", "")
    source = f"{header}\nchar planned[OPSEL_PLANNED_BYTES];"
    return compile_object("main.o", source, compiler, "-ffreestanding", *flags)


@pytest.mark.parametrize("flags", [(), ("-flto",)], ids=["plain", "lto"])
def test_firmware_that_includes_the_header_has_a_gap(flags, ops):
    link("app", ops, CORTEX_M, application(CORTEX_M, *flags), GC, *flags)
    for build in ("app", converted("app", "fw.hex", "ihex"), converted("app", "fw.bin", "binary")):
        (gap,) = checked(WIDE, "--against", build, ENOUGH_MEMORY)["gaps"]
        assert gap["kind"] == "memory" and "2,592" in gap["problem"] and "352" in gap["problem"]
        assert gaps(RETRAINED, "--against", build) == []


def test_firmware_that_does_not_include_it_has_pools_of_its_own(ops):
    converted(link("app", ops, CORTEX_M, GC), "fw.hex", "ihex")
    assert gaps(WIDE, "--against=app") == gaps(WIDE, "--against=fw.hex") == []


def test_the_header_that_was_compiled_counts_though_the_record_is_newer():
    ops = registering(*library.load(WIDE).selection.operators) + record(WIDE)
    link("app", ops, HOST, application(HOST), GC)
    assert gaps(WIDE, "--against=app") == TOO_LARGE


def test_a_library_alone_does_not_show_what_its_application_includes(ops):
    link("libops.so", ops, HOST, "-shared", GC)
    assert gaps(WIDE, "--against=libops.so") == UNDECIDED
    assert gaps(WIDE, "--against=libops.so", ENOUGH_MEMORY) == []
    link("app", "", HOST, application(HOST), GC)
    assert gaps(WIDE, "--against=libops.so", "--against=app") == TOO_LARGE
    shared = link("arm64.so", ops, ANDROID["arm64-v8a"], "-shared", GC)
    zipped("app.aar", {"jni/arm64-v8a/libops.so": shared})
    assert gaps(WIDE, "--against=app.aar") == []


def test_a_compiler_for_which_the_header_leaves_no_mark_is_undecided(ops):
    link("app", ops, HOST, application(HOST, "-U__ELF__"), GC, "-U__ELF__")
    assert gaps(WIDE, "--against=app") == UNDECIDED


def test_a_selection_does_not_show_it_either():
    opsel("generate", STREAM, "--kernels=portable", "-o", "ops")
    for build in ("ops", "ops/portable", STREAM):
        assert gaps(WIDE, "--against", build) == UNDECIDED
    result = opsel("check", WIDE, "--against=ops", ENOUGH_MEMORY)
    assert result.status == 0 and result.stdout.splitlines()[0].endswith("assuming enough-memory")
    opsel("generate", WIDE, "-o", "update")
    assert gaps("update", "--against=ops") == ["? memory the selection"]


def test_a_model_is_measured_for_the_builds_release():
    opsel("generate", STREAM, "--executorch-version=1.0.1", "-o", "old")
    assert gaps(STREAM, "--against=old") == []
    (doubt,) = library.check(library.load(STREAM), "old").undecided
    assert "--executorch-version" in doubt.fix


def test_a_stored_selection_carries_its_sizes_to_the_next_header(here):
    opsel("generate", MODELS / "keyword_spotting.pte", "-o", "first")
    (here / "shown.yaml").write_text(opsel("inspect", "first", "--format=yaml").stdout)
    for stored in ("first/selected_operators.yaml", "shown.yaml"):
        assert "#define OPSEL_PLANNED_BYTES 2560\n" in generated("opsel_memory.h", ADD, stored)


def test_no_size_is_promised_for_a_stored_selection_that_lacks_its_own():
    opsel("generate", STREAM, "--executorch-version=1.0.1", "-o", "old")
    for stored in (DATA / "released/ffd992e/add_half.yaml", "old/selected_operators.yaml"):
        header = generated("opsel_memory.h", ADD, stored)
        assert "#define OPSEL_PLANNED_BYTES" not in header
        assert "#define OPSEL_MODEL_ADD_FORWARD_PLANNED_BYTES 48" in header
