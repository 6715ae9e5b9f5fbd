"""Small programs, libraries and flash images that register operators the way ExecuTorch does.

The sources include no header, so that clang compiles them for any target without that target's SDK.
"""

import zipfile
from pathlib import Path

from support import need_program
from support.cmake import run

HOST = ("g++",)
CORTEX_M = ("arm-none-eabi-g++", "-mcpu=cortex-m4", "-mthumb")
ANDROID = {
    "arm64-v8a": ("clang++", "-fuse-ld=lld", "--target=aarch64-linux-android24"),
    "armeabi-v7a": ("clang++", "-fuse-ld=lld", "--target=thumbv7a-linux-androideabi24"),
    "x86_64": ("clang++", "-fuse-ld=lld", "--target=x86_64-linux-android24"),
    "x86": ("clang++", "-fuse-ld=lld", "--target=i686-linux-android24"),
}
_FLAGS = ("-std=c++17", "-Os", "-fno-exceptions", "-ffunction-sections", "-fdata-sections")

DECLARATIONS = """
namespace executorch {
struct Kernel { const char* name; const char* key; void (*function)(); };
int register_kernels(const Kernel* kernels, int count);
int register_backend(const char* id);
void log(const char* format, ...);
}
"""
RUNTIME = f"""{DECLARATIONS}
const void* volatile last;
namespace executorch {{
int register_kernels(const Kernel* kernels, int count) {{ last = kernels; return count; }}
int register_backend(const char* id) {{ last = id; return 0; }}
void log(const char* format, ...) {{ last = format; }}
}}
extern "C" void start() {{ last = "ET12"; }}
"""


def bare_metal(triple):
    """Return the command that compiles and links for this target, with no SDK."""
    return ("clang++", "-fuse-ld=lld", f"--target={triple}")


TARGETS = {
    "host": (HOST, "-shared", "-Wl,-z,norelro"),
    "cortex-m": (CORTEX_M,),
    "cortex-m-pic": (CORTEX_M, "-fPIC"),
    **{abi: (compiler, "-shared") for abi, compiler in ANDROID.items()},
    "thumb-pic": (ANDROID["armeabi-v7a"], "-shared", "-mthumb"),
    "cortex-a": (bare_metal("armv7a-none-eabi"),),
    "cortex-m-clang": (bare_metal("thumbv7em-none-eabi"), "-mexecute-only"),
    "riscv": (bare_metal("riscv32-unknown-elf"), "-mno-relax"),
    "riscv-pic": (bare_metal("riscv64-linux-gnu"), "-mno-relax", "-shared"),
    "packed": (ANDROID["arm64-v8a"], "-shared", "-Wl,--pack-dyn-relocs=android"),
}


def registration(*operators, backends=(), form="table", extra=""):
    """Return a source file that registers them before `main`.

    The `table` form is a constant array. In the `code` form, start-up code fills the array.
    """
    functions = "".join(
        f"static void kernel{number}() {{ executorch::log(nullptr, {number}); }}\n"
        for number in range(len(operators))
    )
    key = "nullptr" if form == "table" else "no_key"
    rows = ", ".join(f'{{"{name}", {key}, kernel{at}}}' for at, name in enumerate(operators))
    text = f"{DECLARATIONS}{extra}\n{functions}static const char* volatile no_key;\n"
    if operators:
        text += f"static executorch::Kernel table[] = {{{rows}}};\n"
        text += f"static int done = executorch::register_kernels(table, {len(operators)});\n"
    for number, backend in enumerate(backends):
        text += f'static int backend{number} = executorch::register_backend("{backend}");\n'
    return text


def logs(*texts):
    """Return a function that the linker keeps, and that passes these strings to the log."""
    arguments = ", ".join(f'"{text}"' for text in texts)
    function = f"[[gnu::noinline]] int report() {{ executorch::log({arguments}); return 0; }}"
    return f"{function} static int logged = report();"


def compile_object(path, source, compiler=HOST, *flags):
    """Compile one source text to the object file `path`."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    program, *options = (word for word in compiler if not word.startswith("-fuse-ld"))
    command = (need_program(program), *options, *_FLAGS, *flags, "-xc++", "-c", "-", "-o", path)
    run(*command, input=source)
    return path


def link(path, source, compiler=HOST, *flags):
    """Link a source text and the runtime into a program, or with `-shared` into a library."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(path.name + ".cpp")
    scratch.write_text(RUNTIME)
    if "-fuse-ld=lld" in compiler:
        need_program("ld.lld")
    entry = ("-fPIC",) if "-shared" in flags else ("-Wl,-e,start",)
    command = (need_program(compiler[0]), *compiler[1:], *_FLAGS, "-nostdlib", *entry)
    run(*command, scratch, "-xc++", "-", "-xnone", *flags, "-o", path, input=source)
    scratch.unlink()
    return path


def static_library(path, *objects, mode="rcs"):
    run(need_program("ar"), mode, path, *objects)
    return Path(path)


def converted(program, path, output_format):
    """Convert a Cortex-M program to `ihex`, `srec` or `binary`."""
    run(need_program("arm-none-eabi-objcopy"), "-O", output_format, program, path)
    return Path(path)


def zipped(path, members):
    """Write an archive. Each member is given as bytes or as a file."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content if isinstance(content, bytes) else content.read_bytes())
    return Path(path)
