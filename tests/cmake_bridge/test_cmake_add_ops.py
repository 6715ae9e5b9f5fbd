"""opsel_add_ops, on the wheel's runtime and on a tree with the shape of ExecuTorch's."""

import re

import pytest

from support import DATA, MODELS, need_package, opsel
from support.cmake import Project, ctest, flat, run
from support.mini_executorch import QUANTIZED_ADD, project_with_executorch
from support.selections import ADD, library_yaml

CUSTOM_OP, DELEGATED = DATA / "faults/custom_op.pte", DATA / "faults/delegated.pte"
PREEMPH_YAML = """
- func: acme::preemph.out(Tensor x, float a, *, Tensor(a!) out) -> Tensor(a!)
  kernels:
    - arg_meta: null
      kernel_name: acme::preemph_out
"""
PREEMPH = """
#include <executorch/runtime/kernel/kernel_includes.h>
namespace acme::native {
using executorch::aten::Tensor;
Tensor& preemph_out(executorch::runtime::KernelRuntimeContext& ctx, const Tensor& x, double a,
                    Tensor& out) {
  ET_SWITCH_FLOAT_TYPES(x.scalar_type(), ctx, "preemph.out", T, [&] {
    for (ssize_t i = 0; i < x.numel(); ++i) {
      out.mutable_data_ptr<T>()[i] = a * x.const_data_ptr<T>()[i];
    }
  });
  return out;
}
}
"""
COUNT_AROUND_REGISTERING = """
#include <executorch/runtime/kernel/operator_registry.h>
#include <cstdio>
#include "register_app.h"
size_t count() { return executorch::runtime::get_registered_kernels().size(); }
int main() {
  const size_t before = count();
  const int error = register_app() + register_app();
  printf("%zu", count() - before);
  return error;
}
"""


def on_the_wheel(root, text):
    wheel = need_package("executorch")
    find = f'find_package(executorch CONFIG REQUIRED PATHS "{wheel}/share/cmake" NO_DEFAULT_PATH)\n'
    return Project(root, find + text, languages="CXX")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A custom operator behind a function, and a delegated model in a subfolder."""
    project = on_the_wheel(
        tmp_path_factory.mktemp("add-ops"),
        f"""
        add_library(acme STATIC EXCLUDE_FROM_ALL preemph.cpp)
        target_link_libraries(acme PRIVATE executorch::runtime)
        opsel_add_ops(ops SELECT "{CUSTOM_OP}" LIBRARY acme.yaml acme LINKED_WHOLE portable
                      REGISTER_FUNCTION register_app)
        add_executable(app main.cpp)
        target_link_libraries(app ops)
        add_subdirectory(delegated)
        """,
    )
    project.write("acme.yaml", PREEMPH_YAML)
    project.write("preemph.cpp", PREEMPH)
    project.write("main.cpp", COUNT_AROUND_REGISTERING)
    project.write(
        "delegated/CMakeLists.txt",
        f'opsel_add_ops(empty SELECT "{DELEGATED}")\nopsel_add_model_tests(empty)',
    )
    project.configure()
    project.build()
    return project


def test_the_register_function_registers_once_and_only_when_it_is_called(built):
    assert run(built.binary / "app") == "1"


def test_a_wholly_delegated_model_runs_on_the_delegate_that_the_call_links(built):
    assert ctest(built.binary)["empty.delegated"][0]


@pytest.mark.parametrize("build", ["ops/selected_operators.yaml", "ops_acme", "app"])
def test_check_sees_the_dtypes_that_a_vendor_kernel_was_pruned_to(build, built):
    against = built.binary / build
    statuses = [
        opsel("check", f'{{"acme::preemph.out": ["{dtype}"]}}', "--against", against).status
        for dtype in ("Float", "Double")
    ]
    assert statuses == [0, 1]


def test_a_second_configure_compiles_nothing(built):
    built.configure()
    assert not re.search("Building|Linking", built.build())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (f'ops SELECT "{ADD}"', "Set EXECUTORCH_ROOT to a source tree"),
        ("ops SELECT acme::gate.out", "LIBRARY <yaml> <target>"),
        ("ops SELECT add.out EXECUTORCH_ROOT old", "is ExecuTorch 1.2, and the runtime in"),
        ("ops SELECT add.out LIBRARY a.yaml absent", "'absent' after a.yaml is not one"),
        ("ops SELECT add.out KERNELS a.yaml", "no target for the kernel library a"),
        ("SELECT add.out", "the first argument names the new target"),
        ("ops SELECT N REGISTER_FUNCTION", "takes the name of a C function"),
    ],
)
def test_a_call_that_the_wheel_cannot_serve_says_what_to_do(call, message, tmp_path):
    project = on_the_wheel(tmp_path, f"opsel_add_ops({call})")
    project.write("a.yaml", library_yaml("add.out"))
    project.write("old/version.txt", "1.2.0")
    project.write("old/kernels/portable/functions.yaml", library_yaml("add.out"))
    assert message in flat(project.configure(ok=False))


def test_with_a_tree_of_its_release_the_wheel_gets_that_trees_kernels(tmp_path):
    project = on_the_wheel(tmp_path, f'opsel_add_ops(ops SELECT "{ADD}" EXECUTORCH_ROOT tree)')
    version = re.search(r"\d+\.\d+\.\d+", (need_package("executorch") / "version.py").read_text())
    project.write("tree/version.txt", version[0])
    project.write("tree/kernels/portable/functions.yaml", library_yaml("add.out", "sub.out"))
    for name in ("add", "sub"):
        project.write(f"tree/kernels/portable/cpu/op_{name}.cpp", f"void {name}_out() {{}}")
    assert "ops_portable_kernels: 1 of 2 files" in project.configure()


@pytest.mark.parametrize(("keyword", "said"), [("", "Error"), ("ALLOW_GAPS", "Warning")])
def test_a_refused_call_stops_the_configure_unless_it_is_allowed(tmp_path, keyword, said):
    model = DATA / "faults/log_softmax_double.pte"
    call = f'opsel_add_ops(ops SELECT "{model}" LINKED_WHOLE optimized {keyword})'
    output = on_the_wheel(tmp_path, call).configure(ok=bool(keyword))
    assert re.search(f"CMake {said}.*_log_softmax.out.*Double", flat(output))


def test_each_library_that_the_selection_needs_is_pruned_even_with_its_option_off(tmp_path):
    project = project_with_executorch(
        tmp_path, f"opsel_add_ops(ops SELECT add.pte {QUANTIZED_ADD})"
    )
    output = project.configure("-DWITHOUT=portable;optimized;quantized")
    assert "ops_portable_kernels: 1 of 5" in output and "ops_quantized_kernels: 1 of 1" in output


@pytest.mark.parametrize(
    ("declared", "message"),
    [("", "-DEXECUTORCH_BUILD_XNNPACK=ON"), ("PROVIDED XnnpackBackend", "ops: 0 operator(s)")],
)
def test_a_delegate_that_the_build_lacks_stops_it_unless_declared(declared, message, tmp_path):
    model = MODELS / "linear_xnnpack.pte"
    project = project_with_executorch(tmp_path, f'opsel_add_ops(ops SELECT "{model}" {declared})')
    assert message in project.configure(ok=bool(declared))


@pytest.mark.parametrize(
    ("keyword", "also_linked", "slots", "warning"),
    [
        ("SHRINK_RUNTIME", "", "2", ""),
        ("", "", "2000", ""),
        ("SHRINK_RUNTIME", "portable_ops_lib", "2000", "app links ops and portable_ops_lib"),
    ],
)
def test_one_keyword_shrinks_the_registry_if_all_that_is_linked_was_counted(
    keyword, also_linked, slots, warning, tmp_path
):
    project = project_with_executorch(
        tmp_path,
        f"""
        opsel_add_ops(ops SELECT add_mul.pte {keyword})
        add_executable(app slots.cpp)
        target_link_libraries(app ops {also_linked})
        add_executable(slots slots.cpp)
        target_link_libraries(slots executorch_core)
        """,
    )
    output = flat(project.configure())
    assert warning in output and ("CMake Warning" in output) == bool(warning)
    project.build("slots")
    assert run(project.binary / "slots") == slots
