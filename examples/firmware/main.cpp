// Runs one embedded model on inputs of all ones, and prints its first output's bytes in hex.
// MODEL_FILE is the model's path. Every array takes its size from the header that opsel wrote.
#include <executorch/runtime/executor/program.h>
#include <executorch/runtime/platform/runtime.h>
#include <opsel_memory.h>
#include <unistd.h>

#include <algorithm>

__asm__(
    ".pushsection .rodata.model, \"a\"\n"
    ".balign 16\n"
    ".global model_start, model_end\n"
    ".type model_start, %object\n"
    "model_start: .incbin \"" MODEL_FILE "\"\n"
    "model_end:\n"
    ".size model_start, model_end - model_start\n"
    ".popsection\n");
extern "C" const uint8_t model_start[], model_end[];

using namespace executorch::runtime;

namespace {

static_assert(OPSEL_PLANNED_BUFFERS == 1, "this example has one planned buffer");
alignas(16) uint8_t planned[OPSEL_PLANNED_BYTES];
alignas(8) uint8_t method_pool[OPSEL_METHOD_POOL_BYTES];
alignas(16) uint8_t temp_pool[OPSEL_LOAD_TEMP_BYTES];

class FlashLoader final : public DataLoader {
 public:
  Result<FreeableBuffer> load(size_t offset, size_t size, const SegmentInfo&) const override {
    return FreeableBuffer(model_start + offset, size, nullptr);
  }
  Result<size_t> size() const override {
    return static_cast<size_t>(model_end - model_start);
  }
};

void print_hex(const executorch::aten::Tensor& tensor) {
  for (size_t at = 0; at < tensor.nbytes(); ++at) {
    const uint8_t byte = tensor.const_data_ptr<uint8_t>()[at];
    const char digits[] = {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
    (void)!write(STDOUT_FILENO, digits, sizeof digits);
  }
  (void)!write(STDOUT_FILENO, "\n", 1);
}

Error run() {
  FlashLoader loader;
  Result<Program> program = Program::load(&loader);
  if (!program.ok()) {
    return program.error();
  }
  Span<uint8_t> buffers[] = {{planned, sizeof planned}};
  HierarchicalAllocator planned_memory({buffers, 1});
  MemoryAllocator method_memory(sizeof method_pool, method_pool);
  MemoryAllocator temp_memory(sizeof temp_pool, temp_pool);
  MemoryManager memory(&method_memory, &planned_memory, &temp_memory);
  Result<Method> method = program->load_method("forward", &memory);
  if (!method.ok()) {
    return method.error();
  }

  // The input lies in planned memory, so it is written in place. ExecuTorch deprecates that in
  // favour of set_input, which needs a second copy of the input in RAM.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  EValue input;
  if (const Error error = method->get_inputs(&input, 1); error != Error::Ok) {
    return error;
  }
  std::fill_n(input.toTensor().mutable_data_ptr<float>(), input.toTensor().numel(), 1.0f);
  if (const Error error = method->execute(); error != Error::Ok) {
    return error;
  }
  print_hex(method->get_output(0).toTensor());
  return Error::Ok;
}

} // namespace

int main() {
  runtime_init();
  return static_cast<int>(run());
}
