// Runs ExecuTorch programs on all-ones inputs and survives the kernels that abort.
// Link it with the runtime and, whole, with the kernel libraries to be measured.
//
//   runner FILE.pte...   prints "r", "f" or "c" (ran, failed, crashed), the file and its first error
//   runner               serves sweeps on stdin and stdout; runners.py describes the protocol

#include <executorch/runtime/executor/method.h>
#include <executorch/runtime/executor/program.h>
#include <executorch/runtime/platform/platform.h>
#include <executorch/runtime/platform/runtime.h>
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

using namespace executorch::runtime;
using executorch::aten::ScalarType;

namespace {

constexpr char kRan = 'r', kFailed = 'f', kCrashed = 'c';
constexpr unsigned kSecondsForASweep = 120;
constexpr size_t kMostPlannedBuffers = 8;

// A fork for each of millions of calls would take hours, so an abort jumps back here instead.
// All that a call allocates comes from the pools below, which the next call takes afresh.
sigjmp_buf escape;
char first_error[256];
alignas(64) uint8_t method_pool[16 << 20], temp_pool[16 << 20], tensor_pool[256 << 20];

class Bytes final : public DataLoader {
 public:
  explicit Bytes(const std::vector<uint8_t>& bytes) : bytes_(bytes) {}
  Result<FreeableBuffer> load(size_t offset, size_t size, const SegmentInfo&) const override {
    if (offset + size > bytes_.size()) return Error::InvalidArgument;
    return FreeableBuffer(bytes_.data() + offset, size, nullptr);
  }
  Result<size_t> size() const override { return bytes_.size(); }

 private:
  const std::vector<uint8_t>& bytes_;
};

// The bits of 1 in a dtype, or in the real part of a complex one.
uint64_t one(ScalarType dtype) {
  switch (dtype) {
    case ScalarType::Half:
    case ScalarType::ComplexHalf:
      return 0x3c00;
    case ScalarType::BFloat16:
      return 0x3f80;
    case ScalarType::Float:
    case ScalarType::ComplexFloat:
      return 0x3f800000;
    case ScalarType::Double:
    case ScalarType::ComplexDouble:
      return 0x3ff0000000000000;
    default:
      return 1;
  }
}

void fill_with_ones(const executorch::aten::Tensor& tensor) {
  const uint64_t bits[2] = {one(tensor.scalar_type()), 0};
  const size_t width = tensor.element_size(), size = tensor.nbytes();
  auto* data = static_cast<uint8_t*>(tensor.mutable_data_ptr());
  for (size_t at = 0; data && at < size; at += width) memcpy(data + at, bits, width);
}

bool runs(const std::vector<uint8_t>& bytes) {
  Bytes loader(bytes);
  auto program = Program::load(&loader, Program::Verification::Minimal);
  if (!program.ok()) return false;
  const char* name = program->get_method_name(0).get();
  auto meta = program->method_meta(name);
  if (!meta.ok()) return false;
  MemoryAllocator methods(sizeof method_pool, method_pool), temp(sizeof temp_pool, temp_pool);
  MemoryAllocator tensors(sizeof tensor_pool, tensor_pool);
  Span<uint8_t> buffers[kMostPlannedBuffers];
  const size_t count = std::min(meta->num_memory_planned_buffers(), kMostPlannedBuffers);
  for (size_t index = 0; index < count; ++index) {
    const size_t size = meta->memory_planned_buffer_size(index).get();
    buffers[index] = {static_cast<uint8_t*>(tensors.allocate(size, 64)), size};
    memset(buffers[index].data(), 0, size);
  }
  HierarchicalAllocator planned({buffers, count});
  MemoryManager memory(&methods, &planned, &temp);
  auto method = program->load_method(name, &memory);
  if (!method.ok()) return false;
  for (size_t index = 0; index < method->inputs_size(); ++index) {
    const EValue& input = method->mutable_input(index);
    if (input.isTensor()) fill_with_ones(input.toTensor());
  }
  return method->execute() == Error::Ok;
}

char outcome(const std::vector<uint8_t>& bytes) {
  if (const int escaped = sigsetjmp(escape, 0)) return escaped;
  return runs(bytes) ? kRan : kFailed;
}

void catch_signals() {
  struct sigaction action = {};
  action.sa_flags = SA_NODEFER | SA_SIGINFO;
  action.sa_sigaction = [](int number, siginfo_t* info, void*) {
    // Some kernels log an unhandled dtype and then call a null pointer, which fails every time.
    const bool refused = number == SIGABRT || (number == SIGSEGV && !info->si_addr);
    siglongjmp(escape, refused ? kFailed : kCrashed);
  };
  for (int number : {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigaction(number, &action, nullptr);
}

template <typename Item>
bool read_items(std::vector<Item>& items) {
  uint32_t count = 0;
  if (fread(&count, sizeof count, 1, stdin) != 1) return false;
  items.resize(count);
  return fread(items.data(), sizeof(Item), count, stdin) == count;
}

// One thing to vary: the places of some bytes in the program, and each choice of their values.
struct Axis {
  std::vector<uint32_t> places;
  std::vector<uint8_t> choices;
};

void sweep(std::vector<uint8_t>& program, const Axis* axis, const Axis* end, std::string& results) {
  if (axis == end) return results.push_back(outcome(program));
  for (auto choice = axis->choices.begin(); choice != axis->choices.end();) {
    for (uint32_t place : axis->places) program[place] = *choice++;
    sweep(program, axis + 1, end, results);
  }
}

void serve() {
  for (std::vector<uint8_t> program; read_items(program);) {
    std::vector<Axis> axes;
    for (Axis axis; read_items(axis.places) && !axis.places.empty() && read_items(axis.choices);) {
      axes.push_back(axis);
    }
    std::string results;
    first_error[0] = 0;
    alarm(kSecondsForASweep);
    sweep(program, axes.data(), axes.data() + axes.size(), results);
    alarm(0);
    printf("%s %s\n", results.c_str(), first_error);
    fflush(stdout);
  }
}

void keep_first_error(et_timestamp_t, et_pal_log_level_t level, const char* file, const char*,
                      size_t line, const char* message, size_t) {
  if (first_error[0] || (level != kError && level != kFatal)) return;
  snprintf(first_error, sizeof first_error, "%s:%zu] %s", file, line, message);
  std::replace(first_error, first_error + strlen(first_error), '\n', ' ');
}

}  // namespace

extern "C" void et_pal_abort() { siglongjmp(escape, kFailed); }

int main(int argc, char** argv) {
  runtime_init();
  // Some wheels register a logger as they load, so overriding the weak default is not enough.
  register_pal(PalImpl::create(keep_first_error, __FILE__));
  catch_signals();
  if (argc == 1) serve();
  for (int index = 1; index < argc; ++index) {
    std::ifstream file(argv[index], std::ios::binary);
    first_error[0] = 0;
    const char result = outcome({std::istreambuf_iterator<char>(file), {}});
    printf("%c\t%s\t%s\n", result, argv[index], first_error);
  }
}
