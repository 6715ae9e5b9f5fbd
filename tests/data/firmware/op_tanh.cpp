#include "runtime.h"

void torch::executor::native::tanh_out(const Tensor& in, Tensor& out) {
#if __STDC_HOSTED__
  out.data[0] = __builtin_tanhf(in.data[0]);
#endif
  bulk<600, 40>(out.data);
}
