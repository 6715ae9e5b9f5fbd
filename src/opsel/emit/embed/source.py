"""Writes NAME.cpp around a form: the interpreter's loader, or direct calls."""

import math
from collections.abc import Iterator
from typing import Protocol

from opsel.emit.embed.interface import (
    CFunction,
    CMethod,
    CPort,
    NamedModel,
    entries,
    init_functions,
    port_functions,
    run_function,
)
from opsel.emit.embed.marks import MARK
from opsel.emit.embed.storage import Storage
from opsel.files.resources import read_resource

_START = """\
// {mark}
#include "{name}.h"

#include <algorithm>
#include <cstring>
#include <limits>
"""
_INVALID_ARGUMENT = "0x12"


class SourceForm(Protocol):
    """One way to run one model. A body is the statements of a function of its header."""

    @property
    def working_bytes(self) -> str:
        """The size of the memory that it runs in, as a constant expression of C++."""

    def definitions(self, storage: Storage, memory: str) -> str:
        """Return its includes and all that the bodies need. `memory` names the working memory."""

    def init_body(self, function: CFunction) -> str: ...

    def run_body(self, entry: CMethod) -> str: ...

    def port_body(self, function: CFunction, entry: CMethod, port: CPort) -> str:
        """It is not asked for a scalar input."""


def source(embedded: NamedModel, form: SourceForm, storage: Storage) -> str:
    memory, memory_definition = storage.working_memory(embedded.name, form.working_bytes)
    parts = [
        _START.format(mark=MARK, name=embedded.name),
        memory_definition,
        form.definitions(storage, memory),
        *(_defined(function, form.init_body(function)) for function in init_functions(embedded)),
        *(part for entry in entries(embedded) for part in _method(entry, form)),
    ]
    return "\n".join(parts) + "\n"


def support_files(*names: str) -> dict[str, str]:
    """Return the text of these files of `cmake/cxx`, which a source needs beside it."""
    return {name: read_resource("cmake", f"cxx/{name}") for name in names}


def _method(entry: CMethod, form: SourceForm) -> Iterator[str]:
    guards = []
    for port in (*entry.inputs, *entry.outputs):
        for function in port_functions(port):
            if not (port.is_input and isinstance(port.value, int | float)):
                yield _defined(function, form.port_body(function, entry, port))
                continue
            # The export has built this value into the method, and so the runtime refuses others.
            given, exported = f"opsel_{port.name}_given", f"opsel_{port.name}_exported"
            yield f"\nstatic constexpr {port.c_type} {exported} = {_literal(port.value)};"
            yield f"static {port.c_type} {given} = {exported};"
            yield _defined(function, f"return &{given};")
            differs = f"std::memcmp(&{given}, &{exported}, sizeof {given}) != 0"
            guards.append(f"if ({differs}) return {_INVALID_ARGUMENT};\n")
    yield _defined(run_function(entry), "".join(guards) + form.run_body(entry))


def _literal(value: int | float) -> str:
    if isinstance(value, int):
        return "INT64_MIN" if value == -(1 << 63) else str(value).lower()
    if math.isfinite(value):
        return value.hex()
    sign = "-" if math.copysign(1, value) < 0 else ""
    return (
        f"{sign}std::numeric_limits<double>::{'quiet_NaN' if math.isnan(value) else 'infinity'}()"
    )


def _defined(function: CFunction, body: str) -> str:
    indented = body.replace("\n", "\n  ")
    return f"\n{function.declaration} {{\n  {indented}\n}}"
