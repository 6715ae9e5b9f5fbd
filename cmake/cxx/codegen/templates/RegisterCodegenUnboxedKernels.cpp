// ${generated_comment}
// Registers one library's share of a selection: before main, or when the function that
// OPSEL_REGISTER_FUNCTION names is called.
#include <executorch/runtime/core/evalue.h>
#include <executorch/runtime/core/exec_aten/util/tensor_util.h>
#include <executorch/runtime/kernel/kernel_includes.h>
#include <executorch/runtime/kernel/operator_registry.h>
#include <executorch/runtime/platform/profiler.h>

#include <exception>
#include <initializer_list>
#include <tuple>

#include "NativeFunctions.h"

namespace torch::executor {
namespace {

Error register_share() {
  // A share may be empty, and an array may not. The registry copies the entries.
  const std::initializer_list<Kernel> kernels_to_register = {
      ${unboxed_kernels}
  };
  if (kernels_to_register.size() == 0) {
    return Error::Ok;
  }
  return ::executorch::runtime::register_kernels(
      {kernels_to_register.begin(), kernels_to_register.size()});
}

#ifndef OPSEL_REGISTER_FUNCTION
[[maybe_unused]] const Error registered = register_share();
#endif

} // namespace
} // namespace torch::executor

#ifdef OPSEL_REGISTER_FUNCTION
extern "C" int OPSEL_REGISTER_FUNCTION(void) {
  return static_cast<int>(torch::executor::register_share());
}
#endif
