import json
import shutil

import pytest

from support import DATA, MODELS, opsel

CASES = json.loads((DATA / "selector-cases.json").read_text(encoding="utf-8"))["cases"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: " ".join(case["args"])[:50])
def test_selector_case(case, here):
    (here / "models").mkdir()
    for model in (*MODELS.glob("add*"), *MODELS.glob("linear*"), *MODELS.glob("*.ptd")):
        shutil.copy(model, here / "models")
    for name, text in case.get("files", {}).items():
        (here / name).write_bytes(text.encode())
    result = opsel("inspect", "--format", "json", *case["args"])
    assert result.status == case.get("exit", 0), result.stderr
    if result.status:
        assert case["stderr_has"].lower() in result.stderr.lower()
        return
    report = result.json("inspect")
    assert {name: one["dtypes"] for name, one in report["operators"].items()} == case["operators"]
    assert report["include_all_operators"] == case.get("include_all", False)
