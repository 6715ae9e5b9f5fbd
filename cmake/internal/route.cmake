# What opsel_add_ops and the hook share: they register kernels themselves, so they tell opsel what
# the build has, and refuse a selection that it cannot serve.

# Sets `out` to the part of a request that describes this build. `route` is add_ops or
# in_place, and `available` are the built-in libraries that it can register.
function(_opsel_describe_route out route available)
  _opsel_all_targets(targets)
  _opsel_folder_and_parents(folders "${CMAKE_CURRENT_BINARY_DIR}")
  foreach(folder IN LISTS folders)
    get_directory_property(imported DIRECTORY "${folder}" IMPORTED_TARGETS)
    list(APPEND targets ${imported})
  endforeach()
  _opsel_is_compiled_here(compiled executorch_core)
  set(request "")
  _opsel_add(request route ${route})
  _opsel_add_encoded(request targets ${targets})
  _opsel_add_encoded(request available ${available})
  if(NOT compiled)
    _opsel_add(request prebuilt ON)
  endif()
  set(${out} "${request}" PARENT_SCOPE)
endfunction()

# Sets `out` to the libraries that have operators to register, and records the YAML of each
# built-in one. Stops if one of them has no target. Those that are linked whole register themselves.
function(_opsel_used_libraries out caller selection built_in)
  _opsel_get(root "${selection}" executorch_root)
  _opsel_read_selection(chosen "${selection}" libraries)
  _opsel_get(whole "${selection}" whole)
  list(REMOVE_ITEM chosen custom_ops ${whole})
  set(libraries "")
  foreach(library IN LISTS chosen)
    _opsel_has_share(has_share "${selection}" ${library})
    if(NOT has_share)
      continue()
    endif()
    list(APPEND libraries ${library})
    _opsel_get(given "${selection}" "given|${library}")
    if(NOT given STREQUAL "")
      continue()
    elseif(library IN_LIST built_in)
      _opsel_built_in_yaml(yaml ${library} "${root}")
      _opsel_set("${selection}" "yaml|${library}" "${yaml}")
    elseif(caller STREQUAL "opsel_add_ops")
      message(FATAL_ERROR "${caller}: this build has no target for the kernel library ${library}. "
                          "Turn it on in ExecuTorch, or give your own as LIBRARY ${library}=<yaml> <target>.")
    else()
      message(FATAL_ERROR "${caller}: the hook cannot register the kernel library ${library}. If your "
                          "own code registers it, write LINKED_WHOLE in place of KERNELS in "
                          "OPSEL_SELECT_OPTIONS. Otherwise call opsel_add_ops with LIBRARY <yaml> <target>.")
    endif()
  endforeach()
  set(${out} "${libraries}" PARENT_SCOPE)
endfunction()
