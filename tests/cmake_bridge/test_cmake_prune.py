"""opsel_prune_kernels and the hook for ExecuTorch's own build, under real CMake and a compiler."""

import re

import pytest

from opsel.files.resources import resource_dir
from support.cmake import GENERATORS, Project, run
from support.selections import ADD, ADD_MUL, library_yaml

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


# No registry has ExecuTorch's sources, so this has only the shape of its build: the names of its
# targets and functions. docs/small-binaries.md has the figures from the real one.
LIKE_EXECUTORCH = """
project(executorch CXX)
set(CMAKE_INSTALL_LIBDIR lib)
function(generate_bindings_for_kernels)
endfunction()
function(gen_operators_lib _ name _ kernels)
  add_library(${name} STATIC runtime.cpp)
  target_link_libraries(${name} PUBLIC ${kernels})
endfunction()
add_library(executorch_core STATIC runtime.cpp)
add_library(executorch STATIC runtime.cpp)
add_library(portable_kernels STATIC kernels/portable/cpu/add.cpp kernels/portable/cpu/sub.cpp)
gen_operators_lib(LIB_NAME portable_ops_lib KERNEL_LIBS portable_kernels)
add_library(executorch_kernels INTERFACE)
target_link_libraries(executorch_kernels INTERFACE portable_ops_lib)
"""
RUNTIME = """
#if __has_include(<executorch/runtime/kernel/selected_max_kernel_num.h>)
#include <executorch/runtime/kernel/selected_max_kernel_num.h>
#else
#define EXECUTORCH_SELECTED_MAX_KERNEL_NUM 2000
#endif
int slots() { return EXECUTORCH_SELECTED_MAX_KERNEL_NUM; }
"""


@pytest.mark.parametrize(
    ("also_linked", "options", "slots"),
    [("", "", "2"), ("portable_ops_lib", "", "2000"), ("", "EXTRA_SLOTS;3", "5")],
)
def test_one_variable_replaces_executorch_kernels(also_linked, options, slots, tmp_path):
    project = Project(
        tmp_path,
        "add_subdirectory(executorch)\nadd_executable(app app.cpp)\n"
        f"target_link_libraries(app executorch_core executorch_kernels {also_linked})",
        languages="CXX",
    )
    project.write("executorch/CMakeLists.txt", LIKE_EXECUTORCH)
    project.write("executorch/runtime.cpp", RUNTIME)
    project.write(
        "executorch/kernels/portable/functions.yaml", library_yaml("add.out", "mul.out", "sub.out")
    )
    project.write("executorch/kernels/portable/cpu/add.cpp", "int add_out() { return 0; }")
    project.write("executorch/kernels/portable/cpu/sub.cpp", "int sub_out() { return 0; }")
    project.write("model.pte", ADD_MUL.read_bytes())
    project.write(
        "app.cpp",
        "#include <cstdio>\nint slots(), add_out();\n"
        'int main() { printf("%d", slots()); return add_out(); }',
    )
    hook = f"-DCMAKE_PROJECT_executorch_INCLUDE={resource_dir('cmake')}/opsel-executorch.cmake"
    project.configure(
        hook, "-DOPSEL_SELECT=model.pte;aten::mul.out", f"-DOPSEL_SELECT_OPTIONS={options}"
    )
    assert ("sub.cpp" in project.build("app")) == bool(also_linked)
    assert run(project.binary / "app") == slots


def test_functions_yaml_names_the_kernels_of_a_library_whose_yaml_is_elsewhere(tmp_path):
    project = Project(
        tmp_path,
        """
        add_library(kernels STATIC src/lib/first.cpp src/lib/second.cpp)
        foreach(name blind told)
          opsel_select_ops(LIB_NAME ${name} SELECT acme::gate.out)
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
