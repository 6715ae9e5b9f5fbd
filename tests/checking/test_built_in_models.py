"""`check --against` a build that `opsel embed` made. test_cmake_add_models.py has its binaries."""

import shutil

import pytest

import opsel as library
from support import DATA, MODELS, opsel

CASES, OWN = DATA / "cases", DATA / "embedding"
STREAM, RETRAINED, WIDE = (CASES / f"stream{end}.pte" for end in ("", "_retrained", "_wide"))


def built(folder, *arguments):
    assert opsel("embed", *arguments, "-o", folder).status == 0
    return folder / "selected_operators.yaml"


def verdict(model, build, *options):
    done = opsel("check", model, "--against", build, "--format=json", *options)
    return done.status, " ".join(gap["problem"] for gap in done.json("check")["gaps"])


def test_an_update_must_fit_the_loaders_memory(tmp_path):
    assert verdict(RETRAINED, built(tmp_path, STREAM)) == (0, "")
    status, problem = verdict(WIDE, built(tmp_path, STREAM, "--headroom=100%"))
    assert status == 1 and "needs 2,592 planned bytes, and the loader of stream has 704" in problem
    assert verdict(WIDE, built(tmp_path, STREAM, "--headroom=4K")) == (0, "")


@pytest.mark.parametrize(
    ("own", "update"), [("scalars", "scalars_other"), ("static_rows", "dynamic_rows")]
)
def test_an_update_must_have_the_same_inputs_and_outputs(own, update, tmp_path):
    update = OWN / f"{update}.pte"
    build = built(tmp_path, OWN / f"{own}.pte", "--select", update, "--headroom=4K")
    status, problem = verdict(update, build)
    assert status == 1 and f"differ from those of the built-in {own}" in problem
    assert verdict(update, build, "--assume=own-loader") == (0, "")


@pytest.mark.parametrize(("state", "problem"), [("own", "shares state"), ("none", "keeps state")])
def test_an_update_must_keep_its_state_as_the_loader_does(state, problem, tmp_path):
    model = OWN / "shared_state.pte"
    build = built(tmp_path, model)
    assert verdict(model, build) == (0, "")
    build.write_text(build.read_text().replace("shared\\", f"{state}\\"))
    status, problems = verdict(model, build)
    assert status == 1 and problem in problems


def test_direct_calls_run_only_the_models_that_were_built_in(tmp_path):
    build = built(tmp_path, "--direct", "--kernels=portable", STREAM, MODELS / "add.pte")
    assert verdict(STREAM, build) == verdict(MODELS / "add.pte", build) == (0, "")
    share = tmp_path / "portable/selected_operators.yaml"
    for other, part in ((RETRAINED, tmp_path), (RETRAINED, share), ("aten::add.out", build)):
        status, problem = verdict(other, part)
        assert status == 1 and "runs only what was built in: stream" in problem
    answers = [library.check(one.read_bytes(), build).answer for one in (STREAM, RETRAINED)]
    assert answers == ["ok", "gap"]


def test_new_weights_in_a_ptd_file_are_another_model_to_direct_calls(tmp_path):
    model = shutil.copy(CASES / "external.pte", tmp_path)
    build = built(tmp_path / "out", "--direct", CASES / "external.pte")
    assert verdict(model, build)[0] == 3
    weights = (CASES / "external.ptd").read_bytes()
    (tmp_path / "external.ptd").write_bytes(weights)
    assert verdict(model, build)[0] == 0
    (tmp_path / "external.ptd").write_bytes(weights[:-1] + bytes([weights[-1] ^ 1]))
    assert verdict(model, build)[0] == 1


@pytest.mark.parametrize("damage", ["[]", '{\\"pool\\":[1]}', '{\\"new\\":1}', '{\\"methods\\":3}'])
def test_a_damaged_record_is_refused(damage, tmp_path):
    build = built(tmp_path, STREAM)
    lines = build.read_text().splitlines()
    lines = [f'- "opsel.model=m {damage}"' if "opsel.model=" in line else line for line in lines]
    build.write_text("\n".join(lines))
    done = opsel("check", STREAM, "--against", build)
    assert done.status == 2 and "damaged" in done.stderr
