// Loads methods with the real runtime, and prints how much of the method pool each took.
// The arguments are operators, and delegates that take no memory, to register.
// Each line of stdin is "METHOD POOL TEMP FILE", where a TEMP of 0 means no temp allocator.
// A method that does not load prints its negated error.
#include <executorch/runtime/backend/interface.h>
#include <executorch/runtime/executor/program.h>
#include <executorch/runtime/kernel/operator_registry.h>
#include <executorch/runtime/platform/runtime.h>

#include <cstring>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

using namespace executorch::runtime;

namespace {

struct alignas(1024) Block {
  uint8_t bytes[1024];
};

struct Buffer {
  explicit Buffer(size_t size) : size(size), blocks(size / sizeof(Block) + 1) {}
  uint8_t* data() {
    return blocks.data()->bytes;
  }
  size_t size;
  std::vector<Block> blocks;
};

struct FileLoader final : DataLoader {
  explicit FileLoader(std::ifstream file) : buffer(file.tellg()) {
    file.seekg(0).read(reinterpret_cast<char*>(buffer.data()), buffer.size);
  }
  Result<FreeableBuffer> load(size_t offset, size_t size, const SegmentInfo&) const override {
    return FreeableBuffer(buffer.data() + offset, size, nullptr);
  }
  Error load_into(size_t, size_t, const SegmentInfo&, void*) const override {
    return Error::Ok;
  }
  Result<size_t> size() const override {
    return buffer.size;
  }
  mutable Buffer buffer;
};

struct IdleBackend final : BackendInterface {
  bool is_available() const override {
    return true;
  }
  Result<DelegateHandle*> init(BackendInitContext&, FreeableBuffer*, ArrayRef<CompileSpec>)
      const override {
    return static_cast<DelegateHandle*>(nullptr);
  }
  Error execute(BackendExecutionContext&, DelegateHandle*, Span<EValue*>) const override {
    return Error::Ok;
  }
} idle_backend;

long pool_taken(const std::string& path, const char* name, size_t pool_size, size_t temp_size) {
  FileLoader loader(std::ifstream(path, std::ios::binary | std::ios::ate));
  Result<Program> program = Program::load(&loader);
  const MethodMeta meta = program->method_meta(name).get();
  std::vector<Buffer> buffers;
  std::vector<Span<uint8_t>> spans;
  for (size_t index = 0; index < meta.num_memory_planned_buffers(); ++index) {
    Buffer& buffer = buffers.emplace_back(meta.memory_planned_buffer_size(index).get());
    spans.emplace_back(buffer.data(), buffer.size);
  }
  Buffer pool(pool_size), temp(temp_size);
  HierarchicalAllocator planned({spans.data(), spans.size()});
  MemoryAllocator pool_memory(pool.size, pool.data()), temp_memory(temp.size, temp.data());
  MemoryManager memory(&pool_memory, &planned, temp_size ? &temp_memory : nullptr);
  Result<Method> method = program->load_method(name, &memory);
  if (!method.ok()) {
    return -static_cast<long>(method.error());
  }
  return static_cast<uint8_t*>(pool_memory.allocate(0, 1)) - pool.data();
}

} // namespace

int main(int count, char** names) {
  runtime_init();
  for (int index = 1; index < count; ++index) {
    if (!strchr(names[index], ':')) {
      (void)register_backend({names[index], &idle_backend});
    } else if (!registry_has_op_function(names[index])) {
      (void)register_kernel(Kernel(names[index], [](auto&, auto) {}));
    }
  }
  std::string method, path;
  size_t pool, temp;
  while (std::cin >> method >> pool >> temp >> std::ws && std::getline(std::cin, path)) {
    std::cout << "pool " << pool_taken(path, method.c_str(), pool, temp) << std::endl;
  }
}
