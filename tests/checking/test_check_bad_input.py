"""Damaged and oversized binaries get one message, and flash images are read as people save them."""

import random
import re
import struct

import pytest

import opsel as library
from opsel.binary import ar, containers, elf, flash, references
from opsel.builds import binaries, folders, reading
from opsel.files.limits import MIB
from opsel.selection.stored import packed
from support import REPO
from support.binaries import (
    CORTEX_M,
    compile_object,
    converted,
    link,
    registration,
    static_library,
    zipped,
)
from support.checks import stock_gaps
from support.selections import ADD, ADD_MUL, refusal

pytestmark = pytest.mark.usefixtures("here")

NO_MUL = ["operator aten::mul.out"]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """The bytes of one small build in each format."""
    folder, source = tmp_path_factory.mktemp("samples"), registration("aten::add.out")
    program = link(folder / "app", source, CORTEX_M, "-Wl,-n")
    files = {form: converted(program, folder / form, form) for form in ("ihex", "srec", "binary")}
    files["elf"] = program
    files["ar"] = static_library(folder / "lib.a", compile_object(folder / "ops.o", source))
    files["zip"] = zipped(folder / "app.zip", {"app.elf": program})
    contents = {form: path.read_bytes() for form, path in files.items()}
    return {**contents, "uf2": as_uf2(contents["binary"], 0x8000)}


def as_uf2(image, address):
    """Blocks of 8 bytes split the operator's name, so only a reader that joins them finds it."""
    starts = range(0, len(image), 8)
    return b"".join(
        struct.pack(
            "<8sIIIII4x476sI",
            b"UF2\nWQ]\x9e",
            0,
            address + at,
            8,
            number,
            len(starts),
            image[at : at + 8],
            0x0AB16F30,
        )
        for number, at in enumerate(starts)
    )


def hex_record(address, kind, payload=b""):
    record = struct.pack(">BHB", len(payload), address, kind) + payload
    return f":{record.hex()}{-sum(record) & 0xFF:02x}\n"


@pytest.mark.parametrize("form", ["elf", "ar", "zip", "ihex", "srec", "uf2"])
def test_damage_gives_an_answer_or_one_error_and_never_a_new_operator(form, samples, here):
    loaded, generator, refused = library.load(ADD_MUL), random.Random(form), 0
    (here / "build").write_bytes(samples[form])
    assert stock_gaps(ADD_MUL, "--against=build") == NO_MUL
    for _ in range(40):
        data = bytearray(samples[form])
        for _ in range(4):
            data[generator.randrange(8, len(data))] = generator.choice([0, 0x7F, 0xFF, ord("7")])
        (here / "build").write_bytes(data[: generator.choice([None, None, len(data) // 2 + 1])])
        try:
            found = library.check(loaded, "build", assume="all-dtypes")
            assert not found.operators["aten::mul.out"].ok
        except library.OpselError:
            refused += 1
    assert refused


SAVED_AS = {
    "LF": lambda text: text.replace("\r\n", "\n").encode(),
    "CR": lambda text: text.replace("\r\n", "\r").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "lower case": lambda text: re.sub("[A-F]", lambda digit: digit[0].lower(), text).encode(),
    "blank lines": lambda text: ("\n" + text.replace("\r\n", " \r\n\r\n")).encode(),
    "Ctrl-Z": lambda text: text.encode() + b"\x1a",
}


@pytest.mark.parametrize("form", ["ihex", "srec"])
@pytest.mark.parametrize("way", SAVED_AS)
def test_a_flash_image_is_read_however_it_was_saved(form, way, samples, here):
    (here / "image").write_bytes(SAVED_AS[way](samples[form].decode()))
    assert stock_gaps(ADD_MUL, "--against=image") == NO_MUL


@pytest.mark.parametrize("form", ["ihex", "srec"])
def test_a_wrong_checksum_names_its_line(form, samples, here):
    lines = samples[form].splitlines()
    lines[2] = lines[2][:-1] + (b"1" if lines[2].endswith(b"0") else b"0")
    (here / "image").write_bytes(b"\n".join(lines))
    message = refusal("check", ADD, "--against=image")
    assert "image:3" in message and "checksum" in message


def test_a_name_does_not_reach_across_a_gap_in_flash(here):
    for second, expected in ((0x107, []), (0x200, ["operator aten::add.out"])):
        records = [hex_record(second, 0, b"dd.out\0"), hex_record(0x100, 0, b"aten::a")]
        records.append(hex_record(0, 0, struct.pack("<4I", 0x100, 0, 0xD, 0)))
        (here / "image").write_text("".join(records) + hex_record(0, 1))
        assert stock_gaps(ADD, "--against=image") == expected


@pytest.mark.parametrize(
    ("form", "module", "limit"),
    [
        ("ar", ar, "MOST_MEMBERS"),
        ("zip", ar, "MOST_MEMBERS"),
        ("zip", containers, "ZIP_INDEX_BYTES"),
        ("zip", containers, "UNPACKED_BYTES"),
        ("zip", folders, "MOST_FILES"),
        ("elf", elf, "MOST_SECTIONS"),
        ("ihex", flash, "MOST_RUNS"),
        ("srec", flash, "FLASH_FILE_BYTES"),
        ("uf2", flash, "FLASH_FILE_BYTES"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_input_past_a_limit_is_refused(form, module, limit, samples, here, monkeypatch):
    (here / "build").write_bytes(samples[form])
    monkeypatch.setattr(module, limit, 0)
    assert "over the limit" in refusal("check", ADD, "--against=build")


STATED = {
    "what an archive unpacks to": containers.UNPACKED_BYTES,
    "the same, as a multiple": containers.UNPACKED_RATIO,
    "a zip archive's list": containers.ZIP_INDEX_BYTES,
    "archives inside": folders.ARCHIVE_DEPTH,
    "members of": ar.MOST_MEMBERS,
    "binaries, archives": folders.MOST_FILES,
    "builds": reading.MOST_BUILDS,
    "an Intel HEX": flash.FLASH_FILE_BYTES,
    "gaps in": flash.MOST_RUNS,
    "sections": elf.MOST_SECTIONS,
    "the note section": elf.NOTE_BYTES,
    "records and notes": binaries.MOST_RECORDS,
    "what one record": packed.RECORD_BYTES,
    "references": references.MOST_REFERENCES,
}


@pytest.mark.parametrize("row", STATED)
def test_every_limit_is_stated(row):
    page = (REPO / "docs/limits.md").read_text(encoding="utf-8")
    number, unit = re.search(rf"(?m)^\| {row}[^|]*\| ([\d,]+)( MiB)?", page).groups()
    assert int(number.replace(",", "")) * (MIB if unit else 1) == STATED[row]
