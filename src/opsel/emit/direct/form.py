"""The form of a model's source that calls its kernels itself."""

import mmap
import tempfile
from collections.abc import Mapping, Sequence

from opsel.emit.direct.memory import WeightPool, tensor_addresses
from opsel.emit.direct.permuting import permute_constants
from opsel.emit.direct.routines import integer_literal, narrowest_type, routine_text
from opsel.emit.direct.sharing import routines_for
from opsel.emit.direct.steps import PlacedTensor, Real, StaticMethod, Truth, refuse_unless_static
from opsel.emit.direct.symbols import routine_name
from opsel.emit.embed.c_text import braces, c_string
from opsel.emit.embed.interface import CFunction, CMethod, CPort, CRole, NamedModel
from opsel.emit.embed.pools import LoaderPools, plan_tensors
from opsel.emit.embed.storage import Storage
from opsel.emit.note import kept_record
from opsel.errors import OpselError
from opsel.files.reading import Data
from opsel.pte.constants import read_named_tensors, read_tensor_data
from opsel.selection.assignment import Placement

_DEFINITIONS = """
#include "opsel_direct.h"

{declarations}

{weights}

namespace opsel_{name} {{
namespace {{

using namespace opsel::direct;

constexpr uint8_t* memory = {memory};
[[maybe_unused]] const uint8_t* weights() {{
  return unseen<const uint8_t*>(opsel_{name}_weights);
}}
bool is_started;

{routines}

struct Call {{
  {routine_type} routine;
  {row_type} row;
}};

[[maybe_unused]] int run(const Call* call, const Call* end) {{
  int error = is_started ? 0 : static_cast<int>(Error::InvalidState);
  for (; error == 0 && call != end; ++call) {{
    switch (call->routine) {{{cases}
    }}
  }}
  return error;
}}

}} // namespace
}} // namespace opsel_{name}"""
_CASE = "\n      {label}: error = {routine}(call->row); break;"


class DirectForm:
    """Raises `NeedsInterpreterError` for a model that is not static."""

    def __init__(
        self,
        embedded: NamedModel,
        placed: Mapping[str, Placement],
        pools: LoaderPools,
        record: Sequence[str],
        *,
        prefer_speed: bool = False,
    ) -> None:
        self._name, self._scratch_bytes = embedded.name, pools.scratch
        self._record = record
        self._plan = plan_tensors(embedded.model, pools.buffers)
        try:
            with tempfile.TemporaryFile() as file:
                self._methods = self._static_methods(embedded, placed, WeightPool(file))
                file.flush()
                self._weights: Data = b""
                if file.tell():
                    self._weights = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        except OSError as error:
            raise OpselError(f"cannot write a temporary file: {error.strerror}") from None
        except OpselError as error:
            raise error.at(embedded.selector) from None
        steps = (step for method in self._methods for step in method.steps)
        self._routines = routines_for(steps, prefer_speed=prefer_speed)
        self._calls = {
            step: (number, row)
            for number, routine in enumerate(self._routines)
            for row, step in enumerate(routine.steps)
        }

    def _static_methods(
        self, embedded: NamedModel, placed: Mapping[str, Placement], weights: WeightPool
    ) -> list[StaticMethod]:
        model, where = embedded.model, embedded.selector
        for method in model.methods:
            refuse_unless_static(method, placed)
        named = {} if embedded.weights is None else read_named_tensors(embedded.weights, where)
        stored = read_tensor_data(embedded.data, where, model, named)
        planned = (tensor_addresses(one, at, self._plan) for at, one in enumerate(model.methods))
        each = zip(model.methods, permute_constants(model, stored), planned, strict=True)
        return [StaticMethod(*parts, weights, placed) for parts in each]

    @property
    def working_bytes(self) -> str:
        return str(self._plan.size + self._scratch_bytes)

    def definitions(self, storage: Storage, memory: str) -> str:
        routines = {
            routine_name(number, routine.steps[0].operator): routine
            for number, routine in enumerate(self._routines)
        }
        size = self._scratch_bytes
        scratch = f"{size}, memory + {self._plan.size}" if size else ""
        functions = dict.fromkeys(routine.steps[0].function for routine in self._routines)
        numbers, rows = zip((0, 0), *self._calls.values(), strict=True)
        return _DEFINITIONS.format(
            name=self._name,
            declarations="\n".join(function.declaration for function in functions),
            weights=storage.constant(f"opsel_{self._name}_weights", self._weights),
            memory=memory,
            routines="\n\n".join(routine_text(*named, scratch) for named in routines.items()),
            routine_type=narrowest_type(numbers),
            row_type=narrowest_type(rows),
            cases="".join(
                _CASE.format(label=f"case {number}" if number else "default", routine=routine)
                for number, routine in enumerate(routines)
            ),
        )

    def init_body(self, function: CFunction) -> str:
        if function.role is not CRole.INIT:
            names = (parameter.split()[-1] for parameter in function.parameters.split(","))
            unused = "".join(f"(void){name};\n" for name in names)
            return f"{unused}return static_cast<int>(opsel::direct::Error::NotSupported);"
        copies = (copy for method in self._methods for copy in method.initial_state)
        return self._body(
            kept_record(self._record),
            "executorch::runtime::runtime_init();",
            f"std::memset(memory, 0, {self._plan.size});",
            *(f"std::memcpy({to}, {source}, {size});" for to, source, size in copies),
            "is_started = true;",
            "return 0;",
        )

    def run_body(self, entry: CMethod) -> str:
        steps = self._methods[entry.number].steps
        if not steps:
            return self._body("return run(nullptr, nullptr);")
        return self._body(
            "static constexpr Call calls[] = {",
            *(f"  {braces(*self._calls[step])}, // {step.operator}" for step in steps),
            "};",
            f"return run(calls, calls + {len(steps)});",
        )

    def port_body(self, function: CFunction, entry: CMethod, port: CPort) -> str:
        method = self._methods[entry.number]
        value = (method.inputs if port.is_input else method.outputs)[port.number]
        if isinstance(value, PlacedTensor):
            return self._body(f"return ({function.returns})({value.address});")
        if isinstance(value, str):
            return f"return {c_string(value)};"
        if isinstance(value, Real):
            stored = f"static double value;\nvalue = real64({integer_literal(value.bits)});"
            return self._body(stored, "return &value;")
        assert isinstance(value, int | Truth)
        literal = value.value if isinstance(value, Truth) else integer_literal(value)
        return f"static const {port.c_type} value = {literal};\nreturn &value;"

    def _body(self, *lines: str) -> str:
        return "\n".join([f"using namespace opsel_{self._name};", *lines])
