"""The form of a model's source that loads its bytes into ExecuTorch's interpreter."""

from typing import NamedTuple

from opsel.emit.embed.c_text import braces, c_string
from opsel.emit.embed.interface import CFunction, CMethod, CPort, CRole, NamedModel
from opsel.emit.embed.pools import LoaderPools, TensorPlan, plan_tensors
from opsel.emit.embed.signature import interface_hash
from opsel.emit.embed.storage import Storage
from opsel.pte.model import Tensor

LOADER_FILE = "opsel_loader.h"

_DEFINITIONS = """
#include "opsel_loader.h"
{weights_include}
{arrays}

namespace opsel_{name} {{
namespace {{

using namespace opsel;

LoadedModel loaded;
Slot<Result<Method>> loaded_methods[{count}];
{tables}
constexpr Layout layout = {{
    &loaded, loaded_methods, methods, {count}, unplanned, {unplanned},
    {memory}, /* tensors */ {tensors}, /* scratch */ {scratch},
    opsel_{name}_pool, sizeof opsel_{name}_pool}};
{weights_objects}
Error start(const void* data, size_t size{weights_parameters}) {{
  alignas(kAlignment) uint8_t spare[by_pointer_size{load_temp}];
  Span<uint8_t> spans[{most_buffers}];
  unload(layout);
  {load}
}}

template <typename... Weights>
Error update(const void* data, size_t size, Weights... weights) {{
  Error error = check_update(layout, data, size, {hashes.declared:#x}u);
  error = error == Error::Ok ? start(data, size, weights...) : error;
  return error == Error::Ok ? check_loaded_update(layout, {hashes.loaded:#x}u) : error;
}}

}} // namespace
}} // namespace opsel_{name}"""
_WITHOUT_WEIGHTS = {
    "weights_include": "",
    "weights_objects": "",
    "weights_parameters": "",
    "load": "return load(layout, data, size, nullptr, {spare, sizeof spare}, spans);",
}
_WITH_WEIGHTS = {
    "weights_include": "#include <executorch/extension/flat_tensor/flat_tensor_data_map.h>\n",
    "weights_objects": """
using WeightsMap = executorch::extension::FlatTensorDataMap;
Slot<MemoryLoader> weights_loader;
Slot<Result<WeightsMap>> weights_map;
""",
    "weights_parameters": ", const void* weights, size_t weights_size",
    "load": """auto* loader = new (&weights_loader) MemoryLoader(weights, weights_size);
  const auto& map = *new (&weights_map) Result<WeightsMap>(WeightsMap::load(loader));
  return map.ok() ? load(layout, data, size, &map.get(), {spare, sizeof spare}, spans)
                  : map.error();""",
}


class InterpreterForm(NamedTuple):
    embedded: NamedModel
    pools: LoaderPools
    spare_pool: str = "0"
    spare_scratch: str = "0"
    """Expressions of C++ to add to the method pool and to the scratch memory."""

    @property
    def working_bytes(self) -> str:
        return f"{self._plan.size} + {self._scratch_bytes}"

    @property
    def _plan(self) -> TensorPlan:
        return plan_tensors(self.embedded.model, self.pools.buffers)

    @property
    def _scratch_bytes(self) -> str:
        return f"{self.pools.scratch} + {self.spare_scratch}".removesuffix(" + 0")

    def definitions(self, storage: Storage, memory: str) -> str:
        name, _, model, data, weights, *_ = self.embedded
        pool = f"opsel::by_pointer_size{self.pools.pool} + {self.spare_pool}".removesuffix(" + 0")
        plan = self._plan
        arrays = [
            storage.memory(f"opsel_{name}_pool", pool),
            storage.constant(f"opsel_{name}_model", data),
            *([] if weights is None else [storage.constant(f"opsel_{name}_weights", weights)]),
        ]
        return _DEFINITIONS.format(
            name=name,
            arrays="\n".join(arrays),
            count=len(model.methods),
            tables=self._tables(plan, memory),
            unplanned=len(plan.unplanned),
            memory=memory,
            tensors=plan.size,
            scratch=self._scratch_bytes,
            most_buffers=max(1, *map(len, plan.buffers)),
            load_temp=self.pools.load_temp,
            hashes=interface_hash(model.methods),
            **(_WITHOUT_WEIGHTS if weights is None else _WITH_WEIGHTS),
        )

    def _tables(self, plan: TensorPlan, memory: str) -> str:
        """Define `buffers`, `methods` and `unplanned`. C++ has no empty array."""
        methods = self.embedded.model.methods
        buffers: list[str] = []
        layouts, unplanned = [], []
        for method, offsets, sizes in zip(methods, plan.buffers, self.pools.buffers, strict=True):
            layouts.append(braces(c_string(method.name), f"buffers + {len(buffers)}", len(sizes)))
            pairs = zip(offsets, sizes, strict=True)
            buffers += [braces(f"{memory} + {at}", size) for at, size in pairs]
        for (number, index), at in plan.unplanned.items():
            port = (*methods[number].inputs, *methods[number].outputs).index(index)
            unplanned.append(braces(number, port, f"{memory} + {at}"))
        return (
            f"constexpr Buffer buffers[] = {braces(*buffers or ['{}'])};\n"
            f"constexpr MethodLayout methods[] = {braces(*layouts)};\n"
            f"constexpr Unplanned unplanned[] = {braces(*unplanned or ['{}'])};"
        )

    def init_body(self, function: CFunction) -> str:
        own = f"opsel_{self.embedded.name}"
        call = "update(data, size"
        if function.role is CRole.INIT:
            call = f"start({own}_model, sizeof {own}_model"
        if function.role is CRole.INIT_FROM_WITH_WEIGHTS:
            call += ", weights, weights_size"
        elif self.embedded.weights is not None:
            call += f", {own}_weights, sizeof {own}_weights"
        return f"return static_cast<int>({own}::{call}));"

    def run_body(self, entry: CMethod) -> str:
        return f"return opsel::run(opsel_{self.embedded.name}::layout, {entry.number});"

    def port_body(self, function: CFunction, entry: CMethod, port: CPort) -> str:
        side = "input" if port.is_input else "output"
        value = f"opsel::{side}(opsel_{self.embedded.name}::layout, {entry.number}, {port.number})"
        if function.role is CRole.GET_SHAPE:
            return f"return opsel::shape({value});"
        if function.role is CRole.SET_SHAPE:
            largest = f"static const int32_t largest[] = {port.name.upper()}_SHAPE;"
            return f"{largest}\nreturn opsel::set_shape({value}, shape, largest);"
        reader = {Tensor: "elements", str: "text"}.get(type(port.value), "scalar")
        return f"return static_cast<{function.returns}>(opsel::{reader}({value}));"
