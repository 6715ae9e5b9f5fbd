"""The tables of each ExecuTorch release, and what a tree or a wheel tells of its own."""

import pytest

import opsel as library
from opsel.executorch.catalog import load_catalog
from opsel.executorch.release import known_releases
from support import DATA, MODELS, need_package, opsel

FAULTS = DATA / "faults"
ADD = MODELS / "add.pte"


def make_tree(root, files):
    for name, text in {"kernels/portable/functions.yaml": "- op: add.out\n", **files}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.mark.parametrize(
    ("version", "portable", "prims"),
    [
        ("1.0.1", 199, 25),
        ("1.1", 204, 25),
        ("v1.2.0", 205, 25),
        ("1.3.1", 207, 25),
        ("1.4.1", 209, 28),
        ("1.5.1+cpu", 209, 28),
        ("1.6.0a0", 214, 28),
    ],
)
def test_each_release_has_its_own_kernels_and_prims(version, portable, prims):
    loaded = library.load("aten::add.out", executorch_version=version)
    assert len(loaded.catalog.built_in[0].kernels) == portable
    assert library.generate(loaded).registry_size == 1 + prims
    assert len(known_releases()) == 7


@pytest.mark.parametrize("version", ["0.7.0", "1.7", "1", "latest", "1.60"])
def test_a_release_without_tables_is_refused(version):
    result = opsel("inspect", ADD, "--executorch-version", version)
    assert result.status == 2 and "from 1.0 to 1.6" in result.stderr


@pytest.mark.parametrize("model", ["cummin.pte", "bucketize.pte"])
def test_a_newer_kernel_is_found_in_its_release(model):
    assert opsel("check", FAULTS / model, "--executorch-version=1.6.0").status == 0
    assert opsel("check", FAULTS / model).status == 1


def test_the_releases_that_have_a_kernel_are_named():
    assert "ExecuTorch 1.6 has it in portable" in load_catalog().elsewhere("aten::cummin.out")
    assert load_catalog().elsewhere("aten::add.out") == load_catalog().elsewhere("a::b.out") == ""


def test_y_says_whose_operators_it_stands_for(here):
    result = opsel("generate", "Y", "--kernels=portable", "-o", "out")
    assert "ExecuTorch 1.4 and 1.5" in result.stderr
    assert "cummin" not in (here / "out/portable/selected_operators.yaml").read_text()
    result = opsel("generate", "Y", "--kernels=portable", "--executorch-version=1.6", "-o", "out")
    assert "from its wheel" in result.stderr
    assert "cummin" in (here / "out/portable/selected_operators.yaml").read_text()


def test_a_trees_own_version_wins(tmp_path):
    root = make_tree(tmp_path, {"version.txt": "1.2.0a0\n"})
    loaded = library.load(ADD, executorch_root=root, executorch_version="1.6.0")
    assert loaded.catalog.release.versions == ("1.2",)
    assert len(loaded.catalog.prims.kernels) == 25
    assert [note.warning for note in loaded.notes] == [True]


@pytest.mark.parametrize("files", [{}, {"version.txt": "1.9.0"}])
def test_a_tree_of_an_unknown_release_claims_none(files, tmp_path):
    assert load_catalog((), str(make_tree(tmp_path, files))).release.versions == ()


def test_a_wheel_tells_its_release_and_gets_the_libraries_that_it_has_no_yaml_for():
    catalog = load_catalog(["optimized"], str(need_package("executorch")))
    assert catalog.release.versions == ("1.5",)
    assert "aten::linear.out" in catalog.chosen[0].kernels


def test_custom_ops_is_read_from_its_own_sources_and_both_ways_to_register(tmp_path):
    folder = "extension/llm/custom_ops"
    files = {
        f"{folder}/op_a.cpp": 'EXECUTORCH_LIBRARY(\n llama, "a.out", a);\n'
        'auto b = register_kernel(executorch::runtime::Kernel(\n "llama::b.out", b));',
        f"{folder}/op_tile.cpp": 'EXECUTORCH_LIBRARY(preprocess, "tile.out", tile);',
        f"{folder}/CMakeLists.txt": "add_library(aot ${CMAKE_CURRENT_SOURCE_DIR}/op_tile.cpp)",
    }
    listed = 'EXTENSION_LLM_CUSTOM_OPS_BUCK_SRCS = [\n  "op_a.cpp",\n]'
    for more in ({}, {"shim_et/xplat/executorch/build/build_variables.bzl": listed}):
        catalog = load_catalog((), str(make_tree(tmp_path, files | more)))
        assert list(catalog.macro.kernels) == ["llama::a.out", "llama::b.out"]
    assert opsel("check", "preprocess::tile_crop.out").status == 1
    assert opsel("check", "llama::channelwise_gated_delta_rule.out").status == 0


def test_every_file_that_sizes_the_registry_is_an_input(tmp_path):
    prims = "kernels/prim_ops/register_prim_ops.cpp"
    root = make_tree(tmp_path, {prims: 'Kernel("executorch_prim::add.Scalar", f)'})
    build = library.generate(library.load(ADD, executorch_root=root))
    assert build.registry_size == 2 and str(root / prims) in build.inputs
