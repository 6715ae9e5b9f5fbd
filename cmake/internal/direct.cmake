# DIRECT on opsel_add_models: the models call their kernels, so nothing is registered.

# Adds opsel_direct_runtime: the few files of the tree `root` that kernels need. It stands for the
# runtime in a build that has none, and needs neither torch nor flatc.
function(_opsel_add_direct_runtime root)
  cmake_path(GET root FILENAME folder_name)
  cmake_path(GET root PARENT_PATH parent)
  if(NOT folder_name STREQUAL "executorch" OR NOT EXISTS "${root}/runtime/platform/default/minimal.cpp")
    message(FATAL_ERROR "opsel_add_models: DIRECT needs ExecuTorch's source tree, in a folder named "
                        "executorch. Name it after EXECUTORCH_ROOT, or call add_subdirectory first.")
  elseif(TARGET opsel_direct_runtime)
    return()
  endif()
  set(cxx "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../cxx")
  add_library(opsel_direct_runtime STATIC EXCLUDE_FROM_ALL "${cxx}/opsel_direct_platform.cpp"
                                                           "${cxx}/opsel_direct_tensors.cpp")
  target_include_directories(opsel_direct_runtime SYSTEM PUBLIC "${parent}"
                                                                "${root}/runtime/core/portable_type/c10")
  target_compile_definitions(opsel_direct_runtime PUBLIC C10_USING_CUSTOM_GENERATED_MACROS ET_LOG_ENABLED=0)
  target_compile_features(opsel_direct_runtime PUBLIC cxx_std_17)
  if(NOT MSVC)
    target_compile_options(opsel_direct_runtime PUBLIC -ffunction-sections -fdata-sections
                                                       -Wno-deprecated-declarations)
  endif()
endfunction()

# Makes the target `name`, which links the kernels of `selection` and not the interpreter.
function(_opsel_add_direct_library name selection prefer_speed)
  set(cxx "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../cxx")
  _opsel_get(libraries "${selection}" registered)
  _opsel_get(function "${selection}" register_function)
  add_library(${name} STATIC)
  foreach(library IN LISTS libraries)
    _opsel_get(kernels "${selection}" "kernels|${library}")
    target_link_libraries(${name} PRIVATE ${kernels})
  endforeach()
  _opsel_compile_like_the_runtime(${name})
  _opsel_is_compiled_here(compiled executorch_core)
  if(compiled)
    target_sources(${name} PRIVATE "${cxx}/opsel_direct_tensors.cpp")
  endif()
  _opsel_get(pruned "${selection}" pruned)
  foreach(target IN LISTS pruned)
    # The Cortex-M kernels link `executorch`, which brings the registry and the prim operators.
    _opsel_replace_link(${target} executorch executorch_core)
  endforeach()
  if(prefer_speed AND NOT MSVC)
    set_property(TARGET ${name} ${pruned} APPEND PROPERTY COMPILE_OPTIONS -O2)
  endif()
  _opsel_at_the_end(_opsel_unroll_checks "${selection}")
  if(NOT function STREQUAL "")
    # The application calls it in both forms.
    _opsel_write_register_function(source "${selection}" ${function} "" WHEN_CALLED)
    target_sources(${name} PRIVATE "${source}")
  endif()
  target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${selection}>")
  _opsel_after_selection(${name} "${selection}")
  set_target_properties(${name} PROPERTIES OPSEL_OUTPUT_DIR "${selection}" OPSEL_DIRECT TRUE)
endfunction()

# This runs after the kernels' scan, which keeps every dtype if it meets a header that it cannot find.
function(_opsel_unroll_checks selection)
  _opsel_get(pruned "${selection}" pruned)
  foreach(target IN LISTS pruned)
    _opsel_include_first("${selection}" ${target} opsel_unroll.h)
  endforeach()
endfunction()

# Adds <name>_interpreter, which registers the same kernels, for the tests to compare with.
function(_opsel_add_direct_twin name selection)
  _opsel_runtime_targets(runtime)
  if(runtime STREQUAL "")
    message(FATAL_ERROR "opsel_add_model_tests: the test compares direct calls with the interpreter, "
                        "which this build lacks. Call add_subdirectory(executorch) first.")
  endif()
  _opsel_get(libraries "${selection}" registered)
  _opsel_add_registration_library(${name}_interpreter "${selection}" "${libraries}" "")
endfunction()
