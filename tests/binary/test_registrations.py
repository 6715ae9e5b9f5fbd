"""The finder tells an entry of a table, and code that fills one, from a bare string."""

import struct

import pytest

from opsel.binary.formats import read_images
from opsel.binary.image import WINDOW_BYTES
from opsel.binary.registrations import find_registrations
from support import REPO
from support.binaries import CORTEX_M, TARGETS, converted, link, logs, registration

pytestmark = pytest.mark.usefixtures("here")

ADD, MUL, SUB, XNNPACK = "aten::add.out", "aten::mul.out", "aten::sub.out", "XnnpackBackend"
CASES = REPO / "tests/data/cases"


def evidence(data):
    """Return what was found of each name, for each image of a file."""
    images = read_images(memoryview(data if isinstance(data, bytes) else data.read_bytes()), "")
    found = (find_registrations(image, {ADD, MUL, SUB}, {XNNPACK}) for image in images)
    return [{sighting.name: sighting.evidence.name for sighting in each} for each in found]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("form", ["table", "code"])
def test_a_name_that_is_only_printed_is_a_bare_string(target, form):
    source = registration(ADD, SUB, "acme::gate.out", form=form, extra=logs(MUL, XNNPACK))
    (found,) = evidence(link("app", source, *TARGETS[target], "-s"))
    assert found.pop(MUL) == found.pop(XNNPACK) == "STRING"
    # GCC puts the names of the `code` form in a table too, and leaves only the keys to the code.
    assert found.keys() == {ADD, SUB, "acme::gate.out"}
    assert set(found.values()) <= {"TABLE", form.upper()}


@pytest.mark.parametrize("output_format", ["elf32-littlearm", "ihex", "binary"])
def test_an_id_in_a_literal_pool_is_no_delegate(output_format):
    image = converted(CASES / "own_string.elf", "image", output_format)
    assert evidence(image) == [{ADD: "TABLE", MUL: "STRING", XNNPACK: "STRING"}]


@pytest.mark.parametrize("output_format", ["elf32-littlearm", "ihex"])
def test_a_delegate_is_an_id_and_an_object(output_format):
    backend = f'int instance; struct B {{ const char* id; int* to; }} b{{"{XNNPACK}", &instance}};'
    binary = link("app", registration(ADD, extra=backend), CORTEX_M, "-s")
    assert evidence(converted(binary, "image", output_format))[0][XNNPACK] == "TABLE"


def test_each_family_of_a_uf2_file_is_an_image():
    assert evidence(CASES / "two_families.uf2") == [{ADD: "STRING"}] * 2


@pytest.mark.slow
@pytest.mark.parametrize("offset", range(-16, 1100, 93))
def test_a_name_is_found_wherever_the_file_is_split_for_searching(offset):
    name = ADD.encode() + bytes(99)
    assert evidence(bytes(WINDOW_BYTES + offset) + name) == [{ADD: "STRING"}]
    in_model = struct.pack("<I", len(ADD)) + name
    assert evidence(bytes(WINDOW_BYTES + offset - 4) + in_model) == [{}]


@pytest.mark.parametrize("target", ["x86_64", "arm64-v8a", "cortex-m"])
def test_every_entry_of_a_long_table_that_code_fills_is_found(target):
    names = [f"acme::op{number}.out" for number in range(400)]
    binary = link("app", registration(*names, form="code"), *TARGETS[target], "-s")
    assert evidence(binary)[0].keys() == set(names)


def test_one_kernel_that_an_apple_library_registers_at_start_up():
    compiler = ("clang++", "-fuse-ld=lld", "--target=arm64-apple-macos12")
    flags = ("-shared", "-Wl,-platform_version,macos,12.0,12.0")
    assert evidence(link("app", registration(ADD, form="code"), compiler, *flags)) == [
        {ADD: "CODE"}
    ]
