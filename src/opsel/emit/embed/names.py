"""Chooses each model's C name, and refuses names that would collide."""

from collections.abc import Iterable, Iterator
from pathlib import PurePath

from opsel.emit.embed.interface import (
    NamedModel,
    c_word,
    entries,
    init_functions,
    port_functions,
)
from opsel.errors import OpselError, quoted
from opsel.files.reading import InMemory

_LONGEST_NAME = 100
_RENAME = "Name the model yourself, as in kws=model.pte."
# The output folder is on the include path, so NAME.h would hide one of these from every source.
_HEADERS = """
    alloca assert atomic complex config cpuid cpuinfo ctype dirent dlfcn elf endian errno error
    fcntl features fenv float getopt glob intrin inttypes io jni libintl limits link locale malloc
    math memory newlib omp poll process pthread pthreadpool reent regex sched search semaphore
    setjmp signal stdalign stdarg stdatomic stdbool stddef stdint stdio stdlib string strings
    syscall syslog threads time uchar unistd unwind wchar wctype windows xlocale xnnpack
    arm_neon immintrin functions nativefunctions selected_op_variants selected_prim_ops
"""
# A function of the C library, the runtime or opsel starts with each of these, such as sem_init.
_PREFIXES = ("opsel_", "et_pal_", "pthread_", "sem_", "mtx_", "cnd_")
_KEYWORDS = """
    and_eq co_await co_return co_yield const_cast dynamic_cast not_eq or_eq reinterpret_cast
    static_assert static_cast thread_local xor_eq char16_t char32_t int8_t int16_t int32_t int64_t
    ptrdiff_t size_t uint8_t uint16_t uint32_t uint64_t wchar_t
"""


def default_name(path: str) -> str:
    """Return the C name for a model's file: `models/2d-pose.pte` gives `model_2d_pose`."""
    word = "model" if isinstance(path, InMemory) else c_word(PurePath(path).stem)
    if not word:
        raise OpselError("its name has no letter that C allows", where=path, hint=_RENAME)
    return f"model_{word}" if word[0].isdigit() else word


def check_model_name(name: str, where: str) -> None:
    """Refuse a name that cannot start C functions and name a header."""
    if not name[:1].isalpha() or c_word(name) != name or len(name) > _LONGEST_NAME:
        problem = f"must be at most {_LONGEST_NAME} letters, digits and single _, a letter first"
    elif name.lower() in _HEADERS.split():
        problem = f"would give a header that hides the usual {name.lower()}.h"
    elif f"{name.lower()}_".startswith(_PREFIXES):
        problem = "starts the names of another library's functions"
    else:
        return
    raise OpselError(f"the name {quoted(name)} {problem}", where=where, hint=_RENAME)


def refuse_collisions(models: Iterable[NamedModel]) -> None:
    """Refuse two things with one C name. Letter case is ignored, as macros and some disks do."""
    owners: dict[str, str] = {}
    for embedded in models:
        for name, owner in _names(embedded):
            if name.upper() in owners:
                problem = f"{owner} and {owners[name.upper()]} would both be {name} in C"
            elif name in _KEYWORDS.split():
                problem = f"{owner} would be {name}, which C and C++ reserve"
            else:
                owners[name.upper()] = owner
                continue
            hint = f"{_RENAME} A method gets its name when it is exported."
            raise OpselError(problem, where=embedded.selector, hint=hint)


def _names(embedded: NamedModel) -> Iterator[tuple[str, str]]:
    """Yield the header and each function, with what it stands for. Macros follow the functions."""
    model = f"the model {quoted(embedded.selector)}"
    yield f"{embedded.name}.h", model
    for function in init_functions(embedded):
        yield function.name, f"the loader of {model}"
    for entry in entries(embedded):
        method = f"the method {quoted(entry.method.name)} of {model}"
        yield entry.name, method
        for port in (*entry.inputs, *entry.outputs):
            for function in port_functions(port):
                yield function.name, f"an input or output of {method}"
