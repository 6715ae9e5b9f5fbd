"""Links tests/data/firmware, a miniature of an ExecuTorch program, with real toolchains."""

from typing import NamedTuple

from support import DATA, MODELS, REPO, need_program, opsel
from support.cmake import run

SOURCES = DATA / "firmware"
BOARD = REPO / "examples/firmware"
KERNELS = ("add", "mul", "relu", "tanh")
PRIMS = ("aten::sym_size.int", "executorch_prim::add.Scalar")

_ARCHIVES = {
    "libportable_kernels.a": [*(f"op_{name}.cpp" for name in KERNELS), "kernel_util.cpp"],
    "libexecutorch_core.a": ["operator_registry.cpp", "log.cpp", "posix.cpp"],
}
_OBJECTS = ["main.cpp", "RegisterCodegenUnboxedKernels.cpp", "register_prim_ops.cpp"]
_FLAGS = ["-std=c++17", "-Os", "-ffunction-sections", "-fdata-sections", "-fno-exceptions"]
_M4 = ("arm-none-eabi-g++", "-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16")
_BOARD = ("-nostartfiles", "--specs=nosys.specs", "-T", BOARD / "board.ld")
_BOARD += ("-ffunction-sections", "-x", "c", BOARD / "board.c", "-x", "none")
_BARE = ("-nostdlib", "-fuse-ld=lld", "-Wl,--entry=main", "-no-pie")


class Toolchain(NamedTuple):
    compiler: tuple
    link_flags: tuple = ()


def _clang(target, *flags):
    compiler = ("clang++", f"--target={target}", "-ffreestanding", "-fno-pic", *flags)
    return Toolchain(compiler, _BARE)


TOOLCHAINS = {
    "cortex-m4": Toolchain(_M4, _BOARD),
    "cortex-m4-pic": Toolchain((*_M4, "-fPIC"), _BOARD),
    "host": Toolchain(("g++",)),
    "host-gold": Toolchain(("g++", "-fno-pie"), ("-fuse-ld=gold", "-no-pie")),
    "host-lld": Toolchain(("clang++",), ("-fuse-ld=lld",)),
    "thumb-lld": _clang("armv7em-linux-gnueabihf", "-mthumb"),
    "arm32-lld": _clang("armv7a-linux-gnueabihf", "-marm"),
    "aarch64-lld": _clang("aarch64-linux-gnu"),
    "riscv32-lld": _clang("riscv32-linux-gnu", "-march=rv32imafc", "-mabi=ilp32f", "-mno-relax"),
}


class Linker:
    """Builds programs in one folder, and compiles a file once for each set of flags."""

    def __init__(self, folder):
        self._folder = folder
        self._built = {}

    def link(self, toolchain="cortex-m4", *, flags=(), link=(), without=None, model="add.pte"):
        """Return the program's path. Its map is beside it. `without` names a kernel to omit."""
        chosen = TOOLCHAINS[toolchain]
        compiler = (need_program(chosen.compiler[0]), *chosen.compiler[1:], *_FLAGS, *flags)
        own_flags = {
            "main.cpp": (f"-I{self._model_folder(model)}",),
            "RegisterCodegenUnboxedKernels.cpp": (f"-DWITHOUT_{without}",),
        }
        objects = [self._compile(name, *compiler, *own_flags.get(name, ())) for name in _OBJECTS]
        archives = [self._archive(name, compiler) for name in _ARCHIVES]
        # The C file of the board takes no C++ standard.
        driver = [flag for flag in compiler if flag != "-std=c++17"]
        command = (*driver, *objects, *archives, *chosen.link_flags, *link, "-Wl,--gc-sections")
        return self._once(
            "app.elf", command, lambda out: run(*command, f"-Wl,-Map={out}.map", "-o", out)
        )

    def _model_folder(self, model):
        numbers = ",".join(map(str, (MODELS / model).read_bytes()))
        return self._once("model.inc", model, lambda out: out.write_text(numbers)).parent

    def _compile(self, name, *command):
        return self._once(
            f"{name}.o", command, lambda out: run(*command, "-c", SOURCES / name, "-o", out)
        )

    def _archive(self, name, compiler):
        members = [self._compile(source, *compiler) for source in _ARCHIVES[name]]
        # Only a compiler's own wrapper indexes the objects of link-time optimisation.
        archiver = compiler[0].replace("g++", "gcc-ar") if "clang" not in compiler[0] else "ar"
        return self._once(name, compiler, lambda out: run(archiver, "rcs", out, *members))

    def _once(self, name, recipe, make):
        if (name, recipe) not in self._built:
            out = self._folder / str(len(self._built)) / name
            out.parent.mkdir(exist_ok=True)
            make(out)
            self._built[name, recipe] = out
        return self._built[name, recipe]


def binutils_size(path):
    """Return flash and RAM as binutils counts them: text plus data, and data plus bss."""
    text, data, bss = map(int, run(need_program("size"), path).splitlines()[1].split()[:3])
    return text + data, data + bss


def size_report(*args, status=0):
    """Run `opsel size`, and return its JSON after checking it against the schema."""
    result = opsel("size", *args, "--format=json")
    assert result.status == status, result.stderr
    return result.json("size")


def program_report(path, *args):
    """Return one program's part of the report, whose groups must add up."""
    report = size_report(path, *args)["programs"][str(path)]
    assert sum(report["groups"].values()) == report["flash_bytes"]
    assert sum(report["ram_groups"].values()) == report["ram_bytes"]
    return report


def copy_without_map(path, folder):
    copy = folder / path.name
    copy.write_bytes(path.read_bytes())
    return copy
