"""A tree with the shape of ExecuTorch's build: its folders, targets and install rules.

No registry has ExecuTorch's sources. Here the runtime is the wheel's, the portable and optimized
kernels are the example's, and a program's `slots()` is the size that its registry would have.
"""

import shutil

from opsel.files.resources import resource_dir
from support import REPO, need_package
from support.cmake import Project
from support.selections import ADD, ADD_MUL

TOP = """
project(executorch CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_INSTALL_LIBDIR lib)
set(wheel "{wheel}")
function(generate_bindings_for_kernels)
endfunction()
function(gen_operators_lib _ name _ kernels)
  set(source "${{CMAKE_CURRENT_BINARY_DIR}}/${{name}}/RegisterCodegenUnboxedKernelsEverything.cpp")
  file(CONFIGURE OUTPUT "${{source}}" CONTENT [[#include <cstdio>
    static int registered = puts("@name@");]])
  add_library(${{name}} STATIC "${{source}}")
  list(REMOVE_ITEM ARGN DEPS)
  target_link_libraries(${{name}} PUBLIC ${{kernels}} ${{ARGN}} executorch_core)
  target_link_options(${{name}} INTERFACE
                      "LINKER:--whole-archive,$<TARGET_FILE:${{name}}>,--no-whole-archive")
endfunction()

add_library(executorch_core STATIC runtime.cpp)
target_include_directories(executorch_core PUBLIC "${{wheel}}/include"
                           "${{wheel}}/include/executorch/runtime/core/portable_type/c10")
target_compile_definitions(executorch_core PUBLIC C10_USING_CUSTOM_GENERATED_MACROS)
target_link_libraries(executorch_core PUBLIC "${{wheel}}/lib/libexecutorch.so")
add_library(executorch STATIC runtime.cpp)
set(installed executorch executorch_core)
foreach(library IN ITEMS portable quantized optimized)
  if(NOT library IN_LIST WITHOUT)
    add_subdirectory(kernels/${{library}})
    list(APPEND installed ${{library}}_kernels ${{library}}_ops_lib)
  endif()
endforeach()
if(TARGET optimized_kernels)
  gen_operators_lib(LIB_NAME optimized_native_cpu_ops_lib KERNEL_LIBS optimized_kernels
                    portable_kernels)
  list(APPEND installed optimized_native_cpu_ops_lib)
endif()
if(EXECUTORCH_SELECT_OPS_LIST)
  gen_operators_lib(LIB_NAME executorch_selected_kernels KERNEL_LIBS portable_kernels)
  file(CONFIGURE OUTPUT exact/executorch/runtime/kernel/selected_max_kernel_num.h
       CONTENT "#define EXECUTORCH_SELECTED_MAX_KERNEL_NUM 29")
  target_include_directories(executorch_core PRIVATE "${{CMAKE_CURRENT_BINARY_DIR}}/exact")
endif()
add_library(executorch_kernels INTERFACE)
target_link_libraries(executorch_kernels INTERFACE portable_ops_lib)
install(TARGETS ${{installed}} DESTINATION lib)
"""
LIBRARY = """
file(GLOB sources cpu/*.cpp)
add_library({name}_kernels STATIC ${{sources}})
target_link_libraries({name}_kernels PRIVATE executorch_core)
gen_operators_lib(LIB_NAME {name}_ops_lib KERNEL_LIBS {name}_kernels)
"""
RUNTIME = """
#if __has_include(<executorch/runtime/kernel/selected_max_kernel_num.h>)
#include <executorch/runtime/kernel/selected_max_kernel_num.h>
#endif
#ifndef EXECUTORCH_SELECTED_MAX_KERNEL_NUM
#define EXECUTORCH_SELECTED_MAX_KERNEL_NUM 2000
#endif
int slots() { return EXECUTORCH_SELECTED_MAX_KERNEL_NUM; }
"""
PRINT_SLOTS = '#include <cstdio>\nint slots();\nint main() { printf("%d", slots()); }'
QUANTIZED_ADD = "quantized_decomposed::add.out"
QUANTIZED_YAML = f"""
- func: {QUANTIZED_ADD}(Tensor a, *, Tensor(a!) out) -> Tensor(a!)
  kernels:
    - arg_meta: null
      kernel_name: quantized::quantized_add_out
"""


HOOK = f"-DCMAKE_PROJECT_executorch_INCLUDE={resource_dir('cmake')}/opsel-in-place.cmake"


def project_with_executorch(root, text, *, compiles=False, generator="Ninja"):
    """Return a project that has added the tree. Its kernels are real only if it `compiles` them."""
    head = "add_subdirectory(executorch ${EXCLUDED})\n"
    project = Project(root, head + text, generator, languages="CXX")
    project.write("executorch/CMakeLists.txt", TOP.format(wheel=need_package("executorch")))
    project.write("executorch/runtime.cpp", RUNTIME)
    kernels, example = project.source / "executorch/kernels", REPO / "examples/app"
    for name, folder, yaml in (
        ("portable", "basic", "functions.yaml"),
        ("optimized", "fast", "optimized.yaml"),
    ):
        shutil.copytree(example / folder, kernels / name / "cpu")
        (kernels / name / "cpu/functions.yaml").rename(kernels / name / yaml)
        for source in () if compiles else (kernels / name / "cpu").glob("op_*.cpp"):
            prefix = "unrolled_" * (name == "optimized")
            source.write_text(f"int {prefix}{source.stem[3:]}_out() {{ return 0; }}")
    if not compiles:
        (kernels / "portable/cpu/shapes.cpp").unlink()
    project.write("executorch/kernels/quantized/quantized.yaml", QUANTIZED_YAML)
    project.write("executorch/kernels/quantized/cpu/op_add.cpp", "void quantized_add_out() {}")
    for name in ("portable", "optimized", "quantized"):
        project.write(f"executorch/kernels/{name}/CMakeLists.txt", LIBRARY.format(name=name))
    project.write("add.pte", ADD.read_bytes())
    project.write("add_mul.pte", ADD_MUL.read_bytes())
    project.write("slots.cpp", PRINT_SLOTS)
    return project
