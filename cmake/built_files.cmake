# Tells which selectors are files that the build itself makes.

# Sets `out` to the paths of those of the encoded `selectors` that the build makes.
function(_opsel_find_built_files out selectors source_dir binary_dir)
  set(built "")
  foreach(encoded IN LISTS selectors)
    _opsel_decode(words "${encoded}")
    foreach(selector IN LISTS words)
      string(REGEX REPLACE "^@" "" selector "${selector}")
      if(selector STREQUAL "" OR selector MATCHES "[][{}\"\n|<>]|::")
        continue()
      endif()
      foreach(base IN ITEMS "${source_dir}" "${binary_dir}")
        cmake_path(ABSOLUTE_PATH selector BASE_DIRECTORY "${base}" NORMALIZE OUTPUT_VARIABLE path)
        get_source_file_property(generated "${path}" GENERATED)
        cmake_path(IS_PREFIX CMAKE_BINARY_DIR "${path}" in_build)
        # Its rule may come later or stand in another folder. Once built it exists, so remember it.
        if(in_build AND IS_ABSOLUTE "${selector}" AND NOT EXISTS "${path}"
           AND NOT CMAKE_BINARY_DIR STREQUAL CMAKE_SOURCE_DIR
           AND NOT path IN_LIST _OPSEL_BUILT_FILES)
          set(_OPSEL_BUILT_FILES ${_OPSEL_BUILT_FILES} "${path}" CACHE INTERNAL "")
        endif()
        if(generated OR path IN_LIST _OPSEL_BUILT_FILES)
          list(APPEND built "${path}")
          break()
        elseif(EXISTS "${path}")
          break()
        endif()
      endforeach()
    endforeach()
  endforeach()
  set(${out} "${built}" PARENT_SCOPE)
endfunction()
