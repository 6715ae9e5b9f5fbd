"""Says which group a piece came from, by its input file and its name."""

import re
from functools import lru_cache

from opsel.executorch.backends import CMAKE_TARGETS
from opsel.sizing.pieces import LOADER_TABLES, PADDING, Piece, is_from_lto
from opsel.sizing.results import Group

SHADERS = "(Vulkan's shaders)"

# These match `libc_nano.a(printf.o)`, `crti.o` and the like.
_TOOLCHAIN_FILES = {
    Group.CXX_LIBRARY: r"lib(?:stdc\+\+|supc\+\+|c\+\+|unwind|gcc_eh)[\w.+-]*\.a\(",
    Group.C_LIBRARY: r"lib(?:[cgm](?:_nano)?|m-[0-9.]+|c_nonshared|gcc|nosys|rdimon\w*|semihost"
    r"|picolibc|clang_rt[\w.-]*|pthread|dl|atomic)\.a\(|[Sr]?crt\w*\.o$|crtstuff\.c$|lib_a-|libgcc2",
}
_EXECUTORCH_FILES = {
    Group.PRIMS: r".*\b(?:register_prim_ops|et_view|et_copy_index)\.c",
    Group.KERNELS: r"lib[\w-]*(?:_kernels|_ops_lib|kernels_util\w*|cmsis-?nn|cpublas|eigen_blas)\.a"
    r"|.*\b(?:op_\w+|RegisterCodegen\w*|RegisterKernels\w*)\.cpp",
    Group.DELEGATES: r"lib(?:\w*_backend|executorch_delegate\w*)\.a",
    Group.RUNTIME: r"lib(?:executorch|extension_)\w*\.a",
}
# The first that matches decides, so a namespace comes before the one that holds it.
_EXECUTORCH_NAMES = (
    (Group.KERNELS, r"torch::executor::function::kernels_to|_GLOBAL__sub_I_Register"),
    (Group.PRIMS, r"torch::executor::function::(?:prim_ops|et_)|_GLOBAL__sub_I_register_prim"),
    (Group.DELEGATES, r"executorch::backends::"),
    # What `opsel embed` writes: `opsel_kws::opsel_call0_...`, `opsel_kws_pool`, `opsel_kws::run`.
    (Group.KERNELS, r"opsel_\w+::opsel_call"),
    (Group.MODELS, r"opsel_\w+_(?:model|weights|pool|memory|shared_arena)$"),
    (Group.RUNTIME, r"opsel(?:_\w+)?::"),
    (Group.RUNTIME, r"executorch(?:_flatbuffer)?::(?!vec|cpublas)|flatbuffers::|_?et_pal_"),
    (Group.KERNELS, r"torch::executor::(?!function)|executorch::|(?:\w+::)+native::"),
    (Group.KERNELS, r"arm_(?:nn\w+|\w+_s(?:4|8|16))\b"),
)
# The symbols and the archives of each delegate, beside its own namespace and its CMake target.
_DELEGATE_MARKS = {
    "XnnpackBackend": r"xnn_|kai_|lib(?:XNNPACK|xnnpack[\w-]*|kleidiai)\.a",
    "VulkanBackend": rf"vkcompute::|volk[A-Z]|[vV]ma[A-Z]|libvulkan_\w+\.a|{re.escape(SHADERS)}",
    "EthosUBackend": r"ethosu_|executorch::backends::arm::|libethosu_\w+\.a",
}
_BY_DELEGATE = re.compile(
    "|".join(
        rf"(?P<{name}>{_DELEGATE_MARKS.get(name, '(?!)')}|lib{target}\.a"
        rf"|executorch::backends::(?i:{name.removesuffix('Backend')}))"
        for name, target in CMAKE_TARGETS.items()
    )
)
_CXX_NAME = re.compile(
    r"std\b|__cxxabiv1|__gnu_cxx|__cxa_(?!atexit)|__gxx_|operator (?:new|delete)"
)
# C reserves names with a leading underscore for its library. The rest are its common functions.
_C_NAME = re.compile(
    r"_(?!GLOBAL__sub|Z|binary_)|\w*printf$|mem(?:cpy|set|move|cmp|chr)$|str[a-z]{3,5}$|errno$"
    r"|(?:m|c|re)alloc$|(?:free|abort|raise|signal|exit|atexit|qsort|s?rand|puts|putchar)$"
    r"|f(?:flush|close|open|puts|putw?c|write|read)$|impure_data$|(?:set|local)e?(?:conv|locale)$"
    r"|(?:a?(?:sin|cos|tan)h?|atan2|exp(?:2|m1)?|log(?:2|10|1p)?|pow|sqrt|cbrt|erfc?|fmod|floor"
    r"|ceil|l{0,2}(?:round|rint)|nearbyint|trunc|fabs|fm(?:in|ax)|hypot|finite|scalbn|frexp)f?$"
)
_KIND_PREFIX = re.compile(r"^\w+ of ")


def origin(piece: Piece, *, mapped: bool) -> Group | None:
    """Return the piece's group, or `None` if neither its file nor its name says.

    `mapped` says that files come from a linker map, so that an unknown one is the application's.
    """
    if piece.name in (PADDING, LOADER_TABLES):
        return Group.OTHER
    by_toolchain, by_file, is_known = _file_origin(piece.file)
    name = _KIND_PREFIX.sub("", piece.name)
    if not by_toolchain and delegate_of(piece):
        return Group.DELEGATES
    if group := by_toolchain or _executorch_name(name) or by_file:
        return group
    if (mapped and is_known) or name in ("main", "app_main"):
        return Group.APPLICATION
    if name.startswith("torch::executor::function"):
        return Group.PRIMS
    if _CXX_NAME.match(name):
        return Group.CXX_LIBRARY
    return Group.C_LIBRARY if _C_NAME.match(name) else None


def delegate_of(piece: Piece) -> str | None:
    """Return the id of the delegate that the piece's name or archive belongs to."""
    return _delegate(piece.name, piece.file)


@lru_cache(maxsize=4096)
def _delegate(name: str, file: str) -> str | None:
    name = _KIND_PREFIX.sub("", name)
    if _executorch_name(name) not in (None, Group.DELEGATES, Group.KERNELS):
        return None  # The linker took the runtime's inline function from the delegate's archive.
    match = _BY_DELEGATE.match(name) or _BY_DELEGATE.match(short_file(file))
    return match and match.lastgroup


@lru_cache(maxsize=4096)
def short_file(file: str) -> str:
    """Return `libc.a(printf.o)` for `/usr/lib/libc.a(printf.o)`."""
    archive, bracket, member = file.rpartition("(") if file.endswith(")") else (file, "", "")
    return re.split(r"[/\\]", archive)[-1] + bracket + re.split(r"[/\\]", member)[-1]


@lru_cache(maxsize=4096)
def _file_origin(file: str) -> tuple[Group | None, Group | None, bool]:
    short = short_file(file)[:300]

    def first(patterns: dict[Group, str]) -> Group | None:
        return next((group for group in patterns if re.match(patterns[group], short)), None)

    if not file or is_from_lto(file):
        return None, None, False
    return first(_TOOLCHAIN_FILES), first(_EXECUTORCH_FILES), True


_BY_NAME = re.compile("|".join(f"({pattern})" for _, pattern in _EXECUTORCH_NAMES))


def _executorch_name(name: str) -> Group | None:
    match = _BY_NAME.match(name)
    return _EXECUTORCH_NAMES[match.lastindex - 1][0] if match and match.lastindex else None
