"""Calls that a kernel refuses: what `check` and `generate` say, and where the operator goes."""

import json
import shutil
import zipfile
from collections import Counter

import pytest

from opsel.executorch.acceptance.causes import MODE_CAUSES
from opsel.executorch.acceptance.grid import CallOutcome, look_up
from opsel.executorch.acceptance.table import Acceptance
from opsel.executorch.release import known_releases
from opsel.pte.modes import MODES
from support import DATA, MODELS, opsel
from support.cmake import Project
from support.selections import inspected, library_yaml

FAULTS = DATA / "faults"
LOG_SOFTMAX_DOUBLE = FAULTS / "log_softmax_double.pte"
PORTABLE_1_4 = ("--executorch-version=1.4.1", "--kernels=portable")


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernel-acceptance")
    with zipfile.ZipFile(DATA / "kernel-acceptance.zip") as archive:
        archive.extractall(folder)
    return folder


def checked(*args):
    result = opsel("check", *args, "--format=json")
    report = result.json()
    assert result.status == (1 if report["gaps"] else 3 if report["undecided"] else 0)
    return report


def refused(*args):
    return [gap for gap in checked(*args)["gaps"] if gap["kind"] == "refused"]


def doubt(*args):
    """Return the one doubt, which the user's word for the calls must settle."""
    [found] = checked(*args)["undecided"]
    assert "--assume calls-run" in found["fix"] and checked(*args, "--assume=calls-run")["ok"]
    return f"{found['problem']} {found['fix']}"


def test_exactly_the_programs_that_fail_on_the_runtime_are_refused(exports):
    outcomes = json.loads((exports / "expected.json").read_text())
    failing = {name for name, outcome in outcomes.items() if not outcome["runs"]}
    assert len(failing) == 29
    reports = {name: checked(exports / name, *PORTABLE_1_4) for name in outcomes}
    kinds = {name: {gap["kind"] for gap in report["gaps"]} for name, report in reports.items()}
    assert kinds == {name: {"refused"} if name in failing else set() for name in outcomes}
    assert all(reports[name]["ok"] for name in outcomes.keys() - failing)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole-acceptance")
    with zipfile.ZipFile(DATA / "whole-acceptance.zip") as archive:
        archive.extractall(folder)
    return folder


def test_no_whole_program_that_fails_passes_and_none_that_runs_is_refused(whole):
    outcomes = json.loads((whole / "expected.json").read_text())
    answers = Counter(
        (outcome["runs"], checked(whole / name, *PORTABLE_1_4, "--kernels=quantized")["answer"])
        for name, outcome in outcomes.items()
    )
    assert answers == {
        (True, "ok"): 107,
        (True, "undecided"): 2,
        (False, "gap"): 48,
        (False, "undecided"): 2,
    }


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("q_weight_only_bf16", "BFloat16 for out"),
        ("train_conv1d_huber", "a 3-D grad_output (it takes 4-D)"),
        ("f16_masked_fill_1e9", "a number that the result's dtype cannot hold"),
        ("q_add_broadcast", "tensors of different shapes"),
    ],
)
def test_an_argument_that_picks_the_kernels_path_is_judged_and_stored(whole, here, program, cause):
    model = whole / f"{program}.pte"
    (here / "stored.yaml").write_text(opsel("inspect", model, "--format=yaml").stdout)
    for selector in (model, "stored.yaml"):
        assert any(cause in gap["problem"] for gap in refused(selector))


def test_an_unwanted_gradient_is_no_refusal(whole, here):
    model = whole / "train_frozen_backbone.pte"
    assert checked(model)["ok"] and "warning" not in opsel("generate", model, "-o", "out").stderr


def test_a_call_that_was_never_tried_is_undecided(whole):
    # The sweep gives a weight and the running statistics one dtype. This call fails.
    assert "not measured with such a call" in doubt(whole / "norm_bn_f32_stats_half_affine.pte")


def test_the_users_word_does_not_overrule_a_measurement(exports):
    assert refused(exports / "conv3d-f32.pte", "--assume=calls-run")


def test_each_mode_has_a_cause_and_was_measured():
    acceptance = Acceptance(("1.4",))
    for operator, modes in MODES.items():
        for mode in modes:
            libraries = ("portable", "optimized", "quantized")
            assert any(acceptance.mode_verdicts(name, operator, mode) for name in libraries)
            assert mode in MODE_CAUSES


@pytest.mark.slow
def test_no_other_program_that_runs_is_refused_or_warned_of(programs):
    running = [path for path, entry in programs.items() if "switches" in entry]
    running += (DATA / "quantized").glob("*.pte")
    assert len(running) > 490
    for path in running:
        report = checked(path, *PORTABLE_1_4, "--kernels=quantized")
        assert report["ok"] and not report["warnings"], path


@pytest.mark.parametrize(
    ("program", "operator", "cause", "fix"),
    [
        ("conv3d-f32", "convolution", "a 5-D input (it takes 3-D or 4-D)", "1.6 takes it"),
        ("batch_norm-f32-channels_last", "batch_norm", "channels-last for input in", "contiguous"),
        ("amax-f32-channels_last", "amax", "channels-last for self, contiguous for out", "contig"),
        ("sub-c64", "sub", "ComplexFloat for self", "torch.view_as_real"),
        ("tanh-u16", "tanh", "UInt16 for self", "before the data enters the model"),
        ("rank17-f32", "add", "rank 17", "no tensor has more than 16"),
    ],
)
def test_a_refusal_names_the_call_the_cause_and_a_change(exports, program, operator, cause, fix):
    # The default tables stand for two releases, so each of these must be known of both.
    [gap] = refused(exports / f"{program}.pte", "--kernels=portable")
    assert operator in gap["name"] and cause in gap["problem"] and fix in gap["fix"]


def test_a_refusal_is_an_error_only_in_a_release_of_which_it_is_known(exports):
    conv3d, complex_sub = exports / "conv3d-f32.pte", exports / "sub-c64.pte"
    assert refused(conv3d, "--executorch-version=1.0")
    newest = checked(conv3d, "--executorch-version=1.6")
    assert newest["ok"] and not newest["warnings"]
    # No wheel has the portable kernel of an operator that the optimized library has too.
    options = "--executorch-version=1.6", "--kernels=portable"
    assert "it was not measured in 1.6" in doubt(complex_sub, *options)


def test_a_tree_of_an_unknown_release_is_undecided(exports, here):
    (here / "et/kernels/portable").mkdir(parents=True)
    (here / "et/kernels/portable/functions.yaml").write_text(library_yaml("tanh.out"))
    assert "this tree is not known" in doubt(exports / "tanh-c64.pte", "--executorch-root=et")


def by_key(operator, key):
    return json.dumps({operator: [key]})


def test_a_call_whose_outcome_depends_on_shapes_is_undecided():
    # The optimized kernel adds complex tensors of one shape, and does not broadcast them all.
    selector = by_key("add.out", "v1/9;0,1|9;0,1|9;0,1|9;0,1")
    assert "only for some shapes" in doubt(selector, "--kernels=optimized")


def test_a_dtype_that_only_a_fast_path_takes_is_judged_by_the_calls_ranks():
    one_index = by_key("index.Tensor_out", "v1/9;0,1|3;0|9;0,1|9;0,1")
    report = checked(one_index, *PORTABLE_1_4)
    assert report["ok"] and not report["warnings"]
    [gap] = refused(by_key("index.Tensor_out", "v1/9;0,1|4;0|9;0|9;0"), *PORTABLE_1_4)
    assert "ComplexFloat in a call with these ranks" in gap["problem"]


def test_a_call_whose_outcome_depends_on_its_data_is_undecided():
    # 1.4 reads Int zero points as Long ones, which goes unnoticed only while they are zero.
    key = "v1/1;0,1|6;0|3;0|6;0,1|6;0,1"
    selector = by_key("quantized_decomposed::dequantize_per_channel.out", key)
    assert "Make zero_points Long" in doubt(selector, "--executorch-version=1.4")
    assert checked(selector, "--executorch-version=1.5")["ok"]


def test_a_users_library_is_not_judged_by_the_built_in_ones(exports, here):
    (here / "mine.yaml").write_text(library_yaml("tanh.out"))
    report = checked(exports / "tanh-c64.pte", "--kernels=mine.yaml")
    assert report["ok"] and not report["warnings"]
    assert any("aten::tanh.out" in text for text in report["not_checked"])


def test_a_dtype_given_by_name_is_not_taken_for_a_judged_call():
    report = checked('{"_log_softmax.out": "Double"}', "--kernels=optimized")
    assert any("aten::_log_softmax.out" in text for text in report["not_checked"])


def test_generate_stops_and_its_stored_selection_is_refused_alike(exports, here):
    model = exports / "batch_norm-f32-channels_last.pte"
    result = opsel("generate", model, *PORTABLE_1_4, "-o", "out")
    assert result.status == 1 and "--allow-gaps" in result.stderr and not (here / "out").exists()
    result = opsel("generate", model, *PORTABLE_1_4, "-o", "out", "--allow-gaps")
    assert result.status == 0
    assert "warning: aten::_native_batch_norm" in result.stderr and "refuses" in result.stderr
    assert refused("out/selected_operators.yaml", *PORTABLE_1_4)
    assert refused(model, "--against=out/selected_operators.yaml")


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("cummin.pte -o out", 1),
        ("cummin.pte -o out --executorch-version=1.6", 0),
        ("custom_op.pte acme.yaml -o out", 0),
        ("custom_op.pte --kernels=portable -o out --allow-gaps", 0),
        ("conv3d.pte -o out", 1),
        ("conv3d.pte -o out --provided=convolution.out", 0),
        ("sub_complex.pte -o out", 0),
        ("--model_file_path=custom_op.pte --model_file_path=conv3d.pte --output_path=s.yaml", 0),
        ("--model_file_path=custom_op.pte --kernels=portable --output_path=s.yaml", 1),
    ],
)
def test_generate_stops_only_for_what_is_known_to_fail(arguments, status, here):
    shutil.copytree(DATA / "cases", here, dirs_exist_ok=True)
    (here / "acme.yaml").write_text(library_yaml("acme::preemph.out"))
    assert opsel("generate", *arguments.split()).status == status


def test_a_gap_that_was_allowed_is_no_ok_and_a_declared_kernel_is_remembered(here):
    for name in ("custom_op", "cummin", "conv3d"):
        assert opsel("generate", DATA / f"cases/{name}.pte", "--allow-gaps", "-o", name).status == 0
        assert not checked(DATA / f"cases/{name}.pte", "--against", name)["ok"]
        assert opsel("generate", f"{name}/selected_operators.yaml", "-o", "again").status == 1
    opsel("generate", DATA / "cases/custom_op.pte", "--provided=acme::preemph.out", "-o", "own")
    assert opsel("generate", "own/selected_operators.yaml", "-o", "again").status == 0


@pytest.mark.parametrize(
    ("keywords", "said"),
    [("SELECT", "Error"), ("ALLOW_GAPS SELECT", "Warning"), ("OPS_FROM_MODEL", "Warning")],
)
def test_cmake_stops_too(exports, tmp_path, keywords, said):
    model = (exports / "conv3d-f32.pte").as_posix()
    project = Project(tmp_path, f'opsel_select_ops(LIB_NAME ops {keywords} "{model}")')
    output = " ".join(project.configure(ok=said == "Warning").split())
    assert f"CMake {said}" in output and "portable refuses a 5-D input" in output


def library_of(operator, *args):
    return inspected(*args)["operators"][operator]["library"]


@pytest.mark.parametrize(
    ("selector", "library"),
    [
        (LOG_SOFTMAX_DOUBLE, "portable"),
        ('{"_log_softmax.out": "Double"}', "portable"),
        ('{"_log_softmax.out": "Float"}', "optimized"),
        ("_log_softmax.out", "optimized"),
    ],
)
def test_an_operator_goes_to_the_first_library_that_accepts_its_calls(selector, library):
    assert library_of("aten::_log_softmax.out", selector, "--kernels=optimized,portable") == library


def test_a_refusal_points_to_a_library_that_accepts_the_call():
    [gap] = refused(LOG_SOFTMAX_DOUBLE, "--kernels=optimized")
    assert "add --kernels portable" in gap["fix"]


def test_a_library_linked_whole_keeps_an_operator_that_it_refuses(here):
    args = (LOG_SOFTMAX_DOUBLE, "--linked-whole=optimized", "--kernels=portable", "-o", "out")
    assert "optimized refuses Double" in opsel("generate", *args, "--allow-gaps").stderr
    assert "_log_softmax" not in (here / "out/portable/selected_operators.yaml").read_text()


@pytest.mark.parametrize("selector", [MODELS / "add_mul.pte", "Y"])
def test_a_provided_operator_is_not_registered_by_a_library_too(selector, here):
    args = (selector, "--kernels=portable", "--provided=add.out", "-o", "out")
    assert opsel("generate", *args).status == 0
    share = (here / "out/portable/selected_operators.yaml").read_text()
    assert "aten::mul.out" in share and "aten::add.out" not in share


@pytest.mark.parametrize(
    ("selector", "library", "problem"),
    [
        (FAULTS / "add1d.pte", "special_rank1", "ends a rank-1 dim order with a comma"),
        (FAULTS / "add2d.pte", "special_three_entries", "counts an out tensor twice"),
        ('{"add.out": "Float"}', "special_three_entries", "counts an out tensor twice"),
        (FAULTS / "add2d.pte", "special_rank2", None),
    ],
)
def test_a_specialised_kernel_is_matched_as_the_runtime_does(selector, library, problem):
    gaps = checked(selector, "--kernels", FAULTS / f"{library}.yaml")["gaps"]
    assert [problem in gap["problem"] for gap in gaps] == ([True] if problem else [])


@pytest.mark.parametrize(("entries", "found"), [("out ret", True), ("tensors out ret", False)])
def test_a_specialised_kernels_key_skips_tensor_lists(programs, here, entries, found):
    model = next(path for path in programs if path.name == "cat.f32.pte")
    [key] = programs[model]["kernel_keys"]["aten::cat.out"]
    arguments = ", ".join(f"{name}: [T, D]" for name in entries.split())
    (here / "npu.yaml").write_text(
        "- op: cat.out\n  type_alias: {T: [Float]}\n"
        f"  dim_order_alias: {{D: [{key.rpartition(';')[2]}]}}\n"
        f"  kernels:\n    - {{kernel_name: npu::cat, arg_meta: {{{arguments}}}}}\n"
    )
    assert checked(model, "--kernels=npu.yaml")["ok"] is found


@pytest.mark.parametrize("release", known_releases(), ids=lambda release: release.versions[0])
def test_every_kernel_of_every_release_was_measured(release):
    tables, acceptance = release.tables(), Acceptance(release.versions)
    unmeasured = {
        (library, operator)
        for library in ("portable", "optimized", "quantized")
        for operator in tables[library]
        if not any(
            acceptance.forms(library, operator, length).get(release.versions[0])
            for length in acceptance.key_forms(operator)
        )
    }
    between_devices = {name for name in tables["portable"] if name.startswith("et_copy::")}
    in_no_wheel = tables["portable"].keys() & tables["optimized"].keys()
    expected = between_devices | (set() if release.sources_were_read else in_no_wheel)
    assert unmeasured == {("portable", operator) for operator in expected}


def test_the_first_row_of_a_grid_that_covers_a_point_decides():
    verdicts = [look_up("+ hf hf,- hfd hfd", point) for point in ("hf", "fd", "fi")]
    assert verdicts == [CallOutcome.RUNS, CallOutcome.FAILS, CallOutcome.UNMEASURED]
