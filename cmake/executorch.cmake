# Finds what this build has of ExecuTorch: its runtime, its source tree, and its kernel libraries.
# The runtime is compiled here (a subdirectory), installed, or the SDK in the wheel.

# Sets `out` to the runtime's targets, the one with the prim operators first. It is empty if the
# build has no ExecuTorch.
function(_opsel_runtime_targets out)
  if(TARGET executorch AND TARGET executorch_core)
    set(${out} executorch executorch_core PARENT_SCOPE)
  elseif(TARGET executorch::runtime)
    set(${out} executorch::runtime PARENT_SCOPE)
  else()
    set(${out} "" PARENT_SCOPE)
  endif()
endfunction()

# Sets `out` to the variable `name` as ExecuTorch's own folder has it.
function(_opsel_executorch_variable out name)
  set(value "${${name}}")
  _opsel_is_compiled_here(compiled executorch_core)
  if(compiled)
    get_target_property(folder executorch_core BINARY_DIR)
    get_directory_property(value DIRECTORY "${folder}" DEFINITION ${name})
  endif()
  set(${out} "${value}" PARENT_SCOPE)
endfunction()

# Sets `out` to the tree that the build compiles, or else to the one in the variable
# EXECUTORCH_ROOT, which ExecuTorch's own functions read. It is empty if there is neither.
function(_opsel_default_root out)
  set(roots "${EXECUTORCH_ROOT}")
  _opsel_is_compiled_here(compiled executorch_core)
  if(compiled)
    get_target_property(folder executorch_core SOURCE_DIR)
    list(PREPEND roots "${folder}")
  endif()
  set(${out} "" PARENT_SCOPE)
  foreach(root IN LISTS roots)
    if(IS_ABSOLUTE "${root}" AND EXISTS "${root}/kernels/portable/functions.yaml")
      set(${out} "${root}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# Sets `out` to the folder that holds the runtime's `executorch/runtime` headers.
function(_opsel_runtime_include_dir out)
  _opsel_runtime_targets(runtime)
  list(GET runtime -1 core)
  get_property(folders TARGET ${core} PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
  set(${out} "" PARENT_SCOPE)
  foreach(folder IN LISTS folders)
    if(EXISTS "${folder}/executorch/runtime/kernel/operator_registry.h")
      cmake_path(NORMAL_PATH folder)
      set(${out} "${folder}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# Sets `out` to the minor release, such as 1.4, of a tree, a wheel or an installed prefix.
# It is empty if `folder` does not say.
function(_opsel_release_of out folder)
  set(${out} "" PARENT_SCOPE)
  foreach(name IN ITEMS version.txt version.py include/executorch/runtime/core/version.h)
    if(EXISTS "${folder}/${name}")
      file(READ "${folder}/${name}" text)
      if(text MATCHES "(^|__version__ = \"|define ET_VERSION \")([0-9]+\\.[0-9]+)")
        set(${out} ${CMAKE_MATCH_2} PARENT_SCOPE)
        return()
      endif()
    endif()
  endforeach()
endfunction()

# Sets `out` to the top folder of the runtime: its tree, its wheel or its installed prefix.
function(_opsel_runtime_folder out)
  _opsel_is_compiled_here(compiled executorch_core)
  if(compiled)
    get_target_property(folder executorch_core SOURCE_DIR)
  else()
    _opsel_runtime_include_dir(include_dir)
    cmake_path(GET include_dir PARENT_PATH folder)
  endif()
  set(${out} "${folder}" PARENT_SCOPE)
endfunction()

# Stops unless the tree `root` is of the runtime's release. Kernels of one release compile against
# the headers of another and then disagree with it about the layout of its types.
function(_opsel_check_release caller root)
  _opsel_runtime_folder(folder)
  _opsel_release_of(runtime_release "${folder}")
  _opsel_release_of(tree_release "${root}")
  set(advice "Set EXECUTORCH_ROOT to a tree of the runtime's release.")
  if(runtime_release AND tree_release)
    if(NOT runtime_release STREQUAL tree_release)
      message(FATAL_ERROR "${caller}: the tree ${root} is ExecuTorch ${tree_release}, and the "
                          "runtime in ${folder} is ${runtime_release}. ${advice}")
    endif()
    return()
  endif()
  # Before 1.2 an installed prefix does not state its release, so its headers must be the tree's.
  file(GLOB_RECURSE headers RELATIVE "${folder}/include/executorch" "${folder}/include/executorch/runtime/*.h")
  foreach(header IN LISTS headers)
    if(EXISTS "${root}/${header}")
      file(MD5 "${root}/${header}" in_tree)
      file(MD5 "${folder}/include/executorch/${header}" installed)
      if(NOT in_tree STREQUAL installed)
        message(FATAL_ERROR "${caller}: the tree ${root} is of another release than the runtime in "
                            "${folder}: they differ in ${header}. ${advice}")
      endif()
    endif()
  endforeach()
endfunction()

# Sets `out` to the path of a built-in library's YAML in the tree `root`.
function(_opsel_built_in_yaml out library root)
  set(portable kernels/portable/functions.yaml)
  set(optimized kernels/optimized/optimized.yaml)
  set(quantized kernels/quantized/quantized.yaml)
  set(cortex_m backends/cortex_m/ops/operators.yaml)
  set(${out} "${root}/${${library}}" PARENT_SCOPE)
endfunction()

# Sets `out` to the sources of a built-in library that needs nothing but the runtime. It is empty
# for the other libraries, and if `root` has no sources.
function(_opsel_sources_in_tree out library root)
  set(sources "")
  if(library MATCHES "^(portable|quantized)$" AND NOT root STREQUAL "")
    set(folder "${root}/kernels/${library}/cpu")
    string(REGEX REPLACE "([][*?])" "[\\1]" pattern "${folder}")
    file(GLOB_RECURSE sources RELATIVE "${folder}" "${pattern}/*.cpp")
    list(FILTER sources EXCLUDE REGEX "(^|/)test/")
    list(TRANSFORM sources PREPEND "${folder}/")
  endif()
  set(${out} "${sources}" PARENT_SCOPE)
endfunction()

# Sets `out` to ExecuTorch's own target for a built-in library, or to nothing if the build has none.
function(_opsel_stock_kernels out library)
  set(${out} "" PARENT_SCOPE)
  if(library STREQUAL "portable" AND TARGET optimized_portable_kernels)
    set(${out} optimized_portable_kernels PARENT_SCOPE)
  elseif(TARGET ${library}_kernels)
    set(${out} ${library}_kernels PARENT_SCOPE)
  endif()
endfunction()

# Sets `out` to the built-in libraries that can be had with the tree `root`, strongest first.
function(_opsel_available_libraries out root)
  set(libraries "")
  foreach(library IN ITEMS optimized portable quantized cortex_m)
    _opsel_built_in_yaml(yaml ${library} "${root}")
    _opsel_stock_kernels(stock ${library})
    _opsel_sources_in_tree(sources ${library} "${root}")
    if(NOT root STREQUAL "" AND EXISTS "${yaml}" AND NOT "${stock}${sources}" STREQUAL "")
      list(APPEND libraries ${library})
    endif()
  endforeach()
  set(${out} "${libraries}" PARENT_SCOPE)
endfunction()
