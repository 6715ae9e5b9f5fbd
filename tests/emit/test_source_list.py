"""The files for a build without CMake, used with a real compiler on a stand-in tree."""

import shutil

import pytest

import opsel as library
from support import REPO, need_package, need_program, opsel
from support.cmake import run
from support.selections import ADD, ADD_HALF


@pytest.fixture
def tree(here):
    """The example's kernels as the portable library, beside the wheel's headers."""
    root = here / "my tree/executorch"
    shutil.copytree(REPO / "examples/app/basic", root / "kernels/portable/cpu")
    shutil.move(root / "kernels/portable/cpu/functions.yaml", root / "kernels/portable")
    for folder in ("runtime", "extension"):
        (root / folder).symlink_to(need_package("executorch") / "include/executorch" / folder)
    return root


def listed(path):
    return [line for line in path.read_text().splitlines() if not line.startswith("#")]


def test_the_listed_sources_compile_with_the_listed_flags_and_are_pruned(tree, here):
    sizes = []
    for selectors in ([ADD], [ADD, ADD_HALF]):
        assert opsel("generate", *selectors, "--executorch-root", tree, "-o", "ops").status == 0
        sources = listed(here / "ops/kernel_sources.txt")
        assert sources == [
            f"{tree}/kernels/portable/cpu/{name}.cpp" for name in ("op_add", "shapes")
        ]
        flags = listed(here / "ops/kernel_flags.txt")
        run(need_program("g++"), *flags, "-Iops", "-Os", "-c", sources[0], "-o", "add.o")
        sizes.append((here / "add.o").stat().st_size)
    assert sizes[0] < sizes[1]


def test_y_lists_every_source(tree):
    files = library.generate(library.load("Y", executorch_root=tree)).files
    assert files["kernel_sources.txt"].count(".cpp\n") == len(list(tree.glob("kernels/*/*/*.cpp")))


def test_without_a_source_tree_there_is_no_list_and_none_is_left(tree, here):
    opsel("generate", ADD, "--executorch-root", tree, "-o", "ops")
    opsel("generate", ADD, "--executorch-root", need_package("executorch"), "-o", "ops")
    assert not list(here.glob("ops/kernel_*")) and not list(here.glob("ops/*prelude*"))
