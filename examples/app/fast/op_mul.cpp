// Stands for a vendor's library: one operator, under a name and a switch tag of its own.
#include <executorch/runtime/kernel/kernel_includes.h>

namespace fast::native {

using executorch::aten::Tensor;
using executorch::runtime::KernelRuntimeContext;

Tensor& unrolled_mul_out(KernelRuntimeContext& ctx, const Tensor& a, const Tensor& b, Tensor& out) {
  for (const Tensor* input : {&a, &b}) {
    const bool alike = input->scalar_type() == out.scalar_type() && input->sizes() == out.sizes();
    ET_KERNEL_CHECK(ctx, alike, InvalidArgument, out);
  }
  ET_SWITCH_REALHBF16_TYPES(out.scalar_type(), ctx, "fast_mul", T, [&] {
    const T* x = a.const_data_ptr<T>();
    const T* y = b.const_data_ptr<T>();
    T* product = out.mutable_data_ptr<T>();
    ssize_t i = 0;
    for (; i + 1 < out.numel(); i += 2) {
      product[i] = x[i] * y[i];
      product[i + 1] = x[i + 1] * y[i + 1];
    }
    if (i < out.numel()) {
      product[i] = x[i] * y[i];
    }
  });
  return out;
}

} // namespace fast::native
