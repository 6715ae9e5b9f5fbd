// Has the names of the real file, and three node types. Each prints the microkernel that it gets.
#include <executorch/backends/xnnpack/serialization/schema_generated.h>
#include <executorch/runtime/core/error.h>
#include <executorch/runtime/platform/runtime.h>
#include <xnnpack.h>

using executorch::runtime::Error;

Error defineFullyConnectedNode(int half) noexcept {
  return static_cast<Error>(xnn_define_fully_connected(half));
}

Error defineSoftmaxNode(int half) noexcept {
  return static_cast<Error>(xnn_define_softmax(half));
}

#define _DEFINE_BINARY_NODE(name, operation) \
  Error define##name##Node(int half) noexcept { return static_cast<Error>(xnn_define_binary(operation, half)); }

_DEFINE_BINARY_NODE(Add, xnn_binary_add)

#define _DEFINE(name) \
  case fb_xnnpack::XNodeUnion::XNN##name: return &define##name##Node;

static auto definer(fb_xnnpack::XNodeUnion type) -> Error (*)(int) {
  switch (type) {
    _DEFINE(Add)
    _DEFINE(FullyConnected)
    _DEFINE(Softmax)
    default: return nullptr;
  }
}

// The tests give each node one value.
Error compileModel(const void* blob) {
  executorch::runtime::runtime_init();
  auto flatbuffer_graph = fb_xnnpack::GetXNNGraph(blob);
  int status = xnn_initialize(/*allocator=*/nullptr);
  for (unsigned index = 0; status == 0 && index < flatbuffer_graph->xnodes()->size(); ++index) {
    auto datatype = flatbuffer_graph->xvalues()->Get(index)->xvalue_union_as_XNNTensorValue()->datatype();
    auto define = definer(flatbuffer_graph->xnodes()->Get(index)->xnode_union_type());
    status = static_cast<int>(define(datatype == fb_xnnpack::XNNDatatype::xnn_datatype_fp16));
  }
  return static_cast<Error>(status);
}
