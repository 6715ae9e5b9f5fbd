"""`check --against` a program, a library or a flash image that a real compiler and linker made."""

import pytest

from support import MODELS, REPO, need_program, opsel
from support.binaries import (
    ANDROID,
    CORTEX_M,
    DECLARATIONS,
    HOST,
    RUNTIME,
    TARGETS,
    compile_object,
    converted,
    link,
    logs,
    registration,
    static_library,
)
from support.checks import ALL_DTYPES, checked, stock_gaps
from support.cmake import run
from support.programs import as_c_array
from support.selections import ADD, ADD_MUL, refusal

pytestmark = pytest.mark.usefixtures("here")

DELEGATED = MODELS / "linear_xnnpack.pte"
CLONE = "dim_order_ops::_clone_dim_order.out"
COPY = "dim_order_ops::_to_dim_order_copy.out"
OTHERS = ("aten::add.out", "aten::relu.out", "aten::sub.out")
NO_MUL = ["operator aten::mul.out"]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("form", ["table", "code"])
def test_a_name_counts_only_where_a_registration_refers_to_it(target, form):
    """`add` and `mul` end longer strings, and the other two are switch tags."""
    longer = ("native_call_aten::add.out", "native_call_aten::mul.out")
    extra = logs("Unhandled dtype %s for %s", COPY, CLONE, *longer)
    source = registration(*OTHERS, COPY, form=form, extra=extra)
    program = link("app", source, *TARGETS[target], "-O2", "-Wl,-O2")
    assert program.read_bytes().count(b"aten::add.out\0") == 1
    tail, tag = checked(ADD_MUL, CLONE, COPY, "--against=app")["gaps"]
    assert tail["name"] == "aten::mul.out" and "no registration" in tail["problem"]
    assert tag["name"] == CLONE and "no registration" in tag["problem"]


@pytest.mark.parametrize("target", ["host", "cortex-m", "arm64-v8a"])
def test_a_users_kernel_may_have_its_name_as_a_switch_tag(target):
    gate, switch = "acme::gate.out", logs("Unhandled dtype %s for %s", "acme::gate.out")
    link("tag", registration(*OTHERS, extra=switch), *TARGETS[target])
    assert stock_gaps(gate, "--against=tag") == [f"operator {gate}"]
    link("both", registration(gate, form="code", extra=switch), *TARGETS[target])
    assert stock_gaps(gate, "--against=both") == []


@pytest.mark.parametrize("before", [b"no ", b"%s ", b"x", b"a message about "])
def test_the_end_of_a_message_is_no_name(before, here):
    (here / "fw.bin").write_bytes(bytes(8) + before + b"aten::add.out\0")
    assert stock_gaps(ADD, "--against=fw.bin") == ["? operator aten::add.out"]


def test_a_name_that_the_app_prints_is_not_registered():
    found = stock_gaps(ADD_MUL, DELEGATED, "--against", REPO / "tests/data/cases/own_string.elf")
    assert found == [*NO_MUL, "? backend XnnpackBackend"]


def test_debug_information_and_symbols_register_nothing():
    named = "struct XnnpackBackend { int x; }; XnnpackBackend instance;"
    program = link("app", registration(*OTHERS, extra=named), HOST, "-g")
    assert b"XnnpackBackend\0" in program.read_bytes()
    assert stock_gaps(DELEGATED, "--against=app") == ["backend XnnpackBackend"]
    link("app", registration(backends=["XnnpackBackend"], extra=named), HOST, "-g")
    assert "delegate XnnpackBackend: in the build" in opsel("check", DELEGATED, "--against=app")[1]


def test_an_embedded_model_registers_nothing():
    model = as_c_array(ADD_MUL.read_bytes() + DELEGATED.read_bytes(), "unsigned char model[] = {")
    link("app", registration(*OTHERS, extra=model), CORTEX_M)
    assert stock_gaps(ADD_MUL, DELEGATED, "--against=app") == [*NO_MUL, "backend XnnpackBackend"]


@pytest.mark.parametrize("output_format", ["ihex", "srec", "binary"])
def test_a_flash_image_gives_its_programs_answer(output_format):
    extra = logs("Unhandled dtype %s for %s", CLONE, "native_call_aten::add.out")
    source = registration(*OTHERS, "aten::neg.out", extra=extra)
    converted(link("app", source, CORTEX_M, "-O2", "-Wl,-Ttext=0x08000000"), "image", output_format)
    assert stock_gaps(ADD_MUL, CLONE, "--against=image") == [*NO_MUL, f"operator {CLONE}"]


APPLE_VERSION = "-Wl,-platform_version,macos,12.0,12.0"


@pytest.mark.parametrize(
    ("triple", "library", "library_flags", "program_flags"),
    [
        (
            "arm64-apple-macos12",
            "libmul.dylib",
            [APPLE_VERSION, "-Wl,-install_name,@rpath/libmul.dylib"],
            [APPLE_VERSION, "-Wl,-e,_start", "app/libmul.dylib"],
        ),
        (
            "x86_64-pc-windows-msvc",
            "mul.dll",
            ["-Wl,/noentry,/opt:noref,/export:exported,/implib:mul.lib"],
            ["-Wl,/entry:start,/subsystem:console,/opt:noref,/include:exported,mul.lib"],
        ),
    ],
    ids=["apple", "windows"],
)
def test_apple_and_windows_programs_and_libraries(
    triple, library, library_flags, program_flags, here
):
    need_program("ld.lld")
    compiler = ("clang++", f"--target={triple}")
    named = "struct XnnpackBackend { int x; }; XnnpackBackend instance;"
    registering = compile_object("ops.o", registration(*OTHERS, extra=named), compiler, "-g")
    mul = registration("aten::mul.out", extra='extern "C" void exported() {}')
    linker = (
        *compiler,
        "-fuse-ld=lld",
        "-nostdlib",
        compile_object("runtime.o", RUNTIME, compiler),
    )
    (here / "app").mkdir()
    shared = ("-shared", *library_flags, "-o", f"app/{library}")
    run(*linker, compile_object("mul.o", mul, compiler), *shared)
    run(*linker, registering, *program_flags, "-o", "app/main.exe")
    static_library("ops.a", registering, mode="rcS")
    for build in ("app/main.exe", "ops.a"):
        assert stock_gaps(ADD_MUL, DELEGATED, "--against", build) == [
            *NO_MUL,
            "backend XnnpackBackend",
        ]
    assert stock_gaps(ADD_MUL, "--against=app") == []


@pytest.mark.parametrize("mode", ["rcs", "rcsT"])
def test_a_static_library_comes_with_the_flag_that_links_it_whole(mode):
    kernel = compile_object("kernel.o", DECLARATIONS + logs("Unhandled dtype %s for %s", CLONE))
    registering = compile_object("a_name_longer_than_sixteen.o", registration(*OTHERS))
    static_library("libops.a", kernel, registering, mode=mode)
    assert stock_gaps(ADD_MUL, CLONE, "--against=libops.a") == [*NO_MUL, f"operator {CLONE}"]
    report = checked(ADD, "--against=libops.a")
    assert "what the linker keeps" in report["not_checked"]
    for flag in ("--whole-archive libops.a", "-force_load,libops.a", "/WHOLEARCHIVE:libops.a"):
        assert flag in " ".join(report["notes"])


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_link_time_bytecode_is_neither_missing_nor_ok(compiler):
    registering = compile_object("ops.o", registration(*OTHERS), [compiler], "-flto")
    static_library("libops.a", registering, mode="rcS")
    message = refusal("check", ADD, "--against=libops.a")
    assert "libops.a(ops.o)" in message and "-flto" in message


def test_an_operator_that_two_libraries_register_is_a_gap():
    link("liba.so", registration(*OTHERS), HOST, "-shared")
    link("libb.so", registration("aten::sub.out", "aten::mul.out"), HOST, "-shared")
    result = opsel("check", ADD_MUL, "--against=liba.so", "--against=libb.so", ALL_DTYPES)
    assert result.status == 1
    assert "liba.so and libb.so both register aten::sub.out" in result.stdout
    members = [compile_object(name, registration(*OTHERS)) for name in ("a.o", "b.o")]
    static_library("libops.a", *members)
    assert "two members of libops.a" in checked(ADD, "--against=libops.a")["gaps"][0]["problem"]


def test_two_python_modules_are_not_one_program():
    for name, more in (("a", ()), ("b", ("aten::mul.out",))):
        init = f'extern "C" void PyInit_{name}() {{}}'
        link(f"{name}.so", registration(*OTHERS, *more, extra=init), HOST, "-shared")
    assert stock_gaps(ADD, "--against=a.so", "--against=b.so") == []
    assert stock_gaps(ADD_MUL, "--against=a.so", "--against=b.so") == [f"{NO_MUL[0]} a.so"]


def test_libraries_of_two_architectures_do_not_add_up():
    link("add.so", registration("aten::add.out"), ANDROID["arm64-v8a"], "-shared")
    link("mul.so", registration("aten::mul.out"), ANDROID["x86_64"], "-shared")
    assert stock_gaps(ADD_MUL, "--against=add.so", "--against=mul.so") == [
        "operator aten::mul.out arm64",
        "operator aten::add.out x86_64",
    ]


@pytest.mark.parametrize("output_format", ["elf32-littlearm", "ihex", "srec", "ar"])
def test_a_file_that_is_cut_short_is_not_an_answer(output_format, here):
    if output_format == "ar":
        objects = [compile_object(f"{n}.o", registration(OTHERS[n])) for n in (0, 1)]
        whole = static_library("whole", *objects).read_bytes()
    else:
        program = link("app", registration(*OTHERS), CORTEX_M)
        whole = converted(program, "whole", output_format).read_bytes()
    assert stock_gaps(ADD, "--against=whole") == []
    for size in (len(whole) // 2, len(whole) * 3 // 4, len(whole) - 20):
        (here / "cut").write_bytes(whole[:size])
        assert "cut short" in refusal("check", ADD, "--against=cut")
