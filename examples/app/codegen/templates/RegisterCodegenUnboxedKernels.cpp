// ${generated_comment}
#include <executorch/runtime/kernel/kernel_includes.h>
#include <executorch/runtime/kernel/operator_registry.h>
#include <executorch/runtime/platform/profiler.h>

#include <initializer_list>

#include "NativeFunctions.h"

namespace torch::executor {
namespace {

// Not an array, which could not be empty.
const std::initializer_list<Kernel> selected = {
    ${unboxed_kernels}
};

[[maybe_unused]] const Error registered =
    ::executorch::runtime::register_kernels({selected.begin(), selected.size()});

} // namespace
} // namespace torch::executor
