"""opsel_select_ops, under real CMake."""

import json
import os
import re
import shutil

import pytest

from support.cmake import GENERATORS, Project
from support.selections import ADD, ADD_HALF, ADD_MUL, dtypes_of, library_yaml

REPORT = 'file(WRITE "${CMAKE_BINARY_DIR}/seen" "%s")\n'

# Stands for the code generator and the compiler: it runs when the YAML or the header changes.
CONSUMER = """
add_custom_command(OUTPUT compiled COMMAND "${CMAKE_COMMAND}" -E touch compiled COMMENT RECOMPILING
  DEPENDS "${OPSEL_SELECTED_OPERATORS_YAML}" "${OPSEL_OUTPUT_DIR}/selected_op_variants.h")
add_custom_target(consumer ALL DEPENDS compiled)
"""
MAKE_MODEL = """
add_custom_command(OUTPUT made.pte DEPENDS model.pte VERBATIM
  COMMAND "${CMAKE_COMMAND}" -E copy "${CMAKE_CURRENT_SOURCE_DIR}/model.pte" made.pte)
"""


def selected(project, name="ops"):
    return dtypes_of(project.binary / name / "selected_operators.yaml")


@pytest.mark.parametrize("cmake", ["cmake", "/usr/bin/cmake"], ids=["from PyPI", "the system's"])
def test_odd_arguments_arrive_whole_and_paths_are_the_callers(cmake, tmp_path):
    project = Project(tmp_path, "add_subdirectory(app)", cmake=cmake)
    project.write("app/a b;c|d é @x@.pte", ADD_HALF.read_bytes())
    project.write("app/list", "relu")
    project.write(
        "app/CMakeLists.txt",
        'set(both "sub.out;@list")\n'
        'opsel_select_ops(LIB_NAME ops SELECT "a b;c|d é @x@.pte" N "" "${both}" ${unset}\n'
        '  [=[{"aten::mul.out": ["v1/3;0,1|3;0,1"], "mm.out": "v1/7;0"}]=])\n'
        + REPORT
        % "${OPSEL_OPERATOR_COUNT} ${OPSEL_ROOT_OPS} ${OPSEL_MAX_KERNEL_NUM}",
    )
    project.configure()
    assert selected(project, "app/ops") == {
        "aten::add.out": ["Half"],
        "aten::mm.out": ["Double"],
        "aten::mul.out": ["Int"],
        "aten::relu.out": None,
        "aten::sub.out": None,
    }
    assert project.read("seen") == f"5 {','.join(selected(project, 'app/ops'))} 33"
    assert "Re-running" not in project.build()
    project.write("app/a b;c|d é @x@.pte", ADD.read_bytes())
    project.build()
    assert selected(project, "app/ops")["aten::add.out"] == ["Float"]


def test_the_cache_variable_is_read_when_no_selector_is_given(tmp_path):
    project = Project(tmp_path, "opsel_select_ops(LIB_NAME ops)")
    assert "set OPSEL_SELECT" in project.configure(ok=False)
    project.write("a.pte", ADD.read_bytes())
    shutil.copy(ADD_HALF, tmp_path / "typed_here.pte")
    value = f"a.pte;typed_here.pte;{json.dumps({'mul.out': 'v1/3;0'})};relu"
    project.configure(f"-DOPSEL_SELECT={value}", env={**os.environ, "PWD": str(tmp_path)})
    project.configure()
    assert selected(project) == {
        "aten::add.out": ["Float", "Half"],
        "aten::mul.out": ["Int"],
        "aten::relu.out": None,
    }


def test_it_takes_the_keywords_of_gen_selected_ops(tmp_path):
    project = Project(
        tmp_path,
        """
        opsel_select_ops(LIB_NAME "ops" OPS_SCHEMA_YAML "lib.yaml"
          ROOT_OPS "aten::mul.out,aten::mm.out" aten::sub.out
          INCLUDE_ALL_OPS FALSE OPS_FROM_MODEL "" DTYPE_SELECTIVE_BUILD ON)
        set(first "${OPSEL_INCLUDE_ALL_OPS} ${gen_selected_ops_output_yaml}")
        opsel_select_ops(LIB_NAME all INCLUDE_ALL_OPS ON)
        """
        + REPORT % "${first} ${OPSEL_INCLUDE_ALL_OPS}",
    )
    project.write("lib.yaml", library_yaml("relu.out"))
    project.configure("-DOPSEL_SELECT=neg.out")
    assert list(selected(project)) == [f"aten::{op}.out" for op in ("mm", "mul", "relu", "sub")]
    assert project.read("seen") == f"OFF {project.binary}/ops/selected_operators.yaml ON"


def test_each_library_gets_variables_and_a_folder_for_codegen(tmp_path):
    project = Project(
        tmp_path,
        "opsel_select_ops(LIB_NAME ops SELECT add.out relu mul.out KERNELS my-npu.yaml"
        " PARTITION a.part DTYPES Half EXTRA_SLOTS 2 PRUNE_PRIMS LINKED_WHOLE quantized)\n"
        + REPORT
        % "${OPSEL_MY_NPU_OPERATORS}|${OPSEL_PORTABLE_OPERATORS}|${OPSEL_MAX_KERNEL_NUM}",
    )
    project.write("my-npu.yaml", library_yaml("add.out", "mul.out"))
    project.write(
        "a.part",
        "[partition]\nbackends=portable,my-npu\ndefault=portable\ncomply=opcode\n[OPCODE]\nmul=my-npu",
    )
    project.configure()
    assert project.read("seen") == "aten::mul.out|aten::add.out;aten::relu.out|24"
    assert selected(project, "ops_my-npu") == {"aten::mul.out": ["Half"]}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("LIB_NAME ops SELECT addd.out", "PyTorch has no operator 'aten::addd.out'"),
        ('LIB_NAME ops SELECT "[unbalanced" add.out', "invalid JSON"),
        ("LIB_NAME ops SELECT absent.pte", "absent.pte: no such file"),
        ("LIB_NAME ops SELECT linear.out KERNELS portable", "optimized has it"),
        ("LIB_NAME ops add.out", "Put SELECT before it"),
        ("SELECT add.out", "LIB_NAME must be given"),
    ],
)
def test_opsels_error_is_cmakes(call, message, tmp_path):
    output = Project(tmp_path, f"opsel_select_ops({call})").configure(ok=False)
    assert "CMake Error" in output and message in " ".join(output.split())


def test_a_warning_is_cmakes_too(tmp_path):
    output = Project(tmp_path, "opsel_select_ops(LIB_NAME ops SELECT ${unset})").configure()
    assert "CMake Warning" in output and "no operator is selected" in output


@pytest.mark.parametrize("generator", GENERATORS)
@pytest.mark.parametrize(
    "call",
    [
        "opsel_select_ops(LIB_NAME ops SELECT model.pte)",
        "opsel_select_ops(LIB_NAME ops SELECT @list)",
        MAKE_MODEL + "opsel_select_ops(LIB_NAME ops SELECT made.pte)",
        'opsel_select_ops(LIB_NAME ops SELECT "${CMAKE_CURRENT_BINARY_DIR}/made.pte")' + MAKE_MODEL,
        "opsel_select_ops(LIB_NAME ops SELECT @list DEPENDS list)",
    ],
    ids=["model", "list", "built", "built by a later rule", "depends"],
)
def test_a_new_export_is_followed_and_the_same_selection_compiles_nothing(
    call, generator, tmp_path
):
    project = Project(tmp_path, call + CONSUMER, generator)
    project.write("model.pte", ADD.read_bytes())
    project.write("list", "model.pte")
    project.configure()
    assert "RECOMPILING" in project.build()
    project.configure()
    # Under Make, CMake 4 reads this file again after each configure.
    assert re.search(r"model\.pte|made\.pte", project.read("ops/CMakeFiles/select.json.d"))
    project.write("model.pte", ADD.read_bytes())
    assert "RECOMPILING" not in project.build()
    project.write("model.pte", ADD_MUL.read_bytes())
    assert "RECOMPILING" in project.build()
    assert list(selected(project)) == ["aten::add.out", "aten::mul.out"]
    assert "Configuring done" not in project.build()
    (project.binary / "ops/selected_op_variants.h").unlink()
    project.build()
    assert "should_include_kernel_dtype" in project.read("ops/selected_op_variants.h")


@pytest.mark.parametrize("generator", GENERATORS)
def test_a_model_added_to_a_folder_is_followed(generator, tmp_path):
    project = Project(tmp_path, "opsel_select_ops(LIB_NAME ops SELECT models)", generator)
    project.write("models/v1/a.pte", ADD.read_bytes())
    project.configure()
    project.write("models/v1/b.pte", ADD_HALF.read_bytes())
    project.build()
    assert selected(project) == {"aten::add.out": ["Float", "Half"]}


def test_a_cross_build_finds_the_package(tmp_path):
    project = Project(tmp_path, "opsel_select_ops(LIB_NAME ops SELECT relu)")
    modes = [f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("PACKAGE", "PROGRAM")]
    modes.append(f"-DCMAKE_MAKE_PROGRAM={shutil.which('ninja')}")
    project.configure(
        "-DCMAKE_SYSTEM_NAME=Generic", f"-DCMAKE_FIND_ROOT_PATH={tmp_path}/root", *modes
    )
    assert selected(project) == {"aten::relu.out": None}


def test_a_program_that_is_not_opsel_is_named(tmp_path):
    project = Project(
        tmp_path, "set(OPSEL_EXECUTABLE /absent)\nopsel_select_ops(LIB_NAME ops SELECT Y)"
    )
    assert "Check OPSEL_EXECUTABLE" in project.configure(ok=False)
