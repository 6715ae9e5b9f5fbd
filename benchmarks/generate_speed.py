"""Times `opsel generate` beside ExecuTorch's own scripts, and as its input grows.

    python benchmarks/generate_speed.py --opsel OWN_VENV/bin/opsel

Run it, on Linux or macOS, with the Python that has executorch and the test extra. `--opsel` is an
installation in a venv of its own; the one beside this Python shows the cost of a crowded venv.
`--baseline` is an earlier release, installed in the same way. The exit status is 1 if this one is
over 10% slower, and `--budgets` measures nothing else.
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

OVER_BASELINE = 1.10

# A child's peak memory starts at its parent's, so a fresh, small parent measures it.
USAGE = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
    "print(used.ru_utime + used.ru_stime);"
    "print(used.ru_maxrss / (1e6 if sys.platform == 'darwin' else 1e6 / 1024))"
)


def usage(command: list, out: Path) -> tuple[float, float]:
    """Return the CPU seconds and the peak megabytes of one run into an empty folder."""
    shutil.rmtree(out, ignore_errors=True)
    printed = subprocess.check_output([sys.executable, "-S", "-c", USAGE, *command])
    seconds, megabytes = map(float, printed.split())
    return seconds, megabytes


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
    for count in (1_000, 3_000, 10_000):
        path = inputs[f"{count:,} names"] = folder / f"names{count}.txt"
        path.write_text("".join(f"acme::op{number}.out\n" for number in range(count)))
    return inputs


def beside_the_scripts(opsel: str, folder: Path, runs: int) -> None:
    out, beside_numpy = folder / "out", Path(sys.executable).with_name("opsel")
    # The wheel lacks the source file in which their script counts the prims.
    prims = "".join(f'Kernel("{prim}", run),\n' for prim in load_catalog().prims.kernels)
    (folder / "prims.cpp").write_text(f"static Kernel prim_ops[] = {{\n{prims}}};\n")
    print(f"{'model':24}{'scripts':>9}{'opsel':>9}{'ratio':>7}{'beside numpy':>14}{'ratio':>7}")
    for model in (MODELS / "keyword_spotting.pte", MODELS / "llama_32_layers.pte"):
        ours = [[[script, "generate", model, "-o", out]] for script in (opsel, beside_numpy)]
        scripts = executorch_scripts(model, out, folder / "prims.cpp")
        theirs, own, crowded = medians([scripts, *ours], out, runs)
        print(
            f"{model.name:24}{theirs:8.3f}s{own:8.3f}s{own / theirs:7.2f}"
            f"{crowded:13.3f}s{crowded / theirs:7.2f}"
        )


def as_the_input_grows(opsel: str, folder: Path, runs: int) -> None:
    out = folder / "out"
    print(f"\n{'input':32}{'time':>9}{'peak memory':>14}")
    commands = {
        label: [opsel, "generate", "-q", "--allow-gaps", path, "-o", out]
        for label, path in growing_inputs(folder).items()
    }
    seconds = medians([[command] for command in commands.values()], out, runs)
    for (label, command), taken in zip(commands.items(), seconds, strict=True):
        print(f"{label:32}{taken:8.3f}s{usage(command, out)[1]:11.0f} MB")


def is_level_with(baseline: str, opsel: str, folder: Path, runs: int) -> bool:
    out, ratios = folder / "out", []
    print(f"\nCPU time over the baseline's (budget: {OVER_BASELINE:.2f})")
    for label, arguments in {
        "keyword_spotting.pte": [MODELS / "keyword_spotting.pte"],
        "llama_32_layers.pte": [MODELS / "llama_32_layers.pte"],
        "bert.pte --kernels portable": [MODELS / "bert.pte", "--kernels=portable"],
        "two names": ["add.out,mul.out"],
    }.items():
        commands = [[script, "generate", *arguments, "-o", out] for script in (baseline, opsel)]
        pairs = [[usage(command, out)[0] for command in commands] for _ in range(runs)]
        ratios.append(statistics.median(new / old for old, new in pairs))
        print(f"{label:32}{ratios[-1]:9.2f}")
    return max(ratios) <= OVER_BASELINE


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--opsel", required=True, type=os.path.abspath)
    parser.add_argument("--baseline", type=os.path.abspath)
    parser.add_argument("--budgets", action="store_true")
    parser.add_argument("--runs", type=int, default=15)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        setup = (options.opsel, Path(name), options.runs)
        if not options.budgets:
            beside_the_scripts(*setup)
            as_the_input_grows(*setup)
        return int(bool(options.baseline) and not is_level_with(options.baseline, *setup))


if __name__ == "__main__":
    sys.exit(main())
