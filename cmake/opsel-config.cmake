# find_package(opsel CONFIG) defines the functions of docs/cmake.md.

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
# Names that start with _ are private to this package.
foreach(_opsel_module IN ITEMS arguments state bridge targets built_files watch executorch
                               select_ops stock_codegen listfiles folder_settings copy_target
                               describe_target prune_kernels route kernel_libraries registration
                               runtime_size add_ops model_tests hooks hook_replace hook_in_place)
  include("${CMAKE_CURRENT_LIST_DIR}/${_opsel_module}.cmake" NO_POLICY_SCOPE)
endforeach()
cmake_policy(POP)
if(NOT CMAKE_SCRIPT_MODE_FILE)
  _opsel_notice_deferred_calls()
endif()
