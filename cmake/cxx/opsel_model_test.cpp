// Loads and executes every method of the embedded models. It needs no file system, no heap and no
// arguments, so that it also runs on bare metal.
#include "opsel_model_test.h"

#include <executorch/runtime/backend/interface.h>
#include <executorch/runtime/core/exec_aten/util/dim_order_util.h>
#include <executorch/runtime/core/exec_aten/util/scalar_type_util.h>
#include <executorch/runtime/executor/program.h>
#include <executorch/runtime/kernel/operator_registry.h>
#include <executorch/runtime/platform/platform.h>
#include <executorch/runtime/platform/runtime.h>
#ifdef OPSEL_TEST_WEIGHTS
#include <executorch/extension/flat_tensor/flat_tensor_data_map.h>
#endif

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

#ifndef OPSEL_TEST_TOLERANCE
#define OPSEL_TEST_TOLERANCE 1e-3
#endif
#ifdef OPSEL_REGISTER_FUNCTION
extern "C" int OPSEL_REGISTER_FUNCTION(void);
#endif

namespace opsel_test {
namespace {

using namespace executorch::runtime;
using executorch::aten::ScalarType;
using executorch::aten::Tensor;
using executorch::aten::TensorImpl;

constexpr size_t kAlignment = 64;

const Model* current_model = nullptr;
const Case* current_case = nullptr;

void print_place() {
  std::printf("%s", current_model ? current_model->name : "start-up");
  if (current_case) {
    std::printf(": %s on %s", current_case->method, current_case->title);
  }
}

template <typename... Arguments>
bool fail(const char* format, Arguments... arguments) {
  print_place();
  std::printf(": ");
  std::printf(format, arguments...);
  std::printf("\n");
  return false;
}

const char* usual_cause(Error error) {
  switch (error) {
    case Error::OperatorMissing:
      return "the registry has no kernel for an operator, or none for these dtypes";
    case Error::InvalidArgument:
    case Error::InvalidProgram:
    case Error::NotSupported:
      return "the runtime or a kernel refused it; `opsel check MODEL` names the known causes";
    case Error::MemoryAllocationFailed:
      return "out of memory; define OPSEL_TEST_SPARE_BYTES larger";
    case Error::NotFound:
      return "a delegate or a weight was not found";
    default:
      return "`opsel check LOG` explains this output";
  }
}

bool succeeded(Error error, const char* step) {
  return error == Error::Ok ||
      fail("%s gave error 0x%x: %s", step, static_cast<unsigned>(error), usual_cause(error));
}

void on_log(et_timestamp_t, et_pal_log_level_t level, const char* file, const char*, size_t line,
            const char* message, size_t) {
  if (level == kError || level == kFatal) {
    std::printf("%c [executorch:%s:%u] %s\n", level, file, static_cast<unsigned>(line), message);
  }
}

void on_abort() {
  fail("%s", "the runtime aborted. A kernel does so for a dtype that is not selected");
  std::printf("opsel: FAILED\n");
  std::fflush(stdout);
  std::_Exit(1);
}

class MemoryLoader final : public DataLoader {
 public:
  explicit MemoryLoader(List<uint8_t> bytes) : bytes_(bytes) {}

  Result<FreeableBuffer> load(size_t offset, size_t size, const SegmentInfo&) const override {
    if (offset > bytes_.size || size > bytes_.size - offset) {
      return Error::InvalidArgument;
    }
    return FreeableBuffer(bytes_.items + offset, size, nullptr);
  }
  Error load_into(size_t offset, size_t size, const SegmentInfo& info, void* to) const override {
    const Result<FreeableBuffer> loaded = load(offset, size, info);
    if (loaded.ok()) {
      std::memcpy(to, loaded->data(), size);
    }
    return loaded.error();
  }
  Result<size_t> size() const override {
    return bytes_.size;
  }

 private:
  List<uint8_t> bytes_;
};

// Hands the arena out. ExecuTorch's own allocator cannot hold more than 4 GiB.
class Arena {
 public:
  template <typename T>
  T* take(size_t count) {
    const size_t bytes = (count * sizeof(T) + kAlignment - 1) / kAlignment * kAlignment;
    if (bytes > arena_bytes - used_) {
      succeeded(Error::MemoryAllocationFailed, "the test");
      std::_Exit(1);
    }
    used_ += bytes;
    return reinterpret_cast<T*>(arena + used_ - bytes);
  }

 private:
  size_t used_ = 0;
};

template <typename T>
T read(const uint8_t* bytes, size_t index = 0) {
  T value;
  std::memcpy(static_cast<void*>(&value), bytes + index * sizeof(T), sizeof(T));
  return value;
}

Tensor make_tensor(const Value& value, Arena& memory) {
  const size_t rank = value.sizes.size;
  auto* sizes = memory.take<TensorImpl::SizesType>(rank);
  auto* order = memory.take<TensorImpl::DimOrderType>(rank);
  auto* strides = memory.take<TensorImpl::StridesType>(rank);
  std::copy(value.sizes.begin(), value.sizes.end(), sizes);
  std::copy(value.dim_order.begin(), value.dim_order.end(), order);
  dim_order_to_stride_nocheck(sizes, order, rank, strides);
  auto* tensor = new (memory.take<TensorImpl>(1))
      TensorImpl(static_cast<ScalarType>(value.dtype), rank, sizes, nullptr, order, strides);
  uint8_t* data = memory.take<uint8_t>(tensor->nbytes());
  for (size_t at = 0, bytes = tensor->nbytes(); at < bytes; ++at) {
    data[at] = value.bytes.items[at % value.bytes.size];
  }
  tensor->set_data(data);
  return Tensor(tensor);
}

bool set_inputs(Method& method, const Case& test, Arena& memory) {
  const size_t count = method.inputs_size();
  if (count != test.inputs.size) {
    return fail("the method takes %u inputs", static_cast<unsigned>(count));
  }
  // Reading the inputs also marks them as set, which is all that an exported constant needs.
  EValue* exported = memory.take<EValue>(count);
  for (size_t index = 0; index < count; ++index) {
    new (exported + index) EValue();
  }
  bool ok = succeeded(method.get_inputs(exported, count), "get_inputs");
  for (size_t index = 0; ok && index < count; ++index) {
    const Value& value = test.inputs.items[index];
    const uint8_t* bytes = value.bytes.items;
    if (value.kind != Kind::AsExported) {
      const EValue input = value.kind == Kind::Tensor ? EValue(make_tensor(value, memory))
          : value.kind == Kind::Int                   ? EValue(read<int64_t>(bytes))
          : value.kind == Kind::Bool                  ? EValue(bytes[0] != 0)
                                                      : EValue(read<double>(bytes));
      ok = succeeded(method.set_input(input, index), "set_input");
    }
  }
  return ok;
}

bool give_outputs_memory(Method& method, const MethodMeta& meta, Arena& memory) {
  for (size_t index = 0; index < method.outputs_size(); ++index) {
    const EValue& output = method.get_output(index);
    if (output.isTensor() && output.toTensor().const_data_ptr() == nullptr) {
      const size_t bytes = meta.output_tensor_meta(index)->nbytes();
      if (bytes != 0 &&
          !succeeded(method.set_output_data_ptr(memory.take<uint8_t>(bytes), bytes, index),
                     "set_output_data_ptr")) {
        return false;
      }
    }
  }
  return true;
}

bool is_close(double got, double expected, double least_tolerance) {
  const double tolerance = std::max<double>(OPSEL_TEST_TOLERANCE, least_tolerance);
  if (!std::isfinite(got) || !std::isfinite(expected)) {
    return got == expected || (std::isnan(got) && std::isnan(expected));
  }
  return std::fabs(got - expected) <= tolerance * (1 + std::fabs(expected));
}

template <typename T, typename Wide = T>
bool all_close(const uint8_t* got, List<uint8_t> expected, double least_tolerance = 0) {
  for (size_t at = 0; at < expected.size / sizeof(T); ++at) {
    const Wide left = read<T>(got, at), right = read<T>(expected.items, at);
    if (!is_close(left, right, least_tolerance)) {
      return false;
    }
  }
  return true;
}

bool same_elements(const Tensor& got, List<uint8_t> expected) {
  const auto* bytes = static_cast<const uint8_t*>(got.const_data_ptr());
  switch (got.scalar_type()) {
    case ScalarType::Half:
    case ScalarType::ComplexHalf:
      return all_close<executorch::aten::Half, float>(bytes, expected, 1e-2);
    case ScalarType::BFloat16:
      return all_close<executorch::aten::BFloat16, float>(bytes, expected, 5e-2);
    case ScalarType::Float:
    case ScalarType::ComplexFloat:
      return all_close<float>(bytes, expected);
    case ScalarType::Double:
    case ScalarType::ComplexDouble:
      return all_close<double>(bytes, expected);
    default:
      return std::equal(expected.begin(), expected.end(), bytes);
  }
}

bool matches(const EValue& got, const Value& expected) {
  const uint8_t* bytes = expected.bytes.items;
  switch (expected.kind) {
    case Kind::Int:
      return got.isInt() && got.toInt() == read<int64_t>(bytes);
    case Kind::Bool:
      return got.isBool() && got.toBool() == (bytes[0] != 0);
    case Kind::Double:
      return got.isDouble() && is_close(got.toDouble(), read<double>(bytes), 0);
    default:
      break;
  }
  if (!got.isTensor()) {
    return false;
  }
  const Tensor& tensor = got.toTensor();
  const auto sizes = tensor.sizes();
  return static_cast<int>(tensor.scalar_type()) == expected.dtype &&
      std::equal(sizes.begin(), sizes.end(), expected.sizes.begin(), expected.sizes.end()) &&
      same_elements(tensor, expected.bytes);
}

bool check_outputs(Method& method, const Case& test) {
  if (test.expected.size > method.outputs_size()) {
    return fail("%s", "the bundle expects more outputs than the method has");
  }
  // Outputs that only write a mutated input back come first, and a bundle leaves them out.
  const size_t first = method.outputs_size() - test.expected.size;
  for (size_t index = 0; index < test.expected.size; ++index) {
    if (!matches(method.get_output(first + index), test.expected.items[index])) {
      return fail("output %u is not the bundle's expected one", static_cast<unsigned>(index));
    }
  }
  return true;
}

// FNV-1a over every output tensor, so that two builds can be compared by their reports.
unsigned long checksum(Method& method) {
  uint32_t hash = 2166136261u;
  for (size_t index = 0; index < method.outputs_size(); ++index) {
    if (const EValue& output = method.get_output(index); output.isTensor()) {
      const auto* bytes = static_cast<const uint8_t*>(output.toTensor().const_data_ptr());
      for (size_t at = 0, count = output.toTensor().nbytes(); at < count; ++at) {
        hash = (hash ^ bytes[at]) * 16777619u;
      }
    }
  }
  return hash;
}

// With logging off, this is the only word of what the runtime did not find.
void name_what_is_missing(const Model& model) {
  const auto kernels = get_registered_kernels();
  for (const char* name : model.operators) {
    const auto has_it = [name](const Kernel& kernel) { return !std::strcmp(kernel.name_, name); };
    if (std::none_of(kernels.begin(), kernels.end(), has_it)) {
      fail("kernel '%s' not found", name);
    }
  }
  for (const char* name : model.delegates) {
    if (get_backend_class(name) == nullptr) {
      fail("Backend %s is not registered.", name);
    }
  }
}

bool run_case(const Model& model, Program& program, const NamedDataMap* weights, const Case& test) {
  const Result<MethodMeta> meta = program.method_meta(test.method);
  if (!succeeded(meta.error(), "method_meta")) {
    return false;
  }
  Arena memory;
  const size_t count = meta->num_memory_planned_buffers();
  auto* buffers = memory.take<Span<uint8_t>>(count);
  for (size_t index = 0; index < count; ++index) {
    const size_t bytes = meta->memory_planned_buffer_size(index).get();
    new (buffers + index) Span<uint8_t>(memory.take<uint8_t>(bytes), bytes);
    // State such as a KV cache has no initial value in the model.
    std::memset(buffers[index].data(), 0, bytes);
  }
  HierarchicalAllocator planned({buffers, count});
  const size_t pool_bytes = model.method_pool_bytes + OPSEL_TEST_SPARE_BYTES;
  MemoryAllocator pool(pool_bytes, memory.take<uint8_t>(pool_bytes));
  MemoryAllocator temp(OPSEL_TEST_SPARE_BYTES, memory.take<uint8_t>(OPSEL_TEST_SPARE_BYTES));
  MemoryManager manager(&pool, &planned, &temp);
  Result<Method> method = program.load_method(test.method, &manager, nullptr, weights);
  if (!method.ok()) {
    name_what_is_missing(model);
    return succeeded(method.error(), "load_method");
  }
  if (!set_inputs(*method, test, memory) || !give_outputs_memory(*method, *meta, memory) ||
      !succeeded(method->execute(), "execute") || !check_outputs(*method, test)) {
    return false;
  }
  print_place();
  std::printf(": ran, output checksum %08lx\n", checksum(*method));
  return true;
}

bool run_cases(const Model& model, Program& program, const NamedDataMap* weights) {
  bool all_passed = true;
  for (const Case* test = model.cases.begin(); test != model.cases.end(); ++test) {
    bool passed = run_case(model, program, weights, *(current_case = test));
    if (test + 1 != model.cases.end() && test[1].is_fallback) {
      ++test;
      passed = passed || run_case(model, program, weights, *(current_case = test));
    }
    all_passed = all_passed && passed;
  }
  return all_passed;
}

bool run_model(const Model& model) {
  current_model = &model;
  current_case = nullptr;
  MemoryLoader loader(model.program);
  Result<Program> program = Program::load(&loader);
  if (!succeeded(program.error(), "Program::load")) {
    return false;
  }
  if (!model.needs_weights) {
    return run_cases(model, *program, nullptr);
  }
  if (model.weights.size == 0) {
    return fail("%s", "its weights are in a .ptd file; pass that after WEIGHTS");
  }
#ifdef OPSEL_TEST_WEIGHTS
  MemoryLoader weights_loader(model.weights);
  auto weights = executorch::extension::FlatTensorDataMap::load(&weights_loader);
  return succeeded(weights.error(), "loading the weights") && run_cases(model, *program, &*weights);
#else
  return fail("%s", "its weights are in a .ptd file; set EXECUTORCH_BUILD_EXTENSION_FLAT_TENSOR");
#endif
}

bool run_all() {
  runtime_init();
  register_pal(
      PalImpl::create(nullptr, on_abort, nullptr, nullptr, on_log, nullptr, nullptr, __FILE__));
#ifdef OPSEL_REGISTER_FUNCTION
  if (!succeeded(static_cast<Error>(OPSEL_REGISTER_FUNCTION()), "registering the kernels")) {
    return false;
  }
#endif
  bool passed = models.size != 0 || fail("%s", "no selector is a model, so nothing was run");
  for (const Model& model : models) {
    passed = run_model(model) && passed;
  }
  return passed;
}

} // namespace
} // namespace opsel_test

int main() {
  // Whatever was printed before a crash must be seen.
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  const bool passed = opsel_test::run_all();
  std::printf("opsel: %s\n", passed ? "every method ran" : "FAILED");
  return passed ? 0 : 1;
}
