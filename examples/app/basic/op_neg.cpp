#include "elementwise.h"

namespace basic::native {

Tensor& neg_out(KernelRuntimeContext& ctx, const Tensor& a, Tensor& out) {
  ET_KERNEL_CHECK(ctx, is_like(a, out), InvalidArgument, out);
  ET_SWITCH_REALHBF16_TYPES(out.scalar_type(), ctx, "neg.out", T, [&] {
    apply<T>(out, [](auto x) { return -x; }, a);
  });
  return out;
}

} // namespace basic::native
