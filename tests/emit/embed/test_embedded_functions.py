"""The generated functions, called as firmware would call them, on the wheel's runtime."""

import ctypes
import os
import re
import struct
from ctypes import POINTER, c_bool, c_char_p, c_double, c_float, c_int32, c_int64

import pytest

from opsel.pte.bundle import read_bundle
from support import DATA, MODELS, need_program, opsel
from support.cmake import run
from support.embedding import compile_models, link_with_kernels

CASES, OWN = DATA / "cases", DATA / "embedding"
INVALID_STATE, INVALID_ARGUMENT, INVALID_TYPE, NO_MEMORY, INVALID_PROGRAM = 2, 18, 19, 33, 35
ODD_FOLDER = 'it\'s "é" \\ %s'


class Firmware:
    def __init__(self, path):
        self.path = path
        self._library = ctypes.CDLL(str(path))
        self._kept = []

    def call(self, name, *arguments, returns=ctypes.c_int):
        function = self._library[name]
        function.restype = returns
        return function(*arguments)

    def port(self, name, c_type=c_float):
        return self.call(name, returns=POINTER(c_type))

    def run(self, method, *inputs, count=2):
        """Return the start of the first output."""
        for number, values in enumerate(inputs):
            port = self.port(f"{method}_input_{number}")
            for at, value in enumerate(values):
                port[at] = value
        assert self.call(method) == 0
        return self.port(f"{method}_output_0")[:count]

    def placed(self, data, offset=0):
        """Return the pointer and the size of a copy of `data`, `offset` after an aligned place."""
        self._kept.append(ctypes.create_string_buffer(len(data) + 32))
        start = -(-ctypes.addressof(self._kept[-1]) // 16) * 16 + offset
        ctypes.memmove(start, data, len(data))
        return ctypes.c_void_p(start), ctypes.c_size_t(len(data))

    def update(self, name, path):
        return self.call(f"{name}_init_from", *self.placed(path.read_bytes()))

    def symbol(self, name):
        """Return the section and the size of a symbol."""
        table = run(need_program("objdump"), "-tC", self.path)
        section, size = re.search(rf"(?m)(\S+)\t(\w+) .* {name}$", table).groups()
        return section, int(size, 16)


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    root = tmp_path_factory.mktemp("functions")
    # Bytes after its end make a model large enough for `.incbin`.
    large = root / "large.pte"
    large.write_bytes((CASES / "stream.pte").read_bytes() + bytes(1 << 20))
    names = ("stream", "top5", "training", "external", "xnn_external")
    calls = {
        "plain": [*(CASES / f"{name}.pte" for name in names), *OWN.glob("*.pte")],
        "roomy": [f"roomy={CASES}/stream.pte", f"never={MODELS}/add.pte", "--headroom=3K"],
        "arena": [MODELS / "keyword_spotting.pte", MODELS / "add_mul.pte", "--shared-arena"],
        ODD_FOLDER: [large, f"small={MODELS}/add.pte", "--model-section=.ext_flash"],
    }
    calls["arena"].append("--memory-section=.fast_ram")
    for folder, arguments in calls.items():
        result = opsel("embed", *arguments, "-o", root / folder)
        assert result.status == 0, result.stderr
    os.symlink(ODD_FOLDER, root / "odd")
    headers = (
        path for name in ("plain", "roomy", "arena", "odd") for path in (root / name).iterdir()
    )
    sources = [path.with_suffix(".cpp") for path in headers if path.suffix == ".h"]
    objects = compile_models(root, *filter(os.path.exists, sources), flags=["-fPIC"])
    libraries = ("kernels_optimized", "backend_xnnpack")
    return Firmware(link_with_kernels(root / "models.so", "-shared", objects, libraries=libraries))


def floats(tensor):
    return list(struct.unpack(f"<{len(tensor.data) // 4}f", tensor.data))


def test_before_init_nothing_runs(firmware):
    assert firmware.call("never_forward") == INVALID_STATE
    assert not firmware.port("never_forward_input_0") and not firmware.port(
        "never_forward_output_0"
    )


@pytest.mark.parametrize("name", ["stream", "large"])
def test_state_is_kept_between_runs_and_init_resets_it(name, firmware):
    frames = read_bundle((CASES / "stream.bpte").read_bytes(), "").cases
    for _ in range(2):
        assert firmware.call(f"{name}_init") == 0
        for frame in frames:
            output = firmware.run(f"{name}_forward", floats(frame.inputs[0]))
            assert output == pytest.approx(floats(frame.expected[0]), abs=1e-5)


def test_methods_share_state_only_if_the_export_shared_it(firmware):
    for _ in range(2):
        assert firmware.call("shared_state_init") == firmware.call("own_state_init") == 0
        for name in ("shared_state", "own_state"):
            assert firmware.run(f"{name}_add", [1, 2]) == [1, 2]
            assert firmware.run(f"{name}_add", [1, 2]) == [2, 4]
        assert firmware.run("shared_state_get", [10, 10]) == [12, 14]
        assert firmware.run("own_state_again", [10, 10]) == [10, 10]


def test_scalars_are_read_and_only_their_exported_values_are_taken(firmware):
    assert firmware.call("scalars_init") == 0
    assert firmware.run("scalars_forward", [1, 2]) == [3.5, 6.5]
    for number, c_type, other in ((1, c_int64, 4), (2, c_double, 0.75), (3, c_bool, False)):
        scalar = firmware.port(f"scalars_forward_input_{number}", c_type)
        exported, scalar[0] = scalar[0], other
        assert firmware.call("scalars_forward") == INVALID_ARGUMENT
        scalar[0] = exported
    assert firmware.call("scalars_forward") == 0
    for name, c_type, value in (
        ("rate", c_int64, 16000),
        ("gain", c_double, 0.25),
        ("is_mono", c_bool, True),
    ):
        assert firmware.call(f"scalars_{name}") == 0
        assert firmware.port(f"scalars_{name}_output_0", c_type)[0] == value
    assert firmware.call("scalars_label_output_0", returns=c_char_p) == b"yes/no"


def test_a_dynamic_shape_is_set_within_its_bounds_and_read_back(firmware):
    def set_shape(*sizes):
        return firmware.call("dynamic_rows_forward_input_0_set_shape", (c_int32 * 2)(*sizes))

    assert firmware.call("dynamic_rows_init") == 0
    for rows in (1, 4, 2):
        assert set_shape(rows, 2) == 0
        assert (
            firmware.run("dynamic_rows_forward", [3] * 2 * rows, count=2 * rows) == [6] * 2 * rows
        )
        assert firmware.port("dynamic_rows_forward_output_0_shape", c_int32)[:2] == [rows, 2]
    assert {set_shape(5, 2), set_shape(1, 8), set_shape(-1, -1)} == {INVALID_ARGUMENT}
    assert firmware.port("dynamic_rows_forward_input_0_shape", c_int32)[:2] == [2, 2]


@pytest.mark.parametrize("name", ["training", "external", "xnn_external"])
def test_scratch_memory_weights_files_and_delegates_need_no_option(name, firmware):
    for _ in range(2):
        assert firmware.call(f"{name}_init") == firmware.call(f"{name}_forward") == 0


def test_new_weights_take_the_place_of_the_built_in_ones(firmware):
    model, weights = ((CASES / f"external.{kind}").read_bytes() for kind in ("pte", "ptd"))
    assert firmware.call("external_init") == 0
    built_in = firmware.run("external_forward", [1, 1], count=1)
    assert firmware.update("external", CASES / "external.pte") == 0
    assert firmware.run("external_forward", [1, 1], count=1) == built_in != [0]
    start = struct.unpack_from("<Q", weights, 32)[0]
    zeroed = firmware.placed(weights[:start].ljust(len(weights), b"\0"))
    assert firmware.call("external_init_from_with_weights", *firmware.placed(model), *zeroed) == 0
    assert firmware.run("external_forward", [1, 1], count=1) == [0]


def test_an_update_runs_until_init_brings_the_built_in_model_back(firmware):
    assert firmware.call("stream_init") == 0
    built_in = firmware.run("stream_forward", [1] * 6)
    assert firmware.update("stream", CASES / "stream_retrained.pte") == 0
    assert firmware.run("stream_forward", [1] * 6) != built_in
    assert firmware.call("stream_init") == 0
    assert firmware.run("stream_forward", [1] * 6) == built_in


def test_a_refused_update_leaves_the_model_running_with_its_state(firmware):
    assert firmware.call("stream_init") == 0
    expected = [firmware.run("stream_forward", [1] * 6) for _ in range(2)]
    assert firmware.call("stream_init") == 0
    assert firmware.run("stream_forward", [1] * 6) == expected[0] != expected[1]
    data = (CASES / "stream_retrained.pte").read_bytes()
    assert firmware.update("stream", MODELS / "add.pte") == INVALID_TYPE
    assert firmware.update("stream", OWN / "own_state.pte") == INVALID_TYPE
    assert firmware.update("stream", CASES / "stream_wide.pte") == NO_MEMORY
    assert firmware.call("stream_init_from", *firmware.placed(data, 4)) == INVALID_ARGUMENT
    for damaged in (data[:-40], data[:10], b"\xff" * 4096):
        assert firmware.call("stream_init_from", *firmware.placed(damaged)) == INVALID_PROGRAM
    assert firmware.run("stream_forward", [1] * 6) == expected[1]


def test_headroom_takes_a_larger_update(firmware):
    assert (
        firmware.update("roomy", CASES / "stream_wide.pte") == firmware.call("roomy_forward") == 0
    )


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("scalars", "scalars_other"),
        ("static_rows", "dynamic_rows"),
        ("dynamic_rows", "static_rows"),
    ],
)
def test_an_update_with_another_scalar_or_dynamism_never_runs(name, other, firmware):
    assert firmware.update(name, OWN / f"{name}.pte") == 0
    assert firmware.update(name, OWN / f"{other}.pte") in (INVALID_TYPE, NO_MEMORY)
    assert firmware.call(f"{name}_forward") == INVALID_STATE


def test_two_models_take_turns_in_an_arena_of_the_larger_ones_size(firmware):
    assert firmware.call("keyword_spotting_init") == firmware.call("add_mul_init") == 0
    first = firmware.run("keyword_spotting_forward", [1] * 160)
    assert firmware.run("add_mul_forward", [1, 2, 3, 4], [1, 2, 3, 4], count=4) == [2, 8, 18, 32]
    assert firmware.run("keyword_spotting_forward", [1] * 160) == first
    assert firmware.symbol("opsel_keyword_spotting_shared_arena") == (".fast_ram", 2560)


def test_bytes_and_memory_lie_in_the_sections_that_were_named(firmware):
    for name, path in (
        ("large", firmware.path.with_name("large.pte")),
        ("small", MODELS / "add.pte"),
    ):
        assert firmware.symbol(f"opsel_{name}_model") == (".ext_flash", path.stat().st_size)
    assert firmware.symbol("opsel_add_mul_pool")[0] == ".fast_ram"
    assert firmware.symbol("opsel_stream_memory") == (".bss", 352)
