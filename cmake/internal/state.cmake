# The state of each selection. A selection is known by its output folder, and everything that one
# function leaves for another is a field of it:
#
#   name, request_file   its LIB_NAME, and the request that describes it to opsel
#   executorch_root      the tree or the wheel that it reads, if any
#   at_build_time        ON if it waits for files that the build makes
#   rule                 the target that makes it, in that case
#   paths, built         the paths that its selectors may mean, and those that the build makes
#   OPSEL_*              the variables of docs/cmake.md; `variables` lists them
#   whole                the arguments of LINKED_WHOLE
#   declared             TRUE if the user has declared kernels that their own code registers
#   counted              the targets whose kernels have their slots in its registry
#   pruned               the targets that compile only what it needs
#   prune_delegates      TRUE if it prunes the XNNPACK of this build
#   scan_request         what the source scanner has been told of those so far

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
function(_opsel_new_selection out caller name binary_dir)
  set(selection "${binary_dir}/${name}")
  _opsel_claim_folder(${caller} "${selection}" "the selection ${name}")
  set_property(GLOBAL APPEND PROPERTY _opsel_selections "${selection}")
  set_property(GLOBAL APPEND PROPERTY "_opsel_selections_named|${name}" "${selection}")
  _opsel_set("${selection}" name "${name}")
  _opsel_set("${selection}" request_file "${selection}/CMakeFiles/select.json")
  set(${out} "${selection}" PARENT_SCOPE)
endfunction()

function(_opsel_claim_folder caller folder owner)
  _opsel_get(earlier "${folder}" owner)
  if(NOT earlier STREQUAL "")
    message(FATAL_ERROR "${caller}: ${owner} would overwrite ${earlier}, in ${folder}. "
                        "Give one of them another LIB_NAME.")
  endif()
  _opsel_set("${folder}" owner "${owner}")
endfunction()

# Sets `out` to the selection called `name`: this folder's, the nearest one above, or else the
# latest. It is empty if there is none.
function(_opsel_find_selection out name)
  get_property(selections GLOBAL PROPERTY "_opsel_selections_named|${name}")
  _opsel_folder_and_parents(folders "${CMAKE_CURRENT_BINARY_DIR}")
  foreach(folder IN LISTS folders)
    if("${folder}/${name}" IN_LIST selections)
      set(${out} "${folder}/${name}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
  list(POP_BACK selections latest)
  set(${out} "${latest}" PARENT_SCOPE)
endfunction()

# Calls `function` with `argument` when the binary folder `folder` has been read.
function(_opsel_defer folder function argument)
  # A deferred call would read its variables only then, so the values are written into it.
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [==[${folder}]==]
                                           CALL ${function} [==[${argument}]==])")
endfunction()

# Calls `function` with `argument` at the end of the configure, when every target is complete.
function(_opsel_at_the_end function argument)
  # Deferring twice puts the call after those that the project itself defers.
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [==[${CMAKE_BINARY_DIR}]==]
    CALL _opsel_defer [==[${CMAKE_BINARY_DIR}]==] ${function} [==[${argument}]==])")
endfunction()

# Makes `target` wait for the files of `selection`, if the build makes them.
function(_opsel_after_selection target selection)
  _opsel_get(rule "${selection}" rule)
  if(NOT rule STREQUAL "")
    add_dependencies(${target} ${rule})
  endif()
endfunction()
