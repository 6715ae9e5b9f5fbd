"""opsel_add_models, on the runtime of ExecuTorch's wheel."""

import os
import shutil
import subprocess

import pytest

from support import DATA, MODELS, REPO, need_package, opsel
from support.cmake import GENERATORS, Project, ctest, flat, run

CASES = DATA / "cases"
OLD, NEW = CASES / "stream.pte", CASES / "stream_retrained.pte"
MAIN = r"""
#include <stdio.h>
#include "net.h"
int main(void) {
  if (net_init()) return 1;
  for (int at = 0; at < NET_FORWARD_INPUT_0_COUNT; ++at) net_forward_input_0()[at] = 1;
  if (net_forward()) return 1;
  unsigned long hash = 2166136261u;
  for (int at = 0; at < NET_FORWARD_OUTPUT_0_BYTES; ++at)
    hash = (uint32_t)((hash ^ ((const uint8_t*)net_forward_output_0())[at]) * 16777619u);
  printf("checksum %08lx\n", hash);
}
"""
APP = "\nadd_executable(app main.c)\ntarget_link_libraries(app PRIVATE models)\n"


def project_with(root, text, generator="Ninja", languages="C CXX"):
    wheel = need_package("executorch")
    head = f'find_package(executorch CONFIG REQUIRED PATHS "{wheel}/share/cmake" NO_DEFAULT_PATH)\n'
    project = Project(root, head + text, generator, languages)
    project.write("main.c", MAIN)
    return project


def checksum(project):
    """Return what the application computes, which its model test must have computed too."""
    line = run(project.binary / "app").splitlines()[-1]
    for passed, output in ctest(project.binary).values():
        assert passed and line in output
    return line


# Between them, the two build tools meet each way of replacing the file, and both ways in which
# bytes reach the compiler: as numbers, and above 1 MiB by `.incbin`.
@pytest.mark.parametrize(("generator", "padding"), list(zip(GENERATORS, (1 << 20, 0), strict=True)))
def test_a_retrained_model_reaches_the_program_and_its_test(generator, padding, tmp_path):
    text = f"opsel_add_models(models MODELS net.pte)\nopsel_add_model_tests(models){APP}"
    project = project_with(tmp_path, text, generator)
    model = project.write("net.pte", OLD.read_bytes() + bytes(padding))
    project.configure()
    project.build()
    seen = [checksum(project)]
    for number, command in enumerate(["cp", "cp -p", "mv", "ln -sf"]):
        saved = tmp_path / f"{number}.pte"
        saved.write_bytes((NEW, OLD)[number % 2].read_bytes() + bytes(padding))
        os.utime(saved, (1e9, 1e9))
        subprocess.run([*command.split(), saved, model], check=True)
        compiled = [line for line in project.build().splitlines() if "Building" in line]
        assert len(compiled) == 1 and "net.cpp" in compiled[0]
        seen.append(checksum(project))
    assert seen[0] == seen[2] == seen[4] != seen[1] == seen[3]
    assert "Building" not in project.build()


def test_a_model_that_the_build_makes_is_embedded_and_made_again(tmp_path):
    project = project_with(
        tmp_path,
        """
add_custom_command(OUTPUT made.pte DEPENDS trained
                   COMMAND ${CMAKE_COMMAND} -E copy "${CMAKE_SOURCE_DIR}/trained" made.pte)
opsel_add_models(models MODELS net=made.pte HEADROOM 10%)"""
        + APP,
    )
    project.write("trained", OLD.read_bytes())
    project.configure()
    project.build()
    first = checksum(project)
    project.write("trained", NEW.read_bytes())
    project.build()
    assert checksum(project) != first


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("models add.pte", "name a target and its models"),
        ("models MODELS add.pte SHARED_ARENA stream.pte", "unexpected 'stream.pte'"),
        ("models MODELS add.pte HEADROOM", "HEADROOM has no value"),
        ('models MODELS "add.pte;stream.pte" SHARED_ARENA', "stream.pte: this model keeps state"),
        ("models MODELS add.pte add=stream.pte", "would both be add.h"),
        ("models MODELS add.pte SELECT aten::ad.out", "Did you mean"),
        (
            f"models MODELS add.pte)\nopsel_add_models(more MODELS add=stream.pte){APP}"
            "target_link_libraries(app PRIVATE more",
            "app links models and more",
        ),
    ],
)
def test_a_call_that_cannot_work_stops_the_configure(call, message, tmp_path):
    project = project_with(tmp_path, f"opsel_add_models({call})", languages="CXX")
    shutil.copy(MODELS / "add.pte", project.source), shutil.copy(OLD, project.source)
    assert message in flat(project.configure(ok=False))


def status_against(binary, *models):
    return [opsel("check", model, "--against", binary).status for model in models]


def test_one_word_selects_the_interpreter_away(tmp_path):
    text = "opsel_add_models(models MODELS net.pte ${FORM})\nopsel_add_model_tests(models)"
    project = project_with(tmp_path, text + APP)
    app = project.binary / "app"
    project.write("net.pte", OLD.read_bytes())
    project.configure()
    project.build()
    interpreted = checksum(project)
    assert "load_method" in run("nm", app)

    project.configure("-DFORM=DIRECT")
    project.build()
    assert checksum(project) == interpreted
    assert "load_method" not in run("nm", app)
    assert status_against(app, OLD, NEW) == [0, 1]
    shown = opsel("inspect", app)
    assert "aten::tanh.out" in shown.stdout and not shown.stderr

    project.write("net.pte", NEW.read_bytes())
    project.build()
    assert checksum(project) != interpreted
    assert status_against(app, OLD, NEW) == [1, 0]


def test_a_direct_models_test_fails_if_the_interpreter_gives_other_bytes(tmp_path):
    text = "opsel_add_models(models MODELS net.pte DIRECT)\nopsel_add_model_tests(models)"
    # Only direct calls name this kernel, and so only they get the other one.
    other = "\ntarget_compile_definitions(models PRIVATE tanh_out=atan_out)"
    project = project_with(tmp_path, text + other)
    project.write("net.pte", OLD.read_bytes())
    project.configure()
    project.build()
    passed, output = ctest(project.binary)["models.net"]
    assert not passed and "varied inputs: output 0 is not the interpreter's: element [" in output


def test_direct_calls_with_no_runtime_ask_for_the_tree(tmp_path):
    project = Project(tmp_path, f'opsel_add_models(m MODELS "{OLD}" DIRECT)', languages="CXX")
    assert "Name it after EXECUTORCH_ROOT" in flat(project.configure(ok=False))


def test_direct_calls_take_the_users_library_pruned_to_the_models_dtypes(tmp_path):
    project = project_with(
        tmp_path,
        """
file(GLOB sources basic/*.cpp)
add_library(basic STATIC EXCLUDE_FROM_ALL ${sources})
target_link_libraries(basic PUBLIC executorch::runtime)
opsel_add_models(models MODELS net.pte DIRECT PREFER_SPEED LIBRARY basic/functions.yaml basic)
add_executable(app main.c)
target_link_libraries(app PRIVATE models)""",
    )
    project.write("net.pte", (MODELS / "add.pte").read_bytes())
    shutil.copytree(REPO / "examples/app/basic", project.source / "basic")
    assert "Warning" not in project.configure()
    assert "// Float\n" in project.read("models/pruned.include/selected_op_variants.h")
    assert project.read("build.ninja").count(" -O2") == 3  # the model, the kernel and its helper
    assert "registration" not in project.build()
    assert "checksum" in run(project.binary / "app")
