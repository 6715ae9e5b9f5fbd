"""Each piece of advice appears with its evidence, goes with it, and states a true saving."""

import pytest

from support import MODELS, need_program
from support.cmake import run, sdk_flags
from support.firmware import binutils_size, program_report

LOGGING = ("-DLOGGING",)


def advice_of(path, *args):
    return {item["topic"]: item for item in program_report(path, *args)["advice"]}


def flash(path):
    return binutils_size(path)[0]


def test_a_lean_program_gets_advice_only_on_what_its_model_does_not_use(linker):
    assert advice_of(linker.link()).keys() == {"operators", "prims"}


def test_printf_names_the_posix_pal(linker):
    path = linker.link(flags=LOGGING)
    advice = advice_of(path)
    assert "pulled in by the POSIX PAL" in advice["printf"]["finding"]
    assert "EXECUTORCH_PAL_DEFAULT=minimal" in advice["printf"]["fix"]
    assert "nano.specs" in advice["printf"]["fix"]
    grown = flash(path) - flash(linker.link())
    assert 0.8 * grown < advice["printf"]["flash_bytes"] <= grown
    assert "POSIX PAL" in advice["heap"]["finding"]


def test_the_small_c_library_is_not_advised_twice(linker):
    advice = advice_of(linker.link(flags=LOGGING, link=("--specs=nano.specs",)))
    assert "nano.specs" not in advice["printf"]["fix"] + advice["heap"]["fix"]


def test_logging(linker):
    path = linker.link(flags=LOGGING)
    advice = advice_of(path)["logging"]
    assert "3 functions can write" in advice["finding"]
    assert "EXECUTORCH_ENABLE_LOGGING=OFF" in advice["fix"]
    assert advice["flash_bytes"] == pytest.approx(flash(path) - flash(linker.link()), rel=0.15)


def test_the_unwinder_names_the_function_that_throws(linker):
    path = linker.link(flags=("-DTHROWS", "-fexceptions"))
    advice = advice_of(path)["unwinder"]
    assert "pulled in by check" in advice["finding"] and "-fno-exceptions" in advice["fix"]
    assert 4000 < advice["flash_bytes"] <= flash(path) - flash(linker.link())


def test_a_registry_with_spare_slots(linker):
    path = linker.link(flags=("-DSLOTS=2000",))
    advice = advice_of(path)["registry"]
    assert "2,000 slots, and 6 kernels" in advice["finding"]
    assert advice["ram_bytes"] == (2000 - 6) * 12


def test_operators_that_no_model_uses(linker):
    path = linker.link()
    embedded = advice_of(path)["operators"]["finding"]
    assert embedded.startswith("no embedded model uses 3 linked operators")
    assert "aten::add.out" not in embedded
    advice = advice_of(path, MODELS / "add_mul.pte", MODELS / "keyword_spotting.pte")["operators"]
    assert advice["finding"].endswith("1 linked operator: aten::tanh.out")
    saved = flash(path) - flash(linker.link(without="tanh"))
    assert advice["flash_bytes"] == pytest.approx(saved, rel=0.05)


def test_prims_that_no_model_uses(linker):
    path = linker.link()
    report = program_report(path)
    advice = advice_of(path)["prims"]
    assert "2 linked prim operators" in advice["finding"] and "--prune-prims" in advice["fix"]
    assert 0.7 * report["groups"]["prims"] < advice["flash_bytes"] <= report["groups"]["prims"]
    with_sizes = advice_of(path, MODELS / "dynamic_shapes.pte")
    assert "1 linked prim operator" in with_sizes["prims"]["finding"]


def test_a_model_that_is_copied_to_ram(linker):
    advice = advice_of(linker.link(flags=("-DMODEL_QUALIFIER=",)))["model-in-ram"]
    assert "the_model is writable" in advice["finding"]
    assert advice["ram_bytes"] == (MODELS / "add.pte").stat().st_size


def test_position_independent_code_matters_only_in_firmware(linker):
    assert "POSITION_INDEPENDENT_CODE=OFF" in advice_of(linker.link("cortex-m4-pic"))["pic"]["fix"]
    assert "pic" not in advice_of(linker.link("host"))


@pytest.mark.parametrize("level", ["-O0", "-Os", "-O2"])
def test_unoptimised_code_is_said_first(here, level):
    (here / "kernel.cpp").write_text(
        "#include <executorch/runtime/core/evalue.h>\n"
        "int count(executorch::runtime::EValue** stack) {\n"
        "  auto& in = stack[0]->toTensor();\n"
        "  return in.numel() + in.dim() + in.sizes().size();\n}\n"
    )
    run(need_program("g++"), *sdk_flags(), level, "-shared", "-fPIC", "kernel.cpp", "-o", "lib.so")
    topics = [*advice_of("lib.so")]
    assert topics[:1] == ["unoptimised"] if level == "-O0" else "unoptimised" not in topics


def test_the_verifier(linker, here):
    (here / "verifier.cpp").write_text(
        "namespace flatbuffers { struct Verifier { int Check(); }; }\n"
        "int flatbuffers::Verifier::Check() { return 1; }\n"
    )
    keep = "-Wl,--undefined=_ZN11flatbuffers8Verifier5CheckEv"
    advice = advice_of(linker.link(link=(here / "verifier.cpp", keep)))["verification"]
    assert "EXECUTORCH_ENABLE_PROGRAM_VERIFICATION=OFF" in advice["fix"]
