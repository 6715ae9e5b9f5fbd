"""Writes NAME.h. It is C99, includes nothing of ExecuTorch's, and is the same in both forms."""

import math
from collections.abc import Iterator

from opsel.emit.embed.c_text import braces, c_string
from opsel.emit.embed.interface import (
    CMethod,
    CPort,
    CRole,
    NamedModel,
    entries,
    init_functions,
    port_functions,
    run_function,
)
from opsel.emit.embed.marks import MARK
from opsel.executorch.dtypes import DType
from opsel.pte.model import Tensor, tensor_bytes

_START = """\
/* {mark} The functions of the model {name}.
 *
 * Call its init once. Then, for each run: write the inputs, call the method, read the outputs.
 * Write the inputs before every run, since a run may reuse their memory. Read the outputs before
 * you write the next inputs. An int is 0, or ExecuTorch's error code. */
#ifndef OPSEL_EMBEDDED_{guard}_H
#define OPSEL_EMBEDDED_{guard}_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif
"""
_END = """
#ifdef __cplusplus
}
#endif

#endif
"""
_COMMENTS = {
    CRole.INIT: "Loads the model that is built in. Again, it resets the model's state.",
    CRole.INIT_FROM: "Loads an update with the same inputs and outputs. Align it to 16 bytes, and "
    "keep it in place.",
    CRole.INIT_FROM_WITH_WEIGHTS: "The same, with a new .ptd file in place of the built-in one.",
}
_COMPLEX = (DType.ComplexHalf, DType.ComplexFloat, DType.ComplexDouble)


def header(embedded: NamedModel) -> str:
    lines = [_START.format(mark=MARK, name=embedded.name, guard=embedded.name.upper())]
    for function in init_functions(embedded):
        lines += [f"/* {_COMMENTS[function.role]} */", f"{function.declaration};"]
    for entry in entries(embedded):
        lines += _method(entry)
    return "\n".join(lines) + "\n" + _END


def _method(entry: CMethod) -> Iterator[str]:
    yield f"\n/* Runs the method {c_string(entry.method.name)}. */"
    yield f"{run_function(entry).declaration};"
    for port in (*entry.inputs, *entry.outputs):
        side = "Input" if port.is_input else "Output"
        yield f"\n/* {side} {port.number}: {_description(port)} */"
        yield from (f"{function.declaration};" for function in port_functions(port))
        yield from _macros(port)


def _description(port: CPort) -> str:
    """Return, for example, `float32, shape [1, 3, 8, 8], dim order [0, 2, 3, 1]. ...`."""
    value = port.value
    if not isinstance(value, Tensor):
        if isinstance(value, int | float) and port.is_input:
            return f"a scalar that the export fixed at {value}. A run refuses any other value."
        if port.c_type:
            return "a string." if isinstance(value, str) else "a scalar."
        return "not a tensor or a number, so there is nothing to write or read."
    shape = f"shape {'at most ' * value.dynamic}{list(value.shape)}"
    notes = [f"{value.dtype.torch_name}, {shape}, dim order {list(value.dim_order)}."]
    if list(value.dim_order) != sorted(value.dim_order):
        notes.append("In memory, the dimensions are nested in that order, the outermost first.")
    if value.dynamic:
        notes.append("The elements are packed for the current shape. The macros give the largest.")
    if value.dtype in _COMPLEX:
        notes.append("Each element is a real and then an imaginary part.")
    return "\n * ".join(notes)


def _macros(port: CPort) -> list[str]:
    """Return, for example, `#define KWS_FORWARD_INPUT_0_COUNT 160`."""
    if not isinstance(port.value, Tensor):
        return []
    shape = port.value.shape
    macros = {
        "COUNT": math.prod(shape),
        "BYTES": tensor_bytes(port.value.dtype, shape),
        "RANK": len(shape),
        # C99 has no empty initializer.
        "SHAPE": braces(*(shape or (1,))),
    }
    return [f"#define {port.name.upper()}_{name} {value}" for name, value in macros.items()]
