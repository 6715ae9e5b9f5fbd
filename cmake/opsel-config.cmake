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
string(REGEX REPLACE "([[*?])" "[\\1]" _opsel_pattern "${CMAKE_CURRENT_LIST_DIR}")
file(GLOB _opsel_modules RELATIVE "${CMAKE_CURRENT_LIST_DIR}"
     "${_opsel_pattern}/internal/*.cmake" "${_opsel_pattern}/api/*.cmake")
foreach(_opsel_module IN LISTS _opsel_modules)
  include("${CMAKE_CURRENT_LIST_DIR}/${_opsel_module}" NO_POLICY_SCOPE)
endforeach()
cmake_policy(POP)
if(NOT CMAKE_SCRIPT_MODE_FILE)
  _opsel_notice_deferred_calls()
endif()
