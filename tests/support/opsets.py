"""Runs `opsel coverage` and reads its report, and exports the models that its tests need."""

import json

from support import MODELS, REPO, need_package, opsel

CHROMIUM = REPO / "examples/opsets/chromium-158-linux-cpu.json"
STATUS = {"fits": 0, "does not fit": 1, "undecided": 3}


def report(selector, opset, *options):
    """Return one set's part of the JSON report, checked against the schema and the exit status."""
    is_model = isinstance(selector, str) and selector.endswith(".pte")
    selector = MODELS / selector if is_model else selector
    result = opsel("coverage", selector, "--opset", opset, *options, "--format", "json")
    assert result.stdout, result.stderr
    [found] = result.json("coverage")["opsets"]
    assert result.status == STATUS[found["answer"]]
    return found


def finding(found, operator):
    """Return the worst finding on an operator."""
    return next(entry for entry in found["findings"] if entry["operator"] == operator)


def write_json(path, value):
    path.write_text(json.dumps(value), encoding="utf-8")
    return path


def chromium_limits():
    return json.loads(CHROMIUM.read_text(encoding="utf-8"))


def export(path, function, *inputs, dynamic_shapes=None, source_lines=False, **compile_options):
    """Write a module, or a function of tensors, as a .pte with the real exporter."""
    need_package("executorch")
    import torch
    from executorch.exir import EdgeCompileConfig, ExecutorchBackendConfig, to_edge

    class Wrapper(torch.nn.Module):
        def forward(self, *args):
            return function(*args)

    module = function if isinstance(function, torch.nn.Module) else Wrapper()
    if dynamic_shapes and module is not function:
        dynamic_shapes = {"args": dynamic_shapes}
    program = torch.export.export(module.eval(), inputs, dynamic_shapes=dynamic_shapes)
    edge = to_edge(program, compile_config=EdgeCompileConfig(**compile_options))
    path.write_bytes(
        edge.to_executorch(ExecutorchBackendConfig(emit_stacktrace=source_lines)).buffer
    )
    return path
