"""The report of `opsel coverage`: causes, the change that mends each, and where to make it."""

import pytest

from opsel.files.terminal import Style
from opsel.opsets.api import coverage
from opsel.opsets.coverage.report import coverage_text
from opsel.opsets.shipped import SET_NAMES
from opsel.selection.loading import load
from support import DATA, MODELS, need_package, opsel
from support.opsets import export, report


def test_berts_int64_findings_are_one_cause_that_names_where_int64_comes_in():
    cause = report("bert.pte", "webnn")["causes"][0]
    assert cause["change"] == "Use int32 in place of int64"
    assert len(cause["operators"]) == 10
    entries = cause["comes_in_through"]
    assert [entry["input"] for entry in entries if entry["kind"] == "input"] == [0, 1]
    makers = {entry["call"]["operator"] for entry in entries if entry["kind"] == "result"}
    assert makers == {"aten::arange.start_out"}


def test_the_text_leads_with_the_answer_and_then_the_change():
    blocks = opsel("coverage", MODELS / "bert.pte", "--opset", "webnn").stdout.split("\n\n")
    assert blocks[0].splitlines()[0].endswith(": does not fit")
    assert blocks[1].startswith("Use int32 in place of int64.\n")
    assert "\n".join(blocks).count("no int64") == 1


@pytest.fixture(scope="module")
def small_models():
    paths = [path for path in MODELS.glob("*.pte") if "32_layers" not in path.name]
    return load(*paths, keep_programs=True)


@pytest.mark.parametrize("opset", SET_NAMES)
def test_every_finding_that_does_not_fit_has_a_cause(small_models, opset):
    [found] = coverage(small_models, opset).sets
    unfit = {entry for entry in found.findings if not entry.judgement.verdict.fits}
    assert unfit == {entry for cause in found.causes for entry in cause.findings}
    assert unfit and all(cause.change and cause.problem for cause in found.causes)


@pytest.mark.parametrize("sets", [["webnn"], ["webnn", "tosa"]], ids=["alone", "side by side"])
def test_limited_and_missing_stand_out_on_a_terminal(sets):
    result = coverage(load(MODELS / "bert.pte", "aten::topk.values", keep_programs=True), *sets)
    text = coverage_text(result, Style(colour=True))
    assert "\x1b[31mlimited\x1b[0m" in text and "\x1b[31mmissing\x1b[0m" in text
    assert "mdirect" not in text
    assert "\x1b" not in coverage_text(result, Style(colour=False))


def test_coverage_points_to_the_same_place_as_why(tmp_path):
    need_package("torch")
    import torch

    class TwoLargest(torch.nn.Module):
        def forward(self, data):
            return torch.topk(data.relu(), 2)[0]

    model = export(tmp_path / "m.pte", TwoLargest(), torch.ones(4), source_lines=True)
    why = opsel("why", "aten::topk.values", model).stdout
    text = opsel("coverage", model, "--opset", "webnn").stdout
    for place in ("instruction 1: Float[4] -> Float[2], Long[2]", __file__, "return torch.topk("):
        assert place in why and place in text
    assert "emit_stacktrace" not in text
    [cause] = report(model, "webnn")["causes"]
    assert cause["sites"][0]["source"]["file"] == __file__


@pytest.mark.parametrize("opset", ["webnn", "tosa", "tosa-fp"])
def test_int32_tokens_mend_a_language_model(opset):
    assert report(DATA / "networks/language_model_int32.pte", opset)["answer"] == "fits"
