"""What the user docs of a release show keeps working, and what it stored still opens."""

import inspect
import json
import typing

import pytest
import yaml

import opsel as library
from support import DATA, MODELS, REPO, opsel, surface
from support.cmake import Project

RELEASES = DATA / "released"
RELEASED = json.loads((RELEASES / "ffd992e/surface.json").read_text(encoding="utf-8"))
ADD = MODELS / "add.pte"
PART = REPO / "examples/partitions/add_mul.part"

# Each function of docs/library.md: its positional parameters, its keywords, its result's fields.
FUNCTIONS = {
    "load": (
        "selectors",
        "kernels executorch_version executorch_root dtypes provided allow_unknown base_dir "
        "keep_programs",
        "selection notes files",
    ),
    "generate": (
        "loaded",
        "partition kernel_sources linked_whole extra_slots prune_prims",
        "files notes",
    ),
    "write": ("build directory", "force", ""),
    "inspect": ("loaded", "", "notes"),
    "check": ("loaded against", "against", "ok gaps warnings rests_on not_checked notes"),
    "diff": ("old new", "", "same"),
    "why": ("operator loaded", "", "selected"),
    "size": ("files", "linker_map baseline max_flash max_ram", "models programs budgets notes"),
    "plan_partitions": ("model part", "", "partitions problems"),
    "coverage": ("loaded opsets", "limits", "sets notes"),
    "operator_sets": ("", "", ""),
    "operator_set": ("name", "", ""),
    "find_operator": ("name", "", ""),
    "missing_from": ("opset other", "", ""),
}
CLASSES = """Build Check Coverage DType Diff Fit Inspection Loaded MissingKernelsError Note
OperatorSet OpselError Plan Selection Size Verdict Why"""

REPORTS = {
    "inspect": ["inspect", MODELS / "linear_xnnpack.pte", ADD, "Y"],
    "check": ["check", MODELS / "llama_xnnpack.pte", "--against", ADD],
    "diff": ["diff", ADD, MODELS / "add_half.pte"],
    "why": ["why", "add", MODELS / "add_half.pte"],
    "partition": ["partition", "show", MODELS / "add_mul.pte", PART],
    "coverage": ["coverage", MODELS / "bert.pte", "--opset=webnn"],
    "sets": ["opsets"],
    "set": ["opsets", "webnn"],
    "operator": ["opsets", "--op=aten::gelu"],
    "missing": ["opsets", "core-aten", "--missing-from=webnn"],
}


def key_paths(value, path=""):
    """Yield the path of each key. Tables keyed by an operator's name count as one entry."""
    if isinstance(value, list):
        for item in value:
            yield from key_paths(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            step = (
                "*"
                if path.endswith(("/operators", "/operands")) and isinstance(item, dict)
                else key
            )
            yield f"{path}/{step}"
            yield from key_paths(item, f"{path}/{step}")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_takes_and_returns_what_the_docs_show(name):
    positional, keywords, fields = (words.split() for words in FUNCTIONS[name])
    function = getattr(library, name)
    signature = inspect.signature(function)
    assert list(signature.parameters)[: len(positional)] == positional
    assert set(keywords) <= signature.parameters.keys()
    signature.bind(*positional)
    for field in fields:
        assert hasattr(typing.get_type_hints(function)["return"], field)


def test_the_documented_values_have_their_fields():
    assert set(CLASSES.split()) <= set(library.__all__)
    half = library.load(MODELS / "add_half.pte", keep_programs=True)
    assert half.selection.operators["aten::add.out"].dtypes == {library.DType.Half}
    (gap,) = library.check(half, against=ADD).gaps
    assert gap.name == "aten::add.out" and "Half" in gap.problem and gap.fix and gap.calls
    (judged,) = library.coverage(half, "tosa-int").sets
    assert judged.fit is library.Fit.DOES_NOT_FIT and judged.causes
    with pytest.raises(library.OpselError) as raised:
        library.load("absent.pte")
    assert raised.value.where == "absent.pte" and raised.value.message and raised.value.hint
    assert issubclass(library.MissingKernelsError, library.OpselError)


@pytest.mark.parametrize("part", ["commands", "schemas"])
def test_every_released_flag_and_schema_key_is_still_there(part):
    current = getattr(surface, part)()
    for name, words in RELEASED[part].items():
        assert set(words) - set(current[name]) == set(), name


@pytest.mark.parametrize("report", REPORTS)
def test_a_json_report_has_the_released_keys(report):
    released = json.loads((RELEASES / "94c8917/report-keys.json").read_text(encoding="utf-8"))[
        report
    ]
    current = opsel(*REPORTS[report], "--format=json").json()
    assert current["schema_version"] == 1
    assert set(released) - set(key_paths(current)) == set()


@pytest.mark.parametrize(
    "path", sorted(RELEASES.glob("*/*.yaml")), ids=lambda path: f"{path.parent.name}/{path.name}"
)
def test_a_stored_selection_opens_whole(path):
    stored = yaml.safe_load(path.read_text(encoding="utf-8"))
    selection = library.load(path).selection
    keys = {name: use.kernel_keys for name, use in selection.operators.items()}
    assert keys == stored["et_kernel_metadata"]
    assert selection.include_all_operators == stored["include_all_operators"]
    marks = [mark.partition("=") for mark in stored["debug_info"]]
    assert list(selection.backends) == [name for key, _, name in marks if key == "opsel.backend"]
    for name, dtypes in stored["kernel_metadata"].items():
        use = selection.every_operator if name == "*" else selection.operators[name]
        assert sorted(dtype.name for dtype in use.dtypes) == dtypes


def test_cmake_takes_the_released_keywords_and_sets_the_released_variables(tmp_path):
    names = ["acme::gate.out", "aten::add.out", "aten::mul.out", "aten::new.out", "aten::relu.out"]
    variables = {
        "OPSEL_OPERATORS": ";".join(names),
        "OPSEL_OPERATOR_COUNT": "5",
        "OPSEL_ROOT_OPS": ",".join(names),
        "OPSEL_INCLUDE_ALL_OPS": "OFF",
        "OPSEL_DTYPES": "Float;Long",
        "OPSEL_BACKENDS": "",
        "OPSEL_MAX_KERNEL_NUM": "26",
        "OPSEL_LIBRARIES": "portable;acme",
        "OPSEL_ACME_OPERATORS": "acme::gate.out;aten::new.out",
        "OPSEL_AT_BUILD_TIME": "OFF",
        "OPSEL_OUTPUT_DIR": f"{tmp_path}/build dir/ops",
        "OPSEL_SELECTED_OPERATORS_YAML": f"{tmp_path}/build dir/ops/selected_operators.yaml",
        "gen_selected_ops_output_yaml": f"{tmp_path}/build dir/ops/selected_operators.yaml",
    }
    shown = "".join(f'message("{name}=${{{name}}}.")\n' for name in [*variables, "OPSEL_INPUTS"])
    text = f"""
opsel_select_ops(LIB_NAME ops SELECT aten::new.out ROOT_OPS mul.out,relu.out
                 OPS_FROM_MODEL "{ADD}" OPS_SCHEMA_YAML acme.yaml INCLUDE_ALL_OPS OFF
                 DTYPE_SELECTIVE_BUILD ON KERNELS portable acme.yaml PARTITION rules.part
                 DTYPES Float Long KERNEL_SOURCES gate.cpp LINKED_WHOLE quantized EXTRA_SLOTS 2
                 PRUNE_PRIMS ALLOW_UNKNOWN)
{shown}
add_library(acme STATIC gate.cpp kept.cpp)
opsel_prune_kernels(LIB_NAME ops FROM acme TARGET small FUNCTIONS_YAML acme.yaml KEEP kept.cpp)
opsel_select_ops(LIB_NAME later SELECT Y EXECUTORCH_ROOT tree DEPENDS acme)
if(TARGET small AND TARGET later_selection AND OPSEL_AT_BUILD_TIME)
  message("both targets exist")
endif()
"""
    project = Project(tmp_path, text, languages="CXX")
    project.write("acme.yaml", "- func: acme::gate.out()\n- op: new.out\n")
    project.write("rules.part", "[partition]\nbackends=portable\ndefault=portable\ncomply=opcode\n")
    project.write("gate.cpp", "void gate_out() {}\n")
    project.write("kept.cpp", "void kept() {}\n")
    project.write("tree/kernels/portable/functions.yaml", "- op: add.out\n")
    output = project.configure()
    for name, value in variables.items():
        assert f"{name}={value}.\n" in output
    assert str(ADD) in output.partition("OPSEL_INPUTS=")[2] and "both targets exist" in output
    for name in ("ops_portable/selected_operators.yaml", "ops/selected_op_variants.h"):
        assert project.read(name)
    assert (REPO / "cmake/opsel-in-place.cmake").is_file()
