# Runs ExecuTorch's code generator, which writes the code that registers kernels. opsel brings its
# own templates: the wheel has none, and a tree's do not compile for a library with no operator.

# Adds the rule that writes `<selection>/registration.src/<part>`, which registers those kernels of
# `yaml` that `library` got in `selection`. Sets `out` to the source file.
function(_opsel_generate_registration out selection part library yaml)
  _opsel_get(root "${selection}" executorch_root)
  _opsel_find_python(python torchgen "${root}")
  set(package "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../cxx/codegen")
  file(GLOB templates "${package}/templates/*")
  set(folder "${selection}/registration.src/${part}")
  set(source "${folder}/register_${part}.cpp")
  set(share "${selection}/${library}/selected_operators.yaml")
  file(MAKE_DIRECTORY "${folder}")

  set(generator -m executorch.codegen.gen)
  set(working_dir "${folder}")
  _opsel_has_generator(in_tree "${root}")
  if(in_tree)
    set(generator -m codegen.gen)
    set(working_dir "${root}")
  endif()
  # The optimized kernels call into PyTorch's headers, which throw.
  if(part STREQUAL "optimized")
    list(APPEND generator --add-exception-boundary)
  endif()
  add_custom_command(
    OUTPUT "${source}"
    BYPRODUCTS "${folder}/NativeFunctions.h"
    COMMAND "${python}" ${generator} "--source-path=${package}" "--install-dir=${folder}"
            "--tags-path=${torchgen}/packaged/ATen/native/tags.yaml"
            "--aten-yaml-path=${torchgen}/packaged/ATen/native/native_functions.yaml"
            "--functions-yaml-path=${yaml}" "--op-selection-yaml-path=${share}"
    # Objects of one name overwrite each other when a tool unpacks their archive.
    COMMAND "${CMAKE_COMMAND}" -E copy "${folder}/RegisterCodegenUnboxedKernelsEverything.cpp" "${source}"
    DEPENDS "${yaml}" "${share}" ${templates}
    WORKING_DIRECTORY "${working_dir}"
    COMMENT "Generating the registration code of ${part}"
    VERBATIM
  )
  set(${out} "${source}" PARENT_SCOPE)
endfunction()

function(_opsel_has_generator out root)
  set(${out} FALSE PARENT_SCOPE)
  if(NOT root STREQUAL "" AND EXISTS "${root}/codegen/gen.py" AND EXISTS "${root}/codegen/templates")
    set(${out} TRUE PARENT_SCOPE)
  endif()
endfunction()

# Sets `python_out` to a Python that can run the generator, and `torchgen_out` to its torchgen.
function(_opsel_find_python python_out torchgen_out root)
  # The wheel's CMake package overwrites the variable PYTHON_EXECUTABLE, so the cache comes first.
  set(candidates "$CACHE{PYTHON_EXECUTABLE}")
  if(candidates STREQUAL "")
    _opsel_executorch_variable(of_executorch PYTHON_EXECUTABLE)
    set(candidates ${of_executorch} "${root}/../../../../bin/python" ${Python3_EXECUTABLE} python3 python)
  endif()
  set(modules torchgen yaml executorch)
  _opsel_has_generator(in_tree "${root}")
  if(in_tree)
    list(REMOVE_ITEM modules executorch)
  endif()
  set(probe "import importlib.util as u, sys\nfound = [u.find_spec(name) for name in sys.argv[1:]]\n"
            "all(found) and print(*found[0].submodule_search_locations)")
  list(JOIN probe "" probe)
  foreach(candidate IN LISTS candidates)
    # The build may run with another PATH, so its rule needs the whole path.
    set(python "${candidate}")
    if(NOT IS_ABSOLUTE "${candidate}")
      get_filename_component(python "${candidate}" PROGRAM)
    endif()
    get_property(found GLOBAL PROPERTY "_opsel_python|${candidate}|${in_tree}")
    if(NOT found)
      execute_process(COMMAND "${python}" -c "${probe}" ${modules} OUTPUT_VARIABLE found
                      OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
      set_property(GLOBAL PROPERTY "_opsel_python|${candidate}|${in_tree}" "${found}")
    endif()
    if(found)
      set(${python_out} "${python}" PARENT_SCOPE)
      set(${torchgen_out} "${found}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
  list(JOIN modules ", " modules)
  list(GET candidates 0 first)
  message(FATAL_ERROR "opsel: ExecuTorch's code generator needs a Python with ${modules}, and "
                      "${first} is not one. Set PYTHON_EXECUTABLE to the one that has ExecuTorch.")
endfunction()

# Writes `function`, which calls each of `share_functions`, and its header. Sets `out` to the source.
# With `when` BEFORE_MAIN the source also calls it at start-up.
function(_opsel_write_register_function out selection function share_functions when)
  _opsel_get(name "${selection}" name)
  set(declarations "")
  set(calls "")
  foreach(share_function IN LISTS share_functions)
    string(APPEND declarations "extern \"C\" int ${share_function}(void);\n")
    string(APPEND calls "    error = error != 0 ? error : ${share_function}();\n")
  endforeach()
  set(at_start_up "")
  if(when STREQUAL "BEFORE_MAIN")
    set(at_start_up "\n[[maybe_unused]] static const int at_start_up = ${function}();")
  endif()
  set(templates "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../cxx/codegen")
  configure_file("${templates}/register.h.in" "${selection}/${function}.h" @ONLY)
  configure_file("${templates}/register.cpp.in" "${selection}/opsel_register.cpp" @ONLY)
  set(${out} "${selection}/opsel_register.cpp" PARENT_SCOPE)
endfunction()

# Makes whoever links `target` take the object that defines the C function `symbol`.
function(_opsel_keep_symbol target symbol)
  if(APPLE OR (WIN32 AND CMAKE_SIZEOF_VOID_P EQUAL 4))
    set(symbol _${symbol})
  endif()
  if(MSVC)
    target_link_options(${target} INTERFACE "LINKER:/INCLUDE:${symbol}")
  else()
    target_link_options(${target} INTERFACE "LINKER:-u,${symbol}")
  endif()
endfunction()

# Links `library`, which registers itself at start-up, to `target` so that the linker keeps it.
function(_opsel_link_whole target scope library)
  target_link_libraries(${target} ${scope} ${library})
  get_target_property(type ${library} TYPE)
  get_property(options TARGET ${library} PROPERTY INTERFACE_LINK_OPTIONS)
  if(NOT type STREQUAL "STATIC_LIBRARY" OR options MATCHES "whole-archive|force_load|WHOLEARCHIVE")
    return()
  endif()
  set(file "$<TARGET_FILE:${library}>")
  if(APPLE)
    target_link_options(${target} INTERFACE "LINKER:-force_load,${file}")
  elseif(MSVC)
    target_link_options(${target} INTERFACE "LINKER:/WHOLEARCHIVE:${file}")
  else()
    target_link_options(${target} INTERFACE "LINKER:--whole-archive,${file},--no-whole-archive")
  endif()
endfunction()

# Sets the properties that opsel_add_model_tests reads.
function(_opsel_mark_registration target selection)
  _opsel_runtime_targets(runtime)
  set_target_properties(${target} PROPERTIES OPSEL_OUTPUT_DIR "${selection}" OPSEL_RUNTIME "${runtime}")
  _opsel_get(at_build_time "${selection}" at_build_time)
  set_property(TARGET ${target} PROPERTY OPSEL_AT_BUILD_TIME ${at_build_time})
  _opsel_append("${selection}" counted ${target})
endfunction()
