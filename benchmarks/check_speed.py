"""Measures `opsel check --against` on large binaries: CPU time and peak memory.

    python benchmarks/check_speed.py

Run it on Linux, with the Python that has opsel and executorch. It needs objcopy, and about 3 GB in
the temporary folder. The build is the wheel's kernel library, with random bytes added as read-only
data, so all of the file must be searched.
"""

from __future__ import annotations

import argparse
import importlib.util
import random
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

MODEL = Path(__file__).resolve().parents[1] / "tests/data/models/bert.pte"
MB = 1_000_000

# A child's peak memory starts at its parent's, so a fresh, small parent measures it.
MEASURE = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
    "print(f'{used.ru_utime + used.ru_stime:.1f} s | {used.ru_maxrss * 1024 / 1e6:.0f} MB')"
)


def wheel_library() -> Path:
    """Return the wheel's shared library of optimized and portable kernels."""
    folders = importlib.util.find_spec("executorch").submodule_search_locations
    libraries = (Path(folder) / "lib/libexecutorch_kernels_optimized.so" for folder in folders)
    return next(filter(Path.exists, libraries))


def padded(library: Path, megabytes: int, folder: Path) -> Path:
    """Return a copy of the library with a section of random bytes that counts as loaded."""
    padding, result = folder / "padding", folder / "libpadded.so"
    block = random.Random(0).randbytes(MB)
    with padding.open("wb") as file:
        for _ in range(megabytes):
            file.write(block)
    section = (f"--add-section=.padding={padding}", "--set-section-flags=.padding=alloc,readonly")
    subprocess.run(["objcopy", *section, library, result], check=True, capture_output=True)
    padding.unlink()
    return result


def report(name: str, build: Path) -> None:
    """Print one row of the table."""
    command = [sys.executable, "-m", "opsel", "check", MODEL, "--against", build]
    command.append("--assume=all-dtypes")
    used = subprocess.check_output([sys.executable, "-c", MEASURE, *command], text=True)
    print(f"| {name} | {build.stat().st_size / MB:,.0f} MB | {used.strip()} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--megabytes", type=int, nargs="+", default=[100, 1000])
    options = parser.parse_args()
    print("| build | size | CPU time | peak memory |\n|---|---|---|---|")
    report("the wheel's library", wheel_library())
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for megabytes in options.megabytes:
            library = padded(wheel_library(), megabytes, folder)
            report("the same, padded", library)
        with zipfile.ZipFile(folder / "app.apk", "w") as archive:
            archive.write(library, "lib/x86_64/libexecutorch.so")
        report("that in an `.apk`", folder / "app.apk")


if __name__ == "__main__":
    main()
