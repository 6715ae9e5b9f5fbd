"""A selection is never stale: the first build after any change has the new one."""

import os
import shutil
import sys

import pytest

import opsel
from support import REPO
from support.cmake import GENERATORS, Project, flat
from support.selections import ADD, ADD_HALF, ADD_MUL, dtypes_of, library_yaml

each_generator = pytest.mark.parametrize("generator", GENERATORS)
BOTH = ["aten::add.out", "aten::mul.out"]
# The copy shows what a compiler would have read during the build.
CONSUMER = """
add_custom_command(OUTPUT used.yaml DEPENDS "${OPSEL_SELECTED_OPERATORS_YAML}" VERBATIM
  COMMAND "${CMAKE_COMMAND}" -E copy "${OPSEL_SELECTED_OPERATORS_YAML}" used.yaml)
add_custom_target(consumer ALL DEPENDS used.yaml)
"""
EXPORT = """
add_custom_target(export VERBATIM COMMAND "${CMAKE_COMMAND}" -E copy_directory
                  "${CMAKE_SOURCE_DIR}/exported" "${CMAKE_BINARY_DIR}/models")
"""
RULE = """
add_custom_command(OUTPUT made.pte DEPENDS model.pte VERBATIM
  COMMAND "${CMAKE_COMMAND}" -E copy "${CMAKE_CURRENT_SOURCE_DIR}/model.pte" made.pte)
add_custom_target(make_model DEPENDS made.pte)
"""
SELECT_MADE = 'opsel_select_ops(LIB_NAME ops SELECT "${CMAKE_BINARY_DIR}/made.pte")\n'


def built(project):
    project.build()
    return dtypes_of(project.binary / "used.yaml")


@each_generator
@pytest.mark.parametrize("folder", ["models", "models/first.pte"])
def test_what_a_depends_target_writes_is_read_in_the_same_build(folder, generator, tmp_path):
    call = f'opsel_select_ops(LIB_NAME ops SELECT "${{CMAKE_BINARY_DIR}}/{folder}" DEPENDS export)'
    project = Project(tmp_path, EXPORT + call + CONSUMER, generator)
    project.write("exported/first.pte", ADD.read_bytes())
    project.configure()
    assert list(built(project)) == ["aten::add.out"]
    project.write(
        f"exported/{'second' if folder == 'models' else 'first'}.pte", ADD_MUL.read_bytes()
    )
    assert list(built(project)) == BOTH


@each_generator
@pytest.mark.parametrize("layout", ["in source", "_deps"])
def test_a_new_model_inside_the_build_folder_is_followed(layout, generator, tmp_path):
    models = "models" if layout == "in source" else "_deps/models"
    call = f'opsel_select_ops(LIB_NAME ops SELECT "${{CMAKE_BINARY_DIR}}/{models}")'
    project = Project(tmp_path, call + CONSUMER, generator)
    if layout == "in source":
        project.binary = project.source
    (project.binary / models).mkdir(parents=True)
    shutil.copy(ADD, project.binary / models)
    project.configure()
    (project.binary / models / "notes.txt").write_text("not a model")
    assert "Configuring" not in project.build()
    shutil.copy(ADD_MUL, project.binary / models)
    assert list(built(project)) == BOTH


def test_a_new_file_in_kernel_sources_is_read(tmp_path):
    project = Project(tmp_path, "opsel_select_ops(LIB_NAME ops SELECT add KERNEL_SOURCES vendor)")
    project.write("vendor/first.cpp", "void first() {}")
    project.configure()
    project.write("vendor/second.cpp", "void second() {}")
    project.build()
    assert "second.cpp" in project.read("ops/selected_operators.cmake")


@each_generator
def test_an_older_file_in_the_models_place_is_followed(generator, tmp_path):
    call = "opsel_select_ops(LIB_NAME ops SELECT model.pte)"
    project = Project(tmp_path, call + CONSUMER, generator)
    model = project.write("model.pte", ADD.read_bytes())
    older = [project.write(f"old/{path.name}", path.read_bytes()) for path in (ADD_MUL, ADD_HALF)]
    for path in older:
        os.utime(path, (1e9, 1e9))
    project.configure()
    project.build()
    older[0].replace(model)
    assert list(built(project)) == BOTH
    model.unlink()
    model.symlink_to(older[1])
    assert built(project) == {"aten::add.out": ["Half"]}


def test_a_removed_model_leaves_a_folder_that_holds_the_build(tmp_path):
    project = Project(
        tmp_path, "opsel_select_ops(LIB_NAME ops SELECT . KERNELS portable)" + CONSUMER
    )
    project.binary = project.source / "build"
    project.write("add.pte", ADD.read_bytes())
    removed = project.write("add_mul.pte", ADD_MUL.read_bytes())
    project.configure()
    removed.unlink()
    assert list(built(project)) == ["aten::add.out"]


def test_a_reinstalled_opsel_selects_again(tmp_path):
    package = shutil.copytree(os.path.dirname(opsel.__file__), tmp_path / "site/opsel")
    shutil.copytree(REPO / "cmake", package / "share/cmake")
    program = tmp_path / "opsel"
    program.write_text(
        f'#!/bin/sh\nPYTHONPATH="{package.parent}" exec "{sys.executable}" -m opsel "$@"'
    )
    program.chmod(0o755)
    text = f'set(OPSEL_EXECUTABLE "{program}")\nopsel_select_ops(LIB_NAME ops SELECT add)'
    project = Project(tmp_path, text)
    project.configure()
    module = package / "emit/cmake_files.py"
    module.write_text(module.read_text().replace("OPSEL_BACKENDS", "OPSEL_REINSTALLED"))
    os.utime(module, (1e9, 1e9))
    project.build()
    assert "OPSEL_REINSTALLED" in project.read("ops/selected_operators.cmake")


def test_a_later_rule_is_still_known_after_a_fresh_configure(tmp_path):
    project = Project(tmp_path, SELECT_MADE + RULE + CONSUMER, "Unix Makefiles")
    project.write("model.pte", ADD.read_bytes())
    project.configure()
    project.build()
    project.configure("--fresh")
    project.write("model.pte", ADD_MUL.read_bytes())
    assert list(built(project)) == BOTH


def test_a_later_rule_for_a_file_that_already_exists_is_followed(tmp_path):
    project = Project(tmp_path, SELECT_MADE + RULE + CONSUMER)
    project.binary.mkdir()
    shutil.copy(ADD, project.binary / "made.pte")
    project.write("model.pte", ADD_MUL.read_bytes())
    project.configure()
    assert list(built(project)) == BOTH


def test_a_path_that_was_absent_once_is_read_at_the_next_configure(tmp_path):
    project = Project(tmp_path, SELECT_MADE)
    assert "selected at build time" in project.configure()
    shutil.copy(ADD, project.binary / "made.pte")
    assert "ops: 1 operator(s)" in project.configure()


def test_the_share_of_a_removed_library_goes(tmp_path):
    project = Project(
        tmp_path, "opsel_select_ops(LIB_NAME ops SELECT add.out KERNELS ${libraries})"
    )
    project.configure("-Dlibraries=optimized;portable")
    assert (project.binary / "ops_optimized").exists()
    project.configure("-Dlibraries=portable")
    assert not (project.binary / "ops_optimized").exists()


@pytest.mark.parametrize(
    "names", [("ops", "ops"), ("ops", "ops_portable"), ("ops_portable", "ops")], ids=" then ".join
)
def test_two_selections_cannot_share_a_folder(names, tmp_path):
    calls = (f"opsel_select_ops(LIB_NAME {name} SELECT add KERNELS portable)\n" for name in names)
    assert "would overwrite" in flat(Project(tmp_path, "".join(calls)).configure(ok=False))


def test_one_name_in_two_folders_is_each_folders_own(tmp_path):
    project = Project(
        tmp_path,
        """
        add_library(kernels STATIC add.cpp mul.cpp sub.cpp)
        opsel_select_ops(LIB_NAME ops SELECT add.out)
        add_subdirectory(below)
        opsel_prune_kernels(LIB_NAME ops FROM kernels TARGET above)
        """,
        languages="CXX",
    )
    project.write("functions.yaml", library_yaml("add.out", "mul.out", "sub.out"))
    for name in ("add", "mul", "sub"):
        project.write(f"{name}.cpp", f"void {name}_out() {{}}")
    project.write(
        "below/CMakeLists.txt",
        "opsel_select_ops(LIB_NAME ops SELECT mul.out sub.out)\n"
        "opsel_prune_kernels(LIB_NAME ops FROM kernels TARGET below)",
    )
    output = project.configure()
    assert "above: 1 of 3 files" in output and "below: 2 of 3 files" in output
