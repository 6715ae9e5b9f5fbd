"""The record is small, survives every linker, and stays readable."""

import zlib

import pytest

from opsel.builds.binaries import Sought, read_binaries
from opsel.emit.note import record_source
from opsel.selection.stored import packed
from support import MODELS, need_program
from support.binaries import CORTEX_M, HOST, compile_object
from support.checks import generated, record
from support.cmake import run

KEYWORD_SPOTTING = MODELS / "keyword_spotting.pte"
LINES = ("opsel.release=1.4", 'opsel.backend=")*/ \\ ??/ \n\0 é \ud800')
BARE = ("-nostdlib", "-Wl,--entry=main,--gc-sections")
SCRIPT = """SECTIONS {
  .text : { *(.text*) } .rodata : { *(.rodata*) } .init_array : { KEEP(*(.init_array*)) }
  .data : { *(.data*) } .bss : { *(.bss*) }
  /DISCARD/ : { *(.comment .ARM.* .glue_7* .vfp11_veneer .v4_bx .iplt .rel.* .igot*) }
}"""
TARGETS = {
    "gcc": (HOST, "-Wl,--gc-sections"),
    "gcc-lto": ((*HOST, "-flto"), "-Wl,--gc-sections", "-s"),
    "clang-lto": (("clang++", "-flto"), "-fuse-ld=lld", "-Wl,--gc-sections"),
    "no-orphans": (CORTEX_M, *BARE, "-Wl,--orphan-handling=error", "-Tboard.ld"),
    "apple": (
        ("clang++", "--target=arm64-apple-macos12", "-Wno-stdlibcxx-not-found"),
        *("-fuse-ld=lld", "-nostdlib", "-Wl,-platform_version,macos,12.0,12.0,-dead_strip"),
    ),
    "windows": (
        ("clang++", "--target=x86_64-pc-windows-msvc"),
        *("-fuse-ld=lld", "-nostdlib", "-Wl,/entry:main,/subsystem:console,/opt:ref"),
    ),
}
STRICT = ("-Wall", "-Wextra", "-Werror", "-ffreestanding")


def linked(target, folder, *sources):
    compiler, *flags = TARGETS[target]
    (folder / "board.ld").write_text(SCRIPT)
    objects = [
        compile_object(f"{number}.o", source, compiler, *STRICT)
        for number, source in enumerate(sources)
    ]
    run(need_program(compiler[0]), *compiler[1:], *objects, *flags, "-o", "app.exe")
    return folder / "app.exe"


def application():
    header = generated("opsel_memory.h", KEYWORD_SPOTTING).replace("#pragma once", "")
    return header + 'extern "C" int main() { return OPSEL_PLANNED_BYTES; }'


@pytest.mark.parametrize("target", TARGETS)
def test_the_record_and_the_headers_mark_are_linked(target, here):
    data = linked(target, here, application(), record_source(LINES)).read_bytes()
    (binary,) = read_binaries(memoryview(data), "app.exe", Sought(frozenset(), frozenset()))
    assert binary.records == {LINES}
    (pools,) = binary.header_pools
    assert pools is None if target == "windows" else pools.planned_buffers == (2560,)


def test_the_header_is_c_too_and_may_be_included_by_several_files(here):
    (here / "opsel_memory.h").write_text(generated("opsel_memory.h", KEYWORD_SPOTTING))
    (here / "a.c").write_text('#include "opsel_memory.h"\nint main(void) { return 0; }')
    (here / "b.c").write_text('#include "opsel_memory.h"\n')
    run(need_program("gcc"), "-std=c99", "-pedantic", "-Wundef", *STRICT, "a.c", "b.c")


def test_it_adds_at_most_256_bytes_to_firmware(here):
    def flash(*sources):
        report = run(need_program("arm-none-eabi-size"), linked("no-orphans", here, *sources))
        return int(report.splitlines()[1].split()[3])

    without = flash('extern "C" int main() { return 2560; }')
    assert 0 < flash(application(), record(KEYWORD_SPOTTING)) - without <= 256


def test_it_holds_no_path(here):
    (here / "secret").mkdir()
    (here / "secret/mine.pte").write_bytes(KEYWORD_SPOTTING.read_bytes())
    assert record(here / "secret/mine.pte") == record(KEYWORD_SPOTTING)


def test_the_dictionary_that_shipped_records_need_never_changes():
    assert zlib.crc32(packed._dictionary()) == 0xDD7FE3ED
