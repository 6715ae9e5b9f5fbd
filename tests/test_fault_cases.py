"""Each command of `data/faults/cases.json` and `data/cases/cases.json`.

The files in `faults/` are one sample of each fault. A second one is made here, so that a fix which
knows only the first fails.
"""

import json
import shutil

import pytest

from support import DATA, MODELS, opsel
from support.programs import as_c_array, program

CASES = json.loads((DATA / "faults/cases.json").read_text(encoding="utf-8"))
ADD, MUL = program(["aten::add.out"]), program(["aten::mul.out"])
LONG, DOUBLE = 4, 7


def logged(*messages, prefix=""):
    """Return the messages as the runtime prints them on Zephyr."""
    return "".join(
        f"{prefix.format(n=number)}E [executorch:method.cpp:{700 + number} init()] {message}\r\n"
        for number, message in enumerate(messages)
    )


def numbers(data):
    return ", ".join(map(str, data))


def specialised_add(dtype, dim_order):
    arguments = ", ".join(f"{name}: [T, D]" for name in ("self", "other", "out", "ret"))
    return (
        f"- op: add.out\n  type_alias: {{T: [{dtype}]}}\n  dim_order_alias: {{D: {dim_order}}}\n"
        f"  kernels:\n    - arg_meta: {{{arguments}}}\n      kernel_name: dsp::add_out\n"
    )


def part_file(library, operator):
    return (
        f"[partition]\nbackends={library},portable\ndefault=portable\ncomply=opcode\n"
        f"[OPCODE]\n{operator}={library}\n"
    )


def intel_hex(data):
    record = bytes([len(data), 0x40, 0, 0]) + data
    return f":{record.hex().upper()}{-sum(record) % 256:02X}\r\n:00000001FF\r\n"


MISSING_ADD = "Missing operator: [7] aten::add.out"
MISSING_MUL = "Missing operator: [12] aten::mul.out"
NO_HALF = "dtype '5' not selected for operator add.out"
NO_BACKEND = "Backend XnnpackBackend is not registered."
INPUTS = {
    "add1d.pte": program(["aten::add.out"], rank=1),
    "add2d.pte": ADD,
    "mul.pte": MUL,
    "both.pte": program(["aten::mul.out", "aten::add.out"]),
    "release/update.pte": MUL,
    "cummin.pte": program(["aten::cummin.out"], dtype=LONG),
    "bucketize.pte": program(["aten::bucketize.Tensor_out"], dtype=LONG, rank=1),
    "log_softmax_double.pte": program(
        ["aten::_log_softmax.out"], dtype=DOUBLE, shared_args=[0, 1, 1]
    ),
    "special_rank1.yaml": specialised_add("Float", [0]),
    "special_rank2.yaml": specialised_add("Float", [0, 1]),
    "half_only.yaml": specialised_add("Half", [0, 1]),
    "half_only.part": part_file("half_only", "aten::add.out"),
    "unknown_library.part": part_file("optimzed", "aten::convolution.out"),
    "firmware.hex": intel_hex(b"\0forward\0aten::add.out\0"),
    "docker.log": logged(MISSING_MUL, MISSING_ADD, prefix="#7 19.{n}04 "),
    "coloured.log": logged(
        f"\x1b[1;31m{MISSING_ADD}\x1b[0m", "kernel '\x1b[4maten::mul.out' not f"
    ),
    "wrapped.log": logged(MISSING_ADD.replace("::", ":\r\n:"), MISSING_MUL.replace("l.", "\r\nl.")),
    "list_and_log.txt": f"# for the demo\nsub.out, relu.out\n{logged(MISSING_ADD)}aten::mul.out\n",
    "dtype.log": logged(NO_HALF),
    "three_errors.log": logged(NO_BACKEND, NO_HALF, MISSING_MUL),
    "backend.log": logged(NO_BACKEND) + "load_method failed: 32\r\n",
    "re_registering.log": logged("Re-registering aten::add.out, from /data/app/libkernels.so"),
    "registry_full.log": logged(
        "The total number of kernels to be registered is larger than the limit 40. 36 kernels are "
        "already registered and we're trying to register another 9 kernels."
    ),
    "unhandled.log": logged("Unhandled dtype Int for avg_pool2d.out"),
    "two_ifdef.h": f"char m[] = {{\n#if LARGE\n{numbers(MUL)}\n#else\n{numbers(ADD)}\n#endif\n}};",
    "two_u8.h": "typedef uint8_t u8;\n" + as_c_array(MUL, "static u8 m[] = {") + as_c_array(ADD),
    "two_2d.h": f"uint8_t m[][999] = {{{{{numbers(ADD)}}},\n{{{numbers(MUL)}}}}};",
    "two_embed.c": 'char m[] = {\n#embed "mul.pte"\n};\n' + as_c_array(ADD),
    "incbin.S": '\t.data\nboth:\t.incbin "both.pte"\n',
    "op_dtype.csv": "operator,dtype\r\naten::mul.out,Half\r\naten::add.out,Float\r\n",
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases") / "faults"
    (folder / "release").mkdir(parents=True)
    (folder / "../models").mkdir()
    shutil.copy(MODELS / "resnet.pte", folder / "../models")
    for name, content in INPUTS.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    stored = folder / "release/selected_operators.yaml"
    assert opsel("generate", folder / "add2d.pte", "--output_path", stored).status == 0
    return folder


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("sample", ["made here", "shipped"])
def test_case(name, sample, inputs, monkeypatch):
    case = CASES[name]
    monkeypatch.chdir(inputs if sample == "made here" else DATA / "faults")
    assert_right(case, opsel(*case["args"]))


def assert_right(case, result):
    output = result.stdout + result.stderr
    assert result.status in case["status"], output
    if result.status == 0 and "selects" in case:
        assert result.stdout.strip().split(",") == case["selects"]
    for words in case.get("mentions", ()):
        assert words.lower() in output.lower(), output
    for words in case.get("absent", ()):
        assert words.lower() not in output.lower(), output


COMMANDS = json.loads((DATA / "cases/cases.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", COMMANDS)
def test_command(name, here):
    case = COMMANDS[name]
    shutil.copytree(DATA / "cases", here, dirs_exist_ok=True)
    for arguments in case.get("before", ()):
        assert opsel(*arguments).status == 0
    assert_right(case, opsel(*case["args"]))
