"""WebNN: our own rules convert, and the browser that WEBNN_BROWSER names runs the result."""

from __future__ import annotations

import base64
import json
import os
import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from playwright.sync_api import Page, sync_playwright

from opsel.executorch.signatures import OUTPUTS
from opsel.opsets.model import OperatorSet, Outcome, Step, StepOperand
from opsets.sample import Sample, Trial
from opsets.webnn_builder import RULES, Builder, NoRuleError, Operand, require

FLAGS = ["--enable-features=WebMachineLearningNeuralNetwork", "--disable-gpu"]
REPLAY = Path(__file__).with_name("webnn_replay.js").read_text(encoding="utf-8")
# The set lists these operands in another order than the method takes them.
ARGUMENT_ORDER = {"where": ["condition", "trueValue", "falseValue", "output"]}
SET_THEIR_RANK = ("reshape", "expand")

for part in ("math", "layers", "movement", "quantization"):
    import_module(f"opsets.webnn_{part}")


@cache
def page() -> Page:
    """WebNN needs a secure context. The page is answered in the browser, not by a server."""
    chromium = sync_playwright().start().chromium
    opened = chromium.launch(executable_path=os.environ["WEBNN_BROWSER"], args=FLAGS).new_page()
    opened.route("**/*", lambda route: route.fulfill(body="", content_type="text/html"))
    opened.goto("http://localhost/")
    return opened


def describe() -> str:
    """Name the tools, for the table's `measured_with`."""
    return f"model-written rules, run in Chromium {page().context.browser.version} (CPU)"


def lower(sample: Sample, opset: OperatorSet) -> Trial:
    """Convert one sample and run it."""
    builder = Builder(sample.expected()[0], sample.all_results)
    ranks: dict[int, str] = {}
    try:
        outputs = _record(sample.with_float_parameters(), builder, ranks)
    except NoRuleError as reason:
        return Trial(Outcome.MISSING, note=str(reason))
    calls = list(builder.calls)
    # A graph's output cannot be a bare constant.
    wrapped = [builder.identity(output) if output.dtype else output for output in outputs]
    job = {"calls": _without_unread_inputs(builder), "outputs": wrapped}
    text = json.dumps(job, default=lambda operand: {"call": operand.call, "item": operand.item})
    answer = page().evaluate(REPLAY, json.loads(text))
    if "values" not in answer:
        print(sample.operator, answer.get("rejected") or answer["refused"], file=sys.stderr)
    if "rejected" in answer:
        return Trial(Outcome.FAILED, note="the sample is outside Chromium's limits")
    steps = list(_steps(calls, answer["types"], ranks, builder.out.ndim, opset))
    if "refused" in answer:
        return Trial(Outcome.REFUSED, steps, note="Chromium refused to build the sample")
    return Trial(Outcome.VERIFIED, steps, [_array(value) for value in answer["values"]])


def _record(sample: Sample, builder: Builder, ranks: dict[int, str]) -> list[Operand]:
    """Apply the rule. `ranks` gets the ATen name of each call that is an argument or result."""

    def operand(name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [operand(name, item) for item in value]
        if not torch.is_tensor(value):
            return value
        made = builder.tensor("constant" if name in sample.constants else "input", value)
        ranks[made.call] = name
        return made

    require(sample.operator in RULES, "")
    arguments = [operand(name, value) for name, value in sample.with_defaults().items()]
    result = RULES[sample.operator](builder, *arguments)
    results = result if isinstance(result, tuple) else (result,)
    outputs = []
    for name, returned in zip(OUTPUTS, results, strict=False):
        for item in returned if isinstance(returned, list) else [returned]:
            ranks[item.call] = name
            outputs.append(item)
    return outputs


def _operands(args: list[Any]) -> Iterator[Operand]:
    for value in args:
        if isinstance(value, Operand):
            yield value
        elif isinstance(value, list | dict):
            yield from _operands(list(value.values()) if isinstance(value, dict) else value)


def _without_unread_inputs(builder: Builder) -> list[tuple[str, list[Any]]]:
    """`dispatch` rejects an input that the graph does not read."""
    read = {operand.call for _, args in builder.calls for operand in _operands(args)}
    return [
        ("constant" if method == "input" and place not in read else method, args)
        for place, (method, args) in enumerate(builder.calls)
    ]


def _steps(
    calls: list[tuple[str, list[Any]]],
    types: list[tuple[str, int]],
    named: dict[int, str],
    out_rank: int,
    opset: OperatorSet,
) -> Iterator[Step]:
    """Each rank is traced to the ATen operand that it follows, so a step holds for other ranks."""
    ranks: dict[int, int | str] = dict(named)
    for place, (method, args) in enumerate(calls):
        dtype, rank = types[place]
        if method in SET_THEIR_RANK:
            ranks.setdefault(place, "out" if rank == out_rank else rank)
        alike = (ranks[source.call] for source in _operands(args) if types[source.call][1] == rank)
        ranks.setdefault(place, next(alike, rank))
        if method in ("input", "constant"):
            continue
        *names, output = ARGUMENT_ORDER.get(method, opset.operators[method].operands)
        given = list(zip(names, args, strict=False))
        if isinstance(args[-1], dict):
            given = [*given[: len(args) - 1], *args[-1].items()]
        operands = [
            StepOperand(name, types[source.call][0], ranks[source.call])
            for name, value in given
            for source in _operands([value])
        ]
        yield Step(method, (*dict.fromkeys(operands), StepOperand(output, dtype, ranks[place])))


def _array(value: dict[str, Any]) -> Any:
    data = base64.b64decode(value["data"])
    return np.frombuffer(data, value["dataType"]).reshape(value["shape"])
