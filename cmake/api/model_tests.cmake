# opsel_add_model_tests: see docs/model-tests.md.

function(opsel_add_model_tests name)
  _opsel_encode_arguments(words ${ARGC})
  list(POP_FRONT words)
  cmake_parse_arguments(arg "" "TOLERANCE" "MODELS;WEIGHTS;LINK" ${words})
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    _opsel_decode(unexpected "${arg_UNPARSED_ARGUMENTS}")
    message(FATAL_ERROR "opsel_add_model_tests: unexpected '${unexpected}'. "
                        "The keywords are MODELS, WEIGHTS, LINK and TOLERANCE.")
  endif()
  set(selection "")
  if(TARGET "${name}")
    get_property(selection TARGET ${name} PROPERTY OPSEL_OUTPUT_DIR)
  endif()
  if("${selection}" STREQUAL "")
    message(FATAL_ERROR "opsel_add_model_tests: call opsel_add_ops(${name} ...) first, or opsel_add_models.")
  endif()
  _opsel_decode(tolerance "${arg_TOLERANCE}")
  if(NOT tolerance MATCHES "^([0-9]*\\.?[0-9]+([eE]-?[0-9]+)?)?$")
    message(FATAL_ERROR "opsel_add_model_tests: TOLERANCE is '${tolerance}'. Give a number.")
  endif()
  _opsel_decode(libraries "${arg_LINK}")
  set(registration ${name})
  get_property(is_direct TARGET ${name} PROPERTY OPSEL_DIRECT)
  if(is_direct)
    _opsel_add_direct_twin(${name} "${selection}")
    set(registration ${name}_interpreter)
  endif()
  _opsel_add_test_runner(${name} ${registration} "${tolerance}" "${libraries}")
  # ctest finds a test only if testing is on in its folder and in each one above it.
  _opsel_folder_and_parents(folders "${CMAKE_CURRENT_BINARY_DIR}")
  foreach(folder IN LISTS folders)
    cmake_language(DEFER DIRECTORY "${folder}" CALL enable_testing)
  endforeach()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.tests")
  _opsel_add_test_sources(labels ${name} "${selection}" "${folder}" "${arg_MODELS}" "${arg_WEIGHTS}")
  foreach(label IN LISTS labels)
    set(program ${name}_test_${label})
    add_executable(${program} "${folder}/${label}/test.cpp")
    add_dependencies(${program} ${name}_tests_sources)
    # An object library's objects reach only the targets that link it directly.
    target_link_libraries(${program} PRIVATE ${name}_test_runner ${libraries})
    add_test(NAME ${name}.${label} COMMAND ${program})
    # Not every emulator passes the exit status on.
    set_tests_properties(${name}.${label} PROPERTIES PASS_REGULAR_EXPRESSION "opsel: every method ran"
                         FAIL_REGULAR_EXPRESSION "opsel: FAILED" LABELS opsel)
  endforeach()
endfunction()

# Adds the object library <name>_test_runner, whose `main` every test of this selection shares.
function(_opsel_add_test_runner name registration tolerance libraries)
  set(runner ${name}_test_runner)
  add_library(${runner} OBJECT "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../cxx/opsel_model_test.cpp")
  target_include_directories(${runner} PUBLIC "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../cxx")
  target_compile_features(${runner} PUBLIC cxx_std_17)
  get_property(runtime TARGET ${registration} PROPERTY OPSEL_RUNTIME)
  _opsel_weights_reader(reader)
  target_link_libraries(${runner} PUBLIC ${name} ${registration} ${reader} ${runtime} ${libraries})
  get_property(register TARGET ${registration} PROPERTY OPSEL_REGISTER_FUNCTION)
  if(NOT "${register}" STREQUAL "")
    target_compile_definitions(${runner} PRIVATE OPSEL_REGISTER_FUNCTION=${register})
  endif()
  if(NOT tolerance STREQUAL "")
    target_compile_definitions(${runner} PRIVATE OPSEL_TEST_TOLERANCE=${tolerance})
  endif()
endfunction()

# Adds the target <name>_tests_sources, which writes <folder>/<label>/test.cpp for each test, and
# sets `out` to the labels. `models` and `weights` are encoded.
function(_opsel_add_test_sources out name selection folder models weights)
  _opsel_get(select_request "${selection}" request_file)
  set(request "")
  _opsel_add(request select_request "${select_request}")
  _opsel_add(request source_dir "${CMAKE_CURRENT_SOURCE_DIR}")
  _opsel_add(request output_dir "${folder}")
  _opsel_add_encoded(request MODELS ${models})
  _opsel_add_encoded(request WEIGHTS ${weights})
  _opsel_describe_toolchain(request)
  set(request_file "${folder}/tests.json")
  _opsel_write_request("${request_file}" "${request}")
  _opsel_run(plan-tests "${request_file}")
  _opsel_read_answer(labels "${request_file}" labels)

  # A file that the build makes must exist first. Such a file has a name that a build tool can spell.
  set(files ${models} ${weights})
  list(FILTER files EXCLUDE REGEX "[%|#=]")
  _opsel_absolute_paths(files "${files}" "${CMAKE_CURRENT_SOURCE_DIR}")
  list(TRANSFORM labels REPLACE "(.+)" "\\1/test.cpp" OUTPUT_VARIABLE sources)
  _opsel_absolute_paths(sources "${sources}" "${folder}")
  # This runs in every build, and opsel tells whether anything has changed. File times could not.
  add_custom_target(
    ${name}_tests_sources
    COMMAND "${OPSEL_EXECUTABLE}" cmake-bridge write-tests "${request_file}"
    DEPENDS ${files}
    BYPRODUCTS ${sources}
    COMMENT "Verifying the model tests of ${name}"
    VERBATIM
  )
  _opsel_after_selection(${name}_tests_sources "${selection}")
  set(${out} "${labels}" PARENT_SCOPE)
endfunction()
