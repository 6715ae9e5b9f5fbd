// app MODEL.pte   runs the model on the inputs 1, 2, 3, ... and prints its outputs
// app --kernels   lists the registry
#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>
#include <executorch/runtime/kernel/operator_registry.h>
#include <executorch/runtime/kernel/selected_max_kernel_num.h>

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

int run(const char* path) {
  extension::Module module(path);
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

} // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: app MODEL.pte | app --kernels\n", stderr);
    return 2;
  }
  return std::strcmp(argv[1], "--kernels") == 0 ? list_kernels() : run(argv[1]);
}
