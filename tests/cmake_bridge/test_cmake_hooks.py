"""The two hooks, on a tree with the shape of ExecuTorch's."""

import re

import pytest

from support import DATA, need_program, opsel
from support.cmake import ctest, flat, run
from support.mini_executorch import QUANTIZED_ADD, hook, project_with_executorch
from support.selections import ADD_HALF, ADD_MUL, library_yaml

REPLACING, IN_PLACE = hook("executorch"), hook("in-place")
PORTABLE_ONLY = "-DWITHOUT=optimized;quantized"
APP = "add_executable(app slots.cpp)\ntarget_link_libraries(app executorch_core {})\n"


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
        IN_PLACE,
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
    assert "no work to do" in installed[0].build()


@pytest.mark.parametrize(
    ("source", "options", "slots"),
    [
        ("", "", 1),
        ("int kept = register_kernel(gate);", "", 2000),
        ("int kept = register_kernel(gate);", "PROVIDED;acme::gate.out", 2),
    ],
    ids=["counted", "uncounted", "declared"],
)
def test_in_place_the_registry_stays_full_where_it_cannot_count(source, options, slots, tmp_path):
    project = project_with_executorch(tmp_path, "add_library(own STATIC own.cpp)")
    project.write("own.cpp", source)
    output = project.configure(
        IN_PLACE,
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
        ([IN_PLACE, "-DWITHOUT=portable;optimized"], "-DEXECUTORCH_BUILD_PORTABLE_OPS=ON"),
        (
            [IN_PLACE, PORTABLE_ONLY, f"-DOPSEL_SELECT={QUANTIZED_ADD}"],
            "-DEXECUTORCH_BUILD_KERNELS_QUANTIZED=ON",
        ),
        ([IN_PLACE, f"-DOPSEL_SELECT={DATA}/faults/delegated.pte"], "BUILD_XNNPACK=ON"),
        ([REPLACING, "-DWITHOUT=executorch_kernels"], "Use the hook opsel-in-place.cmake"),
        (
            [
                REPLACING,
                "-DOPSEL_SELECT=acme::gate.out",
                "-DOPSEL_SELECT_OPTIONS=KERNELS;acme.yaml",
            ],
            "write LINKED_WHOLE in place of KERNELS",
        ),
        (
            [REPLACING, "-DOPSEL_SELECT=acme::gate.out"],
            '"PROVIDED;acme::gate.out" to OPSEL_SELECT_',
        ),
    ],
)
def test_what_a_hook_cannot_serve_stops_it_with_advice(options, message, tmp_path):
    project = project_with_executorch(tmp_path, "")
    project.write("acme.yaml", library_yaml("acme::gate.out"))
    assert message in flat(project.configure("-DOPSEL_SELECT=add.pte", *options, ok=False))


def test_a_library_that_is_linked_by_name_is_reported_and_gets_a_full_registry(tmp_path):
    project = project_with_executorch(tmp_path, APP.format("portable_ops_lib"))
    selects = ("-DOPSEL_SELECT=add.pte", "-DEXECUTORCH_SELECT_OPS_LIST=aten::add.out")
    output = flat(project.configure(REPLACING, PORTABLE_ONLY, *selects))
    assert re.search("Warning.*portable_ops_lib, which app links, .*opsel-in-place.cmake", output)
    project.build("app")
    assert run(project.binary / "app") == "portable_ops_lib\n2000"


def test_a_stock_library_beside_executorch_kernels_is_not_registered_twice(tmp_path):
    other = "add_executable(other slots.cpp)\ntarget_link_libraries(other executorch_kernels)"
    app = APP.format("executorch_kernels quantized_ops_lib")
    project = project_with_executorch(tmp_path, app + other)
    project.configure(REPLACING, "-DWITHOUT=optimized", f"-DOPSEL_SELECT=add.pte;{QUANTIZED_ADD}")
    project.build("app", "other")
    registered = [sorted(run(project.binary / name).split()[:-1]) for name in ("app", "other")]
    assert registered[0] == ["opsel_ops_portable", "quantized_ops_lib"]
    assert registered[1] == ["opsel_ops_portable", "opsel_ops_quantized"]


def test_full_archives_are_installed_with_a_full_registry(tmp_path):
    project = project_with_executorch(tmp_path, APP.format("executorch_kernels"))
    prefix = f"-DCMAKE_INSTALL_PREFIX={tmp_path}/prefix"
    project.configure(REPLACING, PORTABLE_ONLY, "-DOPSEL_SELECT=add.pte", prefix)
    assert "opsel-in-place.cmake" in project.build("install")
    assert run(project.binary / "app") == "opsel_ops_portable\n1"
    assert slots_in(project, tmp_path / "prefix/lib/libexecutorch_core.a") == 2000


def test_with_the_portable_operators_off_their_kernels_come_from_the_tree(tmp_path):
    project = project_with_executorch(tmp_path, APP.format("executorch_kernels"))
    options = ("-DWITHOUT=portable;optimized", "-DOPSEL_SELECT=add.pte", "-DOPSEL_MODEL_TESTS=ON")
    assert "opsel_portable_kernels: 1 of 5 files" in project.configure(REPLACING, *options)
    assert "op_add.cpp" in project.build("app")
    assert run(project.binary / "app") == "opsel_ops_portable\n1"
    assert "opsel_ops.add" in run(need_program("ctest"), "--test-dir", project.binary, "-N")


def test_in_place_serves_a_model_that_the_build_makes_under_make(tmp_path):
    rule = """add_custom_command(OUTPUT made.pte VERBATIM
      COMMAND "${CMAKE_COMMAND}" -E copy "${CMAKE_SOURCE_DIR}/add.pte" made.pte)"""
    project = project_with_executorch(tmp_path, rule, generator="Unix Makefiles")
    project.configure(IN_PLACE, PORTABLE_ONLY, f"-DOPSEL_SELECT={project.binary}/made.pte")
    project.build("portable_ops_lib")
    archive = project.binary / "executorch/kernels/portable/libportable_ops_lib.a"
    symbols = run(need_program("nm"), "-C", archive)
    assert re.findall(r"U \w+::native::(\w+)\(", symbols) == ["add_out"]
    assert slots_in(project, project.binary / "executorch/libexecutorch_core.a") == 1
