"""examples/app on the real runtime, with registration code from ExecuTorch's real generator."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from support import REPO, need_package, need_program, opsel
from support.cmake import ctest, run
from support.selections import ADD, ADD_HALF, ADD_MUL


class Built(NamedTuple):
    app: Path
    selection: Path
    log: str
    model_tests: dict


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("example") / "build"


@pytest.fixture(scope="module")
def builds(folder):
    """One build folder, configured first with add.pte alone and then with aten::mul.out too."""
    need_package("executorch")
    need_program("ninja")
    cmake, python = need_program("cmake"), folder.with_name("python")
    python.write_text(f'#!/bin/sh\necho "$*" >> "$0.log"\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    found = []
    for number, selectors in enumerate([f"{ADD}", f"{ADD};aten::mul.out"]):
        options = (
            f"-DOPSEL_SELECT={selectors}",
            f"-DPYTHON_EXECUTABLE={python}",
            f"-DALSO_TESTED={ADD_HALF}",
        )
        run(cmake, "-G", "Ninja", "-S", REPO / "examples/app", "-B", folder, *options)
        log = run(cmake, "--build", folder)
        kept = folder.with_name(str(number))
        kept.mkdir()
        names = ("app", "app_ops/selected_operators.yaml")
        found.append(
            Built(*(shutil.copy(folder / name, kept) for name in names), log, ctest(folder))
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


def test_pruning_compiles_fewer_files_is_smaller_and_gives_the_same_numbers(builds, folder):
    assert len(re.findall(r"CMakeFiles/app_ops_basic_kernels\.dir/.*\.cpp", builds[0].log)) == 2
    assert "CMakeFiles/basic_kernels.dir" not in builds[0].log
    run(need_program("cmake"), "--build", folder, "--target", "app_unpruned")
    pruned, unpruned = builds[1].app, folder / "app_unpruned"
    small, large = (int(run(need_program("size"), app).split()[6]) for app in (pruned, unpruned))
    assert small < large - 500
    assert run(pruned, ADD_MUL) == run(unpruned, ADD_MUL)
    assert run(unpruned, ADD_HALF) == "2 4 6 8\n"
    assert "not selected for operator add.out" in run(builds[0].app, ADD_HALF, ok=False)


def test_the_selected_models_test_passes_and_one_that_lacks_its_dtype_says_so(builds):
    tests = builds[0].model_tests
    assert tests["app_ops.add"][0]
    passed, output = tests["app_ops.add_half"]
    assert not passed and "dtype '5' not selected for operator add.out" in output
    assert "add_half.pte: forward" in output


def test_arrays_of_the_headers_sizes_hold_the_selected_model_and_no_larger_one(builds):
    assert run(builds[1].app, "--fixed", ADD) == "2 4 6 8\n"
    assert "error 33" in run(builds[1].app, "--fixed", ADD_MUL, ok=False)


def test_the_given_python_runs_the_generator(builds, folder):
    assert "codegen.gen" in folder.with_name("python.log").read_text()


@pytest.mark.parametrize("model", [ADD, ADD_MUL, ADD_HALF], ids=lambda path: path.stem)
def test_check_agrees_with_what_the_binary_does(model, builds):
    for built in builds:
        # With --fixed the application runs in the sizes of opsel_memory.h, and without on the heap.
        for fixed, build in (
            (["--fixed"], [built.app]),
            ([], [built.selection, "--assume=enough-memory"]),
        ):
            runs = subprocess.run([built.app, *fixed, model], capture_output=True).returncode == 0
            assert opsel("check", model, "--against", *build).status == (0 if runs else 1)


def test_its_log_selects_what_was_missing(builds, tmp_path):
    (tmp_path / "device.log").write_text(run(builds[0].app, ADD_MUL, ok=False))
    assert opsel("inspect", tmp_path / "device.log", "--format=list").stdout == "aten::mul.out\n"
