"""A pruned file is compiled as its original would be, and none that acts by itself is dropped."""

import json
import shlex
from pathlib import Path

from opsel.cmake_bridge.request import Request
from support.cmake import Project, flat
from support.selections import library_yaml

TOP = """
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_definitions(-fno-common)
add_subdirectory(lib)
string(APPEND CMAKE_CXX_FLAGS " -ffast-math")
add_compile_definitions(NDEBUG)
add_compile_options(-funroll-loops)
add_definitions(-fno-builtin)
include_directories(callers)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
opsel_select_ops(LIB_NAME ops SELECT add.out mul.out)
opsel_prune_kernels(LIB_NAME ops FROM kernels TARGET pruned)
string(APPEND CMAKE_CXX_FLAGS " -fno-rtti")
set_source_files_properties(lib/add.cpp TARGET_DIRECTORY kernels PROPERTIES COMPILE_OPTIONS -DLATER)
set_property(TARGET kernels PROPERTY CXX_STANDARD 20)
target_sources(kernels PRIVATE lib/late.cpp)
"""
LIBRARY = """
set(CMAKE_INCLUDE_CURRENT_DIR ON)
string(APPEND CMAKE_CXX_FLAGS " -fno-exceptions")
set(wrapping -fwrapv)
add_definitions(${wrapping} -DOF_FOLDER) # add_definitions(-fcommented)
include_directories(SYSTEM third_party)
add_library(kernels STATIC add.cpp sub.cpp $<$<BOOL:ON>:${CMAKE_CURRENT_SOURCE_DIR}/mul.cpp>)
target_include_directories(kernels PRIVATE own)
target_include_directories(kernels SYSTEM PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}/vendored")
set_source_files_properties(mul.cpp PROPERTIES COMPILE_DEFINITIONS OF_MUL)
"""


def project_with(root, top=TOP, library=LIBRARY):
    project = Project(root, top, languages="CXX")
    project.write("lib/CMakeLists.txt", library)
    project.write("lib/functions.yaml", library_yaml("add.out", "mul.out", "sub.out"))
    for name in ("add", "mul", "sub", "late"):
        project.write(f"lib/{name}.cpp", f"void {name}_out() {{}}")
    return project


def flags_by_file(project, target):
    """Return each file's flags, less the two that pruning adds."""
    prelude = ("-include", "opsel_kernel_prelude.h", f"-I{project.binary}/ops/pruned.include")
    return {
        Path(entry["file"]).name: [
            flag for flag in shlex.split(entry["command"])[1:-4] if flag not in prelude
        ]
        for entry in json.loads(project.read("compile_commands.json"))
        if f"/{target}.dir/" in entry["command"]
    }


def test_the_copy_has_the_originals_command_lines(tmp_path):
    project = project_with(tmp_path)
    assert "Warning" not in project.configure()
    original, copy = flags_by_file(project, "kernels"), flags_by_file(project, "pruned")
    assert {"-fwrapv", "-isystem", "-DLATER", "-std=gnu++20"} <= set(original["add.cpp"])
    del original["sub.cpp"]
    assert copy == original


def test_a_file_that_opts_out_of_a_unity_build_does_so_in_the_copy(tmp_path):
    unity = """
    set_property(TARGET kernels PROPERTY UNITY_BUILD ON)
    set_property(SOURCE add.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
    """
    project = project_with(tmp_path, library=LIBRARY + unity)
    project.configure()
    assert sorted(flags_by_file(project, "pruned")) == ["add.cpp", "mul.cpp", "unity_0_cxx.cxx"]


def test_a_flag_that_cmake_does_not_reveal_is_named(tmp_path):
    project = project_with(tmp_path, library="if(UNIX)\nadd_definitions(-fshy)\nendif()" + LIBRARY)
    assert "pruned is compiled without -fshy" in flat(project.configure())


def test_a_deferred_call_still_works_and_names_the_flags_that_it_cannot_shed(tmp_path):
    top = TOP.replace("opsel_prune_kernels(", "cmake_language(DEFER CALL opsel_prune_kernels ")
    project = project_with(tmp_path, top)
    assert "pruned is compiled with -ffast-math -fno-rtti" in flat(project.configure())
    assert {"-fwrapv", "-fno-exceptions"} <= set(flags_by_file(project, "pruned")["add.cpp"])


def test_a_file_that_acts_at_start_up_or_overrides_a_hook_stays(tmp_path):
    project = Project(
        tmp_path,
        """
        file(GLOB sources *.cpp)
        add_library(kernels STATIC ${sources})
        set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
        opsel_select_ops(LIB_NAME ops SELECT add.out)
        opsel_prune_kernels(LIB_NAME ops FROM kernels TARGET pruned)
        """,
        languages="CXX",
    )
    init = "struct Init { Init(int = 0); };\nstatic Init init"
    beside = {
        "add": "",
        "sub": "",
        "mul": f"{init};",
        "div": f"{init}{{}};",
        "neg": f"{init}(1);",
        "abs": 'extern "C" void et_pal_init() {}',
    }
    project.write("functions.yaml", library_yaml(*(f"{name}.out" for name in beside)))
    for name, code in beside.items():
        project.write(f"{name}.cpp", f"void {name}_out() {{}}\n{code}")
    project.configure()
    assert set(flags_by_file(project, "pruned")) == {f"{name}.cpp" for name in beside} - {"sub.cpp"}


def test_the_scanner_is_told_of_each_spelling_of_an_include_or_a_definition(tmp_path):
    spellings = """
    string(APPEND CMAKE_CXX_FLAGS " -include of_folder.h")
    add_definitions(-imacros of_definitions.h)
    target_compile_options(kernels PRIVATE -includejoined.h -include split.h -DOPTION=1
                           "$<$<COMPILE_LANGUAGE:CXX>:SHELL:-include 'in shell.h'>")
    set_source_files_properties(mul.cpp PROPERTIES COMPILE_OPTIONS "-include;of_source.h"
                                COMPILE_FLAGS "-D FLAG=2")
    """
    project = project_with(tmp_path, library=LIBRARY + spellings)
    project.configure()
    request = Request(str(project.binary / "ops/CMakeFiles/prune.json"))
    headers = ("of_folder", "of_definitions", "joined", "split", "in shell", "of_source")
    assert set(request.raw("forced_includes")) == {f"{name}.h" for name in headers}
    assert set(request.raw("definitions")) == {"OPTION=1", "FLAG=2"}
