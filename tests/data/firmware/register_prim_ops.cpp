#include "runtime.h"

namespace torch::executor::function {
namespace {
Kernel prim_ops[] = {
    Kernel("aten::sym_size.int", [](Tensor** stack) { bulk<100, 8>(stack[0]->data); }),
    Kernel("executorch_prim::add.Scalar", [](Tensor** stack) { bulk<200, 12>(stack[1]->data); }),
};
int registered = ::executorch::runtime::register_kernels(prim_ops, 2);
} // namespace
} // namespace torch::executor::function
