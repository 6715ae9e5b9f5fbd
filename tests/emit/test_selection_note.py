"""The ELF note holds the selection, survives the linker, and takes no flash."""

import pytest
from elftools.elf.elffile import ELFFile

import opsel as library
from opsel.emit.note import NOTE_FILE, note_source
from support import MODELS, need_program
from support.cmake import run

COMPILERS = [
    ["g++"],
    ["g++", "-flto", "-O2", "-s"],
    ["clang++"],
    ["arm-none-eabi-g++", "-mcpu=cortex-m4", "-nostdlib", "-Wl,--entry=main"],
]


def linked_notes(source, compiler, folder):
    (folder / NOTE_FILE).write_text(source)
    (folder / "main.cpp").write_text("int main() {}")
    program = folder / "program"
    sources = (folder / "main.cpp", folder / NOTE_FILE)
    run(need_program(compiler[0]), *compiler[1:], *sources, "-Wl,--gc-sections", "-o", program)
    with program.open("rb") as file:
        section = ELFFile(file).get_section_by_name(".note.opsel")
        assert section["sh_flags"] == 0
        return [(note["n_name"], note["n_descdata"].decode()) for note in section.iter_notes()]


@pytest.mark.parametrize("compiler", COMPILERS, ids=" ".join)
def test_the_note_is_the_selection(compiler, tmp_path):
    files = library.generate(library.load(MODELS / "llama_xnnpack.pte")).files
    notes = linked_notes(files[NOTE_FILE], compiler, tmp_path)
    assert notes == [("opsel", files["selected_operators.yaml"])]


def test_text_stays_text(tmp_path):
    text = '- "a)opsel\\"); int x; \\\\ \\n ??/ /* %0 # @ ;"\nends in )opsel\n'
    assert linked_notes(note_source(text), ["g++"], tmp_path) == [("opsel", text)]
