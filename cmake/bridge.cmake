# Hands requests to opsel as JSON files. CMake's lists and a shell's quoting would each break some
# argument: one with a semicolon, a lone bracket or a quote. Names that start with _ are private.

# Appends `value` to the JSON list that is kept in the caller's variable request_<key>.
function(_opsel_add key value)
  string(REPLACE "\\" "\\\\" value "${value}")
  string(REPLACE "\"" "\\\"" value "${value}")
  if(NOT "${request_${key}}" STREQUAL "")
    set(request_${key} "${request_${key}}, \"${value}\"" PARENT_SCOPE)
  else()
    set(request_${key} "\"${value}\"" PARENT_SCOPE)
  endif()
endfunction()

# Writes the caller's request_<key> variables, for the keys given after `path`.
function(_opsel_write_request path)
  include("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/opsel-config-version.cmake")
  set(text "{\"version\": [\"${PACKAGE_VERSION}\"]")
  foreach(key IN LISTS ARGN)
    string(APPEND text ",\n\"${key}\": [${request_${key}}]")
  endforeach()
  _opsel_write_if_changed("${path}" "${text}}\n")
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

function(_opsel_reconfigure_on files)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${files}")
endfunction()
