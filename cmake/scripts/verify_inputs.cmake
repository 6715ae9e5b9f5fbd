# The build step of watch.cmake, which passes its variables.

set(folder "${binary_dir}/CMakeFiles/opsel")
execute_process(COMMAND "${OPSEL_EXECUTABLE}" cmake-bridge verify "${folder}/verify.json"
                OUTPUT_VARIABLE changed RESULT_VARIABLE status ERROR_QUIET)
# If opsel failed, the configure will say why.
if(status EQUAL 0 AND changed STREQUAL "")
  return()
endif()
file(TOUCH "${folder}/changed")
if(generator MATCHES "Ninja")
  return()
endif()

# Make has read which targets there are, but reads each one's rules only when it gets there.
set(target_graph "${binary_dir}/CMakeFiles/Makefile2")
if(generator MATCHES "Makefiles")
  file(STRINGS "${target_graph}" before REGEX "/all:")
  execute_process(COMMAND "${CMAKE_COMMAND}" -S "${source_dir}" -B "${binary_dir}"
                  COMMAND_ERROR_IS_FATAL ANY)
  file(STRINGS "${target_graph}" after REGEX "/all:")
  if(before STREQUAL after)
    return()
  endif()
endif()
message(FATAL_ERROR "opsel: the selection has changed since this build was planned. Build again.")
