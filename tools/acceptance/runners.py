"""Builds `runner.cpp` against a wheel, and talks to a runner.

A request is a program and some axes. An axis is the places of some bytes in the program, and each
choice of values for them. The runner tries every combination of choices, the last axis fastest.
Each list is sent as a 32-bit count and its items, and an axis with no places ends the request. The
reply is one line: "r", "f" or "c" for each try, a space, and the first error that was logged.
"""

import os
import struct
import subprocess
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

RAN, FAILED, CRASHED = b"rfc"


class Axis(NamedTuple):
    """One thing to vary. The places count back from the end of the program."""

    places: list[int]
    choices: list[bytes]


class Runner:
    """A running `runner.cpp`, which is started again if a kernel takes it down."""

    def __init__(self, path):
        self._path, self._process = path, None
        self.first_error = ""
        self.calls = 0

    def sweep(self, program, axes):
        """Return an array of outcomes, with one dimension for each axis."""
        shape = [len(axis.choices) for axis in axes]
        self._process = self._process or subprocess.Popen(
            [self._path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._process.stdin.write(_request(program, axes))
        self._process.stdin.flush()
        outcomes, _, error = self._process.stdout.readline().partition(b" ")
        self.first_error = error.decode(errors="replace").strip()
        self.calls += len(outcomes)
        if not outcomes or CRASHED in outcomes:
            self.close()  # Its memory can no longer be trusted.
        if not outcomes:
            return np.full(shape, CRASHED)
        return np.frombuffer(outcomes, np.uint8).reshape(shape)

    def close(self):
        """End the process."""
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None


def _request(program, axes):
    parts = [struct.pack("<I", len(program)), program]
    for axis in axes:
        if axis.places:
            places, choices = [len(program) - at for at in axis.places], b"".join(axis.choices)
            parts += [struct.pack(f"<{len(places) + 2}I", len(places), *places, len(choices))]
            parts += [choices]
    return b"".join([*parts, struct.pack("<I", 0)])


def build_for_wheel(package, output):
    """Link a runner with the kernels in a wheel's `executorch` folder, and return its path."""
    package = Path(package).resolve()
    libraries = sorted(package.glob("lib/libexecutorch_kernels_*.so"))
    if libraries:
        libraries.append(package / "lib/libexecutorch.so")
    else:
        libraries = _python_extension(package)
    include = package / "include"
    folders = ":".join(dict.fromkeys(str(library.parent) for library in libraries))
    command = [
        os.environ.get("CXX", "g++"), "-std=c++17", "-O2", "-w", "-rdynamic", "-o", output,
        "-DC10_USING_CUSTOM_GENERATED_MACROS", f"-I{include}",
        f"-I{include / 'executorch/runtime/core/portable_type/c10'}",
        Path(__file__).with_name("runner.cpp"),
        f"-Wl,-rpath,{folders},--no-as-needed,--disable-new-dtags,--allow-shlib-undefined",
        *libraries,
    ]  # fmt: skip
    subprocess.run(command, check=True)
    return output


def _python_extension(package):
    """Before 1.5 a wheel has its kernels only inside libraries that need Python and PyTorch."""
    torch_folder = Path(find_spec("torch").origin).with_name("lib")
    return [
        *package.glob("extension/pybindings/_portable_lib*.so"),
        *package.glob("kernels/quantized/*.so"),
        *(torch_folder / f"lib{name}.so" for name in ("torch_python", "torch", "torch_cpu", "c10")),
        Path(sysconfig.get_config_var("LIBDIR"), sysconfig.get_config_var("LDLIBRARY")),
    ]
