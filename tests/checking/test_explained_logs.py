"""`opsel check LOG` gives each error its cause and fix, and exits 1 where selecting won't help."""

import re
import subprocess

import pytest

from opsel.logs.advice import OF_FAULTS
from opsel.logs.errors import ErrorCode, Fault
from opsel.logs.messages import MESSAGES
from support import MODELS, REPO, need_package, need_program, opsel

PREFIX = "E 00:00:00.000198 executorch:method.cpp:822] "
MISSING_MUL = "Missing operator: [1] aten::mul.out"
LINK_FLAGS = ("--whole-archive", "-force_load", "/WHOLEARCHIVE")


def checked(here, lines, *args, prefix=PREFIX):
    """Return the exit status and the explained errors."""
    (here / "run.log").write_text("".join(f"{prefix}{line}\n" for line in lines))
    result = opsel("check", "run.log", "--format=json", *args)
    assert result.stdout, result.stderr
    return result.status, result.json("check")["log_errors"]


@pytest.mark.parametrize(
    ("line", "kind", "advice"),
    [
        ("Backend VulkanBackend is not registered.", "missing_delegate", "vulkan_backend"),
        ("Backend CoreMLBackend is not available.", "delegate_unavailable", "hardware"),
        ("Init failed for backend EthosUBackend: 0x30", "delegate_failed", "another version"),
        ("Re-registering aten::add.out, from libops.so", "registered_twice", "--linked-whole"),
        (
            "The total number of kernels to be registered is larger than the limit 40. 36 kernels "
            "are already registered and we're trying to register another 9 kernels.",
            "registry_full",
            "at least 5 more",
        ),
        ("Unhandled dtype Int for avg_pool2d.out", "unhandled_dtype", "even unpruned"),
        ("Check failed (in.dim() == 4): ", "check_failed", "dim order"),
        ("Memory allocation failed: 512B requested, 96B available", "out_of_memory", "opsel size"),
        ("No temp allocator provided", "no_temp_allocator", "MemoryManager"),
        ("No method named 'encode' in program", "no_method", "forward"),
        ("Program identifier '\xff\xff' != expected 'ET12'", "damaged_program", "checksum"),
        ("Program data 0x8003 must be aligned to 8", "misaligned_program", "alignas"),
        ("Tensor rank too large 17 > 16", "unsupported_tensor", "rank"),
        ("external_data_map is null", "missing_weights", ".ptd"),
        (
            "Attempted to resize a static tensor. Expected shape (1)",
            "wrong_shape",
            "dynamic_shapes",
        ),
        ("Failed to allocate scratch buffer of 96 bytes from temp_", "temp_pool", "temp pool"),
        ("offset 64 + size 128 > size_ 100, or overflow detected", "cut_file", "cut short"),
        ("Could not find ShaderInfo with name abs_int8_texture3d", "missing_shader", "Vulkan"),
        ("***ERROR*** A stack overflow in task main", "stack_overflow", "stack"),
        ("The sky is falling", "other", "does not know"),
    ],
)
def test_an_error_that_selecting_cannot_mend_exits_1_with_its_cause(line, kind, advice, here):
    status, [error] = checked(here, [line])
    assert (status, error["kind"], error["selecting_helps"]) == (1, kind, False)
    assert advice in error["cause"] + error["fix"] and error["where"] == "run.log:1"


@pytest.mark.parametrize("line", [MISSING_MUL, "dtype '5' not selected for operator mul.out"])
def test_an_error_that_selecting_mends_exits_0(line, here):
    status, [error] = checked(here, [line])
    assert (status, error["subject"], error["selecting_helps"]) == (0, "aten::mul.out", True)


@pytest.mark.parametrize("code", ErrorCode)
def test_every_bare_code_is_explained(code, here):
    status, [error] = checked(here, [f"load_method failed: {code.value:#x}"], prefix="")
    assert status == 1 and code.name in error["cause"] and error["fix"]


@pytest.mark.parametrize(
    "line",
    [
        "0x14",
        "method 0x14",
        "Error: 20",
        "RuntimeError: Failed to load method forward, error: 0x14",
        "java.lang.Exception: Execution of method forward failed with status 0x14",
        "got Error::OperatorMissing",
    ],
)
def test_a_code_as_applications_print_it(line, here):
    assert "OperatorMissing" in checked(here, [line], prefix="")[1][0]["cause"]
    assert "OperatorMissing" in opsel("check", line).stdout


def test_the_codes_are_those_of_the_installed_runtime():
    header = need_package("executorch") / "include/executorch/runtime/core/error.h"
    declared = dict(re.findall(r"(?m)^  (\w+) = (0x\w+),", header.read_text()))
    del declared["Ok"]
    assert {name: ErrorCode[name].value for name in declared} == {
        name: int(value, 16) for name, value in declared.items()
    }


@pytest.mark.parametrize(
    "line",
    ["value 0x14", "model output[3] = 0x12", "inference result: class 0x11", "interrupt 0x20"],
)
def test_a_number_that_an_application_prints_is_no_code(line, here):
    lines = [MISSING_MUL, *(f"I 00:00:0{n} app: sample {n} {line}" for n in range(5))]
    status, errors = checked(here, lines, prefix="")
    assert (status, len(errors)) == (0, 1)


@pytest.mark.parametrize("line", ["Segmentation fault (core dumped)", "os: ***** HARD FAULT *****"])
def test_a_crash_is_reported_only_where_nothing_explains_it(line, here):
    assert [error["kind"] for error in checked(here, [line], prefix="")[1]] == ["crash"]
    assert checked(here, [MISSING_MUL, line], prefix="")[0] == 0


def test_every_known_message_has_advice_of_its_own():
    worded_by_build = {Fault.MISSING_OPERATOR, Fault.DTYPE_NOT_SELECTED, Fault.MISSING_DELEGATE}
    faults = {message.fault for message in MESSAGES} - {Fault.CODE, Fault.DETAIL}
    assert faults - worded_by_build <= OF_FAULTS.keys()


def test_the_page_of_device_errors_lists_every_code():
    page = (REPO / "docs/device-errors.md").read_text(encoding="utf-8")
    assert [
        code for code in ErrorCode if f"| 0x{code.value:02x} | {code.value} |" not in page
    ] == []


def test_a_check_without_a_message_is_not_lost_before_the_kernels_failure(here):
    failure = "KernelCall failed at instruction 0:0 in operator aten::amax.out: 0x12"
    _, errors = checked(here, ["Check failed (is_contiguous(in)): ", failure])
    assert [error["kind"] for error in errors] == ["check_failed", "kernel_failed"]


def test_a_code_after_its_error_points_to_that_and_gets_no_cause_of_its_own(here):
    lines = ["external_data_map is null", "Loading of method forward failed with status 0x2"]
    _, errors = checked(here, [*lines, "Execution of method forward failed with status 0x12"])
    assert errors[1]["cause"].endswith("It follows from the error at run.log:1.")
    assert "follows" not in errors[2]["cause"]


def test_a_code_does_not_follow_from_another_logs_error(here):
    (here / "a.log").write_text(MISSING_MUL)
    (here / "b.log").write_text("load_method: 0x14")
    assert opsel("check", "a.log", "b.log").status == 1
    assert checked(here, [MISSING_MUL, "load_method: 0x14"], prefix="")[0] == 0


def test_an_unknown_message_is_placed_by_the_file_that_logged_it(here):
    prefix = "E 00:00:00.000198 executorch:mmap_data_loader.cpp:90] "
    assert "could not be opened" in checked(here, ["No"], prefix=prefix)[1][0]["cause"]


def test_against_tells_not_selected_from_dropped_by_the_linker(here):
    opsel("generate", "add.out", "-o", "without")
    _, [error] = checked(here, [MISSING_MUL], "--against=without/selected_operators.yaml")
    assert "is not selected" in error["cause"] and error["selecting_helps"]

    opsel("generate", "add.out", "mul.out", "-o", "with")
    (here / "app.c").write_text('const char *name = "aten::add.out"; int main() { return 0; }')
    subprocess.run([need_program("gcc"), "app.c", "-o", "app"], check=True)
    for build in (["with/selected_operators.yaml"], ["with/selected_operators.yaml", "app"]):
        status, [error] = checked(here, [MISSING_MUL], *(f"--against={part}" for part in build))
        assert status == 1 and not error["selecting_helps"] and "linker dropped" in error["cause"]
        assert all(flag in error["fix"] for flag in LINK_FLAGS)


def test_against_finds_a_dtype_header_that_was_not_used(here):
    line = "dtype '5' not selected for operator mul.out"
    for dtype, helps in (("Float", True), ("Half", False)):
        opsel("generate", "mul.out", "--dtypes", dtype, "-o", "ops")
        status, [error] = checked(here, [line], "--against=ops/selected_operators.yaml")
        assert (status, error["selecting_helps"]) == (1, helps)


def test_a_logs_text_cannot_control_the_terminal(here):
    (here / "run.log").write_text(f"{PREFIX}odd \x1b]0;title \x9b2J \u202e text\n", "utf-8")
    assert not re.search("[\x1b\x9b\u202e]", opsel("check", "run.log").stdout)


def test_a_pruned_delegate_is_the_cause_of_the_errors_after_it(here):
    lines = (
        "opsel: XnnpackBackend was pruned, and lacks the node XNNAdd in xnn_datatype_fp16",
        "XNNCompiler::compileModel failed: 0x14",
        "Init failed for backend XnnpackBackend: 0x14",
    )
    (here / "run.log").write_text("".join(f"E executorch:method.cpp:9] {line}\n" for line in lines))
    first, *later = opsel("check", "run.log", "--format=json").json("check")["log_errors"]
    assert (first["kind"], first["subject"]) == ("pruned_delegate", "XnnpackBackend")
    assert "PRUNE_DELEGATES" in first["cause"]
    assert ["follows from" in error["cause"] for error in later] == [True, True]
    assert opsel("inspect", "run.log", "--format=json").json()["backends"] == ["XnnpackBackend"]


@pytest.mark.parametrize(
    "lines",
    [
        [MISSING_MUL, "There are 1 instructions don't have corresponding operator", "error: 0x14"],
        ["load_method failed with status 0x14"],
    ],
)
def test_what_the_log_and_the_build_both_show_is_reported_once(lines, here):
    (here / "run.log").write_text("\n".join(lines))
    alone, with_log = (
        opsel("check", MODELS / "add_mul.pte", *log, "--against", MODELS / "add.pte")
        for log in ((), ("run.log",))
    )
    assert with_log.status == 1 and with_log.stdout.replace(", run.log", "") == alone.stdout


def test_a_bare_code_gets_one_verdict(here):
    alone = opsel("check", "status 0x14")
    assert alone.status == 1 and "Select the model" in alone.stdout
    assert "will not mend" not in alone.stdout
    whole = opsel("check", "status 0x14", MODELS / "add.pte", "--against", MODELS / "add_mul.pte")
    assert whole.status == 1 and "has every operator of these models" in whole.stdout
    assert "Select the model" not in whole.stdout
