#include "elementwise.h"

namespace basic::native {

Tensor& mul_out(KernelRuntimeContext& ctx, const Tensor& a, const Tensor& b, Tensor& out) {
  ET_KERNEL_CHECK(ctx, is_like(a, out) && is_like(b, out), InvalidArgument, out);
  ET_SWITCH_REALHBF16_TYPES(out.scalar_type(), ctx, "mul.out", T, [&] {
    apply<T>(out, [](auto x, auto y) { return x * y; }, a, b);
  });
  return out;
}

} // namespace basic::native
