// What opsel's generated sources tell the model-test runner, opsel_model_test.cpp.
#pragma once

#include <cstddef>
#include <cstdint>

// Memory that a model does not state, for a model that only its test embeds: scratch memory, and
// the delegates' part of the method pool.
#if defined(OPSEL_TEST_SPARE_BYTES)
#define OPSEL_TEST_SPARE_POOL_BYTES OPSEL_TEST_SPARE_BYTES
#elif __SIZEOF_POINTER__ == 4 && !defined(__linux__)
#define OPSEL_TEST_SPARE_BYTES (32 * 1024)
#define OPSEL_TEST_SPARE_POOL_BYTES (32 * 1024)
#else
#define OPSEL_TEST_SPARE_BYTES (64 * 1024 * 1024)
#define OPSEL_TEST_SPARE_POOL_BYTES (4 * 1024 * 1024)
#endif

namespace opsel_model_test {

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
  const T& operator[](size_t index) const {
    return items[index];
  }
};

// An input or an output, with the functions of the model's header. A scalar is a tensor of rank 0.
// What is neither has no `data`, and what is static has no `shape`.
struct Port {
  int dtype;
  size_t element_bytes;
  List<int32_t> sizes;
  List<uint8_t> dim_order;
  const void* (*data)();
  const int32_t* (*shape)();
  int (*set_shape)(const int32_t*);
};

struct Method {
  const char* name;
  int (*run)();
  List<Port> inputs, outputs;
};

struct Form {
  int (*init)();
  List<Method> methods;
};

// An input or an expected output. Too few elements are repeated. None is the exported value.
struct Value {
  List<int32_t> sizes;
  List<uint8_t> dim_order;
  List<uint8_t> bytes;
};

struct Case {
  size_t method;
  const char* title;
  // A fallback runs only if the case before it failed, and then decides in its place.
  bool is_fallback;
  List<Value> inputs, expected;
};

struct Model {
  const char* name;
  // Why it cannot be run, or null.
  const char* problem;
  Form form;
  // If this has an `init`, it runs each case too, and must give the same bytes.
  Form twin;
  // Whether the cases may be the successive calls of a model with state.
  bool may_be_a_sequence;
  List<const char*> operators, delegates;
  List<Case> cases;
};

extern const List<Model> models;

} // namespace opsel_model_test
