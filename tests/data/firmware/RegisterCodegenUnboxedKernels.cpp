#include "runtime.h"

namespace torch::executor::function {
namespace {
Kernel kernels_to_register[] = {
#ifndef WITHOUT_add
    Kernel("aten::add.out", [](Tensor** s) { native::add_out(*s[0], *s[1], *s[2]); }),
#endif
#ifndef WITHOUT_mul
    Kernel("aten::mul.out", [](Tensor** s) { native::mul_out(*s[0], *s[1], *s[2]); }),
#endif
#ifndef WITHOUT_relu
    Kernel("aten::relu.out", [](Tensor** s) { native::relu_out(*s[0], *s[1]); }),
#endif
#ifndef WITHOUT_tanh
    Kernel("aten::tanh.out", [](Tensor** s) { native::tanh_out(*s[0], *s[1]); }),
#endif
};
int registered = ::executorch::runtime::register_kernels(
    kernels_to_register, sizeof kernels_to_register / sizeof(Kernel));
} // namespace
} // namespace torch::executor::function
