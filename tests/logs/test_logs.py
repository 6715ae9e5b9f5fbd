"""A device's log as a selector, as it comes from a UART, logcat, Xcode, Zephyr, Docker or CI."""

import json
import random
import re
import textwrap

import pytest

import opsel as library
from opsel.files import limits
from opsel.selection.selectors.log.detection import is_log
from support import DATA, opsel
from support.programs import program
from support.selections import ADD, dtypes_of, inspected, library_yaml, refusal

FAULTS = DATA / "faults"
POSIX = "E 00:00:00.000198 executorch:method.cpp:822] "
MESSAGES = [
    "kernel 'aten::add.Scalar_out' not found.",
    "Missing operator: [0] aten::add.Scalar_out",
    "Missing operator: [1] aten::_native_batch_norm_legit_no_training.out",
    "Missing operator: [2] acme::gate.out",
    "Missing operator: [3] aten::div.out_mode",
    "Missing operator: [4] aten::copy_",
    "dtype '15' not selected for operator mul.out",
    "dtype '5' not selected for operator to_copy",
    "Backend XnnpackBackend is not registered.",
]
WANTED = {
    "aten::add.Scalar_out": None,
    "aten::_native_batch_norm_legit_no_training.out": None,
    "acme::gate.out": None,
    "aten::div.out_mode": None,
    "aten::copy_": None,
    "aten::mul.out": ["BFloat16"],
    "aten::_to_copy.out": ["Half"],
}
PREFIXES = {
    "none": "",
    "posix": "E 00:00:00.{n:06} executorch:method.cpp:{n}] ",
    "arm and zephyr": "E [executorch:method.cpp:{n} resolve_operator()] ",
    "zephyr's logger": "[00:00:01.{n:03},000] <err> et: ",
    "logcat": "10-07 12:00:01.{n:03}  4242  4271 E ExecuTorch: ",
    "logcat brief": "E/ExecuTorch( 4242): ",
    "xcode": "2026-10-07 12:00:01.{n:06}+0200 App[812:9{n}] [ExecuTorch] ",
    "python": "[method.cpp:{n}] ",
    "docker build": "#12 3.{n} ",
    "compose": "runner-1  | ",
    "github": "test\tRun on board\t2026-10-07T12:00:01.{n:07}Z ",
    "tap": "# ",
    "ctest": "3: ",
    "shell": "uart:~# ",
    "kernel": "[ {n:4}.000000] ",
    "grep": "run.log:{n}:",
    "quoted": "> ",
    "list": "- ",
}
CHATTER = ["*** Booting Zephyr OS build v4.1.0 ***", "I model loaded, 4096 bytes", "Aborted", ""]


def prefixed(lines, prefix):
    return [prefix.format(n=7 * index) + line for index, line in enumerate(lines)]


def selected(text, here, *args):
    (here / "run.log").write_bytes(text.encode() if isinstance(text, str) else text)
    return dtypes_of("run.log", *args)


def warnings_of(text, here, *args):
    (here / "run.log").write_text(text)
    result = opsel("inspect", "run.log", *args)
    assert result.status == 0, result.stderr
    return result.stderr


@pytest.mark.parametrize("prefix", PREFIXES)
def test_any_prefix(prefix, here):
    text = "\n".join(prefixed([*CHATTER[:2], *MESSAGES, *CHATTER[2:]], PREFIXES[prefix]))
    assert selected(text, here) == WANTED
    assert inspected("run.log")["backends"] == ["XnnpackBackend"]
    assert is_log(text.encode())


def _prefix(lines, generator):
    return prefixed(lines, generator.choice(list(PREFIXES.values())))


def _colour(lines, generator):
    def painted(line):
        start = generator.randrange(len(line) + 1)
        end = generator.randrange(start, len(line) + 1)
        on, off = generator.choice(
            [("\x1b[31m", "\x1b[0m"), ("\x1b[01;31m\x1b[K", "\x1b[m\x1b[K"), ("\x1b[38;5;9m", "")]
        )
        return line[:start] + on + line[start:end] + off + line[end:]

    return list(map(painted, lines))


def _wrap(lines, generator):
    width = generator.randrange(20, 120)
    if generator.random() < 0.5:
        return [line[at : at + width] for line in lines for at in range(0, len(line), width)]
    indent = generator.choice(["", "    "])
    return [part for line in lines for part in textwrap.wrap(line, width, subsequent_indent=indent)]


def disguised(seed):
    """Return a log of some messages, and the same log prefixed, coloured and wrapped."""
    generator = random.Random(seed)
    lines = generator.sample(MESSAGES, generator.randint(1, 6))
    lines = prefixed(lines, PREFIXES[generator.choice(["none", "posix", "arm and zephyr"])])
    for _ in range(generator.randrange(4)):
        lines.insert(generator.randint(0, len(lines)), generator.choice(CHATTER))
    plain = "\n".join(lines)
    for change in generator.sample([_prefix, _colour, _wrap], generator.randint(1, 3)):
        lines = change(lines, generator)
    return plain, generator.choice(["\n", "\r\n"]).join(lines)


def contents(path):
    selection = library.load(path).selection
    return {name: use.dtypes for name, use in selection.operators.items()}, set(selection.backends)


@pytest.mark.slow
def test_prefixes_colours_and_wraps_never_change_the_selection(here):
    for seed in range(150):
        for name, text in zip(("plain", "changed"), disguised(seed), strict=True):
            (here / name).write_bytes(text.encode())
        assert contents(here / "changed") == contents(here / "plain"), seed


@pytest.mark.parametrize("name", ["aten::mul.Scalar_out", "aten::remainder.Tensor_out"])
def test_a_log_cut_anywhere_gives_no_wrong_name_and_loses_none_in_silence(name, here):
    first = f"{POSIX}Missing operator: [0] aten::relu.out\n"
    second = f"{POSIX}Missing operator: [1] {name}"
    for size in range(POSIX.index("method"), len(second) + 1):
        (here / "cut.log").write_text(first + second[:size])
        try:
            loaded = library.load("cut.log")
        except library.OpselError as error:
            assert error.where == "cut.log:2" and "cut short" in error.message
            continue
        names = set(loaded.selection.operators)
        if names != {"aten::relu.out", name}:
            assert names == {"aten::relu.out"} and "cut.log:2" in loaded.notes[0].text


@pytest.mark.parametrize(
    "text",
    [
        "kernel 'aten::mul.out' not found.\nMissing operator: [1] aten::m\n*** Booting ***",
        "ator: [1] aten::mul.out\n",
        "Mising opeator: [1] aten::mul.out\n",
        "Missing operator: [zd] aten::mul.out\n",
        f"Missing operator: [1] aten::mul.out{POSIX}arg 0 with type id 1",
        json.dumps({"log": f"{POSIX}kernel 'aten::mul.out' not found.\n", "stream": "stderr"}),
        "<?xml version='1.0'?><failure>kernel &apos;aten::mul.out&apos; not found.</failure>",
        "^[[31mMissing operator^[[0m: [1] aten::mul.out^[[0m^M",
        "[0;31mMissing operator[0m: [1] [1maten::mul.out[0m",
        "Missing operator: [1] aten::mu\\\nl.out",
        b"\0\xfe\x80Missing op\0erator: [1] aten::mul.out\r\n\xff",
        '#include "absent.inc"\n 4 | char pool[] = {\nMissing operator: [1] aten::mul.out',
    ],
)
def test_a_damaged_line_still_gives_its_operator(text, here):
    assert selected(text, here) == {"aten::mul.out": None}


def test_the_end_of_a_wrapped_delegates_id_starts_no_message(here):
    lines = ["Backend", "XnnpackBackend", "is not registered."]
    (here / "run.log").write_text("\n".join(prefixed(lines, PREFIXES["grep"])))
    assert inspected("run.log")["backends"] == ["XnnpackBackend"]


def test_several_runs_add_up(here):
    runs = (FAULTS / "dtype.log").read_text(), "dtype '4' not selected for operator add.out\n"
    assert selected("\0*** Booting ***\n".join(runs), here) == {"aten::add.out": ["Half", "Long"]}


def test_a_dtype_that_newlib_nano_did_not_print_is_any_dtype(here):
    text = "dtype 'hd' not selected for operator add.out"
    assert selected(text, here, "--dtypes=Float") == {"aten::add.out": None}


def test_a_switch_of_the_users_own_library_is_found_through_its_yaml(here):
    text = "dtype '7' not selected for operator gate.out"
    assert "does not mend" in warnings_of(text, here)
    (here / "acme.yaml").write_text(library_yaml("acme::gate.out"))
    assert dtypes_of("run.log", "--kernels=acme.yaml") == {"acme::gate.out": ["Double"]}


@pytest.mark.parametrize(
    "line",
    [
        "Re-registering aten::add.out, from libfoo.so",
        "Memory allocation failed: 512B requested (adjusted for alignment), 96B available",
        "dtype '5' not selected for operator operator()",
        "load_method returned 0x12",
        f"{POSIX}The sky is falling",
        "10-07 12:00:01.100  4242  4271 E ExecuTorch: The sky is falling",
    ],
)
def test_an_error_that_selecting_cannot_mend_is_a_warning(line, here):
    warned = warnings_of(f"Missing operator: [1] aten::mul.out\n{line}\n", here)
    assert "warning: run.log:2: selecting does not mend" in warned and line[-18:] in warned


def test_what_only_repeats_a_missing_operator_is_no_warning(here):
    text = (
        f"{POSIX}Missing operator: [1] aten::mul.out\n"
        f"{POSIX}There are 1 instructions don't have corresponding operator registered.\n"
        "F 00:00:00.000300 executorch:executor_runner.cpp:9] In function main(), assert failed "
        "(method.ok()): Loading of method forward failed with status 0x14\n"
        "make: *** [Makefile:2: run] Error 20\nusb: status 0x1\nr0: 0x00000012 r1: 0x00000020\n"
    )
    assert warnings_of(text, here) == ""
    assert "may have lost an operator" in warnings_of(text.replace("are 1", "are 3"), here)


def test_the_names_that_a_full_registry_lists_are_not_selected(here):
    full = (FAULTS / "registry_full.log").read_text().partition("] ")[2].strip()
    lines = [full, "======== Kernels already in the registry: ========"]
    lines += ["aten::add.out", "aten::mul.out"]
    for prefix in (POSIX, PREFIXES["logcat"]):
        assert warnings_of("\n".join(prefixed(lines, prefix)), here).count("warning") == 1
        assert dtypes_of("run.log") == {}


def test_a_name_in_a_line_that_is_no_known_error_is_pointed_out(here):
    warned = warnings_of("Missing operator: [1] aten::mul.out\nxq aten::sub.out' not fo\n", here)
    assert "run.log:2: aten::sub.out is not selected" in warned


@pytest.mark.parametrize("prefix", ["", "#12 3.{n} "])
@pytest.mark.parametrize(
    "listed",
    [
        "relu\nsub.out  # why",
        "- aten::relu.out\n- torch.ops.aten.sub.out",
        '["aten::relu.out", "aten::sub.out"]',
        "aten::relu.out:\naten::sub.out: []",
        "- op: relu.out\n- op: sub.out",
    ],
)
def test_a_list_with_a_pasted_line_is_read_whole(listed, prefix, here):
    lines = [*listed.split("\n"), f"{POSIX}Missing operator: [1] aten::mul.out"]
    found = selected("\n".join(prefixed(lines, prefix)), here)
    assert {"aten::relu.out", "aten::sub.out", "aten::mul.out"} <= found.keys()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("sofmax", "no operator 'aten::sofmax'"),
        ("aten::addd.out", "no operator 'aten::addd.out'"),
        ("aten::add.out,Flaot", "unknown dtype 'Flaot'"),
        ("models/a.pte", "looks like a path"),
    ],
)
def test_a_mistake_in_such_a_list_is_refused_at_its_line(line, cause, here):
    (here / "ops").write_text(f"relu.out\n{line}\nMissing operator: [1] aten::mul.out\n")
    assert re.search(f"ops:2: .*{cause}", refusal("inspect", "ops"))


def test_a_completed_name_and_dropped_messages_are_pointed_out(here):
    warned = warnings_of("Missing operator: [1] aten::mul.Sc\n--- 3 messages dropped ---\n", here)
    assert "run.log:1: the name is cut short, and only aten::mul.Scalar_out" in warned
    assert "warning: run.log:2: the logger dropped" in warned


def test_a_code_that_executorch_lacks_is_not_taken_for_a_name():
    assert "holds no error of ExecuTorch's" in refusal("check", "load failed: 0x99")


def test_a_log_without_errors_is_named_as_that(here):
    (here / "run.log").write_text("I 00:00:00.000090 executorch:runner.cpp:7] Model executed.\n")
    assert "holds no error" in refusal("inspect", "run.log")
    assert is_log((here / "run.log").read_bytes())


@pytest.mark.parametrize(
    "text",
    [
        "Loading the model: ok: 3 methods\n  method one: forward\n",
        "[INFO] start\n[INFO] done\n",
        'Traceback (most recent call last):\n  File "e.py", line 3\n    go()\nKeyError: a: b\n',
        "I (312) app: ready\nI (340) app: done: 1\n",
    ],
)
def test_a_plain_log_is_never_bad_yaml(text, here):
    (here / "output").write_text(text)
    assert "this is a log, and it holds no error" in refusal("inspect", "output")


def test_a_file_that_is_named_as_a_log_is_never_bad_yaml(here):
    (here / "run.log").write_text("boot: v1.2\nmodel: loaded: ok\n  heap: 12\n")
    assert "this is a log, and it holds no error" in refusal("inspect", "run.log")


def test_a_code_that_selecting_the_model_may_mend_is_not_called_unmendable(here):
    warned = warnings_of("load_method failed with status 0x14\n", here)
    assert "unless you select the model itself" in warned


def test_firmware_and_selectors_are_no_logs():
    firmware = b"\0Missing operator: [%zd] %s\0aten::add.out\0Extended header may be corrupt\n\0"
    quoting = b"aten::add.out  # Missing operator: [3] aten::add.out\n"
    stored = opsel("inspect", "--format=yaml", "Missing operator: [3] aten::add.out").stdout
    assert not any(map(is_log, (firmware, quoting, stored.encode(), ADD.read_bytes())))


@pytest.mark.parametrize(
    "delegate",
    ["Missing operator: [0] aten::mul.out", "char m[] = {0x1}", "x\n#include <a>\n[partition]"],
)
@pytest.mark.parametrize("form", ["yaml", "json"])
def test_our_own_output_is_never_taken_for_what_a_delegates_id_looks_like(delegate, form, here):
    (here / "m.pte").write_bytes(program(["aten::add.out"], backends=[delegate]))
    (here / "own").write_text(opsel("inspect", "m.pte", "--format", form).stdout)
    assert contents("own") == contents("m.pte")


@pytest.mark.parametrize(("limit", "noun"), [("LOG_LINES", "lines"), ("LOG_ERRORS", "errors")])
def test_a_log_past_a_limit_is_refused(limit, noun, here, monkeypatch):
    monkeypatch.setattr(limits, limit, 3)
    (here / "run.log").write_text(f"{POSIX}Missing operator: [1] aten::mul.out\n" * 5)
    assert f"run.log: the log is over the limit of 3 {noun}" in refusal("inspect", "run.log")
