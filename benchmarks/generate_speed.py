"""Times `opsel generate` beside ExecuTorch's own scripts, and as its input grows.

    python benchmarks/generate_speed.py --opsel OWN_VENV/bin/opsel

Run it, on Linux or macOS, with the Python that has executorch and the test extra. `--opsel` is an
installation in a venv of its own; the one beside this Python shows the cost of a crowded venv.
"""

from __future__ import annotations

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPO = Path(__file__).resolve().parents[1]
MODELS = REPO / "tests/data/models"
sys.path.insert(0, str(REPO / "tests"))

from opsel.executorch.catalog import load_catalog  # noqa: E402
from support.programs import program, write_with_weights  # noqa: E402

# A child's peak memory starts at its parent's, so a fresh, small parent measures it.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss;"
    "print(peak / (1e6 if sys.platform == 'darwin' else 1e6 / 1024))"
)


def medians(contenders: list[list[list]], out: Path, runs: int) -> list[float]:
    """Each contender's seconds for its commands. They take turns, so that noise hits all alike."""
    times = [[] for _ in contenders]
    for _ in range(runs + 1):
        for commands, taken in zip(contenders, times, strict=True):
            shutil.rmtree(out, ignore_errors=True)
            out.mkdir()
            start = time.perf_counter()
            for command in commands:
                subprocess.run(command, check=True, capture_output=True)
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken[1:]) for taken in times]


def executorch_scripts(model: Path, out: Path, prims_source: Path) -> list[list]:
    selected = out / "selected_operators.yaml"
    scripts = {
        "gen_oplist": [f"--model_file_path={model}", f"--output_path={selected}"],
        "gen_selected_op_variants": [f"--yaml_file_path={selected}", f"--output_dir={out}"],
        "gen_selected_prim_ops": ["--prim_op_names=aten::sym_numel", f"--output_dir={out}"],
        "gen_max_kernel_num": [
            f"--oplist-yaml={selected}",
            f"--prim-ops-source={prims_source}",
            f"--output-path={out / 'size.h'}",
        ],
    }
    return [
        [sys.executable, "-m", f"executorch.codegen.tools.{name}", *flags]
        for name, flags in scripts.items()
    ]


def growing_inputs(folder: Path) -> dict[str, Path]:
    small = MODELS / "keyword_spotting.pte"
    inputs = {"keyword_spotting.pte": small, "the same, padded to 4 GiB": folder / "big.pte"}
    write_with_weights(folder / "big.pte", small.read_bytes(), 4 << 30)
    operators = sorted(load_catalog().built_in[0].kernels)
    for calls in (3_000, 10_000, 30_000):
        path = inputs[f"{calls:,} instructions"] = folder / f"{calls}.pte"
        path.write_bytes(program(operators, calls=calls))
    for count in (100, 300, 1_000):
        path = inputs[f"{count:,} models"] = folder / f"models{count}"
        path.mkdir()
        for number in range(count):
            shutil.copy(small, path / f"{number}.pte")
    return inputs


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--opsel", required=True, type=os.path.abspath)
    parser.add_argument("--runs", type=int, default=15)
    options = parser.parse_args()
    beside_numpy = Path(sys.executable).with_name("opsel")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        out = folder / "out"
        # The wheel lacks the source file in which their script counts the prims.
        prims = "".join(f'Kernel("{prim}", run),\n' for prim in load_catalog().prims.kernels)
        (folder / "prims.cpp").write_text(f"static Kernel prim_ops[] = {{\n{prims}}};\n")
        print(f"{'model':24}{'scripts':>9}{'opsel':>9}{'ratio':>7}{'beside numpy':>14}{'ratio':>7}")
        for model in (MODELS / "keyword_spotting.pte", MODELS / "llama_32_layers.pte"):
            ours = [[[one, "generate", model, "-o", out]] for one in (options.opsel, beside_numpy)]
            scripts = executorch_scripts(model, out, folder / "prims.cpp")
            theirs, own, crowded = medians([scripts, *ours], out, options.runs)
            print(
                f"{model.name:24}{theirs:8.3f}s{own:8.3f}s{own / theirs:7.2f}"
                f"{crowded:13.3f}s{crowded / theirs:7.2f}"
            )
        print(f"\n{'input':32}{'time':>9}{'peak memory':>14}")
        commands = {
            label: [options.opsel, "generate", "-q", path, "-o", out]
            for label, path in growing_inputs(folder).items()
        }
        seconds = medians([[command] for command in commands.values()], out, options.runs)
        for (label, command), taken in zip(commands.items(), seconds, strict=True):
            peak = float(subprocess.check_output([sys.executable, "-S", "-c", PEAK, *command]))
            print(f"{label:32}{taken:8.3f}s{peak:11.0f} MB")


if __name__ == "__main__":
    main()
