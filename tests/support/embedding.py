"""Compiles embedded models and a C program against ExecuTorch's wheel."""

from support import need_package, need_program
from support.cmake import run, sdk_flags

STRICT_C = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror")


def compile_models(folder, *sources, flags=()):
    """Return one object with all of these sources, which is far quicker than one for each."""
    unity = folder / "models.cpp"
    unity.write_text("".join(f'#include "{source}"\n' for source in sources))
    flags = [*flags, *(flag.replace("-I", "-isystem", 1) for flag in sdk_flags())]
    warnings = ("-Wall", "-Wextra", "-Werror")
    run(need_program("g++"), *flags, *warnings, "-c", unity, "-o", folder / "models.o")
    return folder / "models.o"


def compile_c(source, *include_dirs):
    includes = (f"-I{folder}" for folder in include_dirs)
    run(need_program("gcc"), *STRICT_C, *includes, "-c", source, "-o", source.with_suffix(".o"))
    return source.with_suffix(".o")


def link_with_kernels(program, *inputs, libraries=("kernels_optimized", "kernels_quantized")):
    folder = need_package("executorch") / "lib"
    names = ["executorch", *(f"executorch_{name}" for name in libraries)]
    flags = (f"-L{folder}", f"-Wl,-rpath,{folder}", "-Wl,--no-as-needed")
    run(need_program("g++"), *inputs, *flags, *(f"-l{name}" for name in names), "-o", program)
    return program
