"""A damaged ELF file or linker map gets one clear message, and never a wrong figure."""

import random
import re
import shutil
import struct

import pytest

from opsel.binary import limits
from opsel.binary.elf import MOST_SECTIONS, read_elf
from support import REPO, need_program, opsel
from support.binaries import compile_object
from support.cmake import run
from support.firmware import binutils_size, copy_without_map, program_report
from support.selections import refusal

LINKERS = ["cortex-m4", "host-gold", "host-lld"]


def map_of(path):
    return path.with_name(f"{path.name}.map")


@pytest.mark.parametrize("share", [0.001, 0.1, 0.5, 0.999])
def test_a_program_that_is_cut_short(linker, here, share):
    data = linker.link().read_bytes()
    (here / "cut.elf").write_bytes(data[: int(len(data) * share)])
    assert re.search(r"cut\.elf: .*cut short", refusal("size", "cut.elf"))


def test_many_symbols_that_share_one_long_name(linker, here):
    long_name = "x" * 60_000
    labels = "".join(f".global s{number}\ns{number}:\n" for number in range(2000))
    (here / "names.s").write_text(f".data\n{labels}.global {long_name}\n{long_name}: .word 0\n")
    data = bytearray(linker.link(link=(here / "names.s", "-Wl,--undefined=s0")).read_bytes())
    sections = {section.name: section for section in read_elf(bytes(data), "").sections}
    name_at = (
        data.index(long_name.encode(), sections[".strtab"].offset) - sections[".strtab"].offset
    )
    table = sections[".symtab"]
    for offset in range(table.offset, table.offset + table.size, 16):
        struct.pack_into("<I", data, offset, name_at)
    (here / "app.elf").write_bytes(data)
    assert "names are far longer than the file" in refusal("size", "app.elf")


def test_files_that_are_not_linked_programs(linker, here):
    path, objcopy = linker.link(), need_program("arm-none-eabi-objcopy")
    run(objcopy, "--only-keep-debug", path, "app.debug")
    assert "only debug information" in refusal("size", "app.debug")
    for kind in ("ihex", "binary"):
        run(objcopy, "-O", kind, path, "image")
        assert "the ELF file that the linker wrote" in refusal("size", "image")
    assert "not a linked program" in refusal("size", compile_object("one.o", "int one;"))


@pytest.mark.parametrize("toolchain", LINKERS)
def test_a_map_that_is_cut_anywhere_is_refused_or_loses_nothing(linker, here, toolchain):
    path = linker.link(toolchain)
    whole, data = program_report(path), map_of(path).read_bytes()
    refused = 0
    for size in range(0, len(data), len(data) // 25):
        (here / "cut.map").write_bytes(data[:size])
        result = opsel("size", path, "--map=cut.map", "--format=json")
        if result.status:
            assert re.fullmatch(r"opsel: error: cut\.map: .*\n.*-Wl,-Map.*\n", result.stderr)
            refused += 1
        else:
            assert result.json()["programs"][str(path)] == {**whole, "map": "cut.map"}
    assert refused > 12


@pytest.mark.parametrize("toolchain", LINKERS)
def test_a_map_that_lost_lines_in_the_middle_is_refused(linker, here, toolchain):
    path = linker.link(toolchain)
    text = map_of(path).read_text()
    start, end = (text.rindex("\n", 0, text.rindex(name)) for name in ("add_out", "tanh_out"))
    (here / "holed.map").write_text(text[:start] + text[end:])
    assert "the map is damaged" in refusal("size", path, "--map=holed.map")


def test_the_map_of_another_link(linker, here):
    copy_without_map(linker.link(), here)
    shutil.copy(map_of(linker.link(without="mul")), "app.map")
    assert "is not from the link that made app.elf" in refusal("size", "app.elf", "--map=app.map")
    # A map that was only found beside the program must not stop the report.
    result = opsel("size", "app.elf", "--format=json")
    assert "warning: app.map is not used" in result.stderr
    assert result.json()["programs"]["app.elf"]["map"] is None


def test_what_is_no_map(linker, here):
    path = linker.link()
    (here / "source.map").write_text('{"version": 3, "mappings": "AAAA"}')
    assert "not a linker map of GNU ld" in refusal("size", path, "source.map")
    assert "binary data" in refusal("size", path, "--map", path)


@pytest.mark.parametrize("limit", ["CODE_BYTES", "SYMBOLS", "MAP_BYTES", "MAP_SECTIONS"])
def test_input_past_a_limit(linker, monkeypatch, limit):
    path = linker.link()
    monkeypatch.setattr(limits, limit, 50)
    assert "limit" in refusal("size", path, "--map", map_of(path))


@pytest.mark.parametrize("toolchain", ["cortex-m4", "host"])
def test_random_damage_to_a_program_gives_a_message_or_totals_that_add_up(linker, here, toolchain):
    data, generator = linker.link(toolchain).read_bytes(), random.Random(13)
    statuses = set()
    for _ in range(60):
        damaged = bytearray(data)
        # The headers and the symbols are at the two ends of the file.
        for _ in range(generator.randint(1, 12)):
            damaged[generator.randint(-5000, 200)] = generator.choice([0, 1, 128, 255])
        (here / "app.elf").write_bytes(damaged)
        statuses.add(status := opsel("size", "app.elf").status)
        if status:
            assert "app.elf" in refusal("size", "app.elf")
        else:
            program_report("app.elf")
    assert statuses == {0, 2}


def test_random_damage_to_a_map_never_changes_the_totals(linker, here):
    path, generator = linker.link(), random.Random(13)
    data, totals = map_of(path).read_bytes(), binutils_size(path)
    for _ in range(40):
        damaged = bytearray(data)
        for _ in range(generator.randint(1, 30)):
            damaged[generator.randrange(len(data))] = generator.choice(b"0f9 \n(x")
        (here / "app.map").write_bytes(damaged)
        result = opsel("size", path, "--map=app.map", "--format=json")
        if result.status:
            assert result.stderr.startswith("opsel: error: app.map: ")
        else:
            report = result.json()["programs"][str(path)]
            assert (report["flash_bytes"], report["ram_bytes"]) == totals


def test_the_docs_state_each_limit():
    page = (REPO / "docs/limits.md").read_text(encoding="utf-8")
    assert f"| a binary's code | {limits.CODE_BYTES >> 20} MiB |" in page
    assert f"| a binary's symbols | {limits.SYMBOLS:,} |" in page
    assert f"| sections of an ELF file | {MOST_SECTIONS:,} |" in page
    assert f"| a map's size | {limits.MAP_BYTES >> 20} MiB |" in page
    assert f"| sections that a map lists | {limits.MAP_SECTIONS:,} |" in page
    assert f"the first {limits.MODEL_CANDIDATES} places" in page
