#include "elementwise.h"

namespace basic::native {

bool is_like(const Tensor& tensor, const Tensor& out) {
  return tensor.scalar_type() == out.scalar_type() && tensor.sizes() == out.sizes();
}

} // namespace basic::native
