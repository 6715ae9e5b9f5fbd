// Loads the bare blob on stdin, and exits with ExecuTorch's error code.
#include <executorch/runtime/core/error.h>

#include <cstdio>

executorch::runtime::Error compileModel(const void* blob);

int main() {
  alignas(16) static char blob[4096];
  return std::fread(blob, 1, sizeof blob, stdin) ? static_cast<int>(compileModel(blob)) : 255;
}
