// Runs every method of the embedded models, through the functions of their headers. It needs no
// file system, no heap and no arguments, so that it also runs on bare metal.
#include "opsel_model_test.h"

#include <executorch/runtime/backend/interface.h>
#include <executorch/runtime/core/exec_aten/exec_aten.h>
#include <executorch/runtime/kernel/operator_registry.h>
#include <executorch/runtime/platform/platform.h>
#include <executorch/runtime/platform/runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#ifndef OPSEL_TEST_TOLERANCE
#define OPSEL_TEST_TOLERANCE 1e-3
#endif
#ifdef OPSEL_REGISTER_FUNCTION
extern "C" int OPSEL_REGISTER_FUNCTION(void);
#endif

namespace opsel_model_test {
namespace {

namespace runtime = executorch::runtime;
using executorch::aten::ScalarType;
using runtime::Error;

const Model* current_model = nullptr;
const Case* current_case = nullptr;
// No fallback makes up for this.
bool forms_differ = false;

void print_place() {
  std::printf("%s", current_model ? current_model->name : "start-up");
  if (current_case) {
    const char* method = current_model->form.methods[current_case->method].name;
    std::printf(": %s on %s", method, current_case->title);
  }
  std::printf(": ");
}

template <typename... Arguments>
bool fail(const char* format, Arguments... arguments) {
  print_place();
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
      return "out of memory; give opsel_add_models more SCRATCH or DELEGATE_MEMORY, or for "
             "opsel_add_ops define OPSEL_TEST_SPARE_BYTES larger";
    case Error::NotFound:
    case Error::InvalidExternalData:
      return "a delegate or a weight was not found; WEIGHTS names a .ptd file";
    default:
      return "`opsel check LOG` explains this output";
  }
}

bool succeeded(int error, const char* step) {
  return error == 0 ||
      fail("%s gave error 0x%x: %s", step, error, usual_cause(static_cast<Error>(error)));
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

List<int32_t> shape_of(const Port& port) {
  return port.shape ? List<int32_t>{port.shape(), port.sizes.size} : port.sizes;
}

size_t count_of(List<int32_t> sizes) {
  size_t count = 1;
  for (const int32_t size : sizes) {
    count *= size;
  }
  return count;
}

List<uint8_t> bytes_of(const Port& port) {
  if (port.data == nullptr) {
    return {};
  }
  return {static_cast<const uint8_t*>(port.data()), count_of(shape_of(port)) * port.element_bytes};
}

// The index in `dim` of the element that is number `flat` in row-major order.
size_t index_in(size_t dim, size_t flat, List<int32_t> sizes) {
  return flat / count_of({sizes.items + dim + 1, sizes.size - dim - 1}) % sizes[dim];
}

// Where that element lies in memory, in elements.
size_t position(size_t flat, List<int32_t> sizes, List<uint8_t> dim_order) {
  size_t at = 0;
  for (const uint8_t dim : dim_order) {
    at = at * sizes[dim] + index_in(dim, flat, sizes);
  }
  return at;
}

bool write_input(const Port& port, const Value& value) {
  if (port.set_shape && !succeeded(port.set_shape(value.sizes.items), "set_shape")) {
    return false;
  }
  const size_t width = port.element_bytes, count = value.bytes.size ? count_of(value.sizes) : 0;
  for (size_t flat = 0; flat < count; ++flat) {
    const size_t from = position(flat, value.sizes, value.dim_order) % (value.bytes.size / width);
    const size_t to = position(flat, value.sizes, port.dim_order);
    std::memcpy(const_cast<uint8_t*>(static_cast<const uint8_t*>(port.data())) + to * width,
                value.bytes.items + from * width, width);
  }
  return true;
}

template <typename T, typename Wide = T>
double read(const uint8_t* bytes, size_t part) {
  T value;
  std::memcpy(static_cast<void*>(&value), bytes + part * sizeof(T), sizeof(T));
  return static_cast<double>(static_cast<Wide>(value));
}

// An element, or one part of a complex one. A negative tolerance demands the same bytes.
struct Number {
  double value, tolerance;
};

Number number(const Port& port, const uint8_t* bytes, size_t part) {
  constexpr double tolerance = OPSEL_TEST_TOLERANCE;
  switch (static_cast<ScalarType>(port.dtype)) {
    case ScalarType::Half:
    case ScalarType::ComplexHalf:
      return {read<executorch::aten::Half, float>(bytes, part), std::max(tolerance, 1e-2)};
    case ScalarType::BFloat16:
      return {read<executorch::aten::BFloat16, float>(bytes, part), std::max(tolerance, 5e-2)};
    case ScalarType::Float:
    case ScalarType::ComplexFloat:
      return {read<float>(bytes, part), tolerance};
    case ScalarType::Double:
    case ScalarType::ComplexDouble:
      return {read<double>(bytes, part), tolerance};
    case ScalarType::Char:
      return {read<int8_t>(bytes, 0), -1};
    case ScalarType::Short:
      return {read<int16_t>(bytes, 0), -1};
    case ScalarType::Int:
      return {read<int32_t>(bytes, 0), -1};
    case ScalarType::Long:
      return {read<int64_t>(bytes, 0), -1};
    default:
      uint64_t bits = 0;
      std::memcpy(&bits, bytes, port.element_bytes);
      return {static_cast<double>(bits), -1};
  }
}

bool is_close(double got, Number expected) {
  if (!std::isfinite(got) || !std::isfinite(expected.value)) {
    return got == expected.value || (std::isnan(got) && std::isnan(expected.value));
  }
  return std::fabs(got - expected.value) <= expected.tolerance * (1 + std::fabs(expected.value));
}

// A small C library's printf has no floating point.
void print_number(double value) {
  std::printf("%s", value < 0 ? "-" : "");
  value = std::fabs(value);
  if (!std::isfinite(value)) {
    std::printf("%s", std::isnan(value) ? "nan" : "inf");
    return;
  }
  int exponent = 0;
  for (const bool is_large = value >= 4e9; is_large && value >= 10; ++exponent) {
    value /= 10;
  }
  for (const bool is_small = value != 0 && value < 1e-3; is_small && value < 1; --exponent) {
    value *= 10;
  }
  const auto whole = static_cast<unsigned long>(value);
  std::printf("%lu", whole);
  if (value != whole) {
    std::printf(".%06lu", static_cast<unsigned long>((value - whole) * 1e6));
  }
  if (exponent != 0) {
    std::printf("e%d", exponent);
  }
}

template <typename Item>
void print_list(size_t count, Item item) {
  std::printf("[");
  for (size_t at = 0; at < count; ++at) {
    std::printf(at ? ", %lu" : "%lu", static_cast<unsigned long>(item(at)));
  }
  std::printf("]");
}

// Compares an output with what `source` expects, and shows the first difference.
bool matches(const Port& port, size_t output, const Value& expected, const char* source,
             bool is_exact) {
  const auto start = [&] {
    print_place();
    std::printf("output %u is not %s: ", static_cast<unsigned>(output), source);
  };
  const List<int32_t> sizes = shape_of(port);
  if (!std::equal(sizes.begin(), sizes.end(), expected.sizes.begin(), expected.sizes.end())) {
    start();
    std::printf("its shape is ");
    print_list(sizes.size, [&](size_t dim) { return sizes[dim]; });
    std::printf(", not ");
    print_list(expected.sizes.size, [&](size_t dim) { return expected.sizes[dim]; });
    std::printf("\n");
    return false;
  }
  const auto dtype = static_cast<ScalarType>(port.dtype);
  const size_t width = port.element_bytes, parts =
      dtype >= ScalarType::ComplexHalf && dtype <= ScalarType::ComplexDouble ? 2 : 1;
  const List<uint8_t> bytes = bytes_of(port);
  for (size_t at = 0; at < bytes.size / width * parts; ++at) {
    const size_t flat = at / parts;
    const uint8_t* got = bytes.items + position(flat, sizes, port.dim_order) * width;
    const uint8_t* wanted = expected.bytes.items + position(flat, sizes, expected.dim_order) * width;
    const Number left = number(port, got, at % parts), right = number(port, wanted, at % parts);
    if (is_exact || right.tolerance < 0 ? std::memcmp(got, wanted, width) != 0
                                        : !is_close(left.value, right)) {
      start();
      std::printf("element ");
      print_list(sizes.size, [&](size_t dim) { return index_in(dim, flat, sizes); });
      std::printf(" is ");
      print_number(left.value);
      std::printf(", not ");
      print_number(right.value);
      std::printf("\n");
      return false;
    }
  }
  return true;
}

// FNV-1a over every output, so that two builds can be compared by their reports.
unsigned long checksum(const Method& method) {
  uint32_t hash = 2166136261u;
  for (const Port& output : method.outputs) {
    for (const uint8_t byte : bytes_of(output)) {
      hash = (hash ^ byte) * 16777619u;
    }
  }
  return hash;
}

// With logging off, this is the only word of what the runtime did not find.
void name_what_is_missing(const Model& model) {
  const auto kernels = runtime::get_registered_kernels();
  for (const char* name : model.operators) {
    const auto has_it = [name](const auto& kernel) { return !std::strcmp(kernel.name_, name); };
    if (std::none_of(kernels.begin(), kernels.end(), has_it)) {
      fail("kernel '%s' not found", name);
    }
  }
  for (const char* name : model.delegates) {
    if (runtime::get_backend_class(name) == nullptr) {
      fail("Backend %s is not registered.", name);
    }
  }
}

bool reset(const Model& model) {
  int error = model.form.init();
  error = error == 0 && model.twin.init ? model.twin.init() : error;
  if (error != 0) {
    name_what_is_missing(model);
  }
  return succeeded(error, "init");
}

bool execute(const Method& method, const Case& test) {
  for (size_t index = 0; index < test.inputs.size; ++index) {
    if (!write_input(method.inputs[index], test.inputs[index])) {
      return false;
    }
  }
  return succeeded(method.run(), "execute");
}

// `ran` says whether `method` did.
bool twin_agrees(const Method& twin, const Method& method, const Case& test, bool ran) {
  if (execute(twin, test) != ran) {
    return fail("%s", "only one of direct calls and the interpreter ran");
  }
  bool agrees = true;
  for (size_t index = 0; ran && agrees && index < twin.outputs.size; ++index) {
    const Port& port = twin.outputs[index];
    const Value given = {shape_of(port), port.dim_order, bytes_of(port)};
    agrees = matches(method.outputs[index], index, given, "the interpreter's", true);
  }
  return agrees;
}

bool run_case(const Model& model, const Case& test, bool resets) {
  current_case = &test;
  const Method& method = model.form.methods[test.method];
  if (resets && !reset(model)) {
    return false;
  }
  bool passed = execute(method, test);
  if (model.twin.init && !twin_agrees(model.twin.methods[test.method], method, test, passed)) {
    forms_differ = true;
    return false;
  }
  for (size_t index = 0; passed && index < test.expected.size; ++index) {
    passed = matches(method.outputs[index], index, test.expected[index],
                     "the bundle's expected one", false);
  }
  if (!passed) {
    return false;
  }
  print_place();
  std::printf("ran, output checksum %08lx\n", checksum(method));
  return true;
}

bool run_cases(const Model& model, bool in_sequence) {
  bool all_passed = true;
  for (const Case* test = model.cases.begin(); test != model.cases.end(); ++test) {
    const bool resets = !in_sequence || test == model.cases.begin() || test->expected.size == 0;
    bool passed = run_case(model, *test, resets);
    if (test + 1 != model.cases.end() && test[1].is_fallback) {
      ++test;
      passed = passed || run_case(model, *test, true);
    }
    all_passed = all_passed && passed;
  }
  current_case = nullptr;
  return all_passed;
}

bool run_model(const Model& model) {
  current_model = &model;
  if (model.problem) {
    return fail("%s", model.problem);
  }
  // A bundle does not say whether its model was reset between its cases.
  if (model.may_be_a_sequence) {
    if (run_cases(model, true)) {
      return true;
    }
    fail("%s", "that was with the state kept. Now the state is reset before each case");
  }
  return run_cases(model, false);
}

bool run_all() {
  runtime::runtime_init();
  runtime::register_pal(runtime::PalImpl::create(nullptr, on_abort, nullptr, nullptr, on_log,
                                                 nullptr, nullptr, __FILE__));
#ifdef OPSEL_REGISTER_FUNCTION
  if (!succeeded(OPSEL_REGISTER_FUNCTION(), "registering the kernels")) {
    return false;
  }
#endif
  bool passed = models.size != 0 || fail("%s", "no selector is a model, so nothing was run");
  for (const Model& model : models) {
    passed = run_model(model) && passed;
  }
  return passed && !forms_differ;
}

} // namespace
} // namespace opsel_model_test

int main() {
  // Whatever was printed before a crash must be seen.
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  const bool passed = opsel_model_test::run_all();
  std::printf("opsel: %s\n", passed ? "every method ran" : "FAILED");
  return passed ? 0 : 1;
}
