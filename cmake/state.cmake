# The state of each selection. A selection is known by its output folder, and everything that one
# function leaves for another is a field of it:
#
#   name, request_file   its LIB_NAME, and the request that describes it to opsel
#   at_build_time        ON if it waits for files that the build makes
#   rule                 the target that makes it, in that case
#   OPSEL_*              the variables of docs/cmake.md; `variables` lists them
#   scan_request         what the source scanner has been told of the pruned targets
#   header_rule          the target or file that makes their dtype header

# Sets `out` to a field of `selection`, or to nothing if it has none.
function(_opsel_get out selection field)
  get_property(value GLOBAL PROPERTY "_opsel|${selection}|${field}")
  set(${out} "${value}" PARENT_SCOPE)
endfunction()

function(_opsel_set selection field value)
  set_property(GLOBAL PROPERTY "_opsel|${selection}|${field}" "${value}")
endfunction()

function(_opsel_append selection field values)
  set_property(GLOBAL APPEND PROPERTY "_opsel|${selection}|${field}" ${values})
endfunction()

# Starts the selection `name` in `binary_dir`, and sets `out` to it.
function(_opsel_new_selection out name binary_dir)
  set(selection "${binary_dir}/${name}")
  set_property(GLOBAL APPEND PROPERTY "_opsel_selections_named|${name}" "${selection}")
  _opsel_set("${selection}" name "${name}")
  _opsel_set("${selection}" request_file "${selection}/CMakeFiles/select.json")
  set(${out} "${selection}" PARENT_SCOPE)
endfunction()

# Sets `out` to the selection called `name`, or to nothing if there is none.
function(_opsel_find_selection out name)
  get_property(selections GLOBAL PROPERTY "_opsel_selections_named|${name}")
  list(POP_BACK selections latest)
  set(${out} "${latest}" PARENT_SCOPE)
endfunction()

# Calls `function` with `argument` at the end of the configure, when every target exists.
function(_opsel_at_the_end function argument)
  # A deferred call would read its variables only then, so the values are written into it.
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [==[${CMAKE_SOURCE_DIR}]==]
                                           CALL ${function} [==[${argument}]==])")
endfunction()

# Makes `target` wait for the files of `selection`, if the build makes them.
function(_opsel_after_selection target selection)
  _opsel_get(rule "${selection}" rule)
  if(NOT rule STREQUAL "")
    add_dependencies(${target} ${rule})
  endif()
endfunction()
