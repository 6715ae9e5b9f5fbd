# For a build of ExecuTorch itself, with no edit to its tree:
#
#   -DCMAKE_PROJECT_executorch_INCLUDE=<this file> -DOPSEL_SELECT="model.pte;aten::mul.out"
#
# Every stock target and archive keeps its name, and holds only the selection. See docs/cmake.md.

find_package(opsel CONFIG REQUIRED PATHS "${CMAKE_CURRENT_LIST_DIR}" NO_DEFAULT_PATH
             NO_CMAKE_FIND_ROOT_PATH)
_opsel_start_hook()
_opsel_at_the_end(_opsel_prune_in_place "")
