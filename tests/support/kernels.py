"""Compiles a user's own kernels against the SDK in ExecuTorch's wheel, pruned or whole."""

from opsel.files.resources import resource_dir
from support import need_package, need_program
from support.cmake import run, sdk_flags

INCLUDES = """
#include <executorch/runtime/kernel/kernel_includes.h>
using namespace executorch::aten;
using executorch::runtime::KernelRuntimeContext;
"""


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def compile_object(source, header=None, *flags, compiler="g++"):
    """Return the object file. With the text of a dtype header, it is pruned."""
    output = source.with_suffix(".whole.o" if header is None else ".pruned.o")
    if header is not None:
        (source.parent / "selected_op_variants.h").write_text(header)
        flags += (f"-I{source.parent}", f"-I{resource_dir('cmake')}/cxx")
        flags += ("-include", "opsel_kernel_prelude.h")
    run(need_program(compiler), *sdk_flags(), *flags, "-c", source, "-o", output)
    return output


def link(*objects):
    runtime = need_package("executorch") / "lib/libexecutorch.so"
    program = objects[0].with_suffix(".program")
    run(need_program("g++"), *objects, runtime, f"-Wl,-rpath,{runtime.parent}", "-o", program)
    return program
