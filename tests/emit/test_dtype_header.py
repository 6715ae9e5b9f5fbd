"""selected_op_variants.h: sound for every trace, not much wider, and folded by real compilers."""

import json
import random

import pytest

import opsel as library
from opsel import DType
from opsel.executorch.catalog import load_catalog
from opsel.executorch.dtypes import ALL_DTYPES, REALS, dtype_names
from opsel.executorch.switch_table import shipped_switches
from opsel.pruning.dtype_table import dtype_table
from support import MODELS, need_program
from support.cmake import run, sdk_flags
from support.selections import ADD, ADD_HALF, ADD_INT, compiled_files

DTYPES = ", ".join(dtype.name for dtype in DType)
SCALAR_TYPE = f"namespace executorch::aten {{ enum class ScalarType : char {{ {DTYPES} }}; }}\n"


def header(*selectors):
    return compiled_files(*selectors)["selected_op_variants.h"]


def table(*selectors, **options):
    loaded = library.load(*selectors, **options)
    return dtype_table(loaded.selection, loaded.catalog)


def allowed(tag, *selectors, **options):
    return dtype_names(table(*selectors, **options).allowed(tag))


def asks(switch):
    tag, dtype = switch.rsplit(" ", 1)
    return f'should_include_kernel_dtype("{tag}", executorch::aten::ScalarType::{dtype})'


@pytest.fixture(scope="module")
def traced(programs):
    return {path: entry["switches"] for path, entry in programs.items() if "switches" in entry}


def test_no_traced_switch_is_refused_alone_or_in_a_union(traced, tmp_path):
    generator, paths = random.Random(3), sorted(traced)
    groups = [[path] for path in paths] + [paths]
    groups += [generator.sample(paths, generator.choice([2, 3, 10, 40])) for _ in range(120)]
    source = [SCALAR_TYPE]
    for number, group in enumerate(groups):
        (tmp_path / f"{number}.h").write_text(header(*group) + f"// {number}\n")
        source.append(f'namespace case_{number} {{\n#include "{number}.h"')
        for path in group:
            source += [f'static_assert({asks(one)}, "{path.name}");' for one in traced[path]]
        source.append("}")
    assert len(traced) > 490
    (tmp_path / "all.cpp").write_text("\n".join(source))
    run(need_program("g++"), "-std=c++17", "-fsyntax-only", "-fmax-errors=20", tmp_path / "all.cpp")


@pytest.mark.parametrize("form", ["kernel_keys", "dtypes"])
def test_keys_or_dtype_names_alone_are_sound_too(form, traced):
    for path, switches in traced.items():
        operators = library.load(path).selection.operators
        selector = {
            name: use.kernel_keys if form == "kernel_keys" else dtype_names(use.dtypes)
            for name, use in operators.items()
        }
        found = table(json.dumps(selector))
        for tag, dtype in (switch.rsplit(" ", 1) for switch in switches):
            assert DType[dtype] in found.allowed(tag), (path.name, tag, dtype)


def test_every_traced_tag_belongs_to_an_operator_of_its_program(programs, traced):
    """Otherwise a union could list the tag for another operator, with too few dtypes."""
    for path, switches in traced.items():
        known = filter(None, map(shipped_switches, programs[path]["operators"]))
        tags = set().union(*(one.tags for one in known))
        assert {switch.rsplit(" ", 1)[0] for switch in switches} <= tags, path.name


def test_whole_models_get_at_most_a_quarter_more_than_they_use(traced):
    used = granted = 0
    for path, switches in traced.items():
        if path.parent == MODELS:
            found = table(path)
            used += len(switches)
            granted += sum(
                len(found.allowed(t) & REALS) for t in {s.rsplit(" ", 1)[0] for s in switches}
            )
    print(f"{granted} allowed for {used} traced")
    assert 200 < used <= granted <= 1.25 * used


def test_the_table_covers_every_portable_kernel():
    portable = load_catalog().built_in[0].kernels
    assert len(portable) == 209 and all(shipped_switches(name) is not None for name in portable)


@pytest.mark.parametrize(
    ("tag", "selector", "expected"),
    [
        ("add.out", {"add.out": "Half"}, "Float Half"),
        ("add.out", {"add.out": "v1/0;0|1;0|4;0|4;0"}, "Byte Char Float Long Short"),
        ("pow.Tensor_Scalar_out", {"pow.Tensor_Scalar_out": "Float"}, "Float"),
        ("fmod.Tensor_out", {"fmod.Tensor_out": "Int"}, "Double Float Int"),
        ("masked_fill.Scalar_out", {"masked_fill": "Float"}, "Bool Double Float Long"),
        ("op_embedding.out", {"embedding": "Float"}, "Float Int Long"),
        ("where.self_out", {"where": "Float"}, "Bool Float"),
        ("cat.out", {"cat": "v1/0;0|2;0|2;0"}, "Bool Byte Char Float Short"),
        ("randn.out", {"rand": "Double", "randn": "Float"}, "Double Float"),
        ("operator()", {"tanh": "Float", "tril": "Double", "mm": "Half"}, "Double Float"),
        ("a vendor's tag", {"tanh": "Float", "mm": "Double"}, "Double Float"),
        ("gate.out", {"acme::gate.out": "Float"}, "Bool Double Float Long"),
    ],
)
def test_each_widening_rule(tag, selector, expected):
    assert allowed(tag, json.dumps(selector)) == expected.split()


def test_a_comparison_of_unlike_floats_is_computed_in_float():
    assert "Float" in allowed("lt.Tensor_out", '{"lt.Tensor_out": "v1/7;0|11;0|11;0|11;0"}')


def test_a_models_own_scalars_keep_it_narrow():
    assert allowed("add.out", ADD_INT) == ["Int"]


def test_any_dtype_opens_only_its_own_tags_and_y_opens_all():
    mixed = table(ADD, "aten::mul.out")
    assert mixed.allowed("mul.out") == mixed.allowed("unseen") == ALL_DTYPES
    assert mixed.allowed("add.out") == {DType.Float}
    assert table(ADD, "Y").allowed("add.out") == ALL_DTYPES
    assert allowed("add.out", ADD_HALF, "Y", dtypes="Double") == ["Double", "Float", "Half"]
    assert allowed("mm.out", ADD_HALF, "Y", dtypes="Double") == ["Double"]


KERNEL = """
#include "opsel_kernel_prelude.h"
#include <executorch/runtime/kernel/kernel_includes.h>
using namespace executorch::aten;
template <typename T> void work();
void kernel(executorch::runtime::KernelRuntimeContext& ctx, ScalarType type) {
  static constexpr const char tag[] = "add.out";
  ET_SWITCH_REALB_TYPES(type, ctx, tag, T, [&] { work<T>(); });
}
"""


@pytest.mark.parametrize("level", ["-Os", "-O2"])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_the_switch_folds_to_the_selected_cases(compiler, level, tmp_path):
    from opsel.files.resources import resource_dir

    (tmp_path / "selected_op_variants.h").write_text(header(MODELS / "bert.pte", "mul.out"))
    (tmp_path / "kernel.cpp").write_text(KERNEL)
    folders = (f"-I{tmp_path}", f"-I{resource_dir('cmake')}/cxx")
    run(need_program(compiler), level, *sdk_flags(), *folders, "-c", "kernel.cpp", cwd=tmp_path)
    symbols = run(need_program("nm"), "-C", tmp_path / "kernel.o")
    cases = {line.partition("work<")[2].partition(">")[0] for line in symbols.splitlines()}
    assert cases - {""} == {"float", "long"}
    assert "strcmp" not in symbols and "should_include" not in symbols


@pytest.mark.parametrize("selector", ["N", "Y", MODELS / "bert.pte"])
@pytest.mark.parametrize("flags", [[], ["-U__GNUC__", "-U__clang__"]], ids=["gnu", "other"])
def test_it_is_strict_cpp17_with_or_without_builtins(flags, selector, tmp_path):
    (tmp_path / "h.h").write_text(header(selector))
    (tmp_path / "a.cpp").write_text(
        f'{SCALAR_TYPE}#include "h.h"\n#include "h.h"\n'
        f"static_assert({asks('add.out Long')} == {str(selector != 'N').lower()});\n"
        f"static_assert({asks('add.out Bool')} == {str(selector == 'Y').lower()});\n"
        f"static_assert({asks('add.ou Bool')} == {str(selector != 'N').lower()});\n"
    )
    strict = ["-std=c++17", "-Wall", "-Wextra", "-Wconversion", "-Werror", "-pedantic-errors"]
    run(need_program("clang++"), *strict, *flags, "-fsyntax-only", tmp_path / "a.cpp")
