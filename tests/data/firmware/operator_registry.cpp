#include "runtime.h"

#ifndef SLOTS
#define SLOTS 8
#endif

namespace executorch::runtime {
namespace {
alignas(Kernel) unsigned char registered_kernels_data[SLOTS * sizeof(Kernel)];
size_t registered_count;
} // namespace

int register_kernels(const Kernel* kernels, size_t count) {
  for (size_t at = 0; at < count; ++at) {
    Kernel& slot = reinterpret_cast<Kernel*>(registered_kernels_data)[registered_count++];
    slot.name = kernels[at].name;
    slot.function = kernels[at].function;
  }
  return 0;
}

int execute(const unsigned char* model, Tensor** stack) {
  const Kernel& kernel = reinterpret_cast<Kernel*>(registered_kernels_data)[model[stack[0]->size]];
  LOG("Running the kernel %s, which the model asked for", kernel.name);
  kernel.function(stack);
  return kernel.name[0];
}
} // namespace executorch::runtime
