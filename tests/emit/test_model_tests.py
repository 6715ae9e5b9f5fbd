"""opsel_add_model_tests, on the runtime and the prebuilt kernels of ExecuTorch's wheel."""

import os
import re
import shutil
import struct

import pytest

from opsel.pte.bundle import read_bundle
from opsel.pte.reader import read_model
from support import DATA, MODELS, REPO, need_package, need_program
from support.cmake import Project, ctest, run

RUNNABLE = [
    "add_mul.bpte",
    "control_flow.pte",
    "dynamic_shapes.pte",
    "external_weights.pte",
    "llama_bf16.pte",
    "multi_method.pte",
    "conv_channels_last.pte",
]
ODD_NAME = "it's a $model #1; \\ é.pte"
CASES = DATA / "cases"

# The wheel's prebuilt kernels register themselves, so these tests compile none. What is declared
# as provided is not, so that those models' tests fail.
HEAD = """
find_package(executorch CONFIG REQUIRED PATHS "{wheel}/share/cmake" NO_DEFAULT_PATH)
set(PREBUILT LINKED_WHOLE portable PROVIDED acme::preemph.out XnnpackBackend)
link_libraries(executorch::kernels_optimized)
"""


def project_with(root, text):
    return Project(root, HEAD.format(wheel=need_package("executorch")) + text, languages="CXX")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = project_with(
        tmp_path_factory.mktemp("model-tests"),
        "opsel_add_ops(ops SELECT models ${PREBUILT})\n"
        "opsel_add_model_tests(ops MODELS wrong.bpte two.h)",
    )
    for name in [*RUNNABLE, "external_weights.ptd", "linear_xnnpack.pte"]:
        project.write(f"models/{name}", (MODELS / name).read_bytes())
    project.write(f"models/{ODD_NAME}", (MODELS / "keyword_spotting.pte").read_bytes())
    project.write("models/no_weights.pte", (MODELS / "external_weights.pte").read_bytes())
    project.write("models/custom_op.pte", (DATA / "faults/custom_op.pte").read_bytes())
    project.write("wrong.bpte", with_a_wrong_output(MODELS / "add_mul.bpte"))
    arrays = ((name, (MODELS / f"{name}.pte").read_bytes()) for name in ("add", "add_int"))
    text = "".join(f"char {name}[] = {{{str(list(data))[1:-1]}}};\n" for name, data in arrays)
    project.write("two.h", text)
    project.configure()
    project.build()
    return project


def with_a_wrong_output(path):
    data = path.read_bytes()
    expected = read_bundle(data, path.name).cases[0].expected[0].data
    assert data.count(expected) == 1
    return data.replace(expected, struct.pack("<f", 12345) + expected[4:])


@pytest.fixture(scope="module")
def results(project):
    return ctest(project.binary)


@pytest.mark.parametrize("name", RUNNABLE)
def test_a_model_that_runs_passes(name, results):
    passed, output = results[f"ops.{name.partition('.')[0]}"]
    assert passed and "ran, output checksum" in output


def test_every_method_and_every_model_of_a_file_is_run(results):

    for method in read_model((MODELS / "multi_method.pte").read_bytes(), "").methods:
        assert f": {method.name} on inputs of 1: ran" in results["ops.multi_method"][1]
    assert results["ops.two"][1].count(": ran") == 2
    assert "the bundle's case 0: ran" in results["ops.add_mul"][1]


def test_a_path_stays_text(results):
    assert [passed for passed, output in results.values() if f"{ODD_NAME}: forward" in output] == [
        True
    ]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("wrong", "output 0 is not the bundle's expected one"),
        ("no_weights", "pass that after WEIGHTS"),
        ("custom_op", "' not found"),
        ("linear_xnnpack", "Backend XnnpackBackend is not registered"),
    ],
)
def test_a_failure_names_the_model_and_the_cause(name, cause, results):
    passed, output = results[f"ops.{name}"]
    assert not passed and re.search(rf"{name}\.b?pte: .*{cause}", output)


def test_a_wrong_output_shows_its_first_difference(results):
    assert re.search(r"element \[0, 0\] is [\d.]+, not 12345\n", results["ops.wrong"][1])


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    """What one test prints of each of a folder's models, by the name of the model's file."""
    project = project_with(
        tmp_path_factory.mktemp("bundles"),
        "opsel_add_ops(ops SELECT add.out ${PREBUILT})\n"
        "opsel_add_model_tests(ops MODELS models WEIGHTS training.ptd xnn_external.ptd\n"
        "                      LINK executorch::backend_xnnpack)",
    )
    for path in [*CASES.glob("*.bpte"), CASES / "training.pte", CASES / "xnn_external.pte"]:
        project.write(f"models/{path.name}", path.read_bytes())
    for name in ("training.ptd", "xnn_external.ptd"):
        project.write(name, (CASES / name).read_bytes())
    stream = (CASES / "stream.bpte").read_bytes()
    first, *later = read_bundle(stream, "").cases
    project.write("models/wrong_stream.bpte", stream.replace(later[1].expected[0].data, bytes(8)))
    for case in later:
        for side in ("inputs", "expected"):
            stream = stream.replace(getattr(case, side)[0].data, getattr(first, side)[0].data)
    project.write("models/restarts.bpte", stream)
    add = (MODELS / "add.pte").read_bytes()
    project.write("models/escape.pte", add.replace(b"forward", b"\x1b[2J\x07%s"))
    project.write("models/init.pte", add.replace(b"\7\0\0\0forward", b"\4\0\0\0init\0\0\0"))
    project.configure()
    project.build()
    printed = {}
    for name, line in re.findall(
        r"(?m)^.*/models/(\w+)\.b?pte: (.*)", ctest(project.binary)["ops.models"][1]
    ):
        printed.setdefault(name, []).append(line)
    return printed


@pytest.mark.parametrize(
    ("name", "runs"),
    {
        "channels_last": 1,
        "first_only": 1,
        "stream": 3,
        "training": 4,
        "xnn_external": 1,
        "init": 1,
    }.items(),
)
def test_dim_orders_state_and_weights_are_as_the_export_meant_them(name, runs, bundles):
    assert [": ran, " in line for line in bundles[name]] == [True] * runs


def test_a_bundles_cases_may_each_start_from_the_initial_state(bundles):
    assert all(": ran, " in line for line in bundles["restarts"][-3:])
    assert "case 2: output 0 is not the bundle's expected one" in bundles["wrong_stream"][-1]


def test_cases_for_a_method_that_the_model_lacks_fail(bundles):
    assert bundles["suite_of_other_method"] == [
        "the bundle has cases for 'predict', which is no method"
    ]


def test_a_methods_name_cannot_act_on_the_terminal(bundles):
    assert bundles["escape"][0].startswith(r"\x1b[2J\x07%s on inputs of 1: ran")


def test_a_changed_model_is_embedded_again(project, results):
    assert "Building" not in project.build()
    model = project.write("wrong.bpte", (MODELS / "add_mul.bpte").read_bytes())
    os.utime(model, (1e9, 1e9))
    project.build()
    assert ctest(project.binary)["ops.wrong"][0]


def test_a_model_that_an_older_file_replaced_is_embedded_again(tmp_path):
    project = project_with(
        tmp_path, "opsel_add_ops(ops SELECT model.bpte ${PREBUILT})\nopsel_add_model_tests(ops)"
    )
    project.write("model.bpte", (MODELS / "add_mul.bpte").read_bytes())
    project.configure()
    project.build()
    assert ctest(project.binary)["ops.model"][0]
    model = project.write("model.bpte", with_a_wrong_output(MODELS / "add_mul.bpte"))
    os.utime(model, (1e9, 1e9))
    project.build()
    assert not ctest(project.binary)["ops.model"][0]


def test_models_that_the_build_makes_share_one_test(tmp_path):
    project = project_with(
        tmp_path,
        f"""
add_custom_command(OUTPUT made.pte COMMAND ${{CMAKE_COMMAND}} -E copy "{MODELS}/lstm.pte" made.pte)
opsel_add_ops(ops SELECT made.pte "{MODELS}/add.pte" ${{PREBUILT}})
opsel_add_model_tests(ops)
""",
    )
    project.configure()
    project.build()
    passed, output = ctest(project.binary)["ops.models"]
    assert passed and "made.pte: forward" in output and "add.pte: forward" in output


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("ops", "nothing to run"),
        ("absent", "call opsel_add_ops(absent ...) first"),
        ("ops TOLERANCE small", "Give a number"),
        ("ops model.pte", "unexpected 'model.pte'"),
    ],
)
def test_a_call_that_cannot_test_anything_stops_the_configure(call, message, tmp_path):
    text = f"opsel_add_ops(ops SELECT add.out ${{PREBUILT}})\nopsel_add_model_tests({call})"
    assert message in " ".join(project_with(tmp_path, text).configure(ok=False).split())


def test_the_example_board_runs_constructors_and_reports_the_status_under_qemu(tmp_path):
    need_program("arm-none-eabi-g++"), need_program("qemu-system-arm")
    project = Project(
        tmp_path,
        "add_executable(app main.cpp board/board.c)"
        '\nfile(WRITE "${CMAKE_BINARY_DIR}/emulator" "${CMAKE_CROSSCOMPILING_EMULATOR}")',
        languages="C CXX",
    )
    shutil.copytree(REPO / "examples/firmware", project.source / "board")
    project.write(
        "main.cpp",
        '#include <cstdio>\nvolatile float half = 0.5f;\nint made = std::puts("constructed");\n'
        "int main() { return made >= 0 && half * 4 == 2 ? 0 : 1; }",
    )
    project.configure(f"--toolchain={project.source / 'board/cortex-m4.cmake'}")
    project.build()
    assert "constructed" in run(*project.read("emulator").split(";"), project.binary / "app")
