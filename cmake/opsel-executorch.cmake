# For a build of ExecuTorch itself, with no edit to its tree:
#
#   -DCMAKE_PROJECT_executorch_INCLUDE=<this file> -DOPSEL_SELECT="model.pte;aten::mul.out"
#
# executorch_kernels becomes the selected, pruned kernels, and the registry and the prim operators
# shrink to fit. The other stock targets stay whole. See docs/cmake.md.

find_package(opsel CONFIG REQUIRED PATHS "${CMAKE_CURRENT_LIST_DIR}" NO_DEFAULT_PATH
             NO_CMAKE_FIND_ROOT_PATH)
_opsel_start_hook()
cmake_language(DEFER CALL _opsel_replace_executorch_kernels)
