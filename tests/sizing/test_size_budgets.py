"""`opsel size --baseline`, `--max-flash` and `--max-ram`."""

import pytest

from support import MODELS, opsel
from support.firmware import binutils_size, copy_without_map, program_report, size_report
from support.selections import refusal

KEYWORD_SPOTTING = MODELS / "keyword_spotting.pte"


def test_a_baseline_names_the_new_operator_and_the_call_that_needs_it(linker):
    old, new = linker.link(without="relu"), linker.link()
    args = (new, KEYWORD_SPOTTING, "--baseline", old)
    growth = size_report(*args)["growth"]
    grown = binutils_size(new)[0] - binutils_size(old)[0]
    assert growth["totals"]["flash_bytes"]["growth"] == grown
    assert sum(change["growth"] for change in growth["groups"].values()) == grown
    ((name, change),) = growth["operators"].items()
    assert (name, change["old"]) == ("aten::relu.out", 0)
    assert change["growth"] == pytest.approx(grown, rel=0.05)
    assert next(iter(growth["largest"])) == "torch::executor::lookup"
    text = opsel("size", *args).stdout
    assert f"+{grown:,}" in text
    assert f"first called at {KEYWORD_SPOTTING}, forward, instruction 2: Float[" in text


def test_a_helper_that_becomes_shared_is_explained(linker):
    growth = size_report(linker.link(), "--baseline", linker.link(without="mul"))["growth"]
    assert growth["operators"]["aten::add.out"]["growth"] < -800
    assert "torch::executor::broadcast" not in growth["largest"]
    assert "starts or stops sharing" in growth["caveats"][0]


def test_what_shrank_is_negative(linker):
    growth = size_report(linker.link(without="tanh"), "--baseline", linker.link())["growth"]
    assert growth["operators"]["aten::tanh.out"]["growth"] < -2000


def test_a_copy_without_its_map_has_not_changed(linker, tmp_path):
    path = linker.link(flags=("-DLOGGING",))
    copy = copy_without_map(path, tmp_path)
    for new, old in ((path, copy), (copy, path)):
        growth = size_report(new, "--baseline", old)["growth"]
        assert growth["groups"] == growth["operators"] == growth["largest"] == {}


def test_a_model_against_its_baseline():
    args = (MODELS / "add_mul.pte", "--baseline", MODELS / "add.pte", "--pointer-size=4")
    totals = size_report(*args)["growth"]["totals"]
    assert totals["forward.method_pool_bytes"]["growth"] == 324 - 240
    assert totals["forward.planned_bytes"]["growth"] == 0


def test_a_baseline_of_another_kind_is_refused(linker):
    path = linker.link()
    for args in ((path, "--baseline", KEYWORD_SPOTTING), (KEYWORD_SPOTTING, "--baseline", path)):
        assert "one program with another" in refusal("size", *args)


@pytest.mark.parametrize("memory", ["flash", "ram"])
def test_a_limit_holds_to_the_byte(linker, memory):
    path = linker.link()
    used = program_report(path)[f"{memory}_bytes"]
    assert opsel("size", path, f"--max-{memory}={used}").status == 0
    over = opsel("size", path, KEYWORD_SPOTTING, f"--max-{memory}={used - 1}")
    assert over.status == 1 and "Over budget" in over.stdout and ", 1 over the limit" in over.stdout
    (budget,) = size_report(path, f"--max-{memory}=0", status=1)["budgets"]
    assert (budget["used"], budget["limit"], budget["within"]) == (used, 0, False)


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("64K", 65536),
        ("64 kB", 65536),
        ("64KiB", 65536),
        ("1.5M", 1572864),
        ("0x10000", 65536),
        ("0x1000B", 65547),
        ("32,000", 32000),
        ("32_000", 32000),
    ],
)
def test_a_limit_as_people_write_it(text, limit):
    assert size_report(KEYWORD_SPOTTING, "--max-flash", text)["budgets"][0]["limit"] == limit


@pytest.mark.parametrize("text", ["", "-1", "K", "1,5M", "64X", "1e9", "32.000"])
def test_a_limit_that_is_no_size_is_refused(text):
    assert "is not a size" in refusal("size", KEYWORD_SPOTTING, f"--max-flash={text}")


def test_a_models_ram_is_its_buffers_and_pools():
    report = size_report(KEYWORD_SPOTTING, "--pointer-size=4", "--max-ram=6K", status=1)
    temp = report["models"][str(KEYWORD_SPOTTING)]["methods"]["forward"]["load_temp_bytes"]
    assert report["budgets"][0]["used"] == 2560 + 4136 + temp


def test_a_models_flash_holds_its_external_weights():
    path = MODELS / "external_weights.pte"
    assert size_report(path, "--max-flash=1M")["budgets"][0]["used"] == path.stat().st_size + 80


def test_a_delegates_memory_leaves_the_ram_undecided():
    path = MODELS / "linear_xnnpack.pte"
    result = opsel("size", path, "--max-ram=1M")
    assert result.status == 3 and "without the memory of XnnpackBackend" in result.stdout
    assert opsel("size", path, "--max-ram=10").status == 1
    assert opsel("size", path, "--max-flash=1M").status == 0


def test_a_model_in_a_linked_subfolder_counts_against_the_limit(here):
    for folder, model in (("models", "add.pte"), ("elsewhere", "keyword_spotting.pte")):
        (here / folder).mkdir()
        (here / folder / model).write_bytes((MODELS / model).read_bytes())
    (here / "models/linked").symlink_to(here / "elsewhere")
    (here / "models/loop").symlink_to(here / "models")
    result = opsel("size", "models", "--max-flash", "4K")
    assert result.status == 1
    assert "keyword_spotting.pte" in result.stdout and "loop" not in result.stdout
