"""A kernel names Double where CMake makes it hard to find. Its pruned build must still run."""

import pytest

from support.cmake import Project, run
from support.selections import library_yaml

# The stand-in asks the real dtype header as ExecuTorch's macro does, and compiles far sooner.
EXEC_ATEN = """#pragma once
namespace executorch::aten {
enum class ScalarType { Byte, Char, Short, Int, Long, Half, Float, Double };
}
using executorch::aten::ScalarType;
struct Tensor {};
#define ET_SWITCH_REAL_TYPES(dtype, tag) return should_include_kernel_dtype(tag, dtype) ? 0 : 1
"""
RUNTIME = {
    "core/exec_aten/exec_aten.h": EXEC_ATEN,
    "platform/abort.h": "",
    "platform/log.h": "",
}
KERNEL = 'int add_out(Tensor) { ET_SWITCH_REAL_TYPES(%s, "add.out"); }\n'
FROM_A_HEADER = '#include "wide.h"\n' + KERNEL % "kWide"
WAYS = {
    "a transitive link": (
        FROM_A_HEADER,
        """
        add_library(inner INTERFACE)
        target_include_directories(inner INTERFACE far)
        add_library(outer INTERFACE)
        target_link_libraries(outer INTERFACE inner)
        target_link_libraries(kernels PRIVATE outer)
        """,
    ),
    "a generator expression": (
        FROM_A_HEADER,
        'target_include_directories(kernels PRIVATE "$<$<BOOL:ON>:${PROJECT_SOURCE_DIR}/far>")',
    ),
    "a source's own include path": (
        FROM_A_HEADER,
        "set_source_files_properties(src/add.cpp PROPERTIES\n"
        '  INCLUDE_DIRECTORIES "${PROJECT_SOURCE_DIR}/far")',
    ),
    "a generated helper": (
        "ScalarType wide();\n" + KERNEL % "wide()",
        """
        add_custom_command(OUTPUT made.cpp VERBATIM
          COMMAND "${CMAKE_COMMAND}" -E copy "${PROJECT_SOURCE_DIR}/far/helper.in" made.cpp)
        target_sources(kernels PRIVATE made.cpp)
        """,
    ),
    "a generated kernel": (
        "",
        """
        add_custom_command(OUTPUT made.cpp VERBATIM
          COMMAND "${CMAKE_COMMAND}" -E copy "${PROJECT_SOURCE_DIR}/far/kernel.in" made.cpp)
        target_sources(kernels PRIVATE made.cpp)
        """,
    ),
    "a compile definition": (
        KERNEL % "WIDE",
        "target_compile_definitions(kernels PRIVATE WIDE=ScalarType::Double)",
    ),
    "a forced include": (
        KERNEL % "kWide",
        'target_compile_options(kernels PRIVATE -include "${PROJECT_SOURCE_DIR}/far/wide.h")',
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_dtype_that_comes_by(way, tmp_path):
    kernel, commands = WAYS[way]
    project = Project(
        tmp_path,
        f"""
        set(CMAKE_CXX_STANDARD 17)
        include_directories(sdk)
        add_library(kernels STATIC src/add.cpp)
        {commands}
        opsel_select_ops(LIB_NAME ops SELECT add.out DTYPES Float KERNELS src/functions.yaml)
        opsel_prune_kernels(LIB_NAME ops FROM kernels TARGET pruned)
        add_executable(app main.cpp)
        target_link_libraries(app pruned)
        """,
        languages="CXX",
    )
    for name, text in RUNTIME.items():
        project.write(f"sdk/executorch/runtime/{name}", text)
    types = "#include <executorch/runtime/core/exec_aten/exec_aten.h>\n"
    project.write("src/functions.yaml", library_yaml("add.out"))
    project.write("src/add.cpp", kernel)
    project.write("far/wide.h", types + "constexpr auto kWide = ScalarType::Double;")
    project.write("far/helper.in", "ScalarType wide() { return ScalarType::Double; }")
    project.write("far/kernel.in", KERNEL % "ScalarType::Double")
    project.write("main.cpp", types + "int add_out(Tensor);\nint main() { return add_out({}); }")
    said = project.configure()
    project.build("app")
    run(project.binary / "app")
    # Either opsel found the dtype and still prunes the others, or it says what it could not see.
    header = project.read("ops/pruned.include/selected_op_variants.h")
    assert ("// Float, Double" in header or "// Double, Float" in header) != (
        "may use any dtype" in " ".join(said.split())
    )
