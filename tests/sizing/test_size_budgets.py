"""`opsel size --baseline`, and the limits on flash, RAM and growth."""

import shutil

import pytest

from support import MODELS, opsel
from support.firmware import binutils_size, copy_without_map, program_report, size_report
from support.programs import program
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
    assert text.splitlines()[1].split()[:2] == ["flash", f"+{grown:,}"]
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


def folder_of(path, **models):
    """Copy models into a folder. `vad="add"` gives `vad.pte` with the bytes of `add.pte`."""
    for name, source in models.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(MODELS / f"{source}.pte", path / f"{name}.pte")


def file_size(name):
    return (MODELS / f"{name}.pte").stat().st_size


@pytest.mark.parametrize("memory", ["flash", "ram"])
def test_models_that_fit_alone_must_fit_together(here, memory):
    folder_of(here / "models", one="keyword_spotting", two="keyword_spotting")
    each = size_report(KEYWORD_SPOTTING)["total"][f"{memory}_bytes"]
    over = opsel("size", "models", f"--max-{memory}={2 * each - 1}")
    assert over.status == 1 and over.stdout.startswith("Over budget: 2 models together")
    within = opsel("size", "models", f"--max-{memory}={2 * each}")
    assert within.status == 0 and within.stdout.count("Within budget") == 1
    assert opsel("size", "models", f"--max-{memory}={each}", "--separately").status == 0
    assert opsel("size", "models", f"--max-{memory}={each - 1}", "--separately").status == 1


def test_growth_is_limited_to_the_byte_or_by_a_percentage(linker):
    old, new = linker.link(without="relu"), linker.link()
    before, after = (binutils_size(path)[0] for path in (old, new))
    percent = 100 * (after - before) / before
    limits = {after - before: 0, after - before - 1: 1, f"{percent + 0.1:.2f}%": 0}
    for limit, status in {**limits, f"{percent - 0.1:.2f}%": 1}.items():
        result = opsel("size", new, "--baseline", old, "--max-growth", limit)
        assert (
            result.status == status and f"flash grew by {after - before:,} bytes" in result.stdout
        )
    assert opsel("size", old, "--baseline", new, "--max-growth=0").status == 0


def test_growth_of_ram_alone_is_over_the_limit(linker):
    args = (linker.link(flags=("-DSLOTS=2000",)), "--baseline", linker.link(), "--max-growth=4K")
    budgets = size_report(*args, status=1)["budgets"]
    assert {budget["memory"]: budget["within"] for budget in budgets} == {
        "flash": True,
        "ram": False,
    }


def test_a_limit_on_growth_needs_a_baseline_and_a_size():
    assert "needs a baseline" in refusal("size", KEYWORD_SPOTTING, "--max-growth=5%")
    for text in ("", "%", "-5%", "5%%", "nan%"):
        args = (KEYWORD_SPOTTING, "--baseline", KEYWORD_SPOTTING, f"--max-growth={text}")
        assert "is not a size" in refusal("size", *args)


def test_folders_are_compared_by_each_models_path(here):
    folder_of(here / "old", **{"a/m": "add", "b/m": "add", "gone": "keyword_spotting"})
    folder_of(here / "new", **{"a/m": "add", "b/m": "add_mul", "fresh": "add"})
    totals = size_report("new", "--baseline=old")["growth"]["totals"]
    files = {name: change["growth"] for name, change in totals.items() if "file_bytes" in name}
    assert files == {
        "b/m.pte: file_bytes": file_size("add_mul") - file_size("add"),
        "fresh.pte: file_bytes": file_size("add"),
        "gone.pte: file_bytes": -file_size("keyword_spotting"),
    }
    assert totals["flash_bytes"]["growth"] == sum(files.values())
    assert opsel("size", "new", "--baseline=old", "--max-growth=0").status == 0
    budgets = size_report("new", "--baseline=old", "--max-growth=0", "--separately", status=1)
    over = {budget["file"] for budget in budgets["budgets"] if not budget["within"]}
    assert over == {"new/b/m.pte", "new/fresh.pte"}


def test_the_rest_of_a_baselines_folder_does_not_hide_a_models_growth(here):
    folder_of(here / "old", m="add", other="keyword_spotting")
    folder_of(here / "new", m="add_mul", fresh="add")
    (flash, _) = size_report("new/m.pte", "--baseline=old", "--max-growth=0", status=1)["budgets"]
    assert flash["baseline"] == file_size("add")
    for args in (
        ["new/fresh.pte", "--baseline=old"],
        ["new/m.pte", "new/fresh.pte", "--baseline=old/other.pte"],
    ):
        assert "has the name of a given one" in refusal("size", *args)


def test_a_binarys_baseline_in_a_folder_has_its_name(linker, here):
    new, old = linker.link(), linker.link(without="relu")
    assert size_report(new, "--baseline", old.parent) == size_report(new, "--baseline", old)
    assert "app.elf" in refusal("size", new, "--baseline", here)
    assert "one program with another" in refusal("size", new, old, "--baseline", old)


def test_the_growth_of_a_delegates_memory_is_undecided(here):
    for name, calls in (("old.pte", 1), ("new.pte", 2)):
        (here / name).write_bytes(program(calls=calls, backends=["QnnBackend"]))
    result = opsel("size", "new.pte", "--baseline=old.pte", "--max-growth=1M")
    assert result.status == 3 and "without the memory of QnnBackend" in result.stdout
    assert opsel("size", "old.pte", "--baseline=old.pte", "--max-growth=0").status == 0
