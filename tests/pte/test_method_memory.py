"""The calculated memory of a method, against measurements and against the wheel's runtime."""

import json
import re

import pytest

import opsel as library
from support import DATA, MODELS, SHARED, need_package, need_program, opsel
from support.cmake import run, sdk_flags
from support.delegates import delegating

MEASURED = json.loads((MODELS / "memory.json").read_text())


def methods_of(path, **options):
    return library.size(path, **options).models[str(path)].methods


@pytest.mark.parametrize("model", MEASURED)
def test_the_figures_are_those_measured_on_both_pointer_sizes(model):
    for bits in ("32", "64"):
        methods = methods_of(MODELS / model, pointer_size=int(bits) // 8)
        assert {
            name: (method.planned_bytes, method.method_pool_bytes)
            for name, method in methods.items()
        } == {
            name: (entry["planned_bytes"], entry["method_pool_bytes"][bits])
            for name, entry in MEASURED[model].items()
        }


@pytest.fixture(scope="module")
def load_methods(tmp_path_factory):
    """Return a function that loads (file, method, pool, temp) rows, and gives what each took."""
    folder = need_package("executorch") / "lib"
    binary = tmp_path_factory.mktemp("memory") / "load_methods"
    link = (f"-L{folder}", "-lexecutorch", f"-Wl,-rpath,{folder}", "-o", binary)
    run(need_program("g++"), *sdk_flags(), DATA / "memory/load_methods.cpp", *link)

    def load(rows):
        selection = library.load(*{row[0] for row in rows}).selection
        lines = "".join(f"{name} {pool} {temp} {path}\n" for path, name, pool, temp in rows)
        output = run(binary, *selection.operators, *selection.backends, input=lines)
        return list(map(int, re.findall(r"(?m)^pool (\S+)", output)))

    return load


@pytest.fixture(scope="module")
def methods(programs):
    """Each method that loads without a delegate or a .ptd file, with its file and its name."""
    models = library.size(*(path for path in programs if SHARED not in path.parents)).models
    return [
        (path, name, method)
        for path, model in models.items()
        for name, method in model.methods.items()
        if not method.delegates and not model.external_weight_bytes and path.endswith(".pte")
    ]


def test_the_runtime_takes_exactly_the_pool_given_the_stated_temp_pool(load_methods, methods):
    rows = [(path, name, size.pool[8], size.load_temp[8]) for path, name, size in methods]
    assert len(rows) > 490
    assert load_methods(rows) == [pool for _, _, pool, _ in rows]


def test_the_pool_without_a_temp_allocator_is_enough(load_methods, methods):
    rows = [(path, name, size.pool_without_temp[8], 0) for path, name, size in methods]
    for row, taken in zip(rows, load_methods(rows), strict=True):
        assert 0.98 * row[2] <= taken <= row[2], row


def test_the_pool_is_enough_beside_a_delegate_that_takes_nothing(load_methods):
    paths = [MODELS / "linear_xnnpack.pte", *(DATA / "xnnpack").glob("*.pte")]
    sizes = [methods_of(path)["forward"] for path in paths]
    rows = [(p, "forward", s.pool[8], s.load_temp[8]) for p, s in zip(paths, sizes, strict=True)]
    # Those three words are taken only if a .ptd file is given too.
    assert load_methods(rows) == [pool - 3 * 8 for _, _, pool, _ in rows]


def test_a_delegate_and_its_scratch_buffers_take_more_from_1_6(here):
    """The figures are what load_methods.cpp prints with the wheels 1.5.1 and 1.6.0."""
    (here / "scratch.pte").write_bytes(delegating(b"1", b"2", backend="Npu", scratch=(1, 3)))
    pools = [
        methods_of(path, executorch_version=version)["forward"].pool[8]
        for path in (DATA / "cases/xnn_external.pte", "scratch.pte")
        for version in ("1.5.1", "1.6.0")
    ]
    assert pools == [312, 336, 192, 304]


@pytest.mark.parametrize(("model", "scratch"), [("top5", 1600), ("npu_one", 300_000)])
def test_the_headers_temp_pool_holds_the_scratch_of_a_call(here, model, scratch):
    assert opsel("generate", DATA / f"cases/{model}.pte", "-o", "ops").status == 0
    for target in ("armv7em-none-eabi", "aarch64-elf"):
        assert header_values("ops", ["OPSEL_LOAD_TEMP_BYTES"], f"--target={target}") == [scratch]


def test_an_older_release_has_its_own_layout():
    """The figure is what load_methods.cpp prints when it is built with the runtime of 1.0.1."""
    methods = methods_of(MODELS / "keyword_spotting.pte", executorch_version="1.0.1")
    assert methods["forward"].method_pool_bytes == 7312


def header_values(folder, names, *flags):
    source = "#include <opsel_memory.h>\n" + "".join(f"is {name}\n" for name in names)
    command = (need_program("clang"), "-E", "-P", "-ffreestanding", f"-I{folder}", *flags, "-")
    return [eval(text) for text in re.findall(r"(?m)^is (.*)", run(*command, input=source))]


@pytest.mark.parametrize(("target", "bits"), [("armv7em-none-eabi", "32"), ("aarch64-elf", "64")])
def test_the_header_gives_each_target_its_figures(here, target, bits):
    models = ("multi_method.pte", "keyword_spotting.pte")
    assert opsel("generate", *(MODELS / name for name in models), "-o", "ops").status == 0
    expected = {}
    for model in models:
        for name, entry in MEASURED[model].items():
            prefix = f"OPSEL_MODEL_{model.removesuffix('.pte')}_{name}".upper()
            expected[f"{prefix}_PLANNED_BYTES"] = entry["planned_bytes"]
            expected[f"{prefix}_METHOD_POOL_BYTES"] = entry["method_pool_bytes"][bits]
    for figure in ("PLANNED_BYTES", "METHOD_POOL_BYTES"):
        expected[f"OPSEL_{figure}"] = expected[f"OPSEL_MODEL_KEYWORD_SPOTTING_FORWARD_{figure}"]
    assert header_values("ops", expected, f"--target={target}") == list(expected.values())


def test_a_delegates_pool_has_no_value_until_the_user_gives_one(here):
    path = MODELS / "linear_xnnpack.pte"
    assert opsel("generate", path, "-o", "ops").status == 0
    with pytest.raises(NameError, match="OPSEL_DELEGATE_POOL_BYTES"):
        header_values("ops", ["OPSEL_METHOD_POOL_BYTES"])
    flags = ("--target=aarch64-elf", "-DOPSEL_DELEGATE_POOL_BYTES=1000")
    expected = methods_of(path)["forward"].pool[8] + 1000
    assert header_values("ops", ["OPSEL_METHOD_POOL_BYTES"], *flags) == [expected]
