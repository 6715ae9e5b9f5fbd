// Included before every file of a pruned kernel library. A switch asks the dtype header only if
// the hook is defined before scalar_type_util.h is first read, and most kernels include it too late.
#pragma once

#if __has_include(<executorch/kernels/portable/cpu/selective_build.h>)

#ifndef EXECUTORCH_SELECTIVE_BUILD_DTYPE
#define EXECUTORCH_SELECTIVE_BUILD_DTYPE 1
#endif
#include <executorch/kernels/portable/cpu/selective_build.h>

#elif __has_include(<executorch/runtime/core/exec_aten/exec_aten.h>)

// The SDK in ExecuTorch's wheel has the switch macros, but not the header that defines their hook.
#include <executorch/runtime/core/exec_aten/exec_aten.h>
#include <executorch/runtime/platform/abort.h>
#include <executorch/runtime/platform/log.h>

#include "selected_op_variants.h"

#define ET_INTERNAL_CHECK_SELECTIVE_BUILD(dtype)                                                 \
  if (!should_include_kernel_dtype(et_switch_name, dtype)) {                                     \
    ET_LOG(Error, "dtype '%d' not selected for operator %s", static_cast<int>(dtype),            \
           et_switch_name);                                                                      \
    ::executorch::runtime::runtime_abort();                                                      \
  }                                                                                              \
  static_assert(true, "the switch macro adds a semicolon")

#endif
