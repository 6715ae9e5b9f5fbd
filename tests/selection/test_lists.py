"""Lists as spreadsheets, Python, Buck and CMake write them."""

import pytest

from support import MODELS, opsel
from support.selections import FLOAT_KEY, dtypes_of, inspected, refusal

BOTH = {"aten::add.out": None, "aten::mul.out": None}
TYPED = {"aten::add.out": ["Float"], "aten::mul.out": ["Half", "Long"]}
BUCK = """load("@fbsource//xplat/executorch/codegen:codegen.bzl", "et_operator_library")

COMMON = ["aten::add.out"]

et_operator_library(
    name = "app_ops",  # for the app
    ops = COMMON + [
        "aten::mul.out",
    ],
    visibility = ["PUBLIC"],
)
"""
NESTED = """- op: add.out
  type_alias: {T0: [Double]}
  dim_order_alias: {D0: [[0, 1, 2, 3]]}
  kernels:
    - arg_meta: {self: [T0, D0], other: [T0, D0], out: [T0, D0]}
      kernel_name: torch::executor::add_out
"""


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("aten::add.out,Float\r\naten::mul.out,Half\r\naten::mul.out,Long\r\n", TYPED),
        ('sep=;\nOperator;Dtypes\naten::add.out;float32\n;\naten::mul.out;"Half,Long"\n', TYPED),
        ("Float\tadd.out\nmul.out\ttorch.float16|int64\n", TYPED),
        (f'add.out,"{FLOAT_KEY}"\nmul.out,Half,Long', TYPED),
        ("```csv\nop,dtype\nadd.out\nmul.out\n```\n", BOTH),
        ("op,dtype\nadd.out,\nmul.out,\n", BOTH),
        ('ops = [\n    "aten::add.out",\n    "aten::mul.out",\n],\n', BOTH),
        ('    name = "x",\n    ops = ["aten::add.out", "aten::mul.out"],\n', BOTH),
        (BUCK, BOTH),
        ('ops_dict = {"aten::add.out": [ScalarType.Float], "mul.out": ["Half", "Long"]}', TYPED),
        ("{'aten::add.out', 'aten::mul.out'}", BOTH),
        ('{"aten::add.out",\n "aten::mul.out"}', BOTH),
        ("['aten::add.out', 'aten::mul.out']", BOTH),
        ("('aten::add.out', 'aten::mul.out')", BOTH),
        ("frozenset({'aten::add.out', 'aten::mul.out'})", BOTH),
        ("OPS = {torch.ops.aten.add.out}\nOPS |= {'mul.out'}", BOTH),
        ("aten::add.out\\;aten::mul.out", BOTH),
        ("aten::add.out\\\\;aten::mul.out\\;", BOTH),
    ],
)
def test_a_list_is_read_whole_from_a_file_and_as_an_argument(text, wanted, here):
    (here / "ops").write_bytes(text.encode())
    assert dtypes_of("ops") == wanted
    if "/" not in text or text == BUCK:
        assert dtypes_of(text) == wanted


def test_bucks_include_all_operators_is_y(here):
    (here / "BUCK").write_text('et_operator_library(name = "all", include_all_operators = True)')
    assert inspected("BUCK")["include_all_operators"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("add.out,Float\nmul.out,Hlaf\n", "ops:2: unknown dtype 'Hlaf'"),
        ("aten::add.out\naten::mul\0.out\n", "ops:2: the text holds a NUL"),
        ("add.out,12\n", "ops:1: '12' is a number"),
        ("add.out\nHalf\n", "ops:2: 'Half' is a dtype"),
        ('ops = ["add.out"]\nmore = other_ops()\n', "ops:2: 'other_ops()' is computed"),
        ('ops = ["add.out"] + SHARED\n', "ops:1: 'SHARED' is computed"),
        ('ops = ["add.out"]\nops.append("mul.out")\n', "ops:2: "),
        ('ops = ["add.out"]\nlib(name = "m", model = ":m")', "ops:2: model names a target"),
        ('ops = ["add.out",\n', "not valid"),
        ('\nops = ["addd.out"]', "ops:2: PyTorch has no operator"),
        ("ops = [" + "'add.out'," * 110_000 + "]", "limit of 1 MiB"),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_read_is_refused_at_its_line(text, cause, here):
    (here / "ops").write_text(text)
    assert cause in refusal("inspect", "ops")


def test_a_nested_dim_order_selects_but_cannot_be_built(here):
    (here / "readme.yaml").write_text(NESTED)
    assert dtypes_of("readme.yaml") == {"aten::add.out": None}
    assert "code generator fails on it" in refusal("inspect", "add", "--kernels=readme.yaml")


@pytest.mark.parametrize("name", ["conv1d", "conv2d"])
def test_an_operator_that_export_rewrites_names_the_one_to_select(name):
    assert "convolution.out" in opsel("inspect", name).stderr


@pytest.mark.parametrize(
    "text",
    [
        "op,count,dtypes\naten::add.out,3,Half\naten::mul.out,1,\n",
        'Calls;Name;Operator;Type\n"1;2";x;add.out;Half\n3;y;mul.out;any\n',
        "| op | dtypes | calls |\n|---|---|--:|\n| `add.out` | Half | 3 |\n| mul.out | | 1 |\n",
        "count\top\tdtype\n3\tadd.out\tHalf\n\t\t\n1\tmul.out\t\n",
        "op\xa0\xa0calls\xa0\xa0dtype\nadd.out\xa0\xa03  Half\nmul.out  1\xa0 any\n",
        "ops:\n  - aten::add.out: Half\n  - aten::mul.out\n",
        '{"ops": ["mul.out"], "ops_dict": {"add.out": ["Half"]}}',
        "# ops\u2028add.out,Half\u2029# more\x85mul.out\n",
    ],
)
def test_a_table_or_a_list_under_a_key(text, here):
    (here / "ops").write_text(text, encoding="utf-8")
    assert dtypes_of("ops") == {"aten::add.out": ["Half"], "aten::mul.out": None}


def test_no_column_of_dtypes_is_passed_over_while_another_limits_them(here):
    (here / "ops").write_text("op,n,dtype,Out dtype\nadd.out,1,Half,Long\nmul.out,1,Half,any\n")
    assert dtypes_of("ops") == {"aten::add.out": ["Half", "Long"], "aten::mul.out": None}
    (here / "ops").write_text("op,input_dtype\nadd.out,Half\n")
    assert dtypes_of("ops") == {"aten::add.out": None}


def test_the_table_of_inspect_is_read_whole_or_refused(here):
    selectors = ['{"add.out": ["Float", "Half"]}', "mul.out"]
    (here / "table").write_text(opsel("inspect", *selectors).stdout)
    assert dtypes_of("table") == dtypes_of(*selectors)
    for more in ("Y", MODELS / "linear_xnnpack.pte"):
        (here / "table").write_text(opsel("inspect", *selectors, more).stdout)
        assert "--format yaml" in refusal("inspect", "table")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("op,dtypes,count\nadd.out,Float,Half,3\n", "ops:2: the table has 3 columns"),
        ("      3 aten::add.out\n", "'3' is a number"),
        ("name: app\nops: [add.out]\n", "unknown key 'name'"),
        ("op,dtype\nadd.out,f16x\n", "ops:2: unknown dtype 'f16x'"),
        ("op,dtype\n", "ops:1: the table has headings and no rows"),
        ("Operators of v2,,\n\nop,count\nadd.out,3\n", "ops:1: this line stands above"),
    ],
)
def test_a_table_that_is_not_clear_is_refused_for_its_cause(text, cause, here):
    (here / "ops").write_text(text)
    assert cause in refusal("inspect", "ops")


def test_the_error_of_an_export_selects_its_operators(here):
    line = "RuntimeError: Missing out variants: {'aten::relu', 'acme::gate.out'}"
    traceback = 'Traceback (most recent call last):\n  File "e.py", line 3\n    go()\n'
    (here / "ops").write_text(f"mul.out\n{traceback}{line}\n")
    assert list(dtypes_of(line)) == ["acme::gate.out", "aten::relu.out"]
    assert list(dtypes_of("ops")) == ["acme::gate.out", "aten::mul.out", "aten::relu.out"]


def test_hints_are_true():
    assert "Did you mean aten::convolution.out?" in refusal("inspect", "aten::conv2d.out")
    assert "every overload" not in opsel("inspect", "relu").stderr
    assert "every overload" in opsel("inspect", "add").stderr
    assert "both" not in refusal("generate", "add")
