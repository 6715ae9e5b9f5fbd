"""Times `opsel embed` on a 100 MB model, and the compiler on what it writes.

    python benchmarks/embed_speed.py

Run it, on Linux, with the Python that has executorch and the test extra.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import torch
from executorch.exir import to_edge
from generate_speed import usage

from support.cmake import sdk_flags


def main() -> None:
    layers = torch.nn.Sequential(*(torch.nn.Linear(1000, 1000) for _ in range(25)))
    exported = to_edge(torch.export.export(layers, (torch.ones(1, 1000),))).to_executorch()
    with tempfile.TemporaryDirectory() as name:
        model, out = Path(name, "large.pte"), Path(name, "out")
        model.write_bytes(exported.buffer)
        embed = [sys.executable, "-m", "opsel", "embed", model, "-o", out]
        compiler = ["g++", "-Os", *sdk_flags(), "-c", out / "large.cpp", "-o", f"{name}/large.o"]
        for form in ([], ["--direct"]):
            runs = {"embed": usage([*embed, *form], out), "g++": usage(compiler, out / "none")}
            for step, (seconds, megabytes) in runs.items():
                print(f"{' '.join([step, *form]):16}{seconds:6.2f} s of CPU{megabytes:6.0f} MB")


if __name__ == "__main__":
    main()
