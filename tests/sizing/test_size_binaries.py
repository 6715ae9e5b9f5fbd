"""`opsel size` on linked programs: the totals, the groups and each operator's bytes."""

import json
import shutil

import pytest

import opsel as library
from support import MODELS, need_program, opsel
from support.cmake import run
from support.firmware import (
    KERNELS,
    PRIMS,
    TOOLCHAINS,
    binutils_size,
    copy_without_map,
    program_report,
)
from support.selections import refusal

OPERATORS = {*(f"aten::{name}.out" for name in KERNELS), *PRIMS}


def group_of(report):
    return {part["name"]: part["group"] for part in report["largest"]}


def assert_near_the_saving(linker, report, toolchain, kernels=KERNELS, **options):
    whole, _ = binutils_size(linker.link(toolchain, **options))
    for name in kernels:
        saved = whole - binutils_size(linker.link(toolchain, without=name, **options))[0]
        assert report["operators"][f"aten::{name}.out"]["bytes"] == pytest.approx(saved, rel=0.15)


@pytest.mark.parametrize("toolchain", TOOLCHAINS)
def test_totals_are_binutils_and_an_operator_costs_what_leaving_it_out_saves(linker, toolchain):
    path = linker.link(toolchain)
    report = program_report(path)
    assert (report["flash_bytes"], report["ram_bytes"]) == binutils_size(path)
    assert report["map"] == f"{path}.map"
    assert report["operators"].keys() == OPERATORS
    # On a host, tanh also needs an entry for a shared library, which is no piece of the program.
    kernels = ("mul", "relu") if "host" in toolchain else ("mul", "relu", "tanh")
    assert_near_the_saving(linker, report, toolchain, kernels)


@pytest.mark.parametrize("toolchain", ["cortex-m4", "host", "host-gold", "host-lld", "thumb-lld"])
@pytest.mark.parametrize("has_map", [True, False])
def test_each_name_is_in_its_group(linker, tmp_path, toolchain, has_map):
    path = linker.link(toolchain)
    report = program_report(path if has_map else copy_without_map(path, tmp_path))
    expected = {
        "torch::executor::native::add_out": "kernels",
        "torch::executor::broadcast": "kernels",
        "torch::executor::function::prim_ops": "prims",
        "executorch::runtime::execute": "runtime",
        "the_model": "models",
        "main": "application",
    }
    assert expected.items() <= group_of(report).items()
    assert report["groups"]["models"] == (MODELS / "add.pte").stat().st_size
    assert report["ram_groups"]["application"] >= 4000
    assert (report["largest_in_ram"][0]["name"], report["largest_in_ram"][0]["ram"]) == (
        "arena",
        4000,
    )
    assert any("no linker map" in caveat for caveat in report["caveats"]) != has_map


@pytest.mark.parametrize("toolchain", ["host", "host-gold", "host-lld"])
def test_the_dynamic_loaders_tables_are_no_librarys(linker, toolchain):
    assert (
        group_of(program_report(linker.link(toolchain)))["(tables of the dynamic loader)"]
        == "other"
    )


def test_the_index_of_the_unwind_tables_goes_with_each_function(linker):
    parts = library.size(linker.link("host")).programs.popitem()[1].parts
    entries = {part.operator: part.flash for part in parts if ".eh_frame_hdr" in part.name}
    assert entries["aten::relu.out"] == 8 * 3  # The wrapper, the kernel and `lookup`.


@pytest.mark.parametrize("flags", [(), ("-flto",)])
def test_an_array_that_only_the_c_library_seems_to_use_is_the_applications(linker, here, flags):
    """A library's constant may spell its address, while its real users go through an anchor."""
    (here / "temp.cpp").write_text(
        'static char temp[900];\nextern "C" char* __library() { return temp; }\n'
    )
    path = linker.link(flags=flags, link=(here / "temp.cpp", "-Wl,--undefined=__library"))
    largest = program_report(copy_without_map(path, here))["largest_in_ram"]
    assert {part["name"]: part["group"] for part in largest}["temp"] == "application"


def test_the_library_takes_a_binary_and_its_map_as_bytes(linker):
    path = linker.link()
    found = library.size(path.read_bytes(), linker_map=path.with_suffix(".elf.map").read_bytes())
    assert [sized.groups for sized in found.programs.values()] == [program_report(path)["groups"]]


def test_a_shared_helper_counts_once_and_a_private_one_with_its_operator(linker):
    report = program_report(linker.link())
    owners = {part["name"]: part["operator"] for part in report["largest"]}
    assert owners["torch::executor::broadcast"] == ""
    assert owners["torch::executor::lookup"] == "aten::relu.out"
    assert owners["expm1f"] == "aten::tanh.out"
    tanh = report["operators"]["aten::tanh.out"]
    assert 0 < tanh["library_bytes"] < tanh["bytes"]
    kernels = [entry for entry in report["operators"].values() if entry["group"] == "kernels"]
    assert sum(entry["bytes"] for entry in kernels) < report["groups"]["kernels"]


def test_without_a_map_library_functions_still_count_with_their_operator(linker, tmp_path):
    assert_near_the_saving(
        linker, program_report(copy_without_map(linker.link(), tmp_path)), "cortex-m4"
    )


def test_tables_that_start_up_code_fills(linker):
    flags = ("-DFILLED_AT_START_UP",)
    report = program_report(linker.link(flags=flags))
    assert report["operators"].keys() == OPERATORS
    assert_near_the_saving(linker, report, "cortex-m4", flags=flags)


@pytest.mark.parametrize("toolchain", ["cortex-m4", "host-lld"])
def test_link_time_optimisation(linker, toolchain):
    path = linker.link(toolchain, flags=("-flto",))
    report = program_report(path)
    assert (report["flash_bytes"], report["ram_bytes"]) == binutils_size(path)
    assert any("Link-time optimisation" in caveat for caveat in report["caveats"])
    assert report["operators"].keys() == OPERATORS
    assert report["operators"]["aten::relu.out"]["bytes"] > 2000
    names = {part["name"] for part in report["largest"] if part["operator"] == "aten::mul.out"}
    assert "aten::mul.out (kernel)" in names


def stripped(path, folder):
    run(need_program("arm-none-eabi-strip"), path, "-o", folder / "stripped.elf")
    return folder / "stripped.elf"


def test_a_stripped_program_has_its_totals_and_says_what_is_unknown(linker, tmp_path):
    path = stripped(linker.link(), tmp_path)
    report = program_report(path)
    assert (report["flash_bytes"], report["ram_bytes"]) == binutils_size(path)
    assert {name: entry["bytes"] for name, entry in report["operators"].items()} == dict.fromkeys(
        OPERATORS
    )
    assert report["groups"]["models"] == (MODELS / "add.pte").stat().st_size
    text = opsel("size", path).stdout
    assert "stripped" in text and "could not be assigned" in text and "unknown" in text


@pytest.mark.parametrize(
    ("toolchain", "flags"),
    [("cortex-m4", ()), ("cortex-m4", ("-DLOGGING",)), ("thumb-lld", ("-fno-function-sections",))],
)
def test_a_map_makes_up_for_the_symbols(linker, tmp_path, toolchain, flags):
    path = linker.link(toolchain, flags=flags)
    whole = program_report(path)
    report = program_report(stripped(path, tmp_path), "--map", f"{path}.map")
    assert report["groups"] == pytest.approx(whole["groups"], abs=16)
    assert [item["topic"] for item in report["advice"]] == [i["topic"] for i in whole["advice"]]
    for name, entry in whole["operators"].items():
        assert report["operators"][name]["bytes"] == pytest.approx(entry["bytes"], abs=16)


@pytest.mark.parametrize("toolchain", ["host", "host-lld", "aarch64-lld"])
@pytest.mark.parametrize("link", [(), ("-s",)])
def test_a_shared_library_calls_its_own_functions_through_stubs(linker, tmp_path, toolchain, link):
    flags = ("-fPIC", "-funwind-tables")
    path = copy_without_map(linker.link(toolchain, flags=flags, link=("-shared", *link)), tmp_path)
    report = program_report(path)
    owners = {part["name"]: part["operator"] for part in report["largest"]}
    assert owners["torch::executor::broadcast"] == ""
    assert owners["torch::executor::lookup"] == "aten::relu.out"
    expected = program_report(linker.link(toolchain))["operators"]["aten::mul.out"]["bytes"]
    assert report["operators"]["aten::mul.out"]["bytes"] == pytest.approx(expected, rel=0.15)


def test_a_stripped_programs_functions_are_found_in_its_unwind_tables(linker, tmp_path):
    report = program_report(copy_without_map(linker.link("host", link=("-s",)), tmp_path))
    assert_near_the_saving(linker, report, "host", ("mul",))


def test_instructions_that_spell_an_address_refer_to_nothing(linker):
    plain = program_report(linker.link())["operators"]["aten::relu.out"]
    path = linker.link(flags=("-DSPELLS_AN_ADDRESS",))
    assert program_report(path)["operators"]["aten::relu.out"] == plain


def test_a_table_without_a_symbol_whose_first_pointer_reads_as_text(linker, here):
    (here / "table.s").write_text(
        '.thumb\n.section .names, "a"\nname: .asciz "acme::gate.out"\n'
        '.section .text.gate, "ax"\n.type gate, %function\ngate: .space 900\n.size gate, 900\n'
        '.section .rodata.table, "a"\n.balign 4\n1: .word name, 0, gate\n'
        ".data\n.balign 4\n.global registered\nregistered: .word 1b\n"
    )
    link = (here / "table.s", "-Wl,--undefined=registered,--section-start=.names=0x204140")
    report = program_report(copy_without_map(linker.link(link=link), here))
    assert report["operators"]["acme::gate.out"]["bytes"] == pytest.approx(900 + 12, abs=16)


def test_a_map_is_found_or_given_in_each_way(linker, here):
    path = linker.link()
    copy_without_map(path, here)
    shutil.copy(f"{path}.map", "link.map")
    assert program_report("app.elf")["map"] is None
    assert program_report("app.elf", "link.map")["map"] == "link.map"
    assert program_report("app.elf", "--map=link.map")["map"] == "link.map"
    shutil.copy("link.map", "app.map")
    assert program_report("app.elf")["map"] == "app.map"
    assert "goes with exactly one program" in refusal("size", "link.map")


@pytest.mark.parametrize("toolchain", ["cortex-m4", "host-lld"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_map_as_windows_saves_it(linker, tmp_path, toolchain, encoding):
    path = linker.link(toolchain)
    text = path.with_name("app.elf.map").read_text().replace("/", "\\").replace("\n", "\r\n")
    (tmp_path / "saved.map").write_bytes(text.encode(encoding))
    saved = program_report(path, "--map", tmp_path / "saved.map")
    assert saved == {**program_report(path), "map": saved["map"]}


@pytest.mark.parametrize("section", [".data.fast", ".ramfunc"])
def test_code_that_runs_from_ram_counts_as_ram(linker, here, section):
    """Binutils counts such code as text only, and with it all of a .data that holds some."""
    (here / "fast.s").write_text(f'.section {section}, "ax"\n.global fast\nfast: .space 600\n')
    (here / "fast.ld").write_text("SECTIONS { .ramfunc 0x20100000 : AT(0x100000) { *(.ramfunc) } }")
    plain = program_report(linker.link())
    path = linker.link(link=(here / "fast.s", "-T", here / "fast.ld", "-Wl,--undefined=fast"))
    report = program_report(path)
    assert report["flash_bytes"] == binutils_size(path)[0]
    assert report["ram_bytes"] == pytest.approx(plain["ram_bytes"] + 600, abs=8)


def test_the_text_has_bars_in_proportion(linker):
    path = linker.link()
    report, text = program_report(path), opsel("size", path).stdout
    assert f"{report['flash_bytes']:,} bytes of flash, {report['ram_bytes']:,} of RAM" in text
    flash = text.split("\n\n")[1].splitlines()[1:]
    largest = report["groups"]["kernels"]
    assert flash[0].split() == ["kernels", f"{largest:,}", "#" * 24]
    for line in flash:
        *_, figure, bar = line.split()
        assert len(bar) == pytest.approx(24 * int(figure.replace(",", "")) / largest, abs=1)


def test_long_lists_are_cut_in_the_text(linker, here):
    kernels = "".join(f'{{"acme::op{number}.out", 0, run}},' for number in range(30))
    (here / "many.cpp").write_text(
        "struct Kernel { const char *name, *key; int (*function)(); };\n"
        f"int run() {{ return 0; }}\nKernel many[] = {{{kernels}}};\n"
    )
    path = linker.link(link=(here / "many.cpp", "-Wl,--undefined=many"))
    assert "(14 more, which --format json lists)" in opsel("size", stripped(path, here)).stdout
    growth = opsel("size", path, "--baseline", linker.link()).stdout.partition("bytes of flash")[0]
    assert growth.count("acme::op") == 20 and "lists 10 smaller changes" in growth


def test_a_program_gives_its_pointer_size_to_the_models(linker):
    model = MODELS / "add.pte"
    measured = json.loads((MODELS / "memory.json").read_text())["add.pte"]["forward"]
    for toolchain, bits in (("cortex-m4", "32"), ("host", "64")):
        report = opsel("size", linker.link(toolchain), model, "--format=json").json("size")
        method = report["models"][str(model)]["methods"]["forward"]
        assert method["method_pool_bytes"] == measured["method_pool_bytes"][bits]
