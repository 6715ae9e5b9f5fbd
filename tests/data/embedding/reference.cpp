// reference MODEL INPUTS...   runs `forward` with ExecuTorch's own Module, once for each file of
// inputs, and prints each output's shape and bytes. ../README.md describes such a file.
#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>

#include <cstdio>

using namespace executorch;

int32_t next(FILE* file) {
  int32_t number = 0;
  return std::fread(&number, 4, 1, file) == 1 ? number : 0;
}

int main(int argc, char** argv) {
  extension::Module module(argv[1]);
  const auto meta = module.method_meta("forward");
  for (int run = 2; run < argc; ++run) {
    FILE* file = std::fopen(argv[run], "rb");
    std::vector<extension::TensorPtr> tensors;
    std::vector<runtime::EValue> inputs;
    for (size_t index = 0; index < meta->num_inputs(); ++index) {
      std::vector<int32_t> sizes(next(file));
      for (int32_t& size : sizes) {
        size = next(file);
      }
      std::vector<uint8_t> bytes(next(file));
      std::fread(bytes.data(), 1, bytes.size(), file);
      const auto info = meta->input_tensor_meta(index);
      const std::vector<uint8_t> order(info->dim_order().begin(), info->dim_order().end());
      tensors.push_back(extension::make_tensor_ptr(sizes, bytes, order, {}, info->scalar_type()));
      inputs.emplace_back(*tensors.back());
    }
    // Module leaves the outputs that the export did not plan to its caller.
    std::vector<std::vector<uint8_t>> unplanned;
    for (size_t index = 0; index < meta->num_outputs(); ++index) {
      const auto info = meta->output_tensor_meta(index);
      if (!info->is_memory_planned()) {
        const std::vector<int32_t> sizes(info->sizes().begin(), info->sizes().end());
        void* data = unplanned.emplace_back(info->nbytes()).data();
        tensors.push_back(extension::make_tensor_ptr(sizes, data, info->scalar_type()));
        (void)module.set_output(*tensors.back(), index);
      }
    }
    const auto outputs = module.forward(inputs);
    if (!outputs.ok()) {
      return 1;
    }
    for (const runtime::EValue& output : *outputs) {
      std::printf("output");
      for (const int32_t size : output.toTensor().sizes()) {
        std::printf(" %d", size);
      }
      std::printf(": ");
      for (size_t at = 0; at < output.toTensor().nbytes(); ++at) {
        std::printf("%02x", output.toTensor().const_data_ptr<uint8_t>()[at]);
      }
      std::printf("\n");
    }
  }
}
