#include "runtime.h"

void torch::executor::native::add_out(const Tensor& left, const Tensor& right, Tensor& out) {
  if (broadcast(left, right, out)) {
    bulk<300, 30>(out.data);
  } else {
    LOG("The shapes that were given to add do not broadcast");
  }
}
