# An application on the runtime from ExecuTorch's wheel, with two kernel libraries of its own.
cmake_minimum_required(VERSION 3.28) # for the wheel's executorch::runtime; opsel needs 3.24
project(opsel_example CXX)

set(CMAKE_CXX_STANDARD 17)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE MinSizeRel)
endif()
set(OPSEL_SELECT "../models/add.pte" CACHE STRING "The models and operators to build in")

find_program(OPSEL_EXECUTABLE opsel REQUIRED NO_CMAKE_FIND_ROOT_PATH)
execute_process(COMMAND "${OPSEL_EXECUTABLE}" cmake-dir OUTPUT_VARIABLE opsel_DIR
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(opsel CONFIG REQUIRED)
include(codegen/executorch.cmake)

# Both libraries implement aten::mul.out. Registering both would abort before main.
add_library(fast_kernels STATIC EXCLUDE_FROM_ALL fast/op_mul.cpp)
add_library(basic_kernels STATIC EXCLUDE_FROM_ALL basic/op_add.cpp basic/op_mul.cpp basic/op_neg.cpp
            basic/op_relu.cpp basic/op_sub.cpp basic/shapes.cpp)
target_link_libraries(fast_kernels PUBLIC executorch::runtime)
target_link_libraries(basic_kernels PUBLIC executorch::runtime)

# No selector is named here, so this reads OPSEL_SELECT.
opsel_select_ops(LIB_NAME app_ops KERNELS fast=fast/functions.yaml basic=basic/functions.yaml)

foreach(library IN ITEMS fast basic)
  opsel_prune_kernels(LIB_NAME app_ops FROM ${library}_kernels TARGET app_${library}_kernels)
  add_registration(app_ops_${library} ${library}/functions.yaml)
endforeach()

add_library(app_main OBJECT main.cpp)
target_include_directories(app_main PRIVATE "${OPSEL_OUTPUT_DIR}")
target_link_libraries(app_main PUBLIC executorch::runtime)
if(OPSEL_AT_BUILD_TIME)
  add_dependencies(app_main app_ops_selection)
endif()

add_executable(app)
target_link_libraries(app PRIVATE app_main app_ops_fast app_ops_basic app_fast_kernels app_basic_kernels)

# The same operators with every dtype, to compare with: cmake --build build --target app_unpruned
add_executable(app_unpruned EXCLUDE_FROM_ALL)
target_link_libraries(app_unpruned PRIVATE app_main app_ops_fast app_ops_basic fast_kernels basic_kernels)
