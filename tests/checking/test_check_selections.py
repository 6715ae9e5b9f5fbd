"""`check` on kernel libraries, and against a stored selection."""

import gzip
import json
import shutil
from collections import Counter, defaultdict
from itertools import permutations

import pytest

import opsel as library
from opsel.executorch.dtypes import DType
from opsel.pruning.dtype_table import dtype_table
from support import DATA, MODELS, opsel
from support.checks import ALL_DTYPES, ENOUGH_MEMORY, checked, gaps
from support.programs import program
from support.selections import ADD, ADD_HALF, ADD_INT, ADD_MUL, library_yaml, refusal

pytestmark = pytest.mark.usefixtures("here")

FAULTS, RELEASED = DATA / "faults", DATA / "released/94c8917"
INT8, DELEGATED = MODELS / "keyword_spotting_int8.pte", FAULTS / "delegated.pte"
DOUBLE = FAULTS / "log_softmax_double.pte"
QUANTIZE = [f"operator quantized_decomposed::{de}quantize_per_tensor.out" for de in ("de", "")]


def generate(*args, to="build"):
    assert opsel("generate", *args, "-o", to).status == 0


def test_a_refused_call_is_named_with_its_cause_and_a_change_that_helps():
    result = opsel("check", DOUBLE, ADD, "--kernels=optimized", "--executorch-version=1.4.1")
    answer, _, first, needed_by, call, fix = result.stdout.splitlines()[:6]
    assert (result.status, answer) == (1, "Not OK: 1 gap in the kernel libraries")
    assert first.startswith("refused aten::_log_softmax.out: optimized refuses Double")
    assert needed_by == f"  needed by {DOUBLE}"
    assert call == f"    {DOUBLE}, forward, instruction 0: Double[2,3] -> Double[2,3]"
    assert "float32" in fix


def test_a_gap_points_to_the_calls_that_why_shows():
    (gap,) = checked(DOUBLE, "--kernels=optimized")["gaps"]
    why = opsel("why", "_log_softmax.out", DOUBLE, "--format=json").stdout
    shown = json.dumps(json.loads(why), sort_keys=True)
    assert json.dumps(gap["calls"], sort_keys=True) in shown


def test_an_operator_goes_to_the_first_library_that_accepts_it():
    report = checked(DOUBLE, "--kernels=optimized", "--kernels=portable")
    assert report["ok"] and report["operators"]["aten::_log_softmax.out"]["library"] == "portable"


def test_a_build_keeps_the_library_that_it_took_an_operator_from():
    generate("_log_softmax.out", "--kernels=optimized", "--kernels=portable")
    assert gaps(DOUBLE, "--against=build") == ["refused aten::_log_softmax.out"]
    assert gaps(DOUBLE, "--against=build", "--kernels=portable") == gaps(DOUBLE, "--against=build")


def test_a_build_that_names_no_library_may_have_the_one_that_refuses():
    generate("_log_softmax.out")
    report = checked(DOUBLE, "--against=build")
    assert "optimized refuses Double" in report["undecided"][0]["problem"]
    assert gaps(DOUBLE, "--against=build", "--kernels=portable") == []


def test_every_operator_means_those_of_the_builds_libraries():
    generate("Y", "--kernels=portable")
    assert gaps(INT8, "--against=build/selected_operators.yaml") == QUANTIZE
    generate(INT8, "--kernels=portable", "--linked-whole=quantized", to="whole")
    assert gaps(INT8, DATA / "quantized/round_trip_u8.pte", "--against=whole") == []


def test_a_build_keeps_its_release():
    generate("Y", "--kernels=portable", "--executorch-version=1.6.0", to="new")
    generate("Y", "--kernels=portable", "--executorch-version=1.2.0", to="old")
    assert gaps(FAULTS / "cummin.pte", "--against=new") == []
    report = checked(FAULTS / "cummin.pte", "--against=old", "--executorch-version=1.6.0")
    assert not report["ok"] and "was made for ExecuTorch 1.2" in report["warnings"][0]


def test_a_selected_operator_that_had_no_kernel_is_missing():
    generate(FAULTS / "cummin.pte", "--allow-gaps")
    (gap,) = checked(FAULTS / "cummin.pte", "--against=build")["gaps"]
    assert gap["problem"].startswith("selected, but no kernel") and "1.6" in gap["fix"]


def test_a_selection_knows_that_a_delegate_is_needed_and_not_that_it_is_linked():
    generate(DELEGATED)
    report = checked(DELEGATED, "--against=build")
    assert report["backends"]["XnnpackBackend"]["present"] is None
    assert "what is linked" in report["not_checked"]
    assert "in the build" not in opsel("check", DELEGATED, "--against=build").stdout


def test_a_vendors_kernel_is_judged_by_the_table_that_its_header_came_from(here):
    switch = 'ET_SWITCH_FLOAT_TYPES(x.scalar_type(), ctx, "gate", T, [&] {});'
    (here / "op_gate.cpp").write_text(f"void gate_out() {{ {switch} }}")
    for dtype in (DType.Float, DType.Double):
        (here / f"{dtype.name}.pte").write_bytes(program(["acme::gate.out"], dtype=dtype))
    generate(
        '{"acme::gate.out": "Float"}', "--kernel-sources=op_gate.cpp", "--provided=acme::gate.out"
    )
    assert "Double" not in (here / "build/selected_op_variants.h").read_text()
    assert gaps("Float.pte", "--against=build") == []
    assert gaps("Double.pte", "--against=build") == ["dtype acme::gate.out Double"]


def test_an_ok_means_that_the_header_allows_every_switch_that_the_model_took(programs):
    """Each traced program is checked against the build of every other with the same operators."""
    alike = defaultdict(list)
    for path, entry in programs.items():
        if entry.get("switches") and len(entry["operators"]) == 1:
            alike[entry["operators"][0]].append((path, library.load(path), entry["switches"]))
    answers = Counter()
    for group in alike.values():
        for (build, built, _), (_, wanted, switches) in permutations(group[:3], 2):
            table = dtype_table(built.selection, built.catalog)
            taken = (switch.rsplit(" ", 1) for switch in switches)
            runs = all(DType[dtype] in table.allowed(tag) for tag, dtype in taken)
            answers[library.check(wanted, build, assume="enough-memory").ok, runs] += 1
    assert not answers[True, False] and answers[True, True] and answers[False, False]


def test_another_tools_selection_is_undecided_on_dtypes_and_delegates():
    build = ("--against", FAULTS / "from_gen_oplist_half.yaml")
    assert gaps(ADD, *build) == gaps(ADD_HALF, *build) == ["? dtype aten::add.out"]
    assert gaps(ADD, *build, ALL_DTYPES) == []
    assert gaps(DELEGATED, *build, ALL_DTYPES) == ["? backend XnnpackBackend"]


def test_an_older_selection_keeps_the_header_that_it_was_built_with():
    """The first release left Float out for a run-time scalar, and Bool for dropout's mask."""
    assert gaps(FAULTS / "half_mask.pte", "--against", RELEASED / "half_mask.yaml") == [
        "dtype aten::arange.start_out Float",
        "dtype aten::lt.Scalar_out Float",
    ]
    dropout = FAULTS / "dropout.pte"
    assert gaps(dropout, "--against", RELEASED / "all_float.yaml") == [
        "dtype aten::native_dropout.out Bool"
    ]
    generate("Y", "--dtypes=Float")
    assert gaps(dropout, "--against=build") == []


def test_a_librarys_share_has_only_its_own_operators():
    generate(INT8, "--kernels=portable", "--kernels=quantized")
    assert gaps(INT8, "--against=build") == []
    assert gaps(INT8, "--against=build/portable") == QUANTIZE


def test_two_selections_of_one_program_that_register_one_operator_are_a_gap():
    generate(ADD, to="one")
    for selector in (ADD_MUL, "Y"):
        generate(selector, to="two")
        result = opsel("check", ADD, "--against=one", "--against=two")
        assert result.status == 1
        assert "both register aten::add.out" in result.stdout and "before main" in result.stdout
    generate("mul.out", to="two")
    assert gaps(ADD_MUL, "--against=one", "--against=two", ENOUGH_MEMORY) == []


@pytest.mark.parametrize("other", [ADD_MUL, "mul.out"])
def test_the_selections_in_a_folder_are_listed_and_do_not_add_up(other):
    generate(ADD, to="releases/1")
    generate(other, to="releases/2")
    (doubt,) = checked(ADD, "--against=releases")["undecided"]
    assert "releases/1/selected_operators.yaml, releases/2/" in doubt["problem"]


def test_old_models_stand_for_one_build_together():
    assert gaps(ADD_HALF, "--against", ADD, "--against", ADD_HALF, "--against", ADD_INT) == []


def test_a_release_folder_is_its_selection_and_not_the_model_in_it():
    release = FAULTS / "release"
    assert gaps(release / "update.pte", "--against", release) == ["operator aten::mul.out"]


def test_a_renamed_selection_is_still_the_folders_build(here):
    shutil.copytree(FAULTS / "release", "release")
    (here / "release/selected_operators.yaml").rename("release/v1.2.yml")
    (here / "release/ci.yaml").write_text("jobs: {}\n")
    assert gaps("release/update.pte", "--against=release") == ["operator aten::mul.out"]


def test_a_packed_build_does_not_leave_the_model_to_stand_for_it(here):
    (here / "release").mkdir()
    shutil.copy(ADD, "release")
    (here / "release/firmware.tar.gz").write_bytes(gzip.compress(bytes(99)))
    assert "firmware.tar.gz" in checked(ADD, "--against=release")["undecided"][0]["problem"]


def test_a_kernel_library_is_not_checked_against_itself(here):
    (here / "acme.yaml").write_text(library_yaml("add.out", "mul.out"))
    assert not checked(ADD, "--kernels=acme.yaml", "--against", ADD_MUL)["warnings"]


@pytest.mark.parametrize("log", ["docker.log", "dtype.log", "backend.log", "unhandled.log"])
def test_a_log_is_no_build(log, here):
    assert "device's log" in refusal("check", ADD, "--against", FAULTS / log)
    shutil.copy(FAULTS / log, "copy.log")
    (here / "arguments").write_text("copy.log\n")
    assert "device's log" in refusal("check", ADD, "--against=@arguments")


@pytest.mark.parametrize("selector", ["", " ", "[]", "@comments"])
def test_nothing_to_check_is_no_ok(selector, here):
    (here / "comments").write_text("# model.pte\n")
    assert "empty" in refusal("check", selector, "--against", ADD)


def test_nothing_may_be_asked_for_by_name_and_a_blank_build_adds_nothing():
    assert "nothing was checked" in checked("N", "--against", ADD)["warnings"][0]
    assert gaps(ADD_MUL, "--against=", "--against", ADD) == ["operator aten::mul.out"]


def test_a_model_without_operators_is_something_to_check():
    generate(MODELS / "identity.pte")
    assert gaps(MODELS / "identity.pte", "--against", ADD) == gaps("build", "--against", ADD) == []


def test_a_log_asks_for_no_dtype_that_it_does_not_name():
    generate(ADD)
    report = checked(FAULTS / "docker.log", "--against=build")
    assert [gap["name"] for gap in report["gaps"]] == ["aten::mul.out"]
    assert [error["selecting_helps"] for error in report["log_errors"]] == [False, True]
    assert gaps(FAULTS / "docker.log", ADD_HALF, "--against=build")[0] == "dtype aten::add.out Half"


@pytest.mark.parametrize(
    ("model", "kernels"),
    [("add1d.pte", "special_rank1.yaml"), ("add2d.pte", "special_three_entries.yaml")],
)
def test_a_specialised_kernel_is_matched_as_the_runtime_does(model, kernels):
    assert gaps(FAULTS / model, "--kernels", FAULTS / kernels) == ["operator aten::add.out"]


def test_a_specialised_build_serves_only_its_keys():
    generate(FAULTS / "add2d.pte", "--kernels", FAULTS / "special_rank2.yaml")
    assert gaps(FAULTS / "add2d.pte", "--against=build") == []
    assert gaps(FAULTS / "add1d.pte", "--against=build") == ["operator aten::add.out"]


def test_an_operator_of_the_users_own_code_can_be_declared():
    model = FAULTS / "custom_op.pte"
    (gap,) = checked(model, "--kernels=portable")["gaps"]
    assert "--provided" in gap["fix"]
    report = checked(model, "--kernels=portable", "--provided=acme::preemph.out")
    assert report["ok"] and "that your code registers acme::preemph.out" in report["not_checked"]
    (gap,) = checked("cadence::quantized_relu.out")["gaps"]
    assert "backends/cadence" in gap["fix"]


@pytest.mark.parametrize(
    ("against", "evidence"),
    [
        ([], "the tables of ExecuTorch 1.3"),
        (["--against=build"], "the stored selection"),
        (["--against", ADD_MUL], "the build's selectors"),
        (
            ["--against", DATA / "cases/names_only.hex", ALL_DTYPES],
            "the registrations in the binary",
        ),
    ],
)
def test_every_ok_says_what_it_leaves_open(against, evidence):
    arguments = (ADD, "--executorch-version=1.3.1")
    generate(*arguments)
    report = checked(*arguments, *against)
    assert report["rests_on"][0] == evidence and "ExecuTorch 1.3" in report["rests_on"][-1]
    answer, *_, last = opsel("check", *arguments, *against).stdout.splitlines()
    assert answer.startswith("OK") and last == f"Not checked: {'; '.join(report['not_checked'])}."


def test_the_function_gives_the_commands_answer():
    found = library.check(library.load(ADD_MUL, keep_programs=True), ADD)
    (gap,) = found.gaps
    assert (found.ok, gap.name, gap.calls[0].instruction) == (False, "aten::mul.out", 1)
