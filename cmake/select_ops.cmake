# opsel_select_ops: see docs/cmake.md.

function(opsel_select_ops)
  _opsel_encode_arguments(words ${ARGC})
  _opsel_select(selection opsel_select_ops "${CMAKE_CURRENT_SOURCE_DIR}"
                "${CMAKE_CURRENT_BINARY_DIR}" "${words}" "")

  # An earlier call's values must not pass for this one's.
  _opsel_result_variables(stale "${OPSEL_LIBRARIES}")
  foreach(variable IN LISTS stale)
    unset(${variable} PARENT_SCOPE)
  endforeach()
  _opsel_get(variables "${selection}" variables)
  foreach(variable IN LISTS variables)
    _opsel_get(value "${selection}" ${variable})
    set(${variable} "${value}" PARENT_SCOPE)
  endforeach()
endfunction()

# Sets <prefix>_SELECTORS, _VALUES and _FLAGS to the keywords that go to opsel as they are.
# An option of `opsel generate` is offered in CMake by adding its name here.
function(_opsel_keywords prefix)
  set(${prefix}_SELECTORS SELECT ROOT_OPS OPS_FROM_MODEL OPS_SCHEMA_YAML PARENT_SCOPE)
  set(${prefix}_VALUES KERNELS EXECUTORCH_ROOT EXECUTORCH_VERSION PARTITION DTYPES KERNEL_SOURCES
                       LINKED_WHOLE PROVIDED EXTRA_SLOTS PARENT_SCOPE)
  set(${prefix}_FLAGS PRUNE_PRIMS ALLOW_UNKNOWN PARENT_SCOPE)
endfunction()

# Makes the selection that the encoded `words` describe, and sets `out` to it. Relative paths start
# at `source_dir`. `caller` is named in errors, and `request` holds what it adds to the request.
function(_opsel_select out caller source_dir binary_dir words request)
  _opsel_keywords(keys)
  # The dtype header is always written, so DTYPE_SELECTIVE_BUILD needs nothing more.
  cmake_parse_arguments(arg "${keys_FLAGS}" "LIB_NAME;INCLUDE_ALL_OPS;DTYPE_SELECTIVE_BUILD"
                        "${keys_SELECTORS};${keys_VALUES};DEPENDS" ${words})
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    list(GET arg_UNPARSED_ARGUMENTS 0 word)
    _opsel_decode(word "${word}")
    message(FATAL_ERROR "${caller}: unexpected argument '${word}'. Put SELECT before it.")
  elseif(NOT "${arg_LIB_NAME}" MATCHES "^[A-Za-z0-9_][A-Za-z0-9_.+-]*$")
    message(FATAL_ERROR "${caller}: LIB_NAME must be given, and be fit for a target's name.")
  endif()

  _opsel_decode(include_all "${arg_INCLUDE_ALL_OPS}")
  if(include_all)
    list(APPEND arg_SELECT Y)
  endif()
  set(selectors ${arg_SELECT} ${arg_ROOT_OPS} ${arg_OPS_FROM_MODEL} ${arg_OPS_SCHEMA_YAML})
  list(JOIN keys_SELECTORS "|" any_selector)
  if("${selectors}" STREQUAL "" AND DEFINED OPSEL_SELECT)
    _opsel_encode(arg_SELECT "${OPSEL_SELECT}")
    set(selectors "${arg_SELECT}")
    _opsel_shell_dir(shell_dir "${OPSEL_SELECT}")
    _opsel_add(request shell_dir "${shell_dir}")
  elseif(NOT ";${words};" MATCHES ";(${any_selector}|INCLUDE_ALL_OPS);")
    message(FATAL_ERROR "${caller}: no selector. Pass SELECT model.pte, or set OPSEL_SELECT.")
  endif()
  foreach(key IN LISTS keys_SELECTORS keys_VALUES)
    _opsel_add_encoded(request ${key} ${arg_${key}})
  endforeach()
  foreach(key IN LISTS keys_FLAGS)
    if(arg_${key})
      _opsel_add_encoded(request ${key} ON)
    endif()
  endforeach()

  _opsel_new_selection(selection ${arg_LIB_NAME} "${binary_dir}")
  _opsel_find_built_files(built "${selectors}" "${source_dir}" "${binary_dir}")
  _opsel_add(request source_dir "${source_dir}")
  _opsel_add(request binary_dir "${binary_dir}")
  _opsel_add(request top_binary_dir "${CMAKE_BINARY_DIR}")
  _opsel_add(request output_dir "${selection}")
  _opsel_add(request built "${built}")
  _opsel_decode(depends "${arg_DEPENDS}")
  list(REMOVE_ITEM depends "")
  if(NOT "${built}${depends}" STREQUAL "")
    _opsel_add(request at_build_time ON)
  endif()
  _opsel_get(request_file "${selection}" request_file)
  _opsel_write_request("${request_file}" "${request}")
  _opsel_decode(root "${arg_EXECUTORCH_ROOT}")
  _opsel_set("${selection}" executorch_root "${root}")

  if(built STREQUAL "" AND depends STREQUAL "")
    _opsel_select_now("${selection}")
  else()
    _opsel_select_at_build_time("${selection}" "${built}" "${depends}")
  endif()
  _opsel_get(at_build_time "${selection}" at_build_time)
  _opsel_publish("${selection}" OPSEL_AT_BUILD_TIME ${at_build_time})
  _opsel_publish("${selection}" OPSEL_OUTPUT_DIR "${selection}")
  foreach(variable IN ITEMS OPSEL_SELECTED_OPERATORS_YAML gen_selected_ops_output_yaml)
    _opsel_publish("${selection}" ${variable} "${selection}/selected_operators.yaml")
  endforeach()
  set(${out} "${selection}" PARENT_SCOPE)
endfunction()

function(_opsel_select_now selection)
  _opsel_get(name "${selection}" name)
  _opsel_get(request_file "${selection}" request_file)
  _opsel_set("${selection}" at_build_time OFF)
  _opsel_run(select "${request_file}")
  # Without the outputs here, deleting one would leave Ninja with no rule to make it.
  foreach(kind IN ITEMS outputs inputs folders)
    _opsel_read_answer(paths "${request_file}" ${kind})
    _opsel_reconfigure_on("${paths}")
  endforeach()

  include("${selection}/selected_operators.cmake")
  _opsel_result_variables(variables "${OPSEL_LIBRARIES}")
  foreach(variable IN LISTS variables ITEMS OPSEL_LIBRARIES)
    _opsel_publish("${selection}" ${variable} "${${variable}}")
  endforeach()
  if(OPSEL_INCLUDE_ALL_OPS)
    message(STATUS "opsel: ${name}: every operator")
  else()
    message(STATUS "opsel: ${name}: ${OPSEL_OPERATOR_COUNT} operator(s)")
  endif()
endfunction()

function(_opsel_select_at_build_time selection built depends)
  _opsel_get(name "${selection}" name)
  _opsel_get(request_file "${selection}" request_file)
  _opsel_set("${selection}" at_build_time ON)
  _opsel_run(plan "${request_file}")
  foreach(kind IN ITEMS outputs inputs libraries)
    _opsel_read_answer(${kind} "${request_file}" ${kind})
  endforeach()
  _opsel_reconfigure_on("${inputs}")
  _opsel_publish("${selection}" OPSEL_LIBRARIES "${libraries}")
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND "${OPSEL_EXECUTABLE}" cmake-bridge select "${request_file}"
    DEPENDS "${request_file}" ${built} ${depends}
    DEPFILE "${request_file}.d"
    COMMENT "Selecting operators for ${name}"
    VERBATIM
  )
  add_custom_target(${name}_selection ALL DEPENDS ${outputs})
  _opsel_set("${selection}" rule ${name}_selection)
  message(STATUS "opsel: ${name}: selected at build time, from files that the build makes")
endfunction()

# Sets `out` to the list `name` of opsel's answer about `selection`.
function(_opsel_read_selection out selection name)
  _opsel_get(request_file "${selection}" request_file)
  _opsel_read_answer(items "${request_file}" ${name})
  set(${out} "${items}" PARENT_SCOPE)
endfunction()

# Records a variable that opsel_select_ops sets for its caller.
function(_opsel_publish selection variable value)
  _opsel_set("${selection}" ${variable} "${value}")
  _opsel_append("${selection}" variables ${variable})
endfunction()

# Sets `out` to the variables that selected_operators.cmake sets for a selection with `libraries`.
function(_opsel_result_variables out libraries)
  set(names OPERATORS OPERATOR_COUNT ROOT_OPS INCLUDE_ALL_OPS DTYPES BACKENDS MAX_KERNEL_NUM INPUTS
            MODELS)
  list(TRANSFORM names PREPEND OPSEL_)
  foreach(library IN LISTS libraries)
    _opsel_share_variable(name ${library})
    list(APPEND names ${name})
  endforeach()
  set(${out} ${names} PARENT_SCOPE)
endfunction()

function(_opsel_share_variable out library)
  string(TOUPPER "OPSEL_${library}_OPERATORS" name)
  string(REPLACE "-" "_" name "${name}")
  set(${out} ${name} PARENT_SCOPE)
endfunction()

# Sets `out` to whether `library` has, or at build time may get, an operator of `selection`.
function(_opsel_has_share out selection library)
  _opsel_share_variable(variable ${library})
  _opsel_get(share "${selection}" ${variable})
  _opsel_get(at_build_time "${selection}" at_build_time)
  if(at_build_time OR NOT share STREQUAL "")
    set(${out} TRUE PARENT_SCOPE)
  else()
    set(${out} FALSE PARENT_SCOPE)
  endif()
endfunction()

# Sets `out` to the folder in which `typed` was first given to cmake. A path in -DOPSEL_SELECT may
# be relative to that folder, and a configure that the build starts runs elsewhere.
function(_opsel_shell_dir out typed)
  string(MD5 value_hash "${typed}")
  if(NOT value_hash STREQUAL "${_OPSEL_SHELL_DIR_FOR}")
    set(_OPSEL_SHELL_DIR_FOR ${value_hash} CACHE INTERNAL "")
    set(_OPSEL_SHELL_DIR "$ENV{PWD}" CACHE INTERNAL "")
  endif()
  set(${out} "${_OPSEL_SHELL_DIR}" PARENT_SCOPE)
endfunction()
