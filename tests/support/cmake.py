"""A CMake project in a temporary folder, configured and built for real."""

import os
import re
import subprocess
import textwrap
import time

from support import need_package, need_program

GENERATORS = ("Ninja", "Unix Makefiles")

FIND_OPSEL = """
find_program(OPSEL_EXECUTABLE opsel REQUIRED NO_CMAKE_FIND_ROOT_PATH)
execute_process(COMMAND "${OPSEL_EXECUTABLE}" cmake-dir OUTPUT_VARIABLE opsel_DIR
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(opsel CONFIG REQUIRED)
"""


def run(*command, ok=True, **options):
    done = subprocess.run(
        [str(part) for part in command],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        **options,
    )
    assert (done.returncode == 0) == ok, done.stdout
    return done.stdout


def ctest(folder):
    """Return whether each test passed, with its output."""
    command = [need_program("ctest"), "--test-dir", folder, "--verbose"]
    log = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
    return {
        name: ("Passed" in verdict, "\n".join(re.findall(rf"(?m)^{number}: (.*)", log)))
        for number, name, verdict in re.findall(r"Test +#(\d+): (\S+) \.+(.*)", log)
    }


def flat(output):
    """Undo CMake's wrapping of its messages."""
    return " ".join(output.split())


def sdk_flags():
    include = need_package("executorch") / "include"
    c10 = include / "executorch/runtime/core/portable_type/c10"
    return ["-std=c++17", "-DC10_USING_CUSTOM_GENERATED_MACROS", f"-I{include}", f"-I{c10}"]


class Project:
    def __init__(self, root, text, generator="Ninja", languages="NONE", cmake="cmake"):
        self.cmake = need_program(cmake)
        need_program("ninja" if generator == "Ninja" else "make")
        self.source, self.binary = root / "my project", root / "build dir"
        self.generator = generator
        head = f"cmake_minimum_required(VERSION 3.24)\nproject(demo {languages})\n"
        self.write("CMakeLists.txt", head + FIND_OPSEL + textwrap.dedent(text))

    def write(self, name, content):
        path = self.source / name
        path.parent.mkdir(parents=True, exist_ok=True)
        # File times are coarse, and a build tool must see this as newer than its last run.
        if self.binary.exists():
            time.sleep(0.05)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        os.utime(path)
        return path

    def configure(self, *args, **options):
        folders = ("-S", self.source, "-B", self.binary)
        return run(self.cmake, "-G", self.generator, *folders, *args, **options)

    def build(self, *targets, **options):
        chosen = ("--target", *targets) if targets else ()
        return run(self.cmake, "--build", self.binary, *chosen, **options)

    def read(self, name):
        return (self.binary / name).read_text(encoding="utf-8")
