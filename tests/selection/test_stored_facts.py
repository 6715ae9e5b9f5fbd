"""What a selection records of its calls and of its build, and that all of it is read back."""

import pytest

import opsel as library
from opsel import DType
from opsel.executorch.switches import Switches
from opsel.files.structured import parse_yaml
from opsel.selection.selection import ScalarKind
from opsel.selection.stored.reader import read_stored_selection
from support import DATA, MODELS, opsel

FAULTS = DATA / "faults"
OLD_HALF_MASK = DATA / "released/94c8917/half_mask.yaml"
YAML = "selected_operators.yaml"


def scalars(selector, operator):
    keys = library.load(selector).selection.operators[operator].keys
    return frozenset().union(*(facts.scalars for facts in keys.values()))


def read_back(text):
    return read_stored_selection(parse_yaml(text, YAML)[0], YAML)


@pytest.mark.parametrize("selector", [FAULTS / "half_mask.pte", OLD_HALF_MASK])
def test_a_scalar_that_is_computed_at_run_time_may_be_of_any_kind(selector):
    assert scalars(selector, "aten::lt.Scalar_out") == set(ScalarKind)
    reason = library.why("lt.Scalar_out", library.load(selector)).operators["aten::lt.Scalar_out"]
    assert DType.Float in reason.widened


def test_a_literal_scalar_keeps_its_kind_also_when_stored(tmp_path):
    library.write(library.generate(library.load(MODELS / "add_int.pte")), tmp_path)
    for selector in (MODELS / "add_int.pte", tmp_path / YAML):
        assert scalars(selector, "aten::add.out") == {ScalarKind.INT}


def test_a_build_from_the_older_facts_is_judged_by_the_header_that_it_has():
    result = opsel("check", FAULTS / "half_mask.pte", "--against", OLD_HALF_MASK)
    assert result.status == 1 and "Float" in result.stdout


@pytest.mark.parametrize("output_format", ["yaml", "json"])
def test_the_facts_of_every_call_survive_being_stored(output_format, tmp_path):
    models = [MODELS / "llama_fp32.pte", MODELS / "mixed_dtypes.pte", OLD_HALF_MASK]
    (tmp_path / "stored").write_text(opsel("inspect", *models, "--format", output_format).stdout)
    original, stored = (library.load(*group).selection for group in (models, [tmp_path / "stored"]))
    for name, use in original.operators.items():
        assert stored.operators[name].keys == use.keys
    assert all(facts.listed for facts in stored.operators["aten::cat.out"].keys.values())


def test_the_build_is_recorded():
    loaded = library.load(
        MODELS / "add_mul.pte",
        kernels=["optimized", "portable"],
        executorch_version="1.3.1",
        provided="acme.gate.out, AcmeBackend",
    )
    build = library.generate(loaded, linked_whole="quantized")
    record = read_back(build.files[YAML]).build
    assert record.release == ("1.3",)
    shares = [(chosen.name, list(chosen.kernels)) for chosen in record.chosen]
    assert shares == [("optimized", ["aten::add.out", "aten::mul.out"]), ("portable", [])]
    assert [(whole.name, whole.kernel_count) for whole in record.whole] == [("quantized", 19)]
    assert record.provided == {"acme::gate.out", "AcmeBackend"}
    assert build.registry_size == 2 + 25 + 19 + 1
    assert read_back(OLD_HALF_MASK.read_text()).build is None


def test_the_scan_of_cmakes_targets_is_recorded():
    scanned = {"aten::add.out": Switches(frozenset({"operator()"}), frozenset({DType.Double}))}
    loaded = library.load(MODELS / "add.pte")._replace(target_scan=scanned)
    text = library.generate(loaded).files[YAML]
    assert read_back(text).build.scanned == scanned
    with pytest.raises(library.OpselError, match="switches"):
        read_back(text.replace("Double", "Triple"))


def test_a_call_that_a_release_stored_on_two_lines_is_written_on_one():
    released = library.load(DATA / "released/ffd992e/mixed.yaml")
    text = library.generate(released).files[YAML]
    assert "- opsel.calls=v1/4;0,1|4;0,1|4;0,1 int-scalar 0:4;0,1\n" in text
    assert "opsel.tensors" not in text
    for name, use in read_back(text).operators.items():
        assert use.keys == released.selection.operators[name].keys
