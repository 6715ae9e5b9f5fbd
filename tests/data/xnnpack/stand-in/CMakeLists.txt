set(generated "${CMAKE_CURRENT_BINARY_DIR}/executorch/backends/xnnpack/serialization")
configure_file("${wheel}/backends/xnnpack/serialization/runtime_schema.fbs" schema.fbs COPYONLY)
# Debian's flatc goes with Debian's headers.
execute_process(COMMAND /usr/bin/flatc --cpp --scoped-enums -o "${generated}" schema.fbs
                WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" COMMAND_ERROR_IS_FATAL ANY)
add_subdirectory(third-party/XNNPACK)
add_library(xnnpack_backend STATIC runtime/XNNCompiler.cpp)
target_include_directories(xnnpack_backend PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_options(xnnpack_backend PRIVATE -O1 -Wall -Wextra -Werror)
target_link_libraries(xnnpack_backend PUBLIC XNNPACK executorch_core)
