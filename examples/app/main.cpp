// app MODEL.pte           runs the model on the inputs 1, 2, 3, ... and prints its outputs
// app --fixed MODEL.pte   does so in arrays that are just large enough for the selected models
// app --kernels           lists the registry
#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>
#include <executorch/runtime/kernel/operator_registry.h>
#include <executorch/runtime/kernel/selected_max_kernel_num.h>
#include <opsel_memory.h>

#include <cstdio>
#include <cstring>
#include <numeric>
#include <vector>

using executorch::aten::ScalarType;
using executorch::runtime::Error;
using executorch::runtime::EValue;
namespace extension = executorch::extension;

namespace {

int list_kernels() {
  for (const auto& kernel : executorch::runtime::get_registered_kernels()) {
    std::puts(kernel.name_);
  }
  // The wheel's runtime is already compiled. One built from source sizes its registry with this.
#ifdef EXECUTORCH_SELECTED_MAX_KERNEL_NUM
  std::printf("slots needed: %d\n", EXECUTORCH_SELECTED_MAX_KERNEL_NUM);
#endif
  return 0;
}

int refuse(Error error) {
  std::fprintf(stderr, "cannot run the model: error %d\n", static_cast<int>(error));
  return 1;
}

void print(const executorch::aten::Tensor& tensor) {
  const auto doubles = extension::clone_tensor_ptr(tensor, ScalarType::Double);
  for (ssize_t i = 0; i < doubles->numel(); ++i) {
    std::printf(i ? " %g" : "%g", doubles->const_data_ptr<double>()[i]);
  }
  std::putchar('\n');
}

int run(extension::Module& module) {
  const auto method = module.method_meta("forward");
  if (!method.ok()) {
    return refuse(method.error());
  }
  std::vector<extension::TensorPtr> tensors;
  std::vector<EValue> inputs;
  for (size_t i = 0; i < method->num_inputs(); ++i) {
    const auto info = method->input_tensor_meta(i);
    if (!info.ok()) {
      return refuse(info.error());
    }
    std::vector<float> values(info->nbytes() / executorch::runtime::elementSize(info->scalar_type()));
    std::iota(values.begin(), values.end(), 1.0f);
    const std::vector<int32_t> sizes(info->sizes().begin(), info->sizes().end());
    tensors.push_back(extension::make_tensor_ptr(sizes, values, {}, {}, info->scalar_type()));
    inputs.emplace_back(*tensors.back());
  }
  const auto outputs = module.forward(inputs);
  if (!outputs.ok()) {
    return refuse(outputs.error());
  }
  for (const EValue& output : *outputs) {
    if (output.isTensor()) {
      print(output.toTensor());
    }
  }
  return 0;
}

int run_on_the_heap(const char* path) {
  extension::Module module(path);
  return run(module);
}

int run_in_arrays([[maybe_unused]] const char* path) {
#ifdef OPSEL_PLANNED_BYTES
  using executorch::runtime::MemoryAllocator;
  alignas(16) static uint8_t planned[OPSEL_PLANNED_BYTES];
  alignas(8) static uint8_t method_pool[OPSEL_METHOD_POOL_BYTES];
  alignas(16) static uint8_t temp_pool[OPSEL_LOAD_TEMP_BYTES];
  executorch::runtime::Span<uint8_t> buffers[] = {{planned, sizeof planned}};
  executorch::runtime::HierarchicalAllocator planned_memory({buffers, 1});
  extension::Module module(path, extension::Module::LoadMode::File, nullptr,
                           std::make_unique<MemoryAllocator>(sizeof method_pool, method_pool),
                           std::make_unique<MemoryAllocator>(sizeof temp_pool, temp_pool));
  const Error error = module.load_method("forward", &planned_memory);
  return error == Error::Ok ? run(module) : refuse(error);
#else
  std::fputs("no selector is a model, so the arrays have no size\n", stderr);
  return 1;
#endif
}

} // namespace

int main(int argc, char** argv) {
  if (argc == 3 && std::strcmp(argv[1], "--fixed") == 0) {
    return run_in_arrays(argv[2]);
  }
  if (argc != 2) {
    std::fputs("usage: app [--fixed] MODEL.pte | app --kernels\n", stderr);
    return 2;
  }
  return std::strcmp(argv[1], "--kernels") == 0 ? list_kernels() : run_on_the_heap(argv[1]);
}
