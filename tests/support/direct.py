"""Builds models in both forms into one C program, on the kernels of ExecuTorch's wheel."""

import io
import random
import struct
import subprocess

import opsel as library
from opsel.emit.embed.arguments import NamedPath, read_models
from opsel.emit.embed.interface import entries
from opsel.executorch.dtypes import DType
from opsel.pte.model import Tensor, tensor_bytes
from support.embedding import compile_c, compile_models, link_with_kernels

# The wheel has the optimized kernel of an operator where there is one, and else the portable one.
WHEEL_KERNELS = {
    "linked_whole": ["optimized", "quantized"],
    "kernels": ["portable"],
    "allow_gaps": True,
}

_MAIN = """
#include <stdio.h>
#include <string.h>
{includes}
#define READ(port, bytes) if (fread(port(), 1, bytes, stdin) != bytes) return 255;
#define WRITE(port, bytes) fwrite(port(), 1, bytes, stdout);
#define CHECK(function) {{ const int error = function(); if (error) return error; }}
{runs}
/* Two runs show the state that is kept, and a third that init resets it. */
#define RUN(name) if (strcmp(argv[argc - 1], #name) == 0) {{ \\
  CHECK(name##_init) CHECK(run_##name) CHECK(run_##name) CHECK(name##_init) return run_##name(); }}
int main(int argc, char** argv) {{
{choices}
  return 255;
}}
"""
_FLOATS = {DType.Half: "e", DType.Float: "f", DType.Double: "d"}
_PARTS = {DType.ComplexFloat: DType.Float, DType.ComplexDouble: DType.Double}


class BothForms:
    """`paths` names each model. `linked` are more inputs of the linker."""

    def __init__(self, folder, paths, *linked, flags=(), interpreter=None, **options):
        named = [(f"{form}_{name}", path) for name, path in paths.items() for form in "di"]
        self._models = {one.name: one for one in read_models([NamedPath(*n) for n in named], [])}
        sources = []
        for form, own in (("d", {"direct": True, **options}), ("i", interpreter or {})):
            arguments = [f"{form}_{name}={path}" for name, path in paths.items()]
            build = library.embed(*arguments, directory=folder / form, **{**WHEEL_KERNELS, **own})
            library.write(build, folder / form)
            sources += [folder / form / f"{form}_{name}.cpp" for name in paths]
        (folder / "main.c").write_text(
            _MAIN.format(
                includes="\n".join(f'#include "{name}.h"' for name in self._models),
                runs="\n".join(map(_run_function, self._models.values())),
                choices="\n".join(f"RUN({name})" for name in self._models),
            )
        )
        self._program = link_with_kernels(
            folder / "program",
            compile_c(folder / "main.c", folder / "d", folder / "i"),
            compile_models(folder, *sources, flags=flags),
            *linked,
        )

    def recorded_inputs(self, files):
        """Return the tensors of three runs from the files of run-programs.zip, if there are any."""
        runs = [b"".join(_tensors_in(file.read_bytes())) for file in sorted(files)]
        return b"".join((runs * 3)[:3]) if runs else None

    def outcomes(self, name, inputs=None):
        """Return the exit status and the output bytes of direct calls, and of the interpreter."""
        if inputs is None:
            numbers = random.Random(name)
            ports = [port for entry in entries(self._models[f"d_{name}"]) for port in entry.inputs]
            tensors = [port.value for port in ports if isinstance(port.value, Tensor)]
            inputs = b"".join(_random_bytes(tensor, numbers) for tensor in tensors * 3)
        runs = (
            subprocess.run([self._program, f"{form}_{name}"], input=inputs, capture_output=True)
            for form in "di"
        )
        return [(done.returncode, done.stdout) for done in runs]


def _tensors_in(data):
    stream = io.BytesIO(data)
    while header := stream.read(4):
        if (rank := struct.unpack("i", header)[0]) >= 0:
            stream.read(4 * rank)
            yield stream.read(*struct.unpack("i", stream.read(4)))


def _run_function(embedded):
    lines = [f"static int run_{embedded.name}(void) {{"]
    for entry in entries(embedded):
        tensors = (port for port in entry.inputs if isinstance(port.value, Tensor))
        lines += [f"READ({port.name}, {port.name.upper()}_BYTES)" for port in tensors]
        lines.append(f"CHECK({entry.name})")
        for port in (port for port in entry.outputs if port.c_type):
            is_tensor = isinstance(port.value, Tensor)
            size = f"{port.name.upper()}_BYTES" if is_tensor else f"sizeof *{port.name}()"
            lines.append(f"WRITE({port.name}, {size})")
    return "\n".join([*lines, "return 0;\n}"])


def _random_bytes(tensor, numbers):
    """An integer may be an index or a divisor, so it is 1. A byte is also data, so it varies."""
    dtype = _PARTS.get(tensor.dtype, tensor.dtype)
    width = tensor_bytes(dtype, ())
    count = tensor_bytes(tensor.dtype, tensor.shape) // width
    if dtype in _FLOATS or dtype is DType.BFloat16:
        code = _FLOATS.get(dtype, "f")
        return b"".join(struct.pack(code, numbers.uniform(-2, 2))[-width:] for _ in range(count))
    low, high = {DType.Bool: (0, 1), DType.Long: (1, 1)}.get(dtype, (1, 9))
    return b"".join(numbers.randint(low, high).to_bytes(width, "little") for _ in range(count))
