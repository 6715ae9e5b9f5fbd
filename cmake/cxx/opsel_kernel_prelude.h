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

// The quantized kernels write their switches by hand, and fill in the cases from a list:
//
//   #define ADD_TENSORS(ctype, dtype) case ScalarType::dtype: add_tensors<ctype>(a, b, out); break;
//   switch (a.scalar_type()) { ET_FORALL_INT_TYPES(ADD_TENSORS) default: ... }
//
// The lists below make each such case ask the dtype header, with the function's name as the tag.
// They do so only for a case macro that the header names (OPSEL_CASE_MACRO_0_ADD_TENSORS), because
// opsel has read all its uses. For any other macro they expand as ExecuTorch's own lists do.
#if defined(OPSEL_HAS_CASE_MACROS) && defined(__GNUC__)
#include <executorch/runtime/core/exec_aten/util/scalar_type_util.h>

// The 0 in the name is the include level. Code in a header therefore never changes, and neither
// does a template that this file shares with an unpruned one.
#define OPSEL_IF_CASE_MACRO(macro, action) OPSEL_AT_LEVEL(__INCLUDE_LEVEL__, macro, action)
#define OPSEL_AT_LEVEL(level, macro, action) OPSEL_LOOK_UP(level, macro, action)
#define OPSEL_LOOK_UP(level, macro, action) \
  OPSEL_SECOND(OPSEL_CASE_MACRO_##level##_##macro(action), OPSEL_NOTHING, ~)
#define OPSEL_SECOND(...) OPSEL_SECOND_OF(__VA_ARGS__)
#define OPSEL_SECOND_OF(first, second, ...) second
#define OPSEL_NOTHING(dtype)

// The kernel's own case moves into an inner switch, behind the question. Every lambda is called
// "operator()", which tells nothing of its kernel, so a switch in a lambda keeps all its cases.
#define OPSEL_OPEN(macro, dtype) OPSEL_IF_CASE_MACRO(macro, OPSEL_OPEN_CASE)(dtype)
#define OPSEL_CLOSE(macro) OPSEL_IF_CASE_MACRO(macro, OPSEL_CLOSE_CASE)(~)
#define OPSEL_OPEN_CASE(dtype)                                                \
  case ::executorch::aten::ScalarType::dtype:                                 \
    if (__builtin_strcmp(__func__, "operator()") != 0) {                      \
      const char* const et_switch_name = __func__;                            \
      ET_INTERNAL_CHECK_SELECTIVE_BUILD(::executorch::aten::ScalarType::dtype); \
    }                                                                         \
    switch (::executorch::aten::ScalarType::dtype) {                          \
      default:
#define OPSEL_CLOSE_CASE(unused) } break;

// A list is replaced only if it holds the dtypes that we expect, in order. The preprocessor reads
// it as a number with one digit for each dtype; a dtype with no digit here counts as 0.
#define OPSEL_DIGIT_Byte 1
#define OPSEL_DIGIT_Char 2
#define OPSEL_DIGIT_Short 3
#define OPSEL_DIGIT_Int 4
#define OPSEL_DIGIT_Long 5
#define OPSEL_DIGIT_Half 6
#define OPSEL_DIGIT_Float 7
#define OPSEL_DIGIT_Double 8
#define OPSEL_PARENTHESIS(...) (
#define OPSEL_DIGIT(ctype, dtype) * 10 + OPSEL_DIGIT_##dtype)
#define OPSEL_DIGIT_WITH(other, ctype, dtype) * 10 + OPSEL_DIGIT_##dtype)
#define OPSEL_DIGITS(list) list(OPSEL_PARENTHESIS) 9 list(OPSEL_DIGIT)
#define OPSEL_DIGITS_WITH(list) list(~, OPSEL_PARENTHESIS) 9 list(~, OPSEL_DIGIT_WITH)

// The lists are written out in full because a macro cannot expand inside itself: a helper that two
// of them shared would stay unexpanded when one switch is nested in another.
#ifdef ET_FORALL_INT_TYPES
#if OPSEL_DIGITS(ET_FORALL_INT_TYPES) == 912345
#undef ET_FORALL_INT_TYPES
#define ET_FORALL_INT_TYPES(_) \
  OPSEL_OPEN(_, Byte) _(uint8_t, Byte) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Char) _(int8_t, Char) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Short) _(int16_t, Short) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Int) _(int32_t, Int) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Long) _(int64_t, Long) OPSEL_CLOSE(_)
#endif
#endif

#ifdef ET_FORALL_INT_TYPES_WITH
#if OPSEL_DIGITS_WITH(ET_FORALL_INT_TYPES_WITH) == 912345
#undef ET_FORALL_INT_TYPES_WITH
#define ET_FORALL_INT_TYPES_WITH(other, _) \
  OPSEL_OPEN(_, Byte) _(other, uint8_t, Byte) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Char) _(other, int8_t, Char) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Short) _(other, int16_t, Short) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Int) _(other, int32_t, Int) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Long) _(other, int64_t, Long) OPSEL_CLOSE(_)
#endif
#endif

#ifdef ET_FORALL_FLOAT_TYPES
#if OPSEL_DIGITS(ET_FORALL_FLOAT_TYPES) == 978
#undef ET_FORALL_FLOAT_TYPES
#define ET_FORALL_FLOAT_TYPES(_) \
  OPSEL_OPEN(_, Float) _(float, Float) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Double) _(double, Double) OPSEL_CLOSE(_)
#endif
#endif

#ifdef ET_FORALL_FLOAT_TYPES_WITH
#if OPSEL_DIGITS_WITH(ET_FORALL_FLOAT_TYPES_WITH) == 978
#undef ET_FORALL_FLOAT_TYPES_WITH
#define ET_FORALL_FLOAT_TYPES_WITH(other, _) \
  OPSEL_OPEN(_, Float) _(other, float, Float) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Double) _(other, double, Double) OPSEL_CLOSE(_)
#endif
#endif

#ifdef ET_FORALL_FLOATH_TYPES
#if OPSEL_DIGITS(ET_FORALL_FLOATH_TYPES) == 9786
#undef ET_FORALL_FLOATH_TYPES
#define ET_FORALL_FLOATH_TYPES(_) \
  OPSEL_OPEN(_, Float) _(float, Float) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Double) _(double, Double) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Half) _(::executorch::aten::Half, Half) OPSEL_CLOSE(_)
#endif
#endif

#ifdef ET_FORALL_FLOATH_TYPES_WITH
#if OPSEL_DIGITS_WITH(ET_FORALL_FLOATH_TYPES_WITH) == 9786
#undef ET_FORALL_FLOATH_TYPES_WITH
#define ET_FORALL_FLOATH_TYPES_WITH(other, _) \
  OPSEL_OPEN(_, Float) _(other, float, Float) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Double) _(other, double, Double) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Half) _(other, ::executorch::aten::Half, Half) OPSEL_CLOSE(_)
#endif
#endif

#ifdef ET_FORALL_REAL_TYPES
#if OPSEL_DIGITS(ET_FORALL_REAL_TYPES) == 91234578
#undef ET_FORALL_REAL_TYPES
#define ET_FORALL_REAL_TYPES(_) \
  OPSEL_OPEN(_, Byte) _(uint8_t, Byte) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Char) _(int8_t, Char) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Short) _(int16_t, Short) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Int) _(int32_t, Int) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Long) _(int64_t, Long) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Float) _(float, Float) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Double) _(double, Double) OPSEL_CLOSE(_)
#endif
#endif

#ifdef ET_FORALL_REAL_TYPES_WITH
#if OPSEL_DIGITS_WITH(ET_FORALL_REAL_TYPES_WITH) == 91234578
#undef ET_FORALL_REAL_TYPES_WITH
#define ET_FORALL_REAL_TYPES_WITH(other, _) \
  OPSEL_OPEN(_, Byte) _(other, uint8_t, Byte) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Char) _(other, int8_t, Char) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Short) _(other, int16_t, Short) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Int) _(other, int32_t, Int) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Long) _(other, int64_t, Long) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Float) _(other, float, Float) OPSEL_CLOSE(_) \
  OPSEL_OPEN(_, Double) _(other, double, Double) OPSEL_CLOSE(_)
#endif
#endif

#endif
