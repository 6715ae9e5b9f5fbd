# Makes a new library compile and link as an existing one does, without depending on it.

function(_opsel_copy_target from target)
  get_target_property(type ${from} TYPE)
  string(REPLACE "_LIBRARY" "" type ${type})
  _opsel_add_library_beside(${from} ${target} ${type})
  set_property(TARGET ${target} PROPERTY _opsel_original ${from})
  # As expressions, these include what the original inherits, and what it is given later.
  foreach(property IN ITEMS INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS COMPILE_FEATURES)
    set_property(TARGET ${target} PROPERTY ${property} "$<TARGET_PROPERTY:${from},${property}>")
  endforeach()
  target_include_directories(${target} BEFORE PRIVATE
                             "$<TARGET_PROPERTY:${target},_opsel_implicit_include_dirs>")
  set_property(TARGET ${target} PROPERTY LINK_LIBRARIES)
  _opsel_copy_changes(${from} ${target})
endfunction()

# Sets `out` to the library that `target` is a copy of, or to `target` itself.
function(_opsel_original out target)
  get_property(original TARGET ${target} PROPERTY _opsel_original)
  if("${original}" STREQUAL "")
    set(original ${target})
  endif()
  set(${out} ${original} PARENT_SCOPE)
endfunction()

# Gives a copy what its original has gained since it was made. Call it at the end of the configure.
function(_opsel_update_copy target)
  _opsel_original(from ${target})
  if(NOT from STREQUAL target)
    _opsel_copy_changes(${from} ${target})
    _opsel_update_folder_settings(${from} ${target})
    _opsel_copy_source_properties(${from} ${target})
  endif()
endfunction()

# Copies what has changed since the last call, so that what the user sets on the copy stays.
function(_opsel_copy_changes from target)
  foreach(
    property IN
    ITEMS C_STANDARD C_EXTENSIONS CXX_STANDARD CXX_STANDARD_REQUIRED CXX_EXTENSIONS COMPILE_FLAGS
          COMPILE_WARNING_AS_ERROR POSITION_INDEPENDENT_CODE INTERPROCEDURAL_OPTIMIZATION
          INTERPROCEDURAL_OPTIMIZATION_RELEASE INTERPROCEDURAL_OPTIMIZATION_MINSIZEREL
          INTERPROCEDURAL_OPTIMIZATION_RELWITHDEBINFO MSVC_RUNTIME_LIBRARY OSX_ARCHITECTURES
          DEFINE_SYMBOL C_VISIBILITY_PRESET CXX_VISIBILITY_PRESET VISIBILITY_INLINES_HIDDEN
          NO_SYSTEM_FROM_IMPORTED UNITY_BUILD UNITY_BUILD_MODE UNITY_BUILD_BATCH_SIZE
          UNITY_BUILD_UNIQUE_ID UNITY_BUILD_CODE_BEFORE_INCLUDE UNITY_BUILD_CODE_AFTER_INCLUDE
  )
    get_property(value TARGET ${from} PROPERTY ${property})
    get_property(seen TARGET ${target} PROPERTY _opsel_seen_${property})
    if(NOT "=${value}" STREQUAL "${seen}")
      # An empty value unsets what the caller's CMAKE_* variable has set.
      set_property(TARGET ${target} PROPERTY ${property} ${value})
      set_property(TARGET ${target} PROPERTY _opsel_seen_${property} "=${value}")
    endif()
  endforeach()

  foreach(
    property IN
    ITEMS PRECOMPILE_HEADERS LINK_OPTIONS LINK_DIRECTORIES INTERFACE_INCLUDE_DIRECTORIES
          INTERFACE_SYSTEM_INCLUDE_DIRECTORIES INTERFACE_COMPILE_DEFINITIONS INTERFACE_COMPILE_OPTIONS
          INTERFACE_COMPILE_FEATURES INTERFACE_LINK_OPTIONS INTERFACE_LINK_DIRECTORIES INTERFACE_SOURCES
  )
    get_property(items TARGET ${from} PROPERTY ${property})
    _opsel_unseen_items(items ${target} ${property} "${items}")
    # A library that asks to be linked whole names its own file.
    string(REPLACE "$<TARGET_FILE:${from}>" "$<TARGET_FILE:${target}>" items "${items}")
    set_property(TARGET ${target} APPEND PROPERTY ${property} "${items}")
  endforeach()

  _opsel_absolute_sources(${from} sources)
  _opsel_unseen_items(new_sources ${target} SOURCES "${sources}")
  set_property(TARGET ${target} APPEND PROPERTY SOURCES "${new_sources}")
  _opsel_copy_links(${from} ${target} "${sources}")
  get_property(dependencies TARGET ${from} PROPERTY MANUALLY_ADDED_DEPENDENCIES)
  if(dependencies)
    add_dependencies(${target} ${dependencies})
  endif()
endfunction()

# Sets `out` to the end of `items` that the list `property` has gained since it was last copied.
function(_opsel_unseen_items out target property items)
  get_property(seen TARGET ${target} PROPERTY _opsel_seen_${property})
  set_property(TARGET ${target} PROPERTY _opsel_seen_${property} "${items}")
  string(FIND "${items};" "${seen};" position)
  if(position EQUAL 0)
    string(LENGTH "${seen};" length)
    string(SUBSTRING "${items};" ${length} -1 items)
    string(REGEX REPLACE ";$" "" items "${items}")
  else()
    list(REMOVE_ITEM items ${seen})
  endif()
  set(${out} "${items}" PARENT_SCOPE)
endfunction()

# A source's properties belong to a folder, not to a target.
function(_opsel_copy_source_properties from target)
  get_target_property(original_folder ${from} BINARY_DIR)
  get_target_property(folder ${target} BINARY_DIR)
  if(folder STREQUAL original_folder)
    return()
  endif()
  _opsel_absolute_sources(${from} sources)
  _opsel_paths_in(sources "${sources}")
  foreach(source IN LISTS sources)
    foreach(property IN ITEMS COMPILE_DEFINITIONS COMPILE_FLAGS COMPILE_OPTIONS INCLUDE_DIRECTORIES
                              HEADER_FILE_ONLY SKIP_UNITY_BUILD_INCLUSION UNITY_GROUP
                              SKIP_PRECOMPILE_HEADERS OBJECT_DEPENDS LANGUAGE GENERATED)
      get_property(value SOURCE "${source}" TARGET_DIRECTORY ${from} PROPERTY ${property})
      get_property(own SOURCE "${source}" TARGET_DIRECTORY ${target} PROPERTY ${property})
      if(NOT "${value}" STREQUAL "${own}")
        set_property(SOURCE "${source}" TARGET_DIRECTORY ${target} PROPERTY ${property} "${value}")
      endif()
      if(property STREQUAL "GENERATED" AND value)
        # Only the original's folder has the rule that makes it.
        add_dependencies(${target} ${from})
      endif()
    endforeach()
  endforeach()
endfunction()

function(_opsel_copy_links from target own_sources)
  foreach(property IN ITEMS LINK_LIBRARIES INTERFACE_LINK_LIBRARIES)
    get_property(items TARGET ${from} PROPERTY ${property})
    _opsel_unseen_items(items ${target} ${property} "${items}")
    set(kept "")
    foreach(item IN LISTS items)
      string(REGEX REPLACE "^\\$<LINK_ONLY:([^$<>]+)>$" "\\1" name "${item}")
      if(TARGET "${name}")
        _opsel_only_repeats(${name} "${own_sources}" repeats)
        if(repeats AND property STREQUAL "INTERFACE_LINK_LIBRARIES" AND item STREQUAL name)
          _opsel_pass_on_usage(${name} ${target})
        endif()
        if(repeats)
          continue()
        endif()
      elseif(name MATCHES "^[A-Za-z0-9_]+::[^$<>]+$")
        # Imported in the original's folder alone. Its headers are found; the program links it.
        continue()
      endif()
      list(APPEND kept "${item}")
    endforeach()
    set_property(TARGET ${target} APPEND PROPERTY ${property} "${kept}")
  endforeach()
endfunction()

# portable_kernels links a library of helpers whose sources it also compiles itself.
function(_opsel_only_repeats library sources out)
  set(${out} FALSE PARENT_SCOPE)
  get_target_property(type ${library} TYPE)
  get_target_property(imported ${library} IMPORTED)
  if(type STREQUAL "STATIC_LIBRARY" AND NOT imported)
    _opsel_absolute_sources(${library} others)
    list(REMOVE_ITEM others ${sources})
    if(others STREQUAL "")
      set(${out} TRUE PARENT_SCOPE)
    endif()
  endif()
endfunction()

function(_opsel_pass_on_usage library target)
  foreach(property IN ITEMS INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS)
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_${property}
                 "$<TARGET_PROPERTY:${library},INTERFACE_${property}>")
  endforeach()
endfunction()
