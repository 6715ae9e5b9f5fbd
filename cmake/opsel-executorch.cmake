# For a build of ExecuTorch itself, with no edit to its tree:
#
#   -DCMAKE_PROJECT_executorch_INCLUDE=<this file> -DOPSEL_SELECT="model.pte;aten::mul.out"
#
# executorch_kernels becomes the selected, pruned kernels, and the registry and the prim operators
# shrink to fit. See docs/cmake.md.

find_package(opsel CONFIG REQUIRED PATHS "${CMAKE_CURRENT_LIST_DIR}" NO_DEFAULT_PATH
             NO_CMAKE_FIND_ROOT_PATH)
if("${OPSEL_SELECT}" STREQUAL "")
  message(FATAL_ERROR "opsel: set OPSEL_SELECT, as in -DOPSEL_SELECT=\"model.pte;aten::mul.out\".")
endif()

# The libraries that register every kernel they have, and that the selected ones replace.
set_property(GLOBAL PROPERTY _opsel_full_libraries portable_ops_lib optimized_native_cpu_ops_lib
             optimized_portable_ops_lib optimized_ops_lib quantized_ops_lib executorch_selected_kernels)

function(_opsel_replace_executorch_kernels)
  if(NOT TARGET portable_kernels OR NOT TARGET executorch_kernels)
    message(FATAL_ERROR "opsel: this build has no portable kernels. Set EXECUTORCH_BUILD_PORTABLE_OPS.")
  endif()
  set(root "${executorch_SOURCE_DIR}")
  set(libraries portable)
  set(portable_yaml FUNCTIONS_YAML "${root}/kernels/portable/functions.yaml")
  set(optimized_yaml FUNCTIONS_YAML "${root}/kernels/optimized/optimized.yaml" ADD_EXCEPTION_BOUNDARY)
  set(quantized_yaml CUSTOM_OPS_YAML "${root}/kernels/quantized/quantized.yaml")
  if(TARGET optimized_kernels)
    list(PREPEND libraries optimized)
  endif()
  if(TARGET quantized_kernels)
    list(APPEND libraries quantized)
  endif()
  set(whole "")
  if(TARGET custom_ops)
    list(APPEND whole custom_ops)
  endif()
  if(TARGET cortex_m_ops_lib)
    list(APPEND whole cortex_m)
  endif()

  _opsel_select_for_executorch(selection "${root}" "${libraries}" "${whole}")
  set(selected "")
  set(pruned "")
  foreach(library IN LISTS libraries)
    set(from ${library}_kernels)
    if(library STREQUAL "portable" AND TARGET optimized_portable_kernels)
      set(from optimized_portable_kernels)
    endif()
    opsel_prune_kernels(LIB_NAME opsel_ops FROM ${from} TARGET opsel_${library}_kernels)
    list(APPEND pruned opsel_${library}_kernels)
    _opsel_has_share(has_share "${selection}" ${library})
    # ExecuTorch 1.4.1 generates code that does not compile for a library with no operator.
    if(has_share)
      generate_bindings_for_kernels(LIB_NAME opsel_ops_${library} ${${library}_yaml})
      gen_operators_lib(LIB_NAME opsel_ops_${library} KERNEL_LIBS opsel_${library}_kernels
                        DEPS executorch_core)
      set_property(TARGET opsel_ops_${library} PROPERTY PUBLIC_HEADER)
      list(APPEND selected opsel_ops_${library})
    endif()
  endforeach()
  if(TARGET opsel_optimized_kernels)
    # Some optimized kernels fall back on the portable ones.
    target_link_libraries(opsel_optimized_kernels PRIVATE opsel_portable_kernels)
  endif()
  install(TARGETS ${selected} ${pruned} EXPORT ExecuTorchTargets DESTINATION ${CMAKE_INSTALL_LIBDIR})

  _opsel_relink(executorch_kernels INTERFACE_LINK_LIBRARIES "${selected}")
  if(TARGET executor_runner)
    _opsel_relink(executor_runner LINK_LIBRARIES "${selected}")
  endif()
  _opsel_get(slots "${selection}" OPSEL_MAX_KERNEL_NUM)
  if(MAX_KERNEL_NUM AND slots AND MAX_KERNEL_NUM LESS slots)
    message(FATAL_ERROR "opsel: MAX_KERNEL_NUM is ${MAX_KERNEL_NUM}, and the selection needs "
                        "${slots} slots. Leave it unset.")
  endif()
  # Only once every target exists can we tell whether one of them registers more.
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _opsel_shrink_runtime)
endfunction()

function(_opsel_select_for_executorch out root libraries whole)
  # ExecuTorch's own options join the selection, since the library that they make is replaced.
  foreach(option IN ITEMS YAML LIST MODEL)
    if(NOT "${EXECUTORCH_SELECT_OPS_${option}}" STREQUAL "")
      string(APPEND OPSEL_SELECT ";${EXECUTORCH_SELECT_OPS_${option}}")
    endif()
  endforeach()
  set(words LIB_NAME opsel_ops EXECUTORCH_ROOT "${root}" KERNELS ${libraries} LINKED_WHOLE ${whole}
            PRUNE_PRIMS ${OPSEL_SELECT_OPTIONS})
  _opsel_encode_list(words "${words}")
  # A relative path is the top project's, or the shell's; not ExecuTorch's.
  _opsel_select(selection opsel "${CMAKE_SOURCE_DIR}" "${CMAKE_CURRENT_BINARY_DIR}" "${words}" "")
  set(${out} "${selection}" PARENT_SCOPE)
endfunction()

function(_opsel_relink target property selected)
  get_property(full GLOBAL PROPERTY _opsel_full_libraries)
  get_property(items TARGET ${target} PROPERTY ${property})
  list(REMOVE_ITEM items ${full})
  set_property(TARGET ${target} PROPERTY ${property} ${selected} ${items})
endfunction()

function(_opsel_shrink_runtime)
  _opsel_find_full_registration("${CMAKE_SOURCE_DIR}" user)
  if(NOT user STREQUAL "")
    message(STATUS "opsel: ${user}, so the registry and the prim operators keep their full size")
    return()
  endif()
  _opsel_find_selection(output_dir opsel_ops)
  foreach(target IN ITEMS executorch executorch_core executorch_core_shared)
    if(TARGET ${target})
      target_include_directories(${target} BEFORE PRIVATE "${output_dir}")
      if(TARGET opsel_ops_selection)
        add_dependencies(${target} opsel_ops_selection)
      endif()
    endif()
  endforeach()
  target_compile_definitions(executorch PRIVATE ET_PRIM_OPS_SELECTIVE_BUILD
                                                EXECUTORCH_ENABLE_PRIM_OPS_SELECTIVE_BUILD)
  if(NOT MSVC)
    # A helper of a prim that is left out is then unused, and ExecuTorch builds with -Werror.
    target_compile_options(executorch PRIVATE -Wno-unused-function)
  endif()
endfunction()

# Sets `out` to a phrase that names a target below `folder` which links kernels we did not count.
function(_opsel_find_full_registration folder out)
  get_property(full GLOBAL PROPERTY _opsel_full_libraries)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  get_directory_property(folders DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(target IN LISTS targets)
    get_property(links TARGET ${target} PROPERTY LINK_LIBRARIES)
    get_property(passed_on TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES)
    foreach(library IN LISTS full ITEMS torchao_ops_executorch cadence_ops_lib)
      if(";${links};${passed_on};" MATCHES "[;:,]${library}[;>,]")
        set(${out} "${target} links ${library}" PARENT_SCOPE)
        return()
      endif()
    endforeach()
  endforeach()
  set(found "")
  foreach(below IN LISTS folders)
    if(found STREQUAL "")
      _opsel_find_full_registration("${below}" found)
    endif()
  endforeach()
  set(${out} "${found}" PARENT_SCOPE)
endfunction()

cmake_language(DEFER CALL _opsel_replace_executorch_kernels)
