# An application on the runtime from ExecuTorch's wheel, with two kernel libraries of its own.
cmake_minimum_required(VERSION 3.28) # for the wheel's executorch::runtime; opsel needs 3.24
project(opsel_example CXX)

set(CMAKE_CXX_STANDARD 17)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE MinSizeRel)
endif()
set(OPSEL_SELECT "../models/add.pte" CACHE STRING "The models and operators to build in")
set(ALSO_TESTED "../models/add.pte" CACHE STRING "Models to test even if they are not selected")

find_program(OPSEL_EXECUTABLE opsel REQUIRED NO_CMAKE_FIND_ROOT_PATH)
execute_process(COMMAND "${OPSEL_EXECUTABLE}" cmake-dir OUTPUT_VARIABLE opsel_DIR
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(opsel CONFIG REQUIRED)

find_program(PYTHON_EXECUTABLE NAMES python3 python NAMES_PER_DIR REQUIRED)
execute_process(COMMAND "${PYTHON_EXECUTABLE}" -c "import executorch; print(*executorch.__path__)"
                OUTPUT_VARIABLE wheel OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT wheel)
  message(FATAL_ERROR "${PYTHON_EXECUTABLE} has no executorch. Install it: see examples/README.md.")
endif()
find_package(executorch CONFIG REQUIRED PATHS "${wheel}/share/cmake" NO_DEFAULT_PATH)
if(NOT TARGET executorch::runtime)
  message(FATAL_ERROR "The wheel in ${wheel} has no C++ runtime. Install executorch 1.5.1 or newer.")
endif()

# Both libraries implement aten::mul.out. Registering both would abort before main.
add_library(fast_kernels STATIC EXCLUDE_FROM_ALL fast/op_mul.cpp)
add_library(basic_kernels STATIC EXCLUDE_FROM_ALL basic/op_add.cpp basic/op_mul.cpp basic/op_neg.cpp
            basic/op_relu.cpp basic/op_sub.cpp basic/shapes.cpp)
target_link_libraries(fast_kernels PUBLIC executorch::runtime)
target_link_libraries(basic_kernels PUBLIC executorch::runtime)
set(libraries fast=fast/functions.yaml fast_kernels basic=basic/functions.yaml basic_kernels)

# No selector is named here, so this reads OPSEL_SELECT.
opsel_add_ops(app_ops LIBRARY ${libraries})
opsel_add_model_tests(app_ops MODELS ${ALSO_TESTED})

add_executable(app main.cpp)
target_link_libraries(app PRIVATE app_ops)

# The same operators with every dtype, to compare with: cmake --build build --target app_unpruned
opsel_add_ops(any_dtype_ops SELECT N ${OPSEL_MODELS} ${OPSEL_OPERATORS} LIBRARY ${libraries})
add_executable(app_unpruned main.cpp)
target_link_libraries(app_unpruned PRIVATE any_dtype_ops)
set_target_properties(any_dtype_ops app_unpruned PROPERTIES EXCLUDE_FROM_ALL TRUE)
