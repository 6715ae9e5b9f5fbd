# Finds ExecuTorch's wheel, and runs its code generator. In a source build of ExecuTorch,
# generate_bindings_for_kernels and gen_operators_lib do this.

find_program(PYTHON_EXECUTABLE NAMES python3 python NAMES_PER_DIR REQUIRED)

function(find_python_package name out)
  execute_process(
    COMMAND "${PYTHON_EXECUTABLE}" -c
            "import importlib.util as u; print(*u.find_spec('${name}').submodule_search_locations)"
    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET
  )
  if(NOT folder)
    message(FATAL_ERROR "${PYTHON_EXECUTABLE} has no ${name}. Install it: see examples/README.md.")
  endif()
  set(${out} "${folder}" PARENT_SCOPE)
endfunction()

find_python_package(executorch executorch_package)
find_python_package(torchgen torchgen_package)
find_package(executorch CONFIG REQUIRED PATHS "${executorch_package}/share/cmake")

# Makes the object library `name`, which registers those kernels of `functions_yaml` that
# <name>/selected_operators.yaml lists.
function(add_registration name functions_yaml)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}")
  set(source "${folder}/RegisterCodegenUnboxedKernelsEverything.cpp")
  set(native "${torchgen_package}/packaged/ATen/native")
  cmake_path(ABSOLUTE_PATH functions_yaml)
  add_custom_command(
    OUTPUT "${source}"
    COMMAND "${PYTHON_EXECUTABLE}" -m executorch.codegen.gen
            "--source-path=${CMAKE_CURRENT_FUNCTION_LIST_DIR}" "--install-dir=${folder}"
            "--tags-path=${native}/tags.yaml" "--aten-yaml-path=${native}/native_functions.yaml"
            "--functions-yaml-path=${functions_yaml}"
            "--op-selection-yaml-path=${folder}/selected_operators.yaml"
    DEPENDS "${functions_yaml}" "${folder}/selected_operators.yaml"
    COMMENT "Generating the registration code of ${name}"
    VERBATIM
  )
  add_library(${name} OBJECT "${source}")
  target_link_libraries(${name} PUBLIC executorch::runtime)
endfunction()
