# opsel without its CMake package: run it at configure time, and include what it wrote.
cmake_minimum_required(VERSION 3.19)
project(plain NONE)

set(MODELS "${CMAKE_CURRENT_SOURCE_DIR}/../models/add.pte" CACHE PATH "A model, or a folder of them")
find_program(OPSEL opsel REQUIRED)
set(ops "${CMAKE_CURRENT_BINARY_DIR}/ops")
set(generate "${OPSEL}" generate "${MODELS}" --quiet -o "${ops}")

execute_process(COMMAND ${generate} COMMAND_ERROR_IS_FATAL ANY)
include("${ops}/selected_operators.cmake")

# Configure again when a file that opsel read is newer, or when the folder gains or loses a file.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${OPSEL_INPUTS} "${OPSEL}")
if(IS_DIRECTORY "${MODELS}")
  file(GLOB_RECURSE watched FOLLOW_SYMLINKS CONFIGURE_DEPENDS "${MODELS}/*")
endif()

# CMake goes by dates, so it misses a model that `cp -p` or `mv` replaced by an older file.
# Make the targets that use the selection depend on this one.
configure_file("${OPSEL_SELECTED_OPERATORS_YAML}" configured.yaml COPYONLY)
add_custom_target(current_selection ALL
  COMMAND ${generate}
  COMMAND "${CMAKE_COMMAND}" -E compare_files "${OPSEL_SELECTED_OPERATORS_YAML}" configured.yaml
  COMMENT "Checking the selection. If it has changed, this fails once: build again"
  VERBATIM)

# Use the variables, for example as ExecuTorch's own option, before add_subdirectory(executorch).
set(EXECUTORCH_SELECT_OPS_LIST "${OPSEL_ROOT_OPS}" CACHE STRING "" FORCE)
