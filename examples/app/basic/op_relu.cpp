#include "elementwise.h"

namespace basic::native {

Tensor& relu_out(KernelRuntimeContext& ctx, const Tensor& a, Tensor& out) {
  ET_KERNEL_CHECK(ctx, is_like(a, out), InvalidArgument, out);
  ET_SWITCH_REALHBF16_TYPES(out.scalar_type(), ctx, "relu.out", T, [&] {
    apply<T>(out, [](auto x) { return x < 0 ? 0 : x; }, a);
  });
  return out;
}

} // namespace basic::native
