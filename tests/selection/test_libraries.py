"""One selection split over several kernel libraries, and the registry that holds them."""

import re
import sys

import pytest
import yaml

from support import MODELS, REPO, need_package, need_shared, opsel, validate
from support.cmake import run
from support.selections import ADD, ADD_INT, compiled_files, inspected, library_yaml, refusal

REGISTRY = "executorch/runtime/kernel/selected_max_kernel_num.h"


def specialised(operator="add.out", dtypes="Float", order="0, 1", fallback=False):
    return (
        f"- op: {operator}\n  type_alias: {{T: [{dtypes}]}}\n  dim_order_alias: {{D: [{order}]}}\n"
        "  kernels:\n    - kernel_name: npu::special\n"
        "      arg_meta: {self: [T, D], other: [T, D], out: [T, D], result: [T, D]}\n"
    ) + "    - {kernel_name: npu::general, arg_meta: null}\n" * fallback


def shares(folder, *args):
    result = opsel("generate", *args, "-o", folder / "out")
    assert result.status == 0, result.stderr
    found = {}
    for path in sorted(folder.glob("out/*/selected_operators.yaml")):
        document = yaml.safe_load(path.read_text())
        validate(document, "selected-operators")
        assert document["operators"].keys() == document["et_kernel_metadata"].keys()
        found[path.parent.name] = document["et_kernel_metadata"]
    return found


def slots(*selectors, **options):
    found = re.search(r"#define \w+ (\d+)", compiled_files(*selectors, **options)[REGISTRY])
    return found and int(found[1])


def registered(selection, functions):
    """The kernels in the code that ExecuTorch's own generator makes of a selection."""
    native = need_package("torchgen") / "packaged/ATen/native"
    run(
        sys.executable, "-m", "executorch.codegen.gen",
        f"--source-path={REPO / 'cmake/cxx/codegen'}", f"--install-dir={selection.parent}",
        f"--tags-path={native / 'tags.yaml'}",
        f"--aten-yaml-path={native / 'native_functions.yaml'}",
        f"--functions-yaml-path={functions}", f"--op-selection-yaml-path={selection}",
    )  # fmt: skip
    code = (selection.parent / "RegisterCodegenUnboxedKernelsEverything.cpp").read_text()
    return sorted(re.findall(r'Kernel\(\s*"([^"]+)"', code))


def test_priority_decides_and_an_empty_library_still_gets_its_file(here):
    found = shares(here, ADD, "relu", "--kernels=optimized", "--kernels=portable,quantized")
    assert {name: list(share) for name, share in found.items()} == {
        "optimized": ["aten::add.out"],
        "portable": ["aten::relu.out"],
        "quantized": [],
    }
    assert (
        'set(OPSEL_QUANTIZED_OPERATORS "")' in (here / "out/selected_operators.cmake").read_text()
    )


def test_y_gives_each_operator_to_one_library(here):
    found = shares(here, "Y", "--kernels=optimized,portable")
    assert len(found["optimized"]) == 23 and len(found["portable"]) == 189
    assert not found["optimized"].keys() & found["portable"].keys()


def test_arduinos_model_splits_between_cortex_m_and_portable(here):
    found = shares(
        here, need_shared("public/arduino_keyword_spotting.pte"), "--kernels=cortex_m,portable"
    )
    assert (len(found["cortex_m"]), len(found["portable"])) == (7, 1)


def test_every_missing_kernel_is_listed_at_once(here):
    args = ("_fft_r2c.out,sort.values,add.out,sym_numel", "--kernels=portable")
    assert refusal("generate", *args, "-o", "out", status=1) == (
        "opsel: error: no kernel for 2 operators\n"
        "  aten::_fft_r2c.out: no kernel in portable. optimized has it: add --kernels optimized.\n"
        "  aten::sort.values: no kernel in portable. "
        "Decompose it at export, or pass your own library's YAML to --kernels.\n"
        "  Declare a kernel of your own with --provided NAME, or build anyway with --allow-gaps "
        "(in CMake, PROVIDED and ALLOW_GAPS).\n"
    )
    assert not (here / "out").exists()
    assert opsel("inspect", *args).status == 1


def test_a_users_tree_replaces_the_built_in_libraries(here):
    (here / "et/kernels/portable").mkdir(parents=True)
    (here / "et/kernels/portable/functions.yaml").write_text(library_yaml("sort.values"))
    operators = inspected("sort,add.out", "--executorch-root=et")["operators"]
    assert {name: one["library"] for name, one in operators.items()} == {
        "aten::add.out": None,
        "aten::sort.values": "portable",
    }
    assert "optimized.yaml" in refusal(
        "inspect", "Y", "--executorch-root=et", "--kernels=optimized"
    )
    from_wheel = inspected(ADD, "--executorch-root", need_package("executorch"))
    assert from_wheel["operators"] == inspected(ADD)["operators"]


def test_two_files_of_one_name_get_their_folders_names(here):
    for folder in "ab":
        (here / folder).mkdir()
        (here / folder / "functions.yaml").write_text(library_yaml("add.out"))
    found = shares(here, ADD, "--kernels=a/functions.yaml", "--kernels=b/functions.yaml")
    assert list(found) == ["a_functions", "b_functions"]


def test_a_specialised_library_takes_only_what_it_can_run(here):
    (here / "npu.yaml").write_text(specialised())
    assert shares(here, ADD, "--kernels=npu.yaml,portable")["portable"] == {}
    assert shares(here, ADD, ADD_INT, "add.out", "--kernels=npu.yaml,portable")["npu"] == {}
    assert "none for v1/3;0,1|" in refusal(
        "generate", ADD_INT, "--kernels=npu.yaml", "-o", "o", status=1
    )


@pytest.mark.parametrize(
    ("selector", "keys"), [(ADD, 1), (ADD_INT, 1), ("add.out", 3), ('{"add.out": "Double"}', 2)]
)
def test_the_registry_counts_the_specialisations_that_torchgen_selects(selector, keys, here):
    need_package("torchgen")
    from torchgen.selective_build.selector import SelectiveBuilder

    (here / "npu.yaml").write_text(specialised(dtypes="Float, Double", fallback=True))
    shares(here, selector, "--kernels=npu.yaml")
    own = ["default", *("v1/" + "|".join([f"{dtype};0,1"] * 4) for dtype in (6, 7))]
    selected = SelectiveBuilder.from_yaml_path("out/npu/selected_operators.yaml")
    assert len(selected.et_get_selected_kernels("aten::add.out", own)) == keys
    assert slots(selector, load={"kernels": ["npu.yaml"]}) == keys + 28
    assert (
        "refuses an operator with more than one"
        in opsel("inspect", selector, "--kernels=npu.yaml").stderr
    )


def test_executorchs_codegen_registers_exactly_each_share(here):
    kernels = need_package("executorch") / "kernels"
    (here / "npu.yaml").write_text(specialised() + specialised("mul.out", "Int", order="0"))
    (here / "idle.yaml").write_text(library_yaml("sub.out"))
    args = (MODELS / "keyword_spotting_int8.pte", ADD, "mul.out,sym_numel")
    found = shares(here, *args, "--kernels=npu.yaml,idle.yaml,portable,quantized")
    assert len(found["npu"]) == len(found["quantized"]) == 2 and len(found["portable"]) > 3
    for name, functions in {
        "npu": "npu.yaml",
        "idle": "idle.yaml",
        "portable": kernels / "portable/functions.yaml",
        "quantized": kernels / "quantized/quantized.yaml",
    }.items():
        assert registered(here / "out" / name / "selected_operators.yaml", functions) == sorted(
            found[name]
        )
    assert f"NUM {sum(map(len, found.values())) + 28}\n" in (here / "out" / REGISTRY).read_text()


@pytest.mark.parametrize(
    ("selectors", "options", "expected"),
    [
        ([ADD, ADD_INT], {}, 1 + 28),
        ([MODELS / "dynamic_shapes.pte"], {}, 6 + 28),
        ([MODELS / "dynamic_shapes.pte"], {"prune_prims": True}, 6 + 4),
        ([ADD, "acme::gate.out"], {"extra_slots": 5, "allow_gaps": True}, 2 + 28 + 5),
        ([ADD, "quantized_decomposed::add.out"], {"linked_whole": ["quantized"]}, 1 + 28 + 19),
        (["llama::update_cache.out"], {}, 28 + 10),
        (["N"], {"prune_prims": True}, 1),
        ([ADD, "Y"], {}, None),
    ],
)
def test_the_registry_size(selectors, options, expected):
    assert slots(*selectors, **options) == expected


def test_what_a_library_linked_whole_has_is_not_registered_again(here):
    assert shares(here, ADD, "--kernels=portable", "--linked-whole=optimized") == {"portable": {}}
    assert (
        "registered twice" in opsel("generate", ADD, "--linked-whole=optimized", "-o", "o").stderr
    )
    message = refusal("generate", ADD, "--linked-whole=optimized,portable", "-o", "o", status=1)
    assert "aten::add.out: in optimized and portable" in message


def test_the_prims_header():
    text = compiled_files("_local_scalar_dense,executorch_prim::et_view.default,add.out")[
        "selected_prim_ops.h"
    ]
    assert re.findall(r"#define (\w+)", text) == [
        "INCLUDE_ATEN_LOCAL_SCALAR_DENSE",
        "INCLUDE_EXECUTORCH_PRIM_ET_VIEW_DEFAULT",
    ]
    assert compiled_files("Y")["selected_prim_ops.h"].count("#define") == 28


def part(*rules, backends="portable,optimized"):
    return (
        f"[partition]\nbackends={backends}\ndefault=portable\ncomply=opcode\n[OPCODE]\n"
        + "\n".join(rules)
    )


def test_a_part_file_overrides_priority(here):
    (here / "a.part").write_text(part("aten::mul=optimized"))
    found = shares(here, "add.out,mul.out,linear", "--kernels=optimized", "--partition=a.part")
    assert list(found["portable"]) == ["aten::add.out"]
    assert list(found["optimized"]) == ["aten::linear.out", "aten::mul.out"]


def test_a_rule_must_name_a_library_that_has_the_kernel(here):
    (here / "a.part").write_text(part("aten::relu.out=optimized"))
    message = refusal("generate", "relu", "--partition=a.part", "-o", "o", status=1)
    assert "aten::relu.out: no kernel in optimized. portable has it: change the rule." in message
    (here / "a.part").write_text(part(backends="portable,npu"))
    assert "'npu' is not a kernel library" in refusal(
        "generate", "relu", "--partition=a.part", "-o", "o"
    )
