"""The union's laws and the round trip, on seeded random mixes of selectors."""

import random

import pytest
import yaml

import opsel as library
from opsel.pruning.dtype_table import dtype_table
from support import MODELS, opsel, validate
from support.selections import ADD, ADD_INT, FLOAT_KEY, compiled_files, dtypes_of, inspected

POOL = [
    *(str(path) for path in MODELS.glob("*pte") if path.stat().st_size < 12_000),
    *(
        "",
        "N",
        "aten::add",
        "mul.out,relu",
        "acme::gate.out",
        "aten::mean.default",
        "aten::cat.out",
    ),
    '{"aten::add.out": ["Half", "Char"]}',
    '{"aten::add.out": "Byte", "aten::where.self_out": ["Double"]}',
    '{"aten::cat.out": ["v1/3;0,1|6;0,1|6;0,1"], "aten::pow.Tensor_Scalar_out": ["Int"]}',
    f'{{"aten::add.out": ["{FLOAT_KEY}"]}}',
    '["aten::sym_size.int", "llama::update_cache.out"]',
]


def mix(seed):
    generator = random.Random(seed)
    return generator.sample(sorted(POOL), generator.randint(1, 6)) + ["Y"] * (seed % 9 == 0)


@pytest.mark.parametrize("seed", range(40))
def test_order_and_repetition_change_nothing(seed):
    selectors = mix(seed)
    again = selectors * 2
    random.Random(seed).shuffle(again)
    builds = [library.generate(library.load(*one), allow_gaps=True) for one in (again, selectors)]
    assert builds[0] == builds[1]
    assert library.load(*again).selection == library.load(*selectors).selection


@pytest.mark.parametrize("seed", range(40))
def test_adding_a_selector_removes_nothing(seed):
    small = library.load(*mix(seed), provided=["acme::gate.out"])
    large = library.load(*mix(seed), *mix(seed + 100), provided=["acme::gate.out"])
    assert small.selection.backends.keys() <= large.selection.backends.keys()
    for name, use in small.selection.operators.items():
        grown = large.selection.operators[name].dtypes
        assert grown is None or (use.dtypes is not None and use.dtypes <= grown)
    if not small.selection.include_all_operators:
        assert library.check(small, against=mix(seed) + mix(seed + 100)).ok
    before, after = (dtype_table(one.selection, one.catalog) for one in (small, large))
    assert before.other <= after.other
    assert all(dtypes <= after.allowed(tag) for tag, dtypes in before.by_tag.items())


@pytest.mark.parametrize("seed", range(40))
def test_the_output_is_input_that_gives_the_same_files(seed, tmp_path):
    options = {"dtypes": ["Float", "Long"]} if seed % 3 == 0 else {}
    files = compiled_files(*mix(seed), load=options, allow_gaps=True)
    validate(yaml.safe_load(files["selected_operators.yaml"]), "selected-operators")
    (tmp_path / "again.yaml").write_text(files["selected_operators.yaml"])
    assert compiled_files(tmp_path / "again.yaml", allow_gaps=True) == files
    flags = ["--dtypes", "Float,Long"] * bool(options)
    (tmp_path / "again.json").write_text(
        opsel("inspect", *mix(seed), *flags, "--format=json").stdout
    )
    assert compiled_files(tmp_path / "again.json", allow_gaps=True) == files


def test_any_dtype_absorbs():
    mixed, named = compiled_files(ADD, ADD_INT, "aten::add.out"), compiled_files("aten::add.out")
    # The selection and the record also hold the models' pools.
    assert all(mixed[name] == text for name, text in named.items() if name.endswith(".h"))
    assert inspected(ADD, "aten::add.out")["operators"]["aten::add.out"]["kernel_keys"] == [
        "default"
    ]
    assert dtypes_of(ADD, "Y") == {"aten::add.out": None}


def test_default_after_a_key_still_means_any_dtype(here):
    (here / "s.yaml").write_text(
        f"operators: {{aten::add.out: {{}}}}\net_kernel_metadata:\n"
        f"  aten::add.out: ['{FLOAT_KEY}', default]\n"
    )
    assert dtypes_of("s.yaml") == {"aten::add.out": None}


def test_a_dtype_added_to_our_yaml_by_hand_counts(here):
    text = compiled_files(ADD)["selected_operators.yaml"]
    (here / "s.yaml").write_text(text.replace("[Float]", "[Float, Double]"))
    assert dtypes_of("s.yaml") == {"aten::add.out": ["Double", "Float"]}


def test_the_allow_list_limits_only_what_has_no_dtypes_of_its_own():
    assert dtypes_of(ADD_INT, "add.out,mul.out", '{"sub.out": "Half"}', "--dtypes", "float32") == {
        "aten::add.out": ["Float", "Int"],
        "aten::mul.out": ["Float"],
        "aten::sub.out": ["Half"],
    }


def test_format_1_of_selected_operators_yaml_opens_whole(here):
    """What users have stored. A later format must keep this test as it is."""
    (here / "s.yaml").write_text(
        "debug_info: [opsel.format=1, opsel.backend=XnnpackBackend, opsel.prims=selected]\n"
        "include_all_operators: false\n"
        "operators:\n"
        "  aten::cat.out:\n"
        "    is_root_operator: true\n"
        "    debug_info: ['opsel.calls=v1/3;0|6;0|6;0 int-scalar Long']\n"
        "et_kernel_metadata: {aten::cat.out: ['v1/3;0|6;0|6;0']}\n"
        "kernel_metadata: {aten::cat.out: [Float, Int, Long]}\n"
    )
    report = inspected("s.yaml")
    assert report["backends"] == ["XnnpackBackend"]
    assert report["operators"]["aten::cat.out"]["dtypes"] == ["Float", "Int", "Long"]
    assert report["operators"]["aten::cat.out"]["calls"] == {
        "v1/3;0|6;0|6;0": ["int-scalar", "Long"]
    }
