"""opsel_prune_kernels, under real CMake and a compiler."""

import re

import pytest

from support.cmake import GENERATORS, Project, run
from support.selections import ADD, library_yaml

LIBRARY = """
add_compile_definitions(FROM_DIRECTORY)
set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} -DFROM_FLAGS")
add_library(helpers STATIC util.cpp)
add_library(kernels STATIC add.cpp mul.cpp sub.cpp util.cpp $<$<BOOL:ON>:maybe.cpp>)
add_library(acme::kernels ALIAS kernels)
target_link_libraries(kernels PRIVATE helpers)
target_include_directories(kernels PUBLIC api)
target_compile_definitions(kernels PRIVATE FROM_TARGET)
set_source_files_properties(add.cpp PROPERTIES COMPILE_DEFINITIONS FROM_SOURCE)
"""
SOURCES = {
    "CMakeLists.txt": LIBRARY,
    "functions.yaml": library_yaml("add.out", "mul.out", "sub.out"),
    "api/api.h": "int add_out(); int mul_out(); int sub_out(); int util();",
    "add.cpp": "#if FROM_DIRECTORY && FROM_FLAGS && FROM_TARGET && FROM_SOURCE\n"
    '#include "api.h"\nint add_out() { return util(); }\n#endif\n',
    "mul.cpp": "int mul_out() { return 20; }",
    "sub.cpp": "int sub_out() { return 300; }",
    "util.cpp": "int util() { return 1; }",
    "maybe.cpp": "int maybe() { return 0; }",
}


def project_with_library(root, text, generator="Ninja"):
    project = Project(root, "add_subdirectory(lib)\n" + text, generator, "CXX")
    for name, content in SOURCES.items():
        project.write(f"lib/{name}", content)
    project.write("model.pte", ADD.read_bytes())
    for name in ("add", "mul"):
        project.write(f"{name}.cpp", f'#include "api.h"\nint main() {{ return !{name}_out(); }}')
    return project


def acme_yaml(**functions):
    return "".join(
        f"- func: acme::{name}.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)\n"
        f"  kernels:\n    - arg_meta: null\n      kernel_name: acme::{function}\n"
        for name, function in functions.items()
    )


def compiled(output):
    return sorted(re.findall(r"Building CXX object .*lib/(\w+)\.cpp", output))


@pytest.mark.parametrize("generator", GENERATORS)
def test_two_selections_and_the_original_live_in_one_build(generator, tmp_path):
    project = project_with_library(
        tmp_path,
        """
        opsel_select_ops(LIB_NAME one SELECT model.pte)
        opsel_select_ops(LIB_NAME two SELECT mul.out)
        opsel_prune_kernels(LIB_NAME one FROM acme::kernels TARGET add_kernels)
        opsel_prune_kernels(LIB_NAME two FROM kernels TARGET mul_kernels KEEP lib/sub.cpp)
        foreach(name add mul)
          add_executable(${name} ${name}.cpp)
          target_link_libraries(${name} ${name}_kernels)
        endforeach()
        add_executable(whole mul.cpp)
        target_link_libraries(whole kernels)
        """,
        generator,
    )
    project.configure()
    assert compiled(project.build("add")) == ["add", "maybe", "util"]
    assert compiled(project.build("mul")) == ["maybe", "mul", "sub"]
    project.build()
    for name in ("add", "mul", "whole"):
        run(project.binary / name)
    project.configure()
    assert "Building" not in project.build()
    project.write("lib/add.cpp", "int sub_out();\nint add_out() { return sub_out(); }")
    assert "sub" in compiled(project.build("add"))


@pytest.mark.parametrize("generator", GENERATORS)
def test_a_selection_made_at_build_time_keeps_every_file_and_still_prunes_dtypes(
    generator, tmp_path
):
    project = project_with_library(
        tmp_path,
        """
        add_custom_command(OUTPUT made.pte DEPENDS model.pte VERBATIM
          COMMAND "${CMAKE_COMMAND}" -E copy "${CMAKE_CURRENT_SOURCE_DIR}/model.pte" made.pte)
        opsel_select_ops(LIB_NAME ops SELECT made.pte)
        opsel_prune_kernels(LIB_NAME ops FROM kernels TARGET pruned)
        """,
        generator,
    )
    assert (
        "5 of 5 files of kernels, since the selection is made at build time" in project.configure()
    )
    assert len(compiled(project.build("pruned"))) == 5
    assert "// Float" in project.read("ops/pruned.include/selected_op_variants.h")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("LIB_NAME other FROM prebuilt TARGET t", "call opsel_select_ops(LIB_NAME other) first"),
        ("LIB_NAME ops FROM absent TARGET t", "absent is not a target"),
        ("LIB_NAME ops FROM prebuilt TARGET t", "not a library that this build compiles"),
        ("LIB_NAME ops FROM prebuilt", "TARGET is missing"),
    ],
)
def test_a_wrong_call_says_what_to_do(call, message, tmp_path):
    text = "add_library(prebuilt STATIC IMPORTED)\nopsel_select_ops(LIB_NAME ops SELECT Y)\n"
    output = Project(tmp_path, f"{text}opsel_prune_kernels({call})").configure(ok=False)
    assert message in " ".join(output.split())


def test_functions_yaml_names_the_kernels_of_a_library_whose_yaml_is_elsewhere(tmp_path):
    project = Project(
        tmp_path,
        """
        add_library(kernels STATIC src/lib/first.cpp src/lib/second.cpp)
        foreach(name blind told)
          opsel_select_ops(LIB_NAME ${name} SELECT acme::gate.out ALLOW_GAPS)
        endforeach()
        opsel_prune_kernels(LIB_NAME blind FROM kernels TARGET all_files)
        opsel_prune_kernels(LIB_NAME told FROM kernels TARGET one_file FUNCTIONS_YAML ops/acme.yaml)
        """,
        languages="CXX",
    )
    project.write("ops/acme.yaml", acme_yaml(gate="first", other="second"))
    for name in ("first", "second"):
        project.write(f"src/lib/{name}.cpp", f"int {name}() {{ return 0; }}")
    output = project.configure()
    assert "all_files: 2 of 2 files" in output and "one_file: 1 of 2 files" in output
    assert compiled(project.build("one_file")) == ["first"]


def test_kernel_sources_outside_the_target_keep_the_files_that_they_call(tmp_path):
    project = project_with_library(
        tmp_path,
        """
        opsel_select_ops(LIB_NAME ops SELECT model.pte KERNEL_SOURCES vendor)
        opsel_prune_kernels(LIB_NAME ops FROM kernels TARGET pruned)
        """,
    )
    project.write("vendor/own.cpp", "int sub_out();\nint own() { return sub_out(); }")
    project.configure()
    assert compiled(project.build("pruned")) == ["add", "maybe", "sub", "util"]
