"""`opsel why`: selectors, calls, source lines, and the dtypes that the header adds."""

import inspect
import re

import pytest

import opsel as library
from support import DATA, MODELS, need_package, opsel
from support.programs import program
from support.selections import refusal

HINT = "For source lines, export with to_executorch(ExecutorchBackendConfig(emit_stacktrace=True))."


def reason(operator, *args):
    (found,) = opsel("why", operator, *args, "--format=json").json("why")["operators"].values()
    return found


def test_selectors_and_dtypes(monkeypatch):
    monkeypatch.chdir(MODELS)
    assert opsel("why", "add.out", "add_half.pte", '{"add": "Double"}')[:2] == (
        0,
        "aten::add.out (portable): Double, Half\n"
        "  selected by add_half.pte, method forward, 1 call: Half\n"
        "    instruction 0: Half[2,2], Half[2,2] -> Half[2,2]\n"
        '  selected by {"add": "Double"}, typed as add: Double\n'
        "  the dtype header adds Float: Half is computed in Float\n"
        f"\n{HINT}\n",
    )
    (origin,) = reason("convolution", "keyword_spotting.pte")["selected_by"]
    assert (origin["method"], origin["calls"]) == ("forward", 3)
    assert opsel("why", "mul.out", "add.pte")[:2] == (1, "aten::mul.out is not selected\n")
    assert "selected by Y" in opsel("why", "mul.out", "add.pte", "Y").stdout
    assert "Did you mean" in refusal("why", "mull.out", "add.pte")


@pytest.mark.parametrize("name", ["control_flow", "multi_method", "lstm", "dynamic_shapes"])
def test_calls_agree_with_executorchs_own_reader(name):
    need_package("executorch")
    from executorch.exir._serialize._program import deserialize_pte_binary

    path = MODELS / f"{name}.pte"
    expected = {}
    for plan in deserialize_pte_binary(path.read_bytes()).program.execution_plan:
        for index, instruction in enumerate(plan.chains[0].instructions):
            if hasattr(call := instruction.instr_args, "op_index"):
                operator = plan.operators[call.op_index]
                first = getattr(plan.values[call.args[0]].val, "sizes", None)
                full_name = f"{operator.name}.{operator.overload}".rstrip(".")
                expected.setdefault(full_name, []).append((plan.name, index, first))
    loaded = library.load(path, keep_programs=True)
    assert expected.keys() == loaded.selection.operators.keys()
    for operator, places in expected.items():
        calls = library.why(operator, loaded).operators[operator].calls
        assert [(call.method, call.instruction) for call in calls] == [p[:2] for p in places]
        for call, (_, _, first) in zip(calls, places, strict=True):
            assert first is None or list(call.inputs[0].shape) == first


def test_inputs_and_outputs_are_told_apart():
    text = opsel("why", "_native_batch_norm_legit_no_training", MODELS / "resnet.pte").stdout
    assert re.search(
        r"(?m): Float\[1,(\d+),\d+,\d+\](, Float\[\1\]){4} -> (Float[^ ]+ ?){3}$", text
    )
    assert "[<=" in opsel("why", "addmm", DATA / "faults/dynamic_batch.pte").stdout


def test_a_long_list_is_cut_and_keeps_each_kind_of_call():
    path = MODELS / "llama_32_layers.pte"
    text = opsel("why", "add.out", path).stdout
    assert text.count("instruction ") == 10 and "and 218 more, which --format json lists" in text
    calls = reason("add.out", path)["calls"]
    assert len(calls) == 228
    for ranks in {tuple(len(tensor["shape"]) for tensor in call["inputs"]) for call in calls}:
        shapes = (r"\w+\[" + ",".join([r"\d+"] * rank) + r"\]" for rank in ranks)
        assert re.search(f": {', '.join(shapes)} ->", text)


def test_a_stack_trace_gives_the_users_line_and_the_layer(here):
    need_package("executorch")
    import torch
    from executorch.exir import ExecutorchBackendConfig, to_edge

    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.body = torch.nn.Sequential(torch.nn.ReLU(), torch.nn.Hardswish())

        def forward(self, x):
            x = self.body(x)
            return torch.sin(x)

    edge = to_edge(torch.export.export(Net(), (torch.ones(2, 3),)))
    config = ExecutorchBackendConfig(emit_stacktrace=True)
    (here / "net.pte").write_bytes(edge.to_executorch(config).buffer)
    line = inspect.getsourcelines(Net.forward)[1]

    assert opsel("why", "sin", "net.pte").stdout.endswith(
        f": Float[2,3] -> Float[2,3]\n      from {__file__}:{line + 2}: return torch.sin(x)\n"
    )
    text = opsel("why", "clamp.out", "net.pte").stdout
    assert f"from {__file__}:{line + 1}: x = self.body(x)\n" in text
    assert re.search(r"in PyTorch's activation\.py:\d+: return F\.hardswish\(", text)
    assert HINT not in text
    assert "F.relu(" in reason("relu", "net.pte")["calls"][0]["layer"]["code"]
    assert HINT in opsel("why", "add.out", "net.pte", MODELS / "add.pte").stdout


def test_a_methods_name_cannot_act_on_the_terminal(here):
    (here / "m.pte").write_bytes(program(method="a\x1b[2Jb"))
    assert "method a\\x1b[2Jb" in opsel("why", "add.out", "m.pte").stdout


def test_a_dtype_that_comes_through_a_shared_switch_names_the_other_operator():
    selector = '{"tanh.out": "Float", "exp.out": "Double"}'
    assert "aten::exp.out may use its switch" in reason("tanh.out", selector)["widened"]["Double"]
    assert reason("relu.out", selector, '{"relu.out": "Float"}')["widened"] == {}


def test_a_stored_selection_is_explained_with_its_scan(here):
    (here / "op_relu.cpp").write_text(
        "namespace torch::executor::native {\n"
        "Tensor& relu_out(KernelRuntimeContext& ctx, const Tensor& in, Tensor& out) {\n"
        '  ET_SWITCH_REAL_TYPES(ScalarType::Double, ctx, "relu.out", T, [&] {});\n'
        "  return out;\n}\n}\n"
    )
    selector = '{"relu.out": "Float"}'
    assert opsel("generate", selector, "-o", "plain").status == 0
    assert opsel("generate", selector, "--kernel-sources=op_relu.cpp", "-o", "read").status == 0
    assert "Double" not in (here / "plain/selected_op_variants.h").read_text()
    assert "Double" in (here / "read/selected_op_variants.h").read_text()
    assert reason("relu.out", "plain")["widened"] == {}
    assert list(reason("relu.out", "read")["widened"]) == ["Double"]
