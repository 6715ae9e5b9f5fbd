# Starts every build by asking opsel whether a selection's inputs have changed. File times alone
# miss an older file moved into place, a new file in the build folder, and a reinstalled opsel.

# Adds the job in `request_file` to those that each build verifies.
function(_opsel_watch request_file)
  set(folder "${CMAKE_BINARY_DIR}/CMakeFiles/opsel")
  set_property(GLOBAL APPEND PROPERTY _opsel_watched "${request_file}")
  get_property(watched GLOBAL PROPERTY _opsel_watched)
  set(request "")
  _opsel_add(request requests "${watched}")
  _opsel_write_request("${folder}/verify.json" "${request}")
  if(TARGET opsel_inputs)
    return()
  endif()

  _opsel_write_if_changed("${folder}/changed" "This file is touched to make CMake run again.\n")
  _opsel_reconfigure_on("${folder}/changed")
  add_custom_target(
    opsel_inputs
    COMMAND "${CMAKE_COMMAND}" "-DOPSEL_EXECUTABLE=${OPSEL_EXECUTABLE}" "-Dgenerator=${CMAKE_GENERATOR}"
            "-Dsource_dir=${CMAKE_SOURCE_DIR}" "-Dbinary_dir=${CMAKE_BINARY_DIR}"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../scripts/verify_inputs.cmake"
    BYPRODUCTS "${folder}/changed"
    COMMENT "Verifying the inputs of opsel"
    VERBATIM
  )
  # Ninja brings the inputs of its own build file up to date first. Other tools need the order.
  if(NOT CMAKE_GENERATOR MATCHES "Ninja")
    set_property(TARGET opsel_inputs PROPERTY EXCLUDE_FROM_ALL FALSE)
    _opsel_at_the_end(_opsel_build_first opsel_inputs)
  endif()
endfunction()

function(_opsel_build_first first)
  _opsel_all_targets(targets)
  list(REMOVE_ITEM targets ${first})
  foreach(target IN LISTS targets)
    add_dependencies(${target} ${first})
  endforeach()
endfunction()
