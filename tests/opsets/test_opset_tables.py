"""The shipped tables: against their schema, the installed packages, and the samples."""

import subprocess
import sys

import pytest
from opsets.store import write_lowerings

from opsel.executorch.signatures import signatures
from opsel.files.resources import shipped_json
from opsel.opsets.call import CONTROL_FLOW
from opsel.opsets.coverage.calls import methods_of, read_calls
from opsel.opsets.coverage.forms import form_of
from opsel.opsets.lowering_rows import read_lowerings
from opsel.opsets.shipped import SET_NAMES, shipped_set
from opsel.selection.loading import load
from support import REPO, need_package, validate
from support.opsets import export


@pytest.fixture(scope="module")
def samples():
    need_package("torch")
    from opsets.samples import all_samples

    return all_samples()


@pytest.mark.parametrize("name", SET_NAMES)
def test_a_table_keeps_to_the_schema(name):
    validate(shipped_json("opsets", name), "opset")


@pytest.mark.parametrize("name", SET_NAMES)
def test_every_decomposition_ends_in_core_operators(name):
    operators = shipped_set(name).operators
    reached = set(operators)
    for _ in operators:
        reached = {part for whole in reached for part in operators[whole].decomposition}
    assert not reached


@pytest.mark.parametrize("name", SET_NAMES)
def test_lowerings_name_real_operators_and_operands(name):
    opset = shipped_set(name)
    arguments = {kernel.operator: kernel.arguments for kernel in signatures().values()}
    assert set(opset.lowerings) - {CONTROL_FLOW} <= set(arguments)
    assert set(opset.integer_lowerings) | opset.static_only <= set(arguments)
    for operator, rows in (*opset.lowerings.items(), *opset.integer_lowerings.items()):
        assert sorted(map(repr, read_lowerings(write_lowerings(rows)))) == sorted(map(repr, rows))
        for step in (step for row in rows for step in row.steps):
            for operand in step.operands:
                assert operand.name in opset.operators[step.operator].operands
                assert not isinstance(operand.rank, str) or operand.rank in arguments[operator]


def test_the_tables_are_those_of_the_installed_torch_and_executorch():
    need_package("executorch")
    command = [sys.executable, "-m", "opsets.update_sets", "--check"]
    done = subprocess.run(command, cwd=REPO / "tools", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


@pytest.mark.parametrize("name", SET_NAMES)
def test_a_table_has_one_row_for_each_sample_and_statement(samples, name):
    """Fails when a sample or a form has changed, until the set is measured again."""
    from opsets.measure import INT8, measured_call, samples_of
    from opsets.statements import statements

    opset = shipped_set(name)
    table = opset.integer_lowerings if name == INT8 else opset.lowerings
    if name == "tosa-fp":
        table = {
            operator: table[operator] for operator in shipped_json("opsets", name)["lowerings"]
        }
    calls = [measured_call(name, sample) for sample in samples_of(name)]
    rows = [(operator, row) for operator, found in table.items() for row in found]
    measured = [(operator, row.form, row.dtypes) for operator, row in rows if row.dtypes]
    assert sorted(measured) == sorted(
        (call.signature.operator, form_of(call), call.dtypes()) for call in calls
    )
    assert {operator: row for operator, row in rows if not row.dtypes} == statements(name)


def test_the_int8_samples_ran_within_the_integer_profile():
    opset = shipped_set("tosa-int")
    rows = [row for found in opset.integer_lowerings.values() for row in found if row.works]
    steps = {step for row in rows for step in row.steps}
    assert len(steps) > 30
    for name, operands in steps:
        operator = opset.operators[name]
        assert operator.available, name
        assert all(dtype in operator.limit(operand).dtypes for operand, dtype, _ in operands), name


def test_the_two_profiles_add_up_to_tosa():
    profiles = [shipped_set(name).operators for name in ("tosa-int", "tosa-fp")]
    for name, operator in shipped_set("tosa").operators.items():
        limits = [profile[name].limit("input") for profile in profiles if profile[name].available]
        together = set().union(*(limit.dtypes or () for limit in limits))
        assert limits and together == (operator.limit("input").dtypes or set()), name


@pytest.mark.parametrize(
    "operator", ["convolution", "avg_pool2d", "index.Tensor", "native_layer_norm", "topk"]
)
def test_an_exported_sample_is_read_as_the_call_that_was_measured(samples, tmp_path, operator):
    sample = [known for known in samples if known.operator == f"aten::{operator}"][1]
    module, inputs = sample.module()
    programs = load(export(tmp_path / "m.pte", module, *inputs), keep_programs=True).programs
    [read] = [distinct.call for distinct in read_calls(methods_of(programs))]
    assert (form_of(read), read.dtypes()) == (form_of(sample.call()), sample.call().dtypes())
