// The few names of ExecuTorch's runtime that `opsel size` goes by.
#pragma once
#include <stddef.h>

namespace executorch::runtime {

struct Tensor {
  float* data;
  int size;
};

using OpFunction = void (*)(Tensor**);

// Before ExecuTorch 1.2 the constructor is not constexpr, so start-up code may fill the tables.
struct Kernel {
#ifndef FILLED_AT_START_UP
  constexpr
#endif
  Kernel(const char* name, OpFunction function) : name(name), key(nullptr), function(function) {}
  const char* name;
  const char* key;
  OpFunction function;
};

int register_kernels(const Kernel* kernels, size_t count);
int execute(const unsigned char* model, Tensor** stack);

namespace internal {
void logf(const char* format, ...);
}

} // namespace executorch::runtime

#ifdef LOGGING
#define LOG(...) ::executorch::runtime::internal::logf(__VA_ARGS__)
#else
#define LOG(...) (void)0
#endif

namespace torch::executor {
using ::executorch::runtime::Kernel;
using ::executorch::runtime::Tensor;

bool broadcast(const Tensor& left, const Tensor& right, Tensor& out);
float lookup(int index);

namespace native {
void add_out(const Tensor& left, const Tensor& right, Tensor& out);
void mul_out(const Tensor& left, const Tensor& right, Tensor& out);
void relu_out(const Tensor& in, Tensor& out);
void tanh_out(const Tensor& in, Tensor& out);
} // namespace native
} // namespace torch::executor

// Straight-line code that differs for each seed, so that no two functions are merged.
template <int seed, int steps>
[[gnu::always_inline]] inline void bulk(float* data) {
  volatile int* words = reinterpret_cast<int*>(data);
  words[steps] = words[steps - 1] * 3 + seed + steps;
  if constexpr (steps > 1) {
    bulk<seed, steps - 1>(data);
  }
}
