#include "elementwise.h"

namespace basic::native {

Tensor& sub_out(KernelRuntimeContext& ctx, const Tensor& a, const Tensor& b, const Scalar& alpha, Tensor& out) {
  ET_KERNEL_CHECK(ctx, is_like(a, out) && is_like(b, out), InvalidArgument, out);
  ET_SWITCH_REALHBF16_TYPES(out.scalar_type(), ctx, "sub.out", T, [&] {
    const auto scale = value_of<T>(alpha);
    apply<T>(out, [scale](auto x, auto y) { return x - scale * y; }, a, b);
  });
  return out;
}

} // namespace basic::native
