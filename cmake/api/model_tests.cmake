# opsel_add_model_tests: see docs/model-tests.md.

function(opsel_add_model_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TOLERANCE" "MODELS;WEIGHTS;LINK")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "opsel_add_model_tests: unexpected '${arg_UNPARSED_ARGUMENTS}'. "
                        "The keywords are MODELS, WEIGHTS, LINK and TOLERANCE.")
  endif()
  set(output_dir "")
  if(TARGET "${name}")
    get_property(output_dir TARGET ${name} PROPERTY OPSEL_OUTPUT_DIR)
  endif()
  if("${output_dir}" STREQUAL "")
    message(FATAL_ERROR "opsel_add_model_tests: call opsel_add_ops(${name} ...) first.")
  endif()
  if(DEFINED arg_TOLERANCE AND NOT arg_TOLERANCE MATCHES "^[0-9]*\\.?[0-9]+([eE]-?[0-9]+)?$")
    message(FATAL_ERROR "opsel_add_model_tests: TOLERANCE is '${arg_TOLERANCE}'. Give a number.")
  endif()
  _opsel_add_test_runner(${name} "${arg_TOLERANCE}" "${arg_LINK}")
  # ctest finds a test only if testing is on in its folder and in each one above it.
  _opsel_folder_and_parents(folders "${CMAKE_CURRENT_BINARY_DIR}")
  foreach(folder IN LISTS folders)
    cmake_language(DEFER DIRECTORY "${folder}" CALL enable_testing)
  endforeach()

  _opsel_absolute_paths(weights "${arg_WEIGHTS}" "${CMAKE_CURRENT_SOURCE_DIR}")
  _opsel_absolute_paths(models "${arg_MODELS}" "${CMAKE_CURRENT_SOURCE_DIR}")
  get_property(at_build_time TARGET ${name} PROPERTY OPSEL_AT_BUILD_TIME)
  set(selection "${output_dir}/selected_operators.cmake")
  if(at_build_time)
    # Which models there are is not known yet, so one test runs them all.
    _opsel_add_model_test(${name} models "" "${selection}" "${weights}" "${arg_LINK}")
  else()
    include("${selection}")
    list(PREPEND models ${OPSEL_MODELS})
    list(REMOVE_DUPLICATES models)
    if(models STREQUAL "")
      message(FATAL_ERROR "opsel_add_model_tests: no selector of ${name} is a model, so there is "
                          "nothing to run. Name the models after MODELS.")
    endif()
  endif()
  foreach(model IN LISTS models)
    cmake_path(GET model STEM LAST_ONLY stem)
    _opsel_add_model_test(${name} "${stem}" "${model}" "" "${weights}" "${arg_LINK}")
  endforeach()
endfunction()

# Adds the object library <name>_test_runner, whose `main` every test of this selection shares.
function(_opsel_add_test_runner name tolerance libraries)
  set(runner ${name}_test_runner)
  add_library(${runner} OBJECT "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../cxx/opsel_model_test.cpp")
  target_include_directories(${runner} PUBLIC "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../cxx")
  target_compile_features(${runner} PUBLIC cxx_std_17)
  get_property(runtime TARGET ${name} PROPERTY OPSEL_RUNTIME)
  target_link_libraries(${runner} PUBLIC ${name} ${runtime} ${libraries})
  # An installed prefix has that extension without its header, and the wheel's runtime holds it.
  _opsel_is_compiled_here(has_weights extension_flat_tensor)
  if(has_weights)
    target_link_libraries(${runner} PUBLIC extension_flat_tensor)
  endif()
  if(has_weights OR "executorch::runtime" IN_LIST runtime)
    target_compile_definitions(${runner} PRIVATE OPSEL_TEST_WEIGHTS)
  endif()
  get_property(register TARGET ${name} PROPERTY OPSEL_REGISTER_FUNCTION)
  if(NOT "${register}" STREQUAL "")
    target_compile_definitions(${runner} PRIVATE OPSEL_REGISTER_FUNCTION=${register})
  endif()
  if(NOT tolerance STREQUAL "")
    target_compile_definitions(${runner} PRIVATE OPSEL_TEST_TOLERANCE=${tolerance})
  endif()
endfunction()

# Adds one program and its test, for the file `model` or else for every model of `selection`.
function(_opsel_add_model_test name stem model selection weights libraries)
  string(REGEX REPLACE "[^A-Za-z0-9_+-]" "_" stem "${stem}")
  set(label "${stem}")
  set(number 1)
  while(TARGET ${name}_test_${label})
    math(EXPR number "${number} + 1")
    set(label "${stem}_${number}")
  endwhile()
  set(program ${name}_test_${label})
  set(source "${CMAKE_CURRENT_BINARY_DIR}/${name}.tests/${label}.cpp")

  # The arguments travel in a file, since a build rule's shell would break some paths.
  set(embedding "")
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF" AND CMAKE_CXX_COMPILER_ID MATCHES "^(GNU|Clang)$")
    set(embedding --incbin)
  endif()
  set(script "")
  foreach(variable IN ITEMS OPSEL_EXECUTABLE source model selection weights embedding)
    string(REGEX REPLACE "([\\\\\"$])" "\\\\\\1" value "${${variable}}")
    string(APPEND script "set(${variable} \"${value}\")\n")
  endforeach()
  # A build tool misses a model that an older file replaced. That reconfigures, and changes this line.
  if(NOT model STREQUAL "")
    file(TIMESTAMP "${model}" modified "%s.%f" UTC)
    string(APPEND script "# The model was modified at ${modified}.\n")
  endif()
  string(APPEND script "include([==[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../scripts/embed_models.cmake]==])\n")
  file(CONFIGURE OUTPUT "${source}.cmake" CONTENT "@script@" @ONLY)

  # A model that the build makes must exist first. The depfile watches all that was read.
  set(built "")
  foreach(path IN LISTS model selection weights)
    if(NOT path MATCHES "[][|;]")
      list(APPEND built "${path}")
    endif()
  endforeach()
  add_custom_command(
    OUTPUT "${source}"
    COMMAND "${CMAKE_COMMAND}" -P "${source}.cmake"
    DEPENDS "${source}.cmake" "${OPSEL_EXECUTABLE}" ${built}
    DEPFILE "${source}.d"
    COMMENT "Embedding ${label} for its test"
    VERBATIM
  )
  add_executable(${program} "${source}")
  # An object library's objects reach only the targets that link it directly.
  target_link_libraries(${program} PRIVATE ${name}_test_runner ${libraries})
  add_test(NAME ${name}.${label} COMMAND ${program})
  # Not every emulator passes the exit status on.
  set_tests_properties(${name}.${label} PROPERTIES PASS_REGULAR_EXPRESSION "opsel: every method ran"
                       FAIL_REGULAR_EXPRESSION "opsel: FAILED" LABELS opsel)
endfunction()
