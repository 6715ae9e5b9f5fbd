#include "runtime.h"

void torch::executor::native::mul_out(const Tensor& left, const Tensor& right, Tensor& out) {
  if (broadcast(left, right, out)) {
    bulk<400, 50>(out.data);
  } else {
    LOG("The shapes that were given to mul do not broadcast");
  }
}
