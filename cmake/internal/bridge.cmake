# Hands requests to opsel as JSON files, since a shell's quoting would break some argument.
# A request is built up as text, and holds a list of encoded values for each key.

# Adds the encoded values after `key` to the request in the variable `request_variable`.
function(_opsel_add_encoded request_variable key)
  if(ARGC GREATER 2)
    list(JOIN ARGN "\", \"" values)
    set(${request_variable} "${${request_variable}},\n\"${key}\": [\"${values}\"]" PARENT_SCOPE)
  endif()
endfunction()

# Adds the items of the ordinary list `items` to the request in the variable `request_variable`.
function(_opsel_add request_variable key items)
  _opsel_encode_list(items "${items}")
  _opsel_add_encoded(${request_variable} ${key} ${items})
  set(${request_variable} "${${request_variable}}" PARENT_SCOPE)
endfunction()

function(_opsel_write_request path request)
  include("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../opsel-config-version.cmake")
  _opsel_write_if_changed("${path}" "{\"version\": [\"${PACKAGE_VERSION}\"]${request}}\n")
endfunction()

function(_opsel_write_if_changed path text)
  set(old "")
  if(EXISTS "${path}")
    file(READ "${path}" old)
  endif()
  if(NOT old STREQUAL text)
    file(WRITE "${path}" "${text}")
  endif()
endfunction()

# Runs one job now. opsel's notes, warnings and errors become CMake's.
function(_opsel_run job request_file)
  execute_process(
    COMMAND "${OPSEL_EXECUTABLE}" cmake-bridge ${job} "${request_file}"
    RESULT_VARIABLE status
    ERROR_VARIABLE messages
    ERROR_STRIP_TRAILING_WHITESPACE
    ENCODING UTF8
  )
  # CMake rewraps every line that does not start with a space.
  string(REPLACE "\n" "\n " indented " ${messages}")
  if(NOT status EQUAL 0 AND messages STREQUAL "")
    message(FATAL_ERROR "Cannot run ${OPSEL_EXECUTABLE}: ${status}\nCheck OPSEL_EXECUTABLE.")
  elseif(NOT status EQUAL 0)
    message(FATAL_ERROR "${indented}")
  elseif(messages MATCHES "opsel: warning:")
    message(WARNING "${indented}")
  elseif(NOT messages STREQUAL "")
    message(STATUS "${messages}")
  endif()
endfunction()

# Sets `out` to the list `name` of opsel's answer to `request_file`.
function(_opsel_read_answer out request_file name)
  # include() would reconfigure whenever a build-time job rewrites the answer.
  file(READ "${request_file}.cmake" answer)
  set(answer_${name} "")
  cmake_language(EVAL CODE "${answer}")
  set(${out} "${answer_${name}}" PARENT_SCOPE)
endfunction()

function(_opsel_reconfigure_on files)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${files}")
endfunction()
