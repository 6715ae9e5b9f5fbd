"""Wherever the library takes a model's path, it takes the model itself."""

import inspect
import io
import re
import sys
from types import SimpleNamespace

import pytest

import opsel
from support import DATA, MODELS, need_package
from support.cmake import run
from support.partition_models import part_text

ADD, HALF, BOTH = (MODELS / f"{name}.pte" for name in ("add", "add_half", "add_mul"))
RULES = part_text("mul=optimized", backends="portable,optimized").encode()


def just_written(data):
    file = io.BytesIO()
    file.write(data)
    return file


FORMS = {
    "bytes": bytes,
    "bytearray": bytearray,
    "memoryview": memoryview,
    "file": just_written,
    "buffer": lambda data: SimpleNamespace(buffer=data),
}
# Each takes the model, and gives the operator that `add_mul.pte` has and `add.pte` lacks.
USES = {
    "load": lambda model: list(opsel.load(ADD, model).selection.operators)[1],
    "load a list": lambda model: list(opsel.load([ADD, model]).selection.operators)[1],
    "generate": lambda model: re.search(
        r"aten::mul\.\w+", opsel.generate(model).files["selected_operators.yaml"]
    )[0],
    "inspect": lambda model: opsel.inspect(model).operator_list[1],
    "check": lambda model: opsel.check(model, against=ADD).gaps[0].name,
    "against": lambda model: next(
        name
        for name, one in opsel.check([BOTH, "sub"], model).operators.items()
        if one.ok
        if name != "aten::add.out"
    ),
    "diff": lambda model: opsel.diff(ADD, model).operators.added[0],
    "why": lambda model: next(
        name for name, reason in opsel.why("mul", model).operators.items() if reason.calls
    ),
    "plan_partitions": lambda model: next(iter(opsel.plan_partitions(model, RULES).ruled)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("use", USES)
def test_a_model_in_memory(use, form):
    assert USES[use](FORMS[form](BOTH.read_bytes())) == "aten::mul.out"


def test_coverage_judges_a_model_in_memory_as_its_file():
    [from_file], [from_bytes] = (
        opsel.coverage(model, "webnn").sets for model in (BOTH, BOTH.read_bytes())
    )
    assert from_bytes.fit == from_file.fit


@pytest.mark.parametrize("value", [None, 3, object(), io.StringIO("x"), SimpleNamespace(buffer=3)])
@pytest.mark.parametrize("use", USES)
def test_any_other_value_is_refused(use, value):
    with pytest.raises(opsel.OpselError, match="cannot read a value of the type"):
        USES[use](value)


@pytest.mark.parametrize("use", USES)
def test_a_damaged_model_is_not_printed(use):
    with pytest.raises(opsel.OpselError) as caught:
        USES[use](BOTH.read_bytes()[:400])
    assert len(str(caught.value)) < 300 and "\\x" not in str(caught.value)


def test_two_models_in_memory_both_count():
    loaded = opsel.load(ADD.read_bytes(), HALF.read_bytes())
    assert loaded.selection.operators["aten::add.out"].dtypes == {
        opsel.DType.Float,
        opsel.DType.Half,
    }


def test_a_dict_is_a_selector_and_never_only_its_keys():
    wanted = {"aten::add.out": [opsel.DType.Half]}
    assert [gap.dtypes for gap in opsel.check(wanted, against=ADD).gaps] == [("Half",)]
    with pytest.raises(opsel.OpselError, match="type dict"):
        opsel.check(HALF, against={"aten::add.out": ["Float"]})


def test_a_binary_in_memory_is_a_build():
    with open(DATA / "cases/own_string.elf", "rb") as binary:
        found = opsel.check(BOTH, against=binary)
    assert (found.against_kind, [gap.name for gap in found.gaps]) == ("binary", ["aten::mul.out"])


def test_torch_is_never_imported():
    script = f"""
import sys, types, opsel
model = types.SimpleNamespace(buffer=open({str(ADD)!r}, "rb").read())
assert opsel.check(model, against=model).ok
print([name for name in ("torch", "executorch") if name in sys.modules])"""
    assert run(sys.executable, "-c", script).strip() == "[]"


def test_a_model_is_exported_and_checked_with_no_file(here):
    need_package("executorch")
    import torch
    from executorch.exir import ExecutorchBackendConfig, to_edge

    class Net(torch.nn.Module):
        def forward(self, x):
            return torch.sin(x + x)

    edge = to_edge(torch.export.export(Net(), (torch.ones(2, 2),)))
    with pytest.raises(opsel.OpselError) as caught:
        opsel.check(edge)
    assert "to_executorch()" in caught.value.hint
    manager = edge.to_executorch(ExecutorchBackendConfig(emit_stacktrace=True))

    assert opsel.check(manager).ok
    [gap] = opsel.check(manager, against=ADD).gaps
    line = inspect.getsourcelines(Net.forward)[1] + 1
    assert (gap.name, gap.calls[0].source.line) == ("aten::sin.out", line)
    assert opsel.load({"sin.out": [torch.float16]}).selection.operators[gap.name].dtypes == {
        opsel.DType.Half
    }
    assert list(here.iterdir()) == []
