#pragma once

#include <executorch/runtime/kernel/kernel_includes.h>

#include <type_traits>

namespace basic::native {

using executorch::aten::Scalar;
using executorch::aten::ScalarType;
using executorch::aten::Tensor;
using executorch::runtime::KernelRuntimeContext;

// These kernels neither broadcast nor promote: every tensor must be like `out`.
bool is_like(const Tensor& tensor, const Tensor& out);

// 16-bit floats are computed in float.
template <typename T>
using Compute = std::conditional_t<std::is_arithmetic_v<T>, T, float>;

template <typename T>
Compute<T> value_of(const Scalar& scalar) {
  return scalar.isFloatingPoint() ? static_cast<Compute<T>>(scalar.to<double>())
                                  : static_cast<Compute<T>>(scalar.to<int64_t>());
}

template <typename T, typename Function, typename... Tensors>
void apply(Tensor& out, Function function, const Tensors&... inputs) {
  T* result = out.mutable_data_ptr<T>();
  for (ssize_t i = 0; i < out.numel(); ++i) {
    result[i] = static_cast<T>(function(Compute<T>(inputs.template const_data_ptr<T>()[i])...));
  }
}

} // namespace basic::native
