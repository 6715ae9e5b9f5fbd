"""`opsel size` on what phones ship: delegates, their shaders, static libraries and apps."""

import re

import pytest

from support import DATA, MODELS, need_package, need_program, opsel
from support.binaries import (
    ANDROID,
    HOST,
    compile_object,
    link,
    registration,
    static_library,
    zipped,
)
from support.cmake import run
from support.firmware import KERNELS, binutils_size, program_report, size_report
from support.programs import program
from support.selections import refusal

SHADERS = "(Vulkan's shaders)"
# A header, and one function that holds an instruction of 1,000 words. That makes 4,044 bytes.
SHADER = (
    "[1011] = {0x07230203, 0x10000, 0, 9, 0, 5 << 16 | 54, 1, 2, 0, 3, 1000 << 16,"
    " [1010] = 1 << 16 | 56}"
)
PHONE = registration(
    "aten::add.out",
    backends=["VulkanBackend", "XnnpackBackend"],
    extra=f"""
    namespace vkcompute {{ [[gnu::used]] static const unsigned add_bin{SHADER}; }}
    [[gnu::used]] static const unsigned sky_of_the_app{SHADER};
    extern "C" {{ extern const char xnn_table[3000] = {{1}}; }}
    """,
)


def phone_library(path, abi="arm64-v8a", source=PHONE):
    return link(path, source, ANDROID[abi], "-shared")


def delegate_advice(report):
    return [item for item in report["advice"] if item["topic"] == "delegate"]


def test_each_delegate_has_its_bytes_and_the_apps_shader_stays_its_own(here):
    report = program_report(phone_library("lib.so"))
    parts = {part["name"]: (part["operator"], part["flash"]) for part in report["largest"]}
    assert parts[SHADERS] == ("VulkanBackend", 4044)
    assert parts["sky_of_the_app"] == ("", 4044)
    expected = {"VulkanBackend": 4044, "XnnpackBackend": 3000}
    assert report["delegates"] == pytest.approx(expected, abs=100)


def test_a_stripped_librarys_shaders_are_found_by_their_bytes():
    path = DATA / "cases/libshaders.so"
    report = program_report(path, MODELS / "add.pte")
    assert report["largest"][0]["name"] == SHADERS and "application" not in {
        group for group, size in report["groups"].items() if size
    }
    (advice,) = delegate_advice(report)
    assert advice["fix"] == "Set EXECUTORCH_BUILD_VULKAN=OFF."
    assert advice["flash_bytes"] == report["delegates"]["VulkanBackend"] > 32_000
    assert "with 32,192 of shaders" in opsel("size", path).stdout


def test_only_a_delegate_that_no_model_uses_is_advised_against(here):
    path = phone_library("lib.so")
    (advice,) = delegate_advice(program_report(path, MODELS / "linear_xnnpack.pte"))
    assert advice["finding"] == "no model uses the delegate VulkanBackend"
    (here / "gpu.pte").write_bytes(program(backends=["VulkanBackend"]))
    assert not delegate_advice(program_report(path, MODELS / "linear_xnnpack.pte", "gpu.pte"))
    assert all("If no model" in item["fix"] for item in delegate_advice(program_report(path)))


@pytest.mark.slow
def test_most_of_the_wheels_stripped_xnnpack_is_the_delegates():
    report = program_report(need_package("executorch") / "lib/libexecutorch_backend_xnnpack.so")
    assert [*report["delegates"]] == ["XnnpackBackend"]
    assert report["delegates"]["XnnpackBackend"] > 0.6 * report["flash_bytes"]


def test_a_static_library_of_kernels(linker):
    linked = linker.link().with_suffix(".elf.map").read_text()
    path = re.search(r"\S+/libportable_kernels\.a", linked)[0]
    report = program_report(path)
    text, data, bss = map(int, run(need_program("size"), "-t", path).splitlines()[-1].split()[:3])
    assert (report["flash_bytes"], report["ram_bytes"]) == (text + data, data + bss)
    assert report["operators"].keys() == {f"aten::{name}.out" for name in KERNELS}
    assert all(entry["bytes"] > 50 for entry in report["operators"].values())
    assert "upper bounds" in report["caveats"][0]


def test_a_static_library_of_delegates(here):
    path = static_library("libphone.a", compile_object("phone.o", PHONE, ANDROID["arm64-v8a"]))
    report = program_report(path, MODELS / "linear_xnnpack.pte")
    assert report["delegates"] == {"VulkanBackend": 4044, "XnnpackBackend": 3000}
    assert [item["flash_bytes"] for item in delegate_advice(report)] == [4044]


@pytest.mark.parametrize("compiler", [HOST, ANDROID["arm64-v8a"]])
def test_a_static_library_of_bytecode_has_no_size(here, compiler):
    member = compile_object("ops.o", registration("aten::add.out"), compiler, "-flto")
    assert "bytecode from -flto" in refusal("size", static_library("libops.a", member))


@pytest.mark.parametrize(
    ("name", "folder"), [("a.aar", "jni"), ("a.apk", "lib"), ("a.aab", "base/lib")]
)
def test_an_app_is_sized_for_each_abi_with_the_models_in_it(here, name, folder):
    members = {"assets/m.pte": MODELS / "linear_xnnpack.pte", "classes.dex": b"dex\n035"}
    members["assets/m.ptd"] = bytes(500)
    expected, assets = {}, (MODELS / "linear_xnnpack.pte").stat().st_size + 500
    for abi in ("arm64-v8a", "armeabi-v7a"):
        members[f"{folder}/{abi}/libet.so"] = ours = phone_library(f"{abi}/libet.so", abi)
        members[f"{folder}/{abi}/libother.so"] = other = here / abi / "libother.so"
        source = compile_object(
            f"{abi}/other.o", "int twice(int x) { return 2 * x; }", ANDROID[abi]
        )
        run(*ANDROID[abi], "-shared", "-nostdlib", source, "-o", other)
        expected[f"{name}!{abi}"] = assets + binutils_size(ours)[0] + binutils_size(other)[0]
    report = size_report(zipped(name, members), f"--max-flash={min(expected.values())}", status=1)
    assert {name: sized["flash_bytes"] for name, sized in report["programs"].items()} == expected
    assert sorted(budget["within"] for budget in report["budgets"]) == [False, True]
    assert [*report["models"]] == [f"{name}!assets/m.pte"]
    for sized in report["programs"].values():
        assert [item["fix"] for item in delegate_advice(sized)] == [
            "Set EXECUTORCH_BUILD_VULKAN=OFF."
        ]


def test_two_apps_are_compared_by_abi(here):
    lean = phone_library("lean.so", source=registration("aten::add.out"))
    zipped("old.apk", {"lib/arm64-v8a/libet.so": lean})
    abis = {f"lib/{abi}/libet.so": phone_library(f"{abi}.so", abi) for abi in ("arm64-v8a", "x86")}
    report = size_report(zipped("new.apk", abis), "--baseline=old.apk", "--max-growth=4K", status=1)
    growth = report["growth_by_file"]
    assert growth["new.apk!arm64-v8a"]["totals"]["flash_bytes"]["old"] == binutils_size(lean)[0]
    assert growth["new.apk!arm64-v8a"]["operators"]["VulkanBackend"]["growth"] >= 4044
    assert growth["new.apk!x86"]["totals"]["flash_bytes"]["old"] == 0
    assert "two apps" in refusal("size", "new.apk", "--baseline", lean)


def test_an_app_that_cannot_be_read_whole_is_refused(here):
    assert "holds no library" in refusal("size", zipped("a.apk", {"classes.dex": b"dex"}))
    cut = (DATA / "cases/libshaders.so").read_bytes()[:9000]
    assert "a.apk!lib/x86/l.so" in refusal("size", zipped("a.apk", {"lib/x86/l.so": cut}))
