# find_package(opsel CONFIG) defines opsel_select_ops and opsel_prune_kernels.

if(CMAKE_VERSION VERSION_LESS 3.24)
  set(opsel_FOUND FALSE)
  set(opsel_NOT_FOUND_MESSAGE "opsel needs CMake 3.24 or newer.")
  return()
endif()

# The hints lead from an installed package to the scripts of its own environment.
find_program(
  OPSEL_EXECUTABLE opsel
  HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../../../../bin"
        "${CMAKE_CURRENT_LIST_DIR}/../../../../../Scripts"
  NO_CMAKE_FIND_ROOT_PATH
)
if(NOT OPSEL_EXECUTABLE)
  set(opsel_FOUND FALSE)
  set(opsel_NOT_FOUND_MESSAGE "The opsel program is not on PATH. Set OPSEL_EXECUTABLE.")
  return()
endif()

cmake_policy(PUSH)
cmake_policy(VERSION 3.24)
include("${CMAKE_CURRENT_LIST_DIR}/bridge.cmake" NO_POLICY_SCOPE)
include("${CMAKE_CURRENT_LIST_DIR}/select_ops.cmake" NO_POLICY_SCOPE)
include("${CMAKE_CURRENT_LIST_DIR}/copy_target.cmake" NO_POLICY_SCOPE)
include("${CMAKE_CURRENT_LIST_DIR}/prune_kernels.cmake" NO_POLICY_SCOPE)
cmake_policy(POP)
