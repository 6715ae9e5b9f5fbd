"""opsel_select_ops with ExecuTorch's own functions, which register the kernels of one YAML."""

import pytest

from support import DATA
from support.cmake import flat, run
from support.mini_executorch import QUANTIZED_ADD, project_with_executorch

RECIPE = """
opsel_select_ops(LIB_NAME app_ops SELECT {selectors})
opsel_prune_kernels(LIB_NAME app_ops FROM portable_kernels TARGET app_kernels)
gen_operators_lib(LIB_NAME app_ops KERNEL_LIBS app_kernels DEPS executorch_core)
add_executable(app slots.cpp)
target_link_libraries(app PRIVATE executorch app_ops {also_linked})
"""


def recipe(root, selectors, also_linked=""):
    return project_with_executorch(
        root, RECIPE.format(selectors=selectors, also_linked=also_linked)
    )


def test_a_quantized_operator_that_nothing_registers_stops_the_configure(tmp_path):
    output = flat(recipe(tmp_path, f"add.pte {QUANTIZED_ADD}").configure(ok=False))
    assert f"needs the quantized library for {QUANTIZED_ADD}. Call opsel_add_ops" in output


def test_it_is_fine_once_the_quantized_library_is_linked(tmp_path):
    output = recipe(tmp_path, f"add.pte {QUANTIZED_ADD}", "quantized_ops_lib").configure()
    assert "Warning" not in output


@pytest.mark.parametrize(
    ("selectors", "registered"),
    [
        (f'"{DATA}/faults/delegated.pte"', ""),
        (f'"{DATA}/faults/delegated.pte" DEPENDS add.pte', ""),
        ("add.pte DEPENDS add.pte", "app_ops\n"),
    ],
    ids=["delegated", "delegated, at build time", "at build time"],
)
def test_the_generated_code_is_compiled_only_if_it_has_an_operator(selectors, registered, tmp_path):
    project = recipe(tmp_path, selectors)
    project.configure()
    project.build("app")
    assert run(project.binary / "app") == f"{registered}2000"


def test_the_tree_of_the_build_is_read_without_being_named(tmp_path):
    project = recipe(tmp_path, "add.pte")
    project.configure()
    assert "executorch/kernels/portable/functions.yaml" in project.read(
        "app_ops/selected_operators.cmake"
    )
