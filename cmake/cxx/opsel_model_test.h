// What opsel's generated sources tell the model-test runner, opsel_model_test.cpp.
#pragma once

#include <cstddef>
#include <cstdint>

// Memory that the model cannot tell: kernels' scratch memory, and what each delegate takes.
#ifndef OPSEL_TEST_SPARE_BYTES
#if __SIZEOF_POINTER__ == 4 && !defined(__linux__)
#define OPSEL_TEST_SPARE_BYTES (32 * 1024)
#else
#define OPSEL_TEST_SPARE_BYTES (64 * 1024 * 1024)
#endif
#endif

namespace opsel_test {

template <typename T>
struct List {
  const T* items;
  size_t size;
  const T* begin() const {
    return items;
  }
  const T* end() const {
    return items + size;
  }
};

enum class Kind { AsExported, Tensor, Int, Bool, Double };

// An input or an expected output. A scalar has only `bytes`.
struct Value {
  Kind kind;
  int dtype;
  List<int32_t> sizes;
  List<uint8_t> dim_order;
  // If these are fewer than the tensor needs, they are repeated.
  List<uint8_t> bytes;
};

struct Case {
  const char* method;
  const char* title;
  // A fallback runs only if the case before it failed, and then decides in its place.
  bool is_fallback;
  List<Value> inputs;
  List<Value> expected;
};

struct Model {
  const char* name;
  List<uint8_t> program;
  List<uint8_t> weights;
  bool needs_weights;
  size_t method_pool_bytes;
  List<const char*> operators;
  List<const char*> delegates;
  List<Case> cases;
};

extern const List<Model> models;
// One case at a time takes all of its memory from here.
extern uint8_t arena[];
extern const size_t arena_bytes;

} // namespace opsel_test
