"""examples/app on the real runtime, with registration code from ExecuTorch's real generator."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from support import REPO, need_package, need_program, opsel
from support.cmake import run
from support.selections import ADD, ADD_HALF, ADD_MUL


class Built(NamedTuple):
    app: Path
    unpruned: Path
    selection: Path
    log: str


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    """One build folder, configured first with add.pte alone and then with aten::mul.out too."""
    need_package("executorch")
    need_program("ninja")
    cmake, root = need_program("cmake"), tmp_path_factory.mktemp("example")
    found = []
    for number, selectors in enumerate([f"{ADD}", f"{ADD};aten::mul.out"]):
        options = (f"-DOPSEL_SELECT={selectors}", f"-DPYTHON_EXECUTABLE={sys.executable}")
        run(cmake, "-G", "Ninja", "-S", REPO / "examples/app", "-B", root / "build", *options)
        log = run(cmake, "--build", root / "build", "--target", "app", "app_unpruned")
        (root / str(number)).mkdir()
        names = ("app", "app_unpruned", "app_ops/selected_operators.yaml")
        found.append(
            Built(*(shutil.copy(root / "build" / n, root / str(number)) for n in names), log)
        )
    return found


def test_with_add_alone_it_runs_add_and_refuses_add_mul(builds):
    assert run(builds[0].app, ADD) == "2 4 6 8\n"
    assert "error 20" in run(builds[0].app, ADD_MUL, ok=False)


def test_with_mul_too_it_runs_both(builds):
    assert run(builds[1].app, ADD) == "2 4 6 8\n"
    assert run(builds[1].app, ADD_MUL) == "2 8 18 32\n"


def test_the_registry_holds_exactly_the_selected_kernels_and_its_size_is_exact(builds):
    for built, kernels in zip(builds, (["add"], ["add", "mul"]), strict=True):
        *names, slots = run(built.app, "--kernels").splitlines()
        assert sorted(name for name in names if name.endswith(".out")) == [
            f"aten::{k}.out" for k in kernels
        ]
        assert slots == f"slots needed: {len(names)}"


def test_the_operator_that_both_libraries_have_comes_from_the_first(builds):
    symbols = run(need_program("nm"), "-C", builds[1].app)
    assert "fast::native::unrolled_mul_out" in symbols and "basic::native::mul_out" not in symbols


def test_pruning_compiles_fewer_files_is_smaller_and_gives_the_same_numbers(builds):
    first = builds[0]
    assert len(re.findall(r"CMakeFiles/app_basic_kernels\.dir/.*\.cpp", first.log)) == 2
    assert len(re.findall(r"CMakeFiles/basic_kernels\.dir/.*\.cpp", first.log)) == 6
    pruned, unpruned = (
        int(run(need_program("size"), path).split()[6]) for path in (first.app, first.unpruned)
    )
    assert pruned < unpruned - 500
    assert run(builds[1].app, ADD_MUL) == run(builds[1].unpruned, ADD_MUL)
    assert run(first.unpruned, ADD_HALF) == "2 4 6 8\n"
    assert "not selected for operator add.out" in run(first.app, ADD_HALF, ok=False)


@pytest.mark.parametrize("model", [ADD, ADD_MUL, ADD_HALF], ids=lambda path: path.stem)
def test_check_agrees_with_what_the_binary_does(model, builds):
    for built in builds:
        runs = subprocess.run([built.app, model], capture_output=True).returncode == 0
        assert (opsel("check", model, "--against", built.selection).status == 0) == runs
        if model != ADD_HALF:
            assert (opsel("check", model, "--against", built.app).status == 0) == runs


def test_its_log_selects_what_was_missing(builds, tmp_path):
    (tmp_path / "device.log").write_text(run(builds[0].app, ADD_MUL, ok=False))
    assert opsel("inspect", tmp_path / "device.log", "--format=list").stdout == "aten::mul.out\n"
