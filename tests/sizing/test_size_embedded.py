"""`opsel size` on what `opsel embed` wrote, linked with ExecuTorch's wheel."""

import json

from support import MODELS, opsel
from support.embedding import compile_c, compile_models, link_with_kernels
from support.firmware import program_report

KEYWORD_SPOTTING = MODELS / "keyword_spotting.pte"


def built(folder, *names):
    """Link a program that runs these models, each of which was embedded in a folder of its name."""
    includes = "".join(f'#include "{name}/{name}.h"\n' for name in names)
    calls = " || ".join(f"{name}_init() || {name}_forward()" for name in names)
    (folder / "main.c").write_text(f"{includes}int main(void) {{ return {calls}; }}\n")
    sources = [folder / name / f"{name}.cpp" for name in names]
    sources += folder.glob("*/opsel_direct_tensors.cpp")
    models = compile_models(folder, *sources, flags=("-Os",))
    return link_with_kernels(folder / "app", compile_c(folder / "main.c"), models)


def test_an_embedded_model_and_its_memory_are_the_models(here):
    assert opsel("embed", f"kws={KEYWORD_SPOTTING}", "-o", "kws").status == 0
    report = program_report(built(here, "kws"))
    assert next(part for part in report["largest"] if part["group"] == "models") == {
        "group": "models",
        "operator": "",
        "name": "opsel_kws_model",
        "flash": KEYWORD_SPOTTING.stat().st_size,
        "ram": 0,
    }
    # Its loader is a part of the runtime.
    assert report["groups"]["models"] == KEYWORD_SPOTTING.stat().st_size
    assert report["ram_groups"]["models"] >= 2560 + 6160
    assert report["ram_groups"]["application"] < 100


def test_direct_calls_have_their_operators_and_are_not_taken_for_unused(here):
    assert opsel("embed", f"kws={KEYWORD_SPOTTING}", "-o", "kws", "--direct").status == 0
    assert opsel("embed", f"adder={MODELS / 'add.pte'}", "-o", "adder").status == 0
    report = program_report(built(here, "kws", "adder"))
    expected = json.loads((MODELS / "expected.json").read_text())[KEYWORD_SPOTTING.name]
    # The permutation of a constant is done when the model is embedded.
    assert report["operators"].keys() == {*expected["operators"]} - {"aten::permute_copy.out"}
    parts = {part["name"]: part for part in report["largest"]}
    for name, entry in report["operators"].items():
        assert parts[f"{name} (kernel)"]["operator"] == name
        assert entry["bytes"] >= parts[f"{name} (kernel)"]["flash"] > 50
    assert parts["opsel_kws_weights"]["group"] == "models"
    assert not {"operators", "prims", "registry"} & {item["topic"] for item in report["advice"]}
