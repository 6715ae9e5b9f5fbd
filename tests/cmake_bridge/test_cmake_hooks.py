"""The in-place hook, on a tree with the shape of ExecuTorch's."""

import re

import pytest

from support import DATA, need_program, opsel
from support.cmake import ctest, flat, run
from support.mini_executorch import HOOK, QUANTIZED_ADD, project_with_executorch
from support.selections import ADD_HALF, ADD_MUL, library_yaml

PORTABLE_ONLY = "-DWITHOUT=optimized;quantized"


def slots_in(project, archive):
    program = project.binary / "by_path"
    run(need_program("g++"), project.source / "slots.cpp", archive, "-o", program)
    return int(run(program))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The tree, pruned in place for add_mul.pte and installed, with its build log."""
    root = tmp_path_factory.mktemp("in-place")
    project = project_with_executorch(
        root, "target_compile_definitions(portable_kernels PRIVATE ADDED_LATER)", compiles=True
    )
    project.configure(
        HOOK,
        "-DOPSEL_SELECT=add_mul.pte",
        "-DOPSEL_MODEL_TESTS=ON",
        f"-DOPSEL_MODEL_TEST_OPTIONS=MODELS;{ADD_HALF}",
        f"-DCMAKE_INSTALL_PREFIX={root}/prefix",
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
    )
    return project, root / "prefix/lib", project.build("install")


def test_in_place_install_compiles_no_unselected_kernel(installed):
    project, _, log = installed
    assert sorted(re.findall(r"(\w+)_kernels\.dir/cpu/(\w+)\.cpp", log)) == [
        ("optimized", "op_mul"),
        ("portable", "op_add"),
        ("portable", "op_mul"),
        ("portable", "shapes"),
    ]
    assert re.search(r"ADDED_LATER.*prelude.*op_add\.cpp", project.read("compile_commands.json"))


@pytest.mark.parametrize(
    ("archive", "kernels"),
    [
        ("portable_ops_lib", ["add_out", "mul_out"]),
        ("optimized_native_cpu_ops_lib", ["add_out", "unrolled_mul_out"]),
        ("optimized_ops_lib", ["unrolled_mul_out"]),
        ("quantized_ops_lib", []),
    ],
)
def test_in_place_each_stock_archive_registers_its_part(archive, kernels, installed):
    symbols = run(need_program("nm"), "-C", installed[1] / f"lib{archive}.a")
    assert sorted(re.findall(r"U \w+::native::(\w+)\(", symbols)) == kernels
    assert "puts" not in symbols


def test_in_place_the_installed_registry_fits_the_selection(installed):
    project, lib, _ = installed
    assert slots_in(project, lib / "libexecutorch_core.a") == 2


def test_in_place_model_tests_run_on_the_stock_targets_which_record_the_selection(installed):
    project = installed[0]
    tests = ctest(project.binary)
    assert tests["opsel_ops.add_mul"][0] and not tests["opsel_ops.add_half"][0]
    program = project.binary / "opsel_ops_test_add_mul"
    assert opsel("check", ADD_MUL, "--against", program).status == 0
    assert opsel("check", ADD_HALF, "--against", program).status == 1


def test_in_place_a_second_configure_compiles_nothing(installed):
    installed[0].configure()
    output = installed[0].build()
    assert "Building" not in output and "Linking" not in output


@pytest.mark.parametrize(
    ("source", "options", "slots"),
    [
        ("own.cpp", "", 1),
        ("gen/RegisterCodegenUnboxedKernelsEverything.cpp", "", 2000),
        ("gen/RegisterCodegenUnboxedKernelsEverything.cpp", "PROVIDED;acme::gate.out", 2),
    ],
    ids=["counted", "uncounted", "declared"],
)
def test_in_place_the_registry_stays_full_where_it_cannot_count(source, options, slots, tmp_path):
    project = project_with_executorch(tmp_path, f"add_library(own STATIC {source})")
    project.write(source, "")
    output = project.configure(
        HOOK,
        "-DOPSEL_SELECT=add.pte",
        "-DEXECUTORCH_SELECT_OPS_LIST=aten::add.out",
        f"-DOPSEL_SELECT_OPTIONS={options}",
    )
    assert ("own registers kernels that are not counted" in output) == (slots == 2000)
    project.build("executorch_core")
    assert slots_in(project, project.binary / "executorch/libexecutorch_core.a") == slots


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([HOOK, "-DWITHOUT=portable;optimized"], "-DEXECUTORCH_BUILD_PORTABLE_OPS=ON"),
        (
            [HOOK, PORTABLE_ONLY, f"-DOPSEL_SELECT={QUANTIZED_ADD}"],
            "-DEXECUTORCH_BUILD_KERNELS_QUANTIZED=ON",
        ),
        ([HOOK, f"-DOPSEL_SELECT={DATA}/faults/delegated.pte"], "BUILD_XNNPACK=ON"),
        (
            [
                HOOK,
                "-DOPSEL_SELECT=acme::gate.out",
                "-DOPSEL_SELECT_OPTIONS=KERNELS;acme.yaml",
            ],
            "write LINKED_WHOLE in place of KERNELS",
        ),
        (
            [HOOK, "-DOPSEL_SELECT=acme::gate.out"],
            '"PROVIDED;acme::gate.out" to OPSEL_SELECT_',
        ),
    ],
)
def test_what_a_hook_cannot_serve_stops_it_with_advice(options, message, tmp_path):
    project = project_with_executorch(tmp_path, "")
    project.write("acme.yaml", library_yaml("acme::gate.out"))
    assert message in flat(project.configure("-DOPSEL_SELECT=add.pte", *options, ok=False))


def test_in_place_serves_a_model_that_the_build_makes_under_make(tmp_path):
    rule = """add_custom_command(OUTPUT made.pte VERBATIM
      COMMAND "${CMAKE_COMMAND}" -E copy "${CMAKE_SOURCE_DIR}/add.pte" made.pte)"""
    project = project_with_executorch(tmp_path, rule, generator="Unix Makefiles")
    project.configure(HOOK, PORTABLE_ONLY, f"-DOPSEL_SELECT={project.binary}/made.pte")
    project.build("portable_ops_lib")
    archive = project.binary / "executorch/kernels/portable/libportable_ops_lib.a"
    symbols = run(need_program("nm"), "-C", archive)
    assert re.findall(r"U \w+::native::(\w+)\(", symbols) == ["add_out"]
    assert slots_in(project, project.binary / "executorch/libexecutorch_core.a") == 1
